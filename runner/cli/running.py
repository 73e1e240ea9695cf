"""The commands that run a system."""

import sys
from typing import TYPE_CHECKING, Any

import click

import runner
from runner.cli import flags
from runner.progress import with_visible_controls
from runner.spec.run_spec import API, LOCAL, MODELS, SETTINGS

if TYPE_CHECKING:
    from runner.api.result import Shown

LLM_BACKENDS = (*LOCAL, *API)
CASCADE_FLAGS = ("tolerance", "share", "usd_per_1000", "data_dir", "min_confidence", "min_score")


def show(result: "Shown") -> None:
    from runner.reports.terminal import draw

    draw(result.blocks())
    if not getattr(result, "ok", True):
        sys.exit(1)


@click.command()
@flags.setting_flags(LLM_BACKENDS)
@flags.config
@flags.out_folder
@flags.dry_run
def run(dry_run: bool, **settings: Any) -> None:
    """Score an LLM. The word `run` may be left out."""
    show((runner.estimate if dry_run else runner.evaluate)(**flags.given(settings)))


@click.command()
@click.argument("file")
@click.option("--out", metavar="DIR", help="Where the run folders go. Default: runs/ and the file's name.")
@click.option("--budget", metavar="USD", help="The most that this invocation may spend on the whole grid.")
@flags.dry_run
@flags.setting_flags(MODELS, without=["budget"], hidden=True)
def sweep(file: str, **settings: Any) -> None:
    """Run a grid of settings and show each one's effect.

    FILE is a YAML file, or a bundled sweep: sample, shots, prompts, selection, order, spelling, labels, models.
    Any flag of `run` or `baseline` sets that setting in every cell. Beside LLMs, baselines keep their model.
    """
    show(runner.sweep(file, **flags.given(settings)))


@click.command()
@flags.setting_flags(["baseline"], without=["backend"])
@flags.config
@flags.out_folder
def baseline(**settings: Any) -> None:
    """Train and score a linear model, an encoder, or an LLM with LoRA."""
    show(runner.baseline(**flags.given(settings)))


@click.command()
@click.argument("file")
@flags.setting_flags(["file"], without=["backend"])
@flags.out_folder
def score(file: str, **settings: Any) -> None:
    """Score another system's predictions.

    FILE has the columns id and prediction.
    """
    show(runner.score(file, **flags.given(settings)))


@click.command()
@click.argument("runs", nargs=-1, required=True)
@click.option("--calibrate", metavar="N", help="Validation reviews to fit on. Default: as the runs did, or 5000.")
@click.option("--budget", metavar="USD", help="Allow API runs this much for validation answers that they lack.")
@click.option("--data-dir", metavar="DIR", help="A folder with the KazSAnDRA zips.")
@flags.out_folder
def combine(runs: tuple[str, ...], **settings: Any) -> None:
    """Join runs that have probabilities into one system."""
    show(runner.combine(*runs, **flags.given(settings)))


@click.command()
@click.argument("cheap")
@click.argument("dear")
@flags.setting_flags(["cascade"], without=[name for name in SETTINGS if name not in CASCADE_FLAGS])
@click.option("--calibrate", metavar="N", help="Validation reviews to fit on. Default: those answered, or 2000.")
@click.option("--budget", metavar="USD", help="Allow API runs this much for answers that they lack.")
@flags.out_folder
@flags.dry_run
def cascade(cheap: str, dear: str, **settings: Any) -> None:
    """Send only one run's least certain reviews on to another's system."""
    show(runner.cascade(cheap, dear, **flags.given(settings)))


@click.command()
@click.option("--review", metavar="TEXT", help="The review's text.")
@click.option("--id", "review_id", metavar="ID", help="A review of the data. Default: the first.")
@flags.config
@flags.setting_flags(LLM_BACKENDS, hidden=True)
def prompt(review: str | None, **settings: Any) -> None:
    """Print the exact prompt for a review, loading no weights.

    It takes the flags of `run`. With a local --model it applies that model's chat template.
    """
    click.echo(with_visible_controls(runner.prompt(review, **flags.given(settings))))


COMMANDS = run, sweep, baseline, score, combine, cascade, prompt
