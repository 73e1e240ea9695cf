"""A system's mean macro-F1 over its seeds, and the gap between two such means, with review and seed noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from runner.scoring.change import LEAST_SHARED, joined_margins
from runner.scoring.jackknife import Jackknife
from runner.scoring.metrics import Floats
from runner.scoring.paired import SIGNIFICANCE, Difference, holm

LEVELS = np.logspace(0, -12, 241)
MOST_BORROWED = 4  # degrees of freedom


@dataclass(frozen=True)
class Noise:
    """The variances of a mean over seeds."""

    from_reviews: float  # the part that all seeds share
    from_seeds: float
    seeds: int

    def margin(self) -> float:
        return float(self._margins(np.array([SIGNIFICANCE]))[0])

    def p_value(self, distance: float) -> float:
        """The level at which the margin is just that distance."""
        return float(np.exp(np.interp(distance, self._margins(LEVELS), np.log(LEVELS))))

    def _margins(self, levels: Floats) -> Floats:
        return joined_margins(levels, self.from_reviews, self.from_seeds, self.seeds)


@dataclass(frozen=True)
class MeanDifference(Difference):
    distance: float  # from zero, with or without its estimated bias, whichever is less
    noise: Noise
    seed_margin: float  # the part of the interval that only more seeds would narrow


def mean_interval(seeds: Sequence[Jackknife]) -> tuple[float, float]:
    low, high = _mean_of([_rows(seeds)], fmean(each.step for each in seeds)).interval
    return max(low, 0.0), high


def means_test(a: Sequence[Jackknife], b: Sequence[Jackknife], same_seeds: bool) -> Difference:
    """With the same seeds, in one order, what a seed does to both systems is no noise."""
    ours, theirs = (sorted(each.predicted.tobytes() for each in side) for side in (a, b))
    if ours == theirs or len({*ours, *theirs}) == 1:
        return Difference(0.0, (0.0, 0.0), 1.0)
    step = (fmean(each.step for each in a) + fmean(each.step for each in b)) / 2
    return _mean_of([_rows(a) - _rows(b)] if same_seeds else [_rows(a), -_rows(b)], step)


def corrected_p_values(tests: Sequence[Difference], against_the_best: bool) -> list[float]:
    """With Holm's correction. The best was picked by these same scores, so every pair then counts.

    A few seeds pin their spread down so poorly that no gap would outlast the correction. So a test may borrow the
    mean spread of all, where that is above its own. It still has to pass uncorrected on its own seeds.
    """
    spreads = [test.noise.from_seeds for test in tests if isinstance(test, MeanDifference)]

    def borrowing(test: Difference) -> float:
        if not isinstance(test, MeanDifference):
            return test.p_value
        own, more = test.noise, min((len(spreads) - 1) // 2, MOST_BORROWED)
        noise = replace(own, from_seeds=max(own.from_seeds, fmean(spreads)), seeds=own.seeds + more)
        return min(test.p_value, noise.p_value(test.distance))

    adjusted = holm(list(map(borrowing, tests)), len(tests) * (len(tests) + 1) // 2 * against_the_best)
    return [max(test.p_value, p_value) for test, p_value in zip(tests, adjusted, strict=True)]


def _rows(seeds: Sequence[Jackknife]) -> Floats:
    return np.array([np.append([each.macro_f1, each.bias], each.influence) for each in seeds])


def _mean_of(terms: Sequence[Floats], step: float) -> MeanDifference:
    """The sum of the terms' means. As with single runs, it has to stand with and without its estimated bias."""
    mean = np.sum([rows.mean(0) for rows in terms], axis=0)
    seeded = [rows for rows in terms if len(rows) > 1]
    spread = np.sum([rows.var(0, ddof=1) / len(rows) for rows in seeded], axis=0)
    from_reviews, from_seeds, in_both = np.square(mean[2:]).sum(), spread[0], spread[2:].sum()
    # The term with the fewest seeds sets the degrees of freedom, which errs on the wide side.
    noise = Noise(max(from_reviews - in_both, LEAST_SHARED * from_reviews) + step, from_seeds, min(map(len, seeded)))
    low, high = sorted([float(mean[0]), float(mean[0] - mean[1])])
    margin, distance = noise.margin(), max(low, -high, 0)
    interval = max(low - margin, -1.0), min(high + margin, 1.0)
    seed_margin = Noise(0, max(from_seeds - in_both, 0), noise.seeds).margin()
    return MeanDifference(float(mean[0]), interval, noise.p_value(distance), distance, noise, seed_margin)
