"""The commands that list what there is."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from runner.errors import InputError, did_you_mean


def _list(title: str, columns: list[str], rows: Iterable[Sequence[str]]) -> None:
    from runner.reports.tables import Cell, Table
    from runner.reports.terminal import draw

    table = Table(title, columns, [list(map(Cell, row)) for row in rows])
    draw([table if table.rows else f"{title}: none."])


@click.command()
def models() -> None:
    """List the model aliases and the baselines."""
    from runner.aliases import aliases
    from runner.baselines.catalog import baseline_names

    _list("LLMs", ["Alias", "Model", "About"], ((name, each.model, each.about) for name, each in aliases().items()))
    click.echo()
    _list("Baselines", ["Name", "About"], baseline_names().items())


@click.command()
def prompts() -> None:
    """List the bundled prompts."""
    from runner.locations import bundled
    from runner.prompting.template import bundled_prompts, description_of

    rows = ((name, description_of(path)) for name, path in bundled_prompts().items())
    _list(f"Prompts in {bundled('prompts')}", ["Name", "About"], rows)


@click.command()
@click.argument("folder", default="runs")
def runs(folder: str) -> None:
    """List past runs, the newest last."""
    from runner.reports.naming import names, short_value
    from runner.store.runs import load_run, run_folders

    found = []
    for each in run_folders(Path(folder)):
        try:
            found.append(load_run(each))
        except InputError as error:
            click.echo(f"Skipped: {error}", err=True)
    found.sort(key=lambda run: run.summary.created)
    rows = (
        (
            str(run.folder),
            name,
            run.spec.task,
            f"{short_value('data', run.spec.data)}, {run.summary.n:,}",
            f"{run.summary.score.macro_f1:.3f}" if run.summary.score else "incomplete",
        )
        for run, name in zip(found, names(found, without=["task", "data", "limit"]), strict=True)
    )
    _list(f"Runs in {folder}", ["Folder", "System", "Task", "Reviews", "Macro-F1"], rows)


@click.command()
@click.option("--clear", metavar="MODEL", help="Delete this model's cached replies.")
def cache(clear: str | None) -> None:
    """Show the response cache's size, or clear it by model."""
    from runner.aliases import aliases
    from runner.locations import cache_folder
    from runner.store.cache import ResponseCache

    with ResponseCache(cache_folder()) as responses:
        if clear is not None:
            cached = [model for model, _, _ in responses.sizes()]
            model = aliases()[clear].model if clear in aliases() and clear not in cached else clear
            if model not in cached:
                raise InputError(f"The cache has no replies of {clear!r}.{did_you_mean(clear, cached)}")
            click.echo(f"Deleted {responses.clear(model):,} replies of {model}.")
        rows = [(model, f"{replies:,}", f"{size / 1e6:,.2f} MB") for model, replies, size in responses.sizes()]
    on_disk = responses.path.stat().st_size / 1e6
    _list(f"Replies in {responses.path} ({on_disk:,.2f} MB)", ["Model", "Replies", "Size"], rows)


COMMANDS = models, prompts, runs, cache
