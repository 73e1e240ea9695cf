"""How many labels several runs used between them."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from runner.spec.run_spec import RunSpec
from runner.store.runs import Run


class _Use(NamedTuple):
    pools: frozenset[str]
    seed: int | None  # of a --train-size sample


def labels_used_by(runs: Sequence[Run]) -> int | None:
    """Apart from calibration. Runs that learn from one pool share its labels, but samples of it only with one seed.

    None if a run's count is unknown, or if pools overlap in a way that the counts do not settle.
    """
    counts: dict[_Use, int] = {}
    whole = set[frozenset[str]]()
    for run in runs:
        spec, summary = run.spec, run.summary
        if summary.labels_used is None:
            return None
        if count := summary.labels_used - (summary.calibration.reviews if summary.calibration else 0):
            use = _Use(_pools(spec), spec.seed if spec.train_size else None)
            counts[use] = max(count, counts.get(use, 0))
            if _reads_every_label(spec):
                whole.add(use.pools)

    def within(use: _Use, other: _Use) -> bool:
        return use == other or (other.seed is None and other.pools in whole and use.pools <= other.pools)

    left = [use for use in counts if not any(within(use, other) for other in counts if other != use)]
    if any(a.pools != b.pools and a.pools & b.pools for a, b in combinations(left, 2)):
        return None
    return sum(max(count for each, count in counts.items() if within(each, use)) for use in left)


def _pools(spec: RunSpec) -> frozenset[str]:
    """KazSAnDRA has a training set for each --train, and the undersampled one serves shots and joins files."""
    train = spec.train if spec.public_pool == "kazsandra" and not spec.pool_files else None
    counts_own = spec.model == "majority" and spec.pool_files
    public = [f"{spec.public_pool} {train or 'rus'}"] if spec.public_pool and not counts_own else []
    return frozenset([*spec.pool_files, *public])


def _reads_every_label(spec: RunSpec) -> bool:
    return not spec.train_size if spec.backend == "baseline" else bool(spec.retrieves or spec.screen)
