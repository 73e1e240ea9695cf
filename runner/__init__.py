"""Evaluate LLMs and baselines on Kazakh review sentiment."""

from importlib import import_module
from typing import TYPE_CHECKING

from runner.errors import InputError, RunnerError, RunStopped
from runner.exchange import Backend, Message, Request, Response, Usage
from runner.version import __version__

if TYPE_CHECKING:
    from runner.api import (
        Result,
        baseline,
        cascade,
        combine,
        compare,
        estimate,
        evaluate,
        label,
        load,
        prompt,
        recommend,
        report,
        score,
        sweep,
    )

__all__ = [
    "Backend",
    "InputError",
    "Message",
    "Request",
    "Response",
    "Result",
    "RunStopped",
    "RunnerError",
    "Usage",
    "__version__",
    "baseline",
    "cascade",
    "combine",
    "compare",
    "estimate",
    "evaluate",
    "label",
    "load",
    "prompt",
    "recommend",
    "report",
    "score",
    "sweep",
]


def __getattr__(name: str) -> object:
    """The API loads on first use, so that `--help` is instant."""
    if name not in __all__:
        raise AttributeError(f"module 'runner' has no attribute {name!r}")
    return getattr(import_module("runner.api"), name)


def __dir__() -> list[str]:
    return __all__
