"""The commands that only read run folders."""

import click

import runner


@click.command()
@click.argument("runs", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print a list with an object for each pair.")
def compare(runs: tuple[str, ...], as_json: bool) -> None:
    """Test whether runs differ by more than noise."""
    import msgspec

    from runner.reports.terminal import draw

    pairs = runner.compare(*runs)
    if as_json:
        click.echo(msgspec.json.encode(list(pairs)).decode())
    else:
        draw(pairs.blocks())


@click.command()
@click.argument("runs", nargs=-1, required=True)
@click.option("--out", metavar="FILE", default="report.html", help="The page. Default: report.html.")
@click.option("--export", metavar="DIR", help="Also write the tables (Markdown, CSV, LaTeX) and figures (SVG, PDF).")
def report(runs: tuple[str, ...], out: str, export: str | None) -> None:
    """Write the cost and accuracy report as one HTML page.

    RUNS are run folders, or folders of them.
    """
    click.echo(f"Saved in {runner.report(*runs, out=out, export=export)}")


@click.command()
@click.argument("run")
def show(run: str) -> None:
    """Show a run's scores, also by domain, length and writing form."""
    from runner.reports.terminal import draw
    from runner.reports.views import slice_tables

    result = runner.load(run)
    draw([*result.blocks(), *slice_tables(result.run)])


COMMANDS = compare, report, show
