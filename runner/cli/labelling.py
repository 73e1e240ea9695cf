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
@click.option(
    "--by", metavar="COLUMN", multiple=True, help="Also give shares by this column; dates by month. Repeatable."
)
@click.option("--shares", metavar="FILE", help="Save the shares as a table.")
@click.option("--min-confidence", metavar="P", help="Give rows with a lower confidence the status unsure.")
@click.option("--text-column", metavar="NAME", help="The review column of FILE.")
@click.option("--budget", metavar="USD", help="The most that this invocation may spend.")
@flags.config
@flags.dry_run
@flags.setting_flags(
    MODELS, without=["text_column", "budget", "min_confidence", "limit", "margin", "split"], hidden=True
)
def label(file: str, **settings: Any) -> None:
    """Add a label, a confidence and a status to each row of a file, and estimate each class's share.

    Name the system with --run, or with the flags of `run` (for a baseline, --backend baseline).
    """
    show(runner.label(file, **flags.given(settings)))


COMMANDS = (label,)
