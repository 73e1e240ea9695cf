"""A system's mean macro-F1 over its seeds, and the gap between two such means, with review and seed noise."""

from collections.abc import Sequence

import numpy as np

from runner.scoring.change import LEAST_SHARED, _margins
from runner.scoring.jackknife import Jackknife
from runner.scoring.metrics import Floats
from runner.scoring.paired import Difference


def mean_interval(seeds: Sequence[Jackknife]) -> tuple[float, float]:
    low, high = _mean_of([_rows(seeds)], float(np.mean([each.step for each in seeds]))).interval
    return max(low, 0.0), min(high, 1.0)


def means_test(a: Sequence[Jackknife], b: Sequence[Jackknife], same_seeds: bool) -> Difference:
    """With the same seeds, in one order, what a seed does to both systems is no noise."""
    ours, theirs = (sorted(each.predicted.tobytes() for each in side) for side in (a, b))
    if ours == theirs or len({*ours, *theirs}) == 1:
        return Difference(0.0, (0.0, 0.0), 1.0)
    step = float(np.mean([each.step for each in a]) + np.mean([each.step for each in b])) / 2
    return _mean_of([_rows(a) - _rows(b)] if same_seeds else [_rows(a), -_rows(b)], step)


def _rows(seeds: Sequence[Jackknife]) -> Floats:
    return np.array([np.append([each.macro_f1, each.bias], each.influence) for each in seeds])


def _mean_of(terms: Sequence[Floats], step: float) -> Difference:
    """The sum of the terms' means. As with single runs, it has to stand with and without its estimated bias."""
    mean = np.sum([rows.mean(0) for rows in terms], axis=0)
    seeded = [rows for rows in terms if len(rows) > 1]
    spread = np.sum([rows.var(0, ddof=1) / len(rows) for rows in seeded], axis=0)
    from_reviews, from_seeds, in_both = np.square(mean[2:]).sum(), spread[0], spread[2:].sum()
    shared = max(from_reviews - in_both, LEAST_SHARED * from_reviews) + step
    # The term with the fewest seeds sets the degrees of freedom, which errs on the wide side.
    seeds, levels = min(map(len, seeded)), np.append(0.05, np.logspace(0, -12, 241))
    margin, *margins = _margins(levels, shared, from_seeds, seeds).tolist()
    low, high = sorted([float(mean[0]), float(mean[0] - mean[1])])
    p_value = np.exp(np.interp(max(low, -high, 0), margins, np.log(levels[1:])))
    seed_margin = _margins(levels[:1], 0, max(from_seeds - in_both, 0), seeds)[0]
    return Difference(float(mean[0]), (low - margin, high + margin), float(p_value), float(seed_margin))
