"""Runs' predictions side by side. They pair by id, whatever order the folders hold them in."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial, reduce, wraps
from itertools import compress
from operator import attrgetter
from sys import intern
from typing import Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from runner.errors import InputError
from runner.scoring.jackknife import Jackknife
from runner.scoring.means import mean_interval, means_test
from runner.scoring.metrics import Codes, confusion, encode, macro_f1
from runner.scoring.paired import Difference, paired_test
from runner.scoring.score import score_counts, slice_members
from runner.scoring.strata import Strata, weighted
from runner.store.records import Prediction, Score
from runner.store.runs import Run

T = TypeVar("T")


@dataclass(frozen=True)
class CodedLabels:
    ids: Codes  # their hashes
    texts: Codes  # likewise
    gold: Codes
    predicted: Codes
    lines: Codes  # where each review is in the file
    names: list[str]  # the ids, in the file's order


@dataclass(frozen=True)
class Pairing:
    """Runs' labels for the reviews that they share, in the order of `by_id`."""

    runs: Sequence[Run]
    ids: Codes
    gold: Codes
    predicted: list[Codes]
    strata: Strata | None

    @property
    def classes(self) -> int:
        return len(self.runs[0].task.labels)

    def scores(self) -> list[float]:
        return [macro_f1(weighted(confusion(self.gold, each, self.classes), self.strata)) for each in self.predicted]

    def test(self, a: int = 0, b: int = 1) -> Difference:
        return paired_test(self.gold, self.predicted[a], self.predicted[b], self.classes, strata=self.strata)

    def score(self, index: int) -> Score:
        run = self.runs[index]
        if len(self.gold) == run.summary.n and bool(self.strata) == run.summary.is_weighted:
            return run.score
        return score_counts(run.task, confusion(self.gold, self.predicted[index], self.classes), self.strata)

    def test_systems(self, seeds: int) -> Difference:
        """The mean of the first `seeds` runs, which are one system's, minus the mean of the rest."""
        if len(self.runs) == 2:
            return self.test()
        scored = self._jackknives()
        a, b = (
            sorted(side, key=lambda at: self.runs[at].spec.seed) for side in (range(seeds), range(seeds, len(scored)))
        )
        same_seeds = [self.runs[at].spec.seed for at in a] == [self.runs[at].spec.seed for at in b]
        return means_test([scored[at] for at in a], [scored[at] for at in b], same_seeds)

    def interval_of_mean(self) -> tuple[float, float]:
        """For runs that are the seeds of one system."""
        return mean_interval(self._jackknives())

    def only(self, runs: Sequence[Run]) -> Self:
        """Some of the runs, on the same reviews."""
        predicted = dict(zip(map(id, self.runs), self.predicted, strict=True))
        return replace(self, runs=runs, predicted=[predicted[id(run)] for run in runs])

    def slices(self, kind: str) -> dict[str, Self]:
        """By domain, length or form. A review keeps its weight."""
        first = next((run for run in self.runs if run.summary.slices.get(kind)), self.runs[0])
        kept = rows_of(first, self.ids)
        parts = ((name, inside[kept]) for name, inside in _slice_members(first)[kind].items())
        return {
            name: replace(self, ids=self.ids[rows], gold=self.gold[rows], predicted=[x[rows] for x in self.predicted])
            for name, rows in parts
            if rows.any()
        }

    def predictions(self, index: int) -> list[Prediction]:
        run = self.runs[index]
        return list(compress(by_id(run), rows_of(run, self.ids)))

    def ids_where(self, rows: NDArray[np.bool_]) -> list[str]:
        """In the order of the first run's file."""
        labels = labels_of(self.runs[0])
        chosen = np.sort(labels.lines[rows_of(self.runs[0], self.ids[rows])])
        return [labels.names[line] for line in chosen.tolist()]

    def _jackknives(self) -> list[Jackknife]:
        return [Jackknife.of(self.gold, each, self.classes, self.strata) for each in self.predicted]


def once_per_run(read: Callable[[Run], T]) -> Callable[[Run], T]:
    """Keeps the result with the run, but not the predictions that it was read from: a report has many runs."""

    @wraps(read)
    def kept(run: Run) -> T:
        if read.__name__ not in vars(run):
            vars(run)[read.__name__] = read(copy(run))
        return cast(T, vars(run)[read.__name__])

    return kept


def by_id(run: Run) -> list[Prediction]:
    return sorted(copy(run).predictions, key=attrgetter("id"))


@once_per_run
def labels_of(run: Run) -> CodedLabels:
    names = [intern(each.id) for each in run.predictions]  # many runs have the same ones
    lines = sorted(range(len(names)), key=names.__getitem__)
    rows = [run.predictions[line] for line in lines]
    gold, predicted = (encode(run.task, map(attrgetter(name), rows)) for name in ("gold", "prediction"))
    ids, texts = (np.array(list(map(hash, map(attrgetter(name), rows)))) for name in ("id", "text"))
    return CodedLabels(ids, texts, gold, predicted, np.array(lines), names)


