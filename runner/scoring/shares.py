"""The true class shares of labelled rows, from their labels and the system's measured errors.

If the classes have the shares p and the rates of answers A, the answers should have the shares pA. The estimate is the
p that comes nearest, in standard errors. A class's interval holds each share that some mix of the other classes brings
within chi-squared's 95% point of that (Fieller's method, profiled, with Bartlett's correction). The errors come from
the measured rates and from the system's luck on these rows, whose own shares are what is estimated.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.special import chdtri

from runner.scoring.intervals import Z
from runner.scoring.metrics import Counts, Floats

MOST_CLASSES = 6  # in the search for a bound: the class, those most confused with it, and the rest as one
BISECTIONS = 10  # in each of two searches
DRAWS = 12  # of noise, each also used with its sign reversed
LEAST_CORRECTION = 1 / 3
MISFIT_LEVEL = 0.001
CELLS_AT_ONCE = 1_000_000
CROSS_FITTED_WEIGHT = 0.6  # of a review that was labelled by a fold's fit, whose errors differ from the final fit's


class Shares(NamedTuple):
    """Each is (sets of rows, classes), but for `misfit`: whether no mix of classes explains a set's answers."""

    share: Floats
    low: Floats
    high: Floats
    misfit: NDArray[np.bool_]


@dataclass(frozen=True)
class _Model:
    """Every array has a first axis for the sets of rows."""

    gaps: Floats  # (classes, answers): each class's rates of answers, less the shares of the rows' answers
    rates: Floats  # smoothed, for variances: an error that was never seen can still happen
    measured: Floats  # reviews of each class
    rows: Floats

    @classmethod
    def of(cls, measured: Counts, answers: Counts) -> Self:
        right = np.eye(*measured.shape[1:])
        measured = measured + right * (measured.sum(2, keepdims=True) == 0)  # an unseen class is taken as counted
        smoothed = measured + right + (1 - right) / (len(right) - 1)
        rows, sizes = answers.sum(1, keepdims=True), measured.sum(2)
        # Few reviews count as fewer still, as in Student's t: their variance is an estimate too.
        return cls(_unit(measured) - (answers / rows)[:, None], _unit(smoothed), sizes**2 / (sizes + 2), rows)

    def standardised(self, mix: Floats) -> Floats:
        """The gaps in standard errors at this mix, as (answers, classes). One answer follows from the others."""
        rates = self.rates[..., 1:]
        scaled = rates.mT * (mix**2 / self.measured + mix / self.rows)[:, None]
        covariance = scaled.sum(2, keepdims=True) * np.eye(rates.shape[2]) - scaled @ rates
        return np.asarray(np.linalg.solve(np.linalg.cholesky(covariance), self.gaps[..., 1:].mT))

    def around(self, target: int, mix: Floats) -> tuple[Self, Floats]:
        """The same with few classes, `target` first, so that time grows only in line with their number."""
        classes = mix.shape[1]
        confused = self.rates[:, target, :classes] + self.rates[:, :, target]
        confused[:, target] = np.inf
        ranks = np.minimum((-confused).argsort(kind="stable").argsort(), MOST_CLASSES - 1)
        members = (ranks[:, None] == np.arange(min(classes, MOST_CLASSES))[:, None]) * (mix[:, None] + 1e-9)
        weights = _unit(members)

        def merged(cells: Floats) -> Floats:
            rows = weights @ cells
            return np.concatenate([rows[..., :classes] @ (members > 0).mT, rows[..., classes:]], axis=2)

        measured = 1 / (weights**2 / self.measured[:, None]).sum(2)
        return type(self)(merged(self.gaps), merged(self.rates), measured, self.rows), _unit(members.sum(2))

    def profile(self, share: Floats, others: Floats) -> tuple[Floats, Floats]:
        """The least chi-squared with this share for the first class, and a better mix of the others than `others`."""
        gaps = self.standardised(_joined(share, others))
        others = _nearest_mix(_holding(share, gaps))
        # A class with few measured reviews can fit by its large errors, which the search above holds fixed.
        doubtful = _joined(share, _unit(others + _unit(1 / self.measured[:, 1:])))
        distance = _chi_squared(gaps, _joined(share, others))
        return np.minimum(distance, _chi_squared(self.standardised(doubtful), doubtful)), others

    def correction(self, share: Floats, others: Floats) -> Floats:
        """The statistic's mean if this mix were true: 1, or less where mixes soon run into a share of 0."""
        mix = _joined(share, others)
        gaps = self.standardised(mix)
        gaps -= gaps @ mix[..., None]
        # These draws have exactly the mean and covariance of a normal, so that few are enough.
        noise = np.linalg.qr(np.random.default_rng(0).normal(size=(DRAWS, gaps.shape[1]))).Q * DRAWS**0.5
        drawn = (gaps + each[:, None] for each in (*noise, *-noise))
        mean = np.mean([_least(_holding(share, each)) - _least(each) for each in drawn], axis=0)
        return np.asarray(mean.clip(LEAST_CORRECTION, 1))


