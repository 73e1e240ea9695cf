"""Whether a system is shown to be nearly as good as the best. Failing to find a difference does not show it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

from runner.errors import InputError
from runner.scoring.jackknife import Jackknife
from runner.scoring.means import MeanDifference
from runner.scoring.paired import Difference

TOLERANCE = 0.01  # of macro-F1
# A gap that is nearer to the tolerance than this would take any number of reviews.
LEAST_DISTANCE = 0.001
POWER = 0.8
# In errors: the most to expect, at 97.5%, where none was seen; and what an interval around a few of them lacks.
UNSEEN_ERRORS, SKEW = 3.7, 1.5
_quantile = NormalDist().inv_cdf


@dataclass(frozen=True)
class Gap:
    """A system's macro-F1 minus the best's."""

    difference: float
    interval: tuple[float, float]  # widened for the number of systems that might be within the tolerance
    verdict: Literal["within", "undecided", "worse"]
    reviews_to_settle: int | None  # in all, for an undecided gap that stays as it is; None if it takes more seeds


def check_tolerance(tolerance: float) -> None:
    if not (isinstance(tolerance, int | float) and 0 <= tolerance < 1):
        raise InputError(f"--tolerance is the macro-F1 that may be given up, from 0 to under 1, not {tolerance!r}.")


def with_unseen_errors(change: Difference, old: Jackknife) -> Difference:
    """A new system that seldom differs from the old one may have errors that these reviews happen not to show."""
    (low, high), error = change.interval, old.step**0.5
    reach = UNSEEN_ERRORS * error
    low, high = min(low - SKEW * error, change.difference - reach), max(high, change.difference + reach)
    return replace(change, interval=(max(low, -1.0), min(high, 1.0)))


def judge(gaps: Sequence[Difference], reviews: int | Sequence[int], tolerance: float, fewest: int = 0) -> list[Gap]:
    """With Bonferroni's correction, so that trying more systems lets no more bad ones pass.

    Those that are plainly worse had no chance to pass, and do not count. None passes on under `fewest` reviews.
    """
    contenders = sum(gap.interval[1] >= -tolerance for gap in gaps)
    z = _quantile(1 - 0.025 / max(contenders, 1))
    sizes = [reviews] * len(gaps) if isinstance(reviews, int) else reviews
    return [_judged(gap, z, size, tolerance, fewest) for gap, size in zip(gaps, sizes, strict=True)]


def _judged(gap: Difference, z: float, reviews: int, tolerance: float, fewest: int) -> Gap:
    below, above = (abs(end - gap.difference) / _quantile(0.975) for end in gap.interval)  # as standard errors
    low, high = gap.difference - z * below, gap.difference + z * above
    if high < -tolerance or (low >= -tolerance and reviews >= fewest):
        return Gap(gap.difference, (low, high), "within" if low >= -tolerance else "worse", None)
    distance, reach = gap.difference + tolerance, z + _quantile(POWER)
    of_seeds = (gap.seed_margin / _quantile(0.975)) ** 2 if isinstance(gap, MeanDifference) else 0
    # The variance that would do, and the one that there is, without the seeds' part of each.
    allowed = (max(abs(distance), LEAST_DISTANCE) / reach) ** 2 - of_seeds
    if allowed <= 0:
        return Gap(gap.difference, (low, high), "undecided", None)
    needed = reviews * max(((below if distance > 0 else above) ** 2 - of_seeds) / allowed, (reach / z) ** 2)
    return Gap(gap.difference, (low, high), "undecided", max(int(float(f"{needed:.2g}")), fewest))
