"""Progress and notices, on standard error. Bars show only in a terminal or a notebook."""

import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("runner")
_bars = ContextVar("bars", default=True)
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar and a notebook both replace it.
        print(terminal_safe(self.format(record)), file=sys.stderr)


def show_notices() -> None:
    """Unless the program has set up logging itself."""
    if not log.hasHandlers():
        log.addHandler(_ToStandardError())
        log.setLevel(log.level or logging.INFO)


def terminal_safe(text: str) -> str:
    """Without the control characters through which a review or a reply could drive a terminal."""
    return _CONTROL.sub(" ", text)


def with_visible_controls(text: str) -> str:
    """For text that is shown to be checked: such characters are spelled out, as \\x1b."""
    return _CONTROL.sub(lambda found: found[0] if found[0] == "\t" else f"\\x{ord(found[0]):02x}", text)


@contextmanager
def without_bars() -> Iterator[None]:
    """In this thread only."""
    before = _bars.set(False)
    try:
        yield
    finally:
        _bars.reset(before)


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar by a number of items."""
    if not _bars.get():
        yield lambda count: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=hidden, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield (lambda count: None) if hidden else (lambda count: bar.advance(task, count))
