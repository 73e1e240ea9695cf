"""The mean change in macro-F1 over pairs of runs, with noise from the choice of both reviews and seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from runner.scoring.jackknife import Jackknife
from runner.scoring.metrics import Codes, Floats
from runner.scoring.paired import Difference, paired_test
from runner.scoring.strata import Strata

# Seeds can agree by chance, so at least this share of the reviews' variance is taken to be common to them all.
LEAST_SHARED = 0.1
# With two seeds even the larger margin alone covers up to 98%, so each is taken at a level this much higher.
TWO_SEEDS = 1.4


BySeed = Mapping[int | None, tuple[Jackknife, Jackknife]]  # two systems' runs, before and after the change


def mean_change(gold: Codes, contrasts: Sequence[BySeed], classes: int, strata: Strata | None = None) -> Difference:
    """Each pair of systems counts once, however many seeds it has."""
    pairs = [(*pair, 1 / len(contrasts) / len(by_seed)) for by_seed in contrasts for pair in by_seed.values()]
    if len(pairs) == 1:
        return paired_test(gold, pairs[0][1].predicted, pairs[0][0].predicted, classes, strata=strata)
    if all((a.predicted == b.predicted).all() for a, b, _ in pairs):
        return Difference(0.0, (0.0, 0.0), 1.0)
    mean = sum(weight * (b.macro_f1 - a.macro_f1) for a, b, weight in pairs)
    from_reviews = float(np.square(sum(weight * (b.influence - a.influence) for a, b, weight in pairs)).sum())
    from_seeds, in_both, seeds = _spread_over_seeds(contrasts)
    shared = max(from_reviews - in_both, LEAST_SHARED * from_reviews)
    slack = TWO_SEEDS if seeds == 2 else 1
    margin = float(joined_margins(np.array([0.05 * slack]), shared, from_seeds, seeds)[0])
    # The p-value is the level at which the interval just reaches zero.
    exponents = np.linspace(0, -12, 241)
    p_value = 10 ** np.interp(abs(mean), joined_margins(slack * 10**exponents, shared, from_seeds, seeds), exponents)
    return Difference(mean, (mean - margin, mean + margin), float(p_value))


def _spread_over_seeds(contrasts: Sequence[BySeed]) -> tuple[float, float, int]:
    """The mean's variance between seeds, the part of it that the reviews' variance also counts, and the seeds."""
    deviations: dict[int | None, Floats] = defaultdict(lambda: np.zeros(1))
    for by_seed in contrasts:
        if (seeds := len(by_seed)) > 1:
            gaps = [np.append(b.macro_f1 - a.macro_f1, b.influence - a.influence) for a, b in by_seed.values()]
            scaled = (gaps - np.mean(gaps, axis=0)) / len(contrasts) / np.sqrt(seeds * (seeds - 1))
            for seed, row in zip(by_seed, scaled, strict=True):
                deviations[seed] = deviations[seed] + row
    squares = sum(map(np.square, deviations.values()), np.zeros(1))
    return float(squares[0]), float(squares[1:].sum()), len(deviations)


def joined_margins(levels: Floats, shared: float, from_seeds: float, seeds: int) -> Floats:
    """A normal margin for the reviews, joined with Student's for the seeds.

    With many seeds their squares add. With few that is too wide, so the power rises and the larger margin leads.
    """
    from scipy.special import ndtri, stdtrit

    freedom = max(seeds - 1, 1)
    tails = np.minimum(levels / 2, 0.5)
    margins = ndtri(tails) * shared**0.5, stdtrit(freedom, tails) * from_seeds**0.5
    return np.asarray(np.linalg.norm(margins, 2 + 8 / freedom**2, axis=0))
