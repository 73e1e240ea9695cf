"""The one scorer. Everything is computed from confusion counts, whose last column is "no label"."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from runner.tasks import Label, Task

Codes = NDArray[np.int64]
Counts = NDArray[Any]  # (..., classes, classes + 1), whole or weighted
Floats = NDArray[np.float64]


def encode(task: Task, labels: Iterable[Label | None]) -> Codes:
    codes = {label: code for code, label in enumerate((*task.labels, None))}
    return np.fromiter((codes[label] for label in labels), dtype=np.int64)


def confusion(gold: Codes, predicted: Codes, classes: int) -> Counts:
    cells = np.bincount(gold * (classes + 1) + predicted, minlength=classes * (classes + 1))
    return cells.reshape(classes, classes + 1)


def margins(counts: Counts) -> tuple[Counts, Counts, Counts]:
    """Per class: hits, gold reviews and predictions."""
    return np.einsum("...ii->...i", counts[..., :-1]), counts.sum(-1), counts[..., :-1].sum(-2)


def ratio(part: Counts, whole: Counts) -> Floats:
    quotient: Floats = np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)
    return quotient


def classes_present(counts: Counts) -> NDArray[np.bool_]:
    _, gold, predicted = margins(counts)
    return gold + predicted > 0


def macro_f1(counts: Counts, present: NDArray[np.bool_] | None = None) -> Any:
    """The mean F1 of the classes that occur. Resamples pass the full sample's classes as `present`."""
    hits, gold, predicted = margins(counts)
    present = gold + predicted > 0 if present is None else present
    return (ratio(2 * hits, gold + predicted) * present).sum(-1) / present.sum(-1)


def accuracy(counts: Counts) -> float:
    return float(np.trace(counts) / counts.sum())


def ordinal_errors(counts: Counts) -> tuple[float | None, float | None]:
    """Mean absolute error and quadratic weighted kappa, over the answers that have a label."""
    read = counts[:, :-1]
    if not read.any():
        return None, None
    steps = np.arange(len(read))
    distance = np.abs(steps[:, None] - steps)
    by_chance = (np.outer(read.sum(1), read.sum(0)) * distance**2).sum() / read.sum()
    kappa = float(1 - (read * distance**2).sum() / by_chance) if by_chance else None
    return float((read * distance).sum() / read.sum()), kappa