def estimate_shares(measured: Counts, answers: Counts) -> Shares:
    """`answers` counts each set of rows by label, "no label" last. `measured` is confusion counts, for all or each."""
    measured = np.broadcast_to(measured, (len(answers), *measured.shape[-2:]))
    step = max(1, CELLS_AT_ONCE // measured[0].size)
    parts = (_estimate(measured[at : at + step], answers[at : at + step]) for at in range(0, len(answers), step))
    return Shares(*map(np.concatenate, zip(*parts, strict=True)))


def _estimate(measured: Counts, answers: Counts) -> Shares:
    model, classes = _Model.of(measured, answers), measured.shape[1]
    # Where the answers cannot tell mixes apart, a slight pull towards the measured one settles it.
    mix = _unit(model.measured)
    pull = np.eye(classes) - mix[..., None]
    for _ in range(3):
        gaps = model.standardised(mix)
        mix = _nearest_mix(np.concatenate([gaps, pull], axis=1))
    least = _chi_squared(gaps, mix)
    # A class that was never measured could have got any label, so it may be any share of the rows.
    unseen = (measured.sum(2) == 0).any(1)
    misfit = (least > chdtri(classes, MISFIT_LEVEL)) & ~unseen
    # Answers that no mix explains show that the rates are less certain than was measured.
    allowed = Z**2 * np.where(misfit, least / classes, 1)
    low, high = np.stack([_bounds(*model.around(each, mix), allowed) for each in range(classes)], axis=2)
    low[unseen], high[unseen] = 0, 1
    return Shares(mix, np.minimum(low, mix), np.maximum(high, mix), misfit)


def _bounds(model: _Model, mix: Floats, allowed: Floats) -> list[Floats]:
    """Of the first class."""
    share, others = mix[:, 0], _unit(mix[:, 1:])
    least = model.profile(share, others)[0]

    def search(outside: Floats, others: Floats, limit: Floats) -> tuple[Floats, Floats]:
        """Each step takes its variances from the mix that the last one found."""
        inside = share
        for _ in range(BISECTIONS):
            middle = (inside + outside) / 2
            distance, others = model.profile(middle, others)
            inside, outside = np.where(distance <= limit, [middle, outside], [inside, middle])
        return outside, others

    def bound(edge: float) -> Floats:
        wide, rest = search(np.full_like(share, edge), others, least + allowed)
        # The corrected bound is nearer than this one, which may lie at the very edge, where the correction is largest.
        return search(wide, rest, least + allowed * model.correction((share + 3 * wide) / 4, rest))[0]

    return [bound(0), bound(1)]


def _joined(share: Floats, others: Floats) -> Floats:
    return np.column_stack([share, (1 - share[:, None]) * others])


def _holding(share: Floats, gaps: Floats) -> Floats:
    """The gaps if the first class has this share, and each other class in turn has the rest."""
    return gaps[..., 1:] + share[:, None, None] * (gaps[..., :1] - gaps[..., 1:])


def _least(gaps: Floats) -> Floats:
    return _chi_squared(gaps, _nearest_mix(gaps))


def _nearest_mix(points: Floats) -> Floats:
    """For each matrix, the mix of its columns that is nearest to zero."""
    if points.shape[2] == 1:
        return np.ones((len(points), 1))
    # Asking only softly for a sum of 1 changes the solution's scale, and not its direction.
    padded = np.concatenate([np.ones_like(points[:, :1]), points], axis=1)
    target = np.eye(padded.shape[1])[0]
    return _unit(np.array([nnls(each, target, maxiter=10_000)[0] for each in padded]))


def _chi_squared(gaps: Floats, mix: Floats) -> Floats:
    return np.asarray(((gaps @ mix[..., None]) ** 2).sum((1, 2)))


def _unit(weights: Counts) -> Floats:
    return np.asarray(weights / weights.sum(-1, keepdims=True))
