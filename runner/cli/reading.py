"""The commands that only read run folders."""

import json
from typing import Any

import click

import runner
from runner.cli import flags
from runner.progress import terminal_safe

_reference = click.option(
    "--reference", metavar="RUN", help="Test against this run folder, or system's name. Default: the best."
)


@click.command()
@click.argument("runs", nargs=-1, required=True)
@_reference
@click.option("--all-pairs", is_flag=True, help="Test each system against every other.")
@click.option("--by", type=click.Choice(["domain", "length", "form"]), help="Also test each slice of the reviews.")
@click.option("--gate", is_flag=True, help="RUNS are OLD and NEW: exit 1 unless NEW is shown to be no worse.")
@click.option("--tolerance", type=float, metavar="F1", help="How much macro-F1 --gate lets NEW lose. Default: 0.01.")
@click.option("--json", "as_json", is_flag=True, help="Print an object for each pair; with --gate, under its answer.")
def compare(runs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Test whether systems differ by more than noise.

    RUNS are run folders, or folders of them. A system's seeds are pooled.
    """
    import msgspec

    from runner.api.reading import Gate
    from runner.reports.terminal import Alert, draw

    result = runner.compare(*runs, **options)
    if not as_json:
        draw(result.blocks())
    elif isinstance(result, Gate):
        pairs = msgspec.to_builtins(list(result))
        _print_json({"ok": result.ok, "reason": result.reason, "tolerance": result.tolerance, "pairs": pairs})
    else:
        _print_json(msgspec.to_builtins(list(result)))
        for block in result.blocks():
            if isinstance(block, Alert):  # the list does not show that a run was left out
                click.echo(terminal_safe(block), err=True)
    if isinstance(result, Gate) and not result.ok:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("runs", nargs=-1, required=True)
@click.option("--out", metavar="FILE", default="report.html", help="The page. Default: report.html.")
@click.option("--export", metavar="DIR", help="Also write paper-table.tex, .md and .csv, and every table and figure.")
@click.option(
    "--tolerance", type=float, metavar="F1", help="How much macro-F1 a cheaper system may give up. Default: 0.01."
)
@_reference
@click.option("--json", "as_json", is_flag=True, help="Also print a list with the answer for each group of runs.")
def report(runs: tuple[str, ...], out: str, export: str | None, as_json: bool, **options: Any) -> None:
    """Write the cost and accuracy report as one HTML page.

    RUNS are run folders, or folders of them.
    """
    from runner.api.arguments import as_path
    from runner.api.reading import answer_and_report

    verdicts, answers = answer_and_report(runs, out, export, **flags.given(options))
    if as_json:
        _print_json([each.as_json() for each in verdicts])
    for line in (*answers, f"Saved in {as_path(out)}"):
        click.echo(terminal_safe(line), err=as_json)


@click.command()
@click.argument("run")
@click.option(
    "--errors",
    type=click.IntRange(min=1),
    is_flag=False,
    flag_value=20,
    metavar="[N]",
    help="Print its N most confident errors instead. Default: 20.",
)
def show(run: str, errors: int | None) -> None:
    """Show a run's scores, also by domain, length and writing form."""
    from runner.reports.terminal import draw
    from runner.reports.terminal.errors import error_blocks
    from runner.reports.views import slice_tables

    result = runner.load(run)
    draw(error_blocks(result.run, errors) if errors else [*result.blocks(), *slice_tables(result.run)])


def _print_json(value: object) -> None:
    """In ASCII, so that no control character of an id or a name reaches a terminal."""
    click.echo(json.dumps(value))


COMMANDS = compare, report, show
