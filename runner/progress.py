"""Progress and notices, on standard error. Bars show only in a terminal or a notebook."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("runner")


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar by a number of items."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=hidden, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield (lambda count: None) if hidden else (lambda count: bar.advance(task, count))
