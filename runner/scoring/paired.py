"""Two systems on the same reviews. Reviews with the same (gold, a, b) are alike, so counts are resampled, not rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from runner.scoring.intervals import DRAWS, central_interval, prior
from runner.scoring.metrics import Codes, Counts, Floats, classes_present, macro_f1


@dataclass(frozen=True)
class Difference:
    difference: float  # a - b
    interval: tuple[float, float]
    p_value: float


def paired_test(gold: Codes, a: Codes, b: Codes, classes: int, draws: int = DRAWS) -> Difference:
    shape = classes, classes + 1, classes + 1
    joint = np.bincount(np.ravel_multi_index((gold, a, b), shape), minlength=math.prod(shape)).reshape(shape)
    disagreements = int((a != b).sum())
    if not disagreements:
        return Difference(0.0, (0.0, 0.0), 1.0)
    generator = np.random.default_rng(0)
    observed = float(_gap(joint, joint))
    resampled = _gap(_dirichlet(joint, draws, generator), joint)
    swapped = _gap(_swap_answers(joint, draws, generator), joint)
    # Swapping is exact for systems that err alike. Those that err differently can also score the same, and
    # there only the resamples are a fair test. A difference has to pass both.
    p_value = max(_tail(swapped, observed), _tail(resampled - resampled.mean(), observed), 0.5 ** (disagreements - 1))
    return Difference(observed, central_interval(resampled, observed), p_value)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays within the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(p_value), 1.0) for p_value in adjusted]


def _gap(resampled: Counts, joint: Counts) -> Floats:
    of_a = macro_f1(np.einsum("...gab->...ga", resampled), classes_present(joint.sum(2)))
    of_b = macro_f1(np.einsum("...gab->...gb", resampled), classes_present(joint.sum(1)))
    return np.asarray(of_a - of_b)


def _dirichlet(joint: Counts, draws: int, generator: np.random.Generator) -> Floats:
    # Each system gets its usual prior, with the two erring independently.
    of_a, of_b = prior(joint.sum(2)), prior(joint.sum(1))
    row_mass = np.maximum(of_a.sum(1), 1e-9)[:, None, None]
    shapes = joint + of_a[:, :, None] * of_b[:, None, :] / row_mass
    return generator.standard_gamma(shapes, size=(draws, *joint.shape))


def _swap_answers(joint: Counts, draws: int, generator: np.random.Generator) -> Counts:
    """Each review's two answers trade places with probability one half."""
    both_ways = joint + joint.swapaxes(1, 2)
    gold, first, second = np.nonzero(np.triu(both_ways, 1))
    totals = both_ways[gold, first, second]
    swapped = np.tile(joint, (draws, 1, 1, 1))
    swapped[:, gold, first, second] = kept = generator.binomial(totals, 0.5, size=(draws, len(totals)))
    swapped[:, gold, second, first] = totals - kept
    return swapped


def _tail(null: Floats, observed: float) -> float:
    beyond = int((np.abs(null) >= abs(observed) - 1e-12).sum())
    if beyond:
        return (beyond + 1) / (len(null) + 1)
    # Past every draw. Stopping at 1 / draws would leave nothing significant once many pairs are corrected for.
    spread = max(float(np.sqrt(np.mean(null**2))), 1e-12)
    return min(1 / (len(null) + 1), math.erfc(abs(observed) / spread / math.sqrt(2)))
