"""Whether two systems differ on the same reviews."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from runner.scoring.intervals import DRAWS, FEW_CLASSES, Z, central_interval, prior
from runner.scoring.jackknife import Jackknife
from runner.scoring.metrics import Codes, Counts, Floats, ratio
from runner.scoring.strata import Strata

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Difference:
    difference: float  # a - b
    interval: tuple[float, float]
    p_value: float


def paired_test(
    gold: Codes, a: Codes, b: Codes, classes: int, draws: int = DRAWS, strata: Strata | None = None
) -> Difference:
    disagreements = int((a != b).sum())
    if not disagreements:
        return Difference(0.0, (0.0, 0.0), 1.0)
    if classes <= FEW_CLASSES:
        test = _by_draws(gold, a, b, classes, draws, strata)
    else:
        test = _by_jackknife(*(Jackknife.of(gold, predicted, classes, strata) for predicted in (a, b)))
    # No less than the chance that every disagreement falls one way.
    return replace(test, p_value=max(test.p_value, 0.5 ** (disagreements - 1)))


def holm(p_values: Sequence[float], among: int = 0) -> list[float]:
    """Adjusted so that the chance of any false finding stays within the level. They may be picked `among` more."""
    order = np.argsort(p_values)
    adjusted, left = np.empty(len(order)), max(among, len(order)) - np.arange(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * left)
    return [min(float(p_value), 1.0) for p_value in adjusted]


def _by_jackknife(of_a: Jackknife, of_b: Jackknife) -> Difference:
    """The difference has to stand both as it is and without its estimated bias."""
    observed = of_a.macro_f1 - of_b.macro_f1
    error = math.sqrt(np.square(of_a.influence - of_b.influence).sum() + (of_a.step + of_b.step) / 2)
    low, high = sorted([observed, observed - of_a.bias + of_b.bias])
    p_value = math.erfc(max(low, -high, 0) / error / math.sqrt(2))
    return Difference(observed, (max(low - Z * error, -1.0), min(high + Z * error, 1.0)), p_value)


def _by_draws(gold: Codes, a: Codes, b: Codes, classes: int, draws: int, strata: Strata | None) -> Difference:
    """Reviews with the same (gold, a, b) are alike, so their counts are resampled, and not the rows."""
    shape = classes, classes + 1, classes + 1
    joint = np.bincount(np.ravel_multi_index((gold, a, b), shape), minlength=math.prod(shape)).reshape(shape)
    # What a review in each cell adds to the numerator and the denominator of each system's F1 for each class.
    true, *called = np.eye(classes + 1, classes)[np.indices(shape)]
    terms = np.concatenate([2 * true * each for each in called] + [true + each for each in called], axis=-1)
    weighted_terms = terms * strata.weights[:, None, None, None] if strata else terms
    totals = np.tensordot(joint, weighted_terms, 3)
    present = totals[2 * classes :].reshape(2, classes) > 0
    signed_shares = (present / present.sum(1, keepdims=True) * [[1], [-1]]).ravel()

    def gap(sums: Counts) -> Floats:
        return np.asarray(ratio(*np.split(sums, 2, axis=-1)) @ signed_shares)

    generator = np.random.default_rng(0)
    observed, shapes = float(gap(totals)), joint + _joint_prior(joint)
    drawn = generator.standard_gamma(shapes[shapes > 0], (draws, np.count_nonzero(shapes)))
    if strata:
        class_of = true[shapes > 0]
        drawn *= strata.weight_draws(drawn @ class_of, joint.sum((1, 2)), generator) @ class_of.T
    resampled = gap(drawn @ terms[shapes > 0])
    # Each review's two answers trade places with probability one half.
    both_ways = joint + joint.swapaxes(1, 2)
    cells = np.triu(both_ways, 1) > 0
    moved = generator.binomial(both_ways[cells], 0.5, (draws, cells.sum())) - joint[cells]
    swapped = gap(totals + moved @ (weighted_terms - weighted_terms.swapaxes(1, 2))[cells])
    # Swapping is exact for systems that err alike. Those that err differently can also score the same, and
    # there only the resamples are a fair test. A difference has to pass both.
    p_value = max(_tail(swapped, observed), _tail(resampled - resampled.mean(), observed))
    return Difference(observed, central_interval(resampled, observed), p_value)


def _joint_prior(joint: Counts) -> Floats:
    """Each system gets its usual prior, with the two erring independently."""
    of_a, of_b = prior(joint.sum(2)), prior(joint.sum(1))
    return ratio(of_a[:, :, None] * of_b[:, None, :], of_a.sum(1)[:, None, None])


def _tail(null: Floats, observed: float) -> float:
    beyond = int((np.abs(null) >= abs(observed) - 1e-12).sum())
    if beyond:
        return (beyond + 1) / (len(null) + 1)
    # Past every draw. Stopping at 1 / draws would leave nothing significant once many pairs are corrected for.
    spread = max(float(np.sqrt(np.mean(null**2))), 1e-12)
    return min(1 / (len(null) + 1), math.erfc(abs(observed) / spread / math.sqrt(2)))
