"""Failures that a user can act on. The command line prints them in a line, with no traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec


class RunnerError(Exception):
    exit_status = 1


class InputError(RunnerError):
    """A setting, a file or the installation has to change first."""

    exit_status = 2


class OutOfMemory(InputError):
    """A model does not fit on its device."""


class RunStopped(RunnerError):
    """The run cannot go on for now. Its replies are cached, and running it again continues."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing when no known word is near."""
    matches = get_close_matches(word, list(known), n=1)
    return f" Did you mean {matches[0]!r}?" if matches else ""


def check_utf8(value: object) -> None:
    """Python holds a name's other bytes as surrogates, which no file that we write can hold."""
    for text in map(str, value if isinstance(value, tuple | list) else [value]):
        if any("\ud800" <= character <= "\udfff" for character in text):
            raise InputError(
                f"{text.encode(errors='replace').decode()} is not UTF-8. If it is a file or a folder, rename it."
            )


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise InputError(f"{module} is not installed: run `pip install '.[{extra}]'` in the project's folder.")


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Turn a failure of the file system into an error that says what was being done."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot {action}: {error.strerror or error}.") from error
