"""How many labels several runs used between them."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from runner.spec.run_spec import COMPOSITE, RunSpec
from runner.store.runs import Run
from runner.systems.part import runs_of_parts


class _Use(NamedTuple):
    pools: frozenset[str]
    seed: int | None  # of a --train-size sample


def labels_used_by(runs: Sequence[Run], validation: int) -> int | None:
    """With that many validation reviews. Smaller samples of those are within larger ones, and within a scored pool.

    None if a run's count is unknown, or if pools overlap in a way that the counts do not settle.
    """
    every = list(_with_parts(runs))
    singles = [run for run in every if run.spec.backend not in COMPOSITE]
    learnt = _learnt(singles)
    if learnt is None or any(_learns_its_data(run.spec) for run in singles):
        return learnt
    return learnt + max(
        validation, *(fit.reviews for run in every if (fit := run.summary.calibration or run.summary.cascade)), 0
    )


def _with_parts(runs: Sequence[Run]) -> Iterator[Run]:
    for run in runs:
        yield run
        if run.spec.backend in COMPOSITE:
            yield from _with_parts(runs_of_parts(run.spec))


def _learns_its_data(spec: RunSpec) -> bool:
    return spec.data in spec.pool_files and _reads_every_label(spec)


def _learnt(runs: Sequence[Run]) -> int | None:
    """Runs that learn from one pool share its labels, but samples of it only with one seed."""
    counts: dict[_Use, int] = {}
    whole = set[frozenset[str]]()
    for run in runs:
        spec, summary = run.spec, run.summary
        if summary.labels_used is None:
            return None
        # A trained model counts a review once, also if it was calibrated on it.
        apart = summary.calibration and not (summary.training and _learns_its_data(spec))
        if count := summary.labels_used - (summary.calibration.reviews if summary.calibration and apart else 0):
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