@once_per_run
def _slice_members(run: Run) -> dict[str, dict[str, NDArray[np.bool_]]]:
    return slice_members(by_id(run))


def rows_of(run: Run, ids: Codes) -> NDArray[np.bool_]:
    """Which of its reviews, in the order of `by_id`, have these ids."""
    return np.isin(labels_of(run).ids, ids, assume_unique=True)


def split_sizes(runs: Sequence[Run]) -> list[int] | None:
    """Each class's reviews in the split, if any of the runs scored a weighted sample of it."""
    sizes = (sample.sizes for run in runs if (sample := run.summary.sample) and sample.is_weighted)
    return max(sizes, key=sum, default=None)


def shared_ids(runs: Sequence[Run]) -> Codes:
    samples = {run.summary.reviews_digest: run for run in runs}.values()
    return reduce(partial(np.intersect1d, assume_unique=True), (labels_of(run).ids for run in samples))


def shared_count(runs: Sequence[Run]) -> int:
    return runs[0].summary.n if on_the_same_reviews(runs) else len(shared_ids(runs))


def conflicting(a: Run, b: Run) -> bool:
    """Whether an id stands for one review in the first and for another, or another gold label, in the second."""
    if a.summary.split_digest == b.summary.split_digest:
        return False
    ours, theirs = labels_of(a), labels_of(b)
    _, x, y = np.intersect1d(ours.ids, theirs.ids, assume_unique=True, return_indices=True)
    return bool((ours.texts[x] != theirs.texts[y]).any() or (ours.gold[x] != theirs.gold[y]).any())


def pair(runs: Sequence[Run]) -> Pairing:
    labels, sizes = list(map(labels_of, runs)), split_sizes(runs)
    rows: list[NDArray[np.bool_] | slice] = [slice(None)] * len(runs)
    if not on_the_same_reviews(runs):
        shared = shared_ids(runs)
        for run in {run.summary.split_digest: run for run in runs[1:]}.values():
            if not len(shared) or run.task.key != runs[0].task.key or conflicting(runs[0], run):
                raise InputError(why_apart(runs[0], run))
        rows = [rows_of(run, shared) for run in runs]
    ids, gold = labels[0].ids[rows[0]], labels[0].gold[rows[0]]
    for run, each, kept in zip(runs, labels, rows, strict=True):
        if not (np.array_equal(each.ids[kept], ids) and np.array_equal(each.gold[kept], gold)):
            raise InputError(
                f"The predictions in {runs[0].folder} and {run.folder} have different ids or gold labels, so they "
                "cannot be paired. One of them was edited: run it again."
            )
    # A class of which they share no review is left out, as it is from an unweighted sample that lacks it.
    strata = Strata.of(gold, sizes * np.isin(np.arange(len(sizes)), gold) if sizes else None)
    return Pairing(runs, ids, gold, [each.predicted[kept] for each, kept in zip(labels, rows, strict=True)], strata)


def on_the_same_reviews(runs: Sequence[Run]) -> bool:
    return len({run.summary.reviews_digest for run in runs}) < 2


def check_comparable(runs: Sequence[Run]) -> None:
    """They scored the same reviews, or all or part of one nested, weighted sample of them."""
    first = next((run for run in runs if run.summary.is_weighted), runs[0])
    for run in runs:
        _ = run.score  # an incomplete run has none, and says so
        other_sample = run.summary.is_weighted and run.spec.sample_seed != first.spec.sample_seed
        if run.summary.split_digest != first.summary.split_digest or other_sample:
            raise InputError(f"{first.folder} and {run.folder} did not score the same reviews: {_cause(first, run)}.")


def why_apart(a: Run, b: Run) -> str:
    """Of two runs that cannot be paired."""
    cause = _cause(a, b)
    if a.task.key == b.task.key and conflicting(a, b):
        cause += ", and the same ids have other texts or gold labels"
    return f"{a.folder} and {b.folder} share no reviews: {cause}."


def _cause(a: Run, b: Run) -> str:
    if a.task.key != b.task.key and a.task.name == b.task.name:
        return f"the task {a.task.name} has other labels, or another order, in each"
    ours, theirs = (
        run.spec.settings("reviews") | {"task": a.task.key != b.task.key and run.task.name} for run in (a, b)
    )
    causes = [f"{name} is {ours[name]} and {theirs[name]}" for name in ours if ours[name] != theirs[name]]
    causes += [f"{run.folder} has predictions for only {run.summary.n:,}" for run in (a, b) if run.summary.is_part]
    return "; ".join(causes) or f"the contents of {b.spec.data} changed between them"
