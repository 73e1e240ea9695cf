"""The defaults that follow from other settings."""

from collections.abc import Sequence
from typing import Literal

from runner.spec.run_spec import LOCAL, Train, files_in


def default_train(pool: str | Sequence[str] | None) -> Train:
    return "ib" if files_in(pool) else "rus"


def default_screen(select: str | None) -> bool:
    return select != "random"


def default_neighbours(shots: int, screen: bool | None) -> int:
    """How many retrieved shots are the review's own."""
    return min(shots, max(2, round(shots / 3))) if screen else shots


def default_answer(backend: str | None, calibrate: int | None) -> Literal["logprobs", "text"]:
    return "logprobs" if backend in LOCAL or calibrate else "text"
