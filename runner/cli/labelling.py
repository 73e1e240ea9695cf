"""The command that labels a file."""

from typing import Any

import click

import runner
from runner.cli import flags
from runner.cli.running import show
from runner.spec.run_spec import MODELS


@click.command()
@click.argument("file")
@click.option("--out", metavar="FILE", required=True, help="Where to write; its extension picks the format.")
@click.option("--run", metavar="DIR", help="Use the system and calibration of this earlier run.")
@click.option("--text-column", metavar="NAME", help="The review column of FILE.")
@click.option("--budget", metavar="USD", help="The most that this invocation may spend.")
@flags.config
@flags.dry_run
@flags.setting_flags(MODELS, without=["text_column", "budget", "limit", "margin", "split"], hidden=True)
def label(file: str, **settings: Any) -> None:
    """Add a label, a confidence and a status to each row of a file.

    Name the system with --run, or with the flags of `run` (for a baseline, --backend baseline).
    """
    show(runner.label(file, **flags.given(settings)))


COMMANDS = (label,)
