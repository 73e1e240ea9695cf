"""The commands that list what there is."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from shutil import get_terminal_size

import click

from runner.errors import InputError, did_you_mean
from runner.progress import terminal_safe


def _list(title: str, columns: list[str], rows: Iterable[Sequence[str]]) -> None:
    from runner.reports.tables import Cell, Table
    from runner.reports.terminal import draw

    table = Table(title, columns, [list(map(Cell, row)) for row in rows])
    draw([table if table.rows else f"{title}: none."])


@click.command()
def models() -> None:
    """List the model aliases and the baselines."""
    from runner.spec.aliases import aliases
    from runner.systems.baselines.catalog import baseline_names

    _list("LLMs", ["Alias", "Model", "About"], ((name, each.model, each.about) for name, each in aliases().items()))
    click.echo()
    _list("Baselines", ["Name", "About"], baseline_names().items())


@click.command()
def prompts() -> None:
    """List the bundled prompts."""
    from runner.locations import bundled
    from runner.systems.llm.prompting.template import bundled_prompts, description_of

    rows = ((name, description_of(path)) for name, path in bundled_prompts().items())
    _list(f"Prompts in {bundled('prompts')}", ["Name", "About"], rows)


@click.command()
@click.argument("folder", default="runs")
def runs(folder: str) -> None:
    """List past runs, the newest last, and each sweep's cells beneath it."""
    from runner.reports.terminal import draw
    from runner.reports.terminal.tree import tree_blocks
    from runner.store.runs import load_run, run_folders

    found = []
    for each in run_folders(Path(folder)):
        try:
            found.append(load_run(each))
        except InputError as error:
            click.echo(terminal_safe(f"Skipped: {error}"), err=True)
    draw(tree_blocks(found, get_terminal_size().columns) if found else [f"Runs in {folder}: none."])


@click.command()
@click.option("--clear", metavar="NAME", help="Delete a model's replies, one of the kinds listed, or `all`.")
def cache(clear: str | None) -> None:
    """List all that the cache folder holds, or clear a part of it."""
    from runner.locations import cache_folder
    from runner.store.cache_folder import KINDS

    folder = cache_folder()
    if clear is not None:
        click.echo(terminal_safe(_clear(folder, clear)))
    held = {name: kind for name, kind in KINDS.items() if kind.entries(folder)}
    rows = [(name, kind.about, _megabytes(kind.size(folder))) for name, kind in held.items()]
    _list(f"In {folder}", ["Kind", "About", "Size"], rows)
    if "replies" in held:
        rows = [(model, f"{replies:,}", _megabytes(size)) for model, replies, size in _replies(folder)]
        click.echo()
        _list("Replies", ["Model", "Replies", "Size"], rows)


def _clear(folder: Path, name: str) -> str:
    from runner.spec.aliases import aliases
    from runner.store.cache import ResponseCache
    from runner.store.cache_folder import KINDS

    kinds = list(KINDS) if name == "all" else [name] if name in KINDS else []
    try:
        cached = [model for model, _, _ in _replies(folder)]
    except InputError:  # a damaged database can still be deleted
        if not kinds:
            raise
        cached = []
    model = aliases()[name].model if name in aliases() and name not in cached else name
    if model in cached:
        with ResponseCache(folder) as responses:
            return f"Deleted {responses.clear(model):,} replies of {model}."
    if not kinds:
        raise InputError(f"The cache has no replies of {name!r}.{did_you_mean(name, [*cached, *KINDS])}")
    for kind in kinds:
        KINDS[kind].clear(folder)
    return f"Deleted: {', '.join(kinds)}."


def _replies(folder: Path) -> list[tuple[str, int, int]]:
    from runner.store.cache import ResponseCache

    with ResponseCache(folder) as responses:
        return responses.sizes()


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.2f} MB"


COMMANDS = models, prompts, runs, cache
