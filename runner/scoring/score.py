"""The figures that a run reports, for all its reviews and for slices of them."""

from collections import Counter
from collections.abc import Sequence
from itertools import starmap

import numpy as np
from numpy.typing import NDArray

from runner.data.forms import FORMS
from runner.scoring.intervals import macro_f1_interval
from runner.scoring.metrics import (
    Counts,
    accuracy,
    classes_present,
    confusion,
    encode,
    macro_f1,
    margins,
    ordinal_errors,
    ratio,
)
from runner.scoring.strata import Strata, weighted
from runner.store.records import ClassScore, Prediction, Score, Slice
from runner.tasks import Label, Task

LENGTHS = {20: "up to 20", 50: "21-50", 100: "51-100", 200: "101-200"}  # in characters
LONGEST = "over 200"
MOST_DOMAINS = 30
SLICE_DRAWS = 2000


def is_ordinal(task: Task) -> bool:
    """Whether one error can be further off than another."""
    return task.ordered and len(task.labels) > 2


def count(task: Task, gold: Sequence[Label | None], predicted: Sequence[Label | None]) -> Counts:
    return confusion(encode(task, gold), encode(task, predicted), len(task.labels))


def counts_of(scored: Score) -> Counts:
    """Of a weighted sample, these are estimates for the split, and not whole."""
    return np.column_stack([scored.confusion, scored.unread])


def score(
    task: Task, gold: Sequence[Label | None], predicted: Sequence[Label | None], strata: Strata | None = None
) -> Score:
    return score_counts(task, count(task, gold, predicted), strata)


def score_counts(task: Task, scored: Counts, strata: Strata | None = None) -> Score:
    counts = weighted(scored, strata)
    hits, true, called = margins(counts)
    present, n = classes_present(counts), counts.sum()
    precision, recall = ratio(hits, called), ratio(hits, true)
    by_class = np.column_stack([precision, recall, ratio(2 * hits, true + called), true / n, called / n]).tolist()
    absolute_error, kappa = ordinal_errors(counts) if is_ordinal(task) else (None, None)
    return Score(
        n=int(scored.sum()),
        macro_f1=float(macro_f1(counts)),
        macro_f1_interval=macro_f1_interval(scored, strata=strata),
        accuracy=accuracy(counts),
        macro_precision=float(precision[present].mean()),
        macro_recall=float(recall[present].mean()),
        labels=list(task.labels),
        confusion=counts[:, :-1].tolist(),
        unread=counts[:, -1].tolist(),
        per_class=[ClassScore(label, *figures) for label, figures in zip(task.labels, by_class, strict=True)],
        mean_absolute_error=absolute_error,
        quadratic_kappa=kappa,
    )


def majority_class(scored: Score) -> tuple[Label, Counts]:
    """The commonest gold label (the last, of equally common ones), and the counts of always giving it."""
    gold = counts_of(scored).sum(1).round().astype(int)
    commonest = len(gold) - 1 - gold[::-1].argmax()
    return scored.labels[commonest], np.outer(gold, np.arange(len(gold) + 1) == commonest)


def below_majority(*seeds: Score) -> bool:
    """Of one score, or of the mean of several on the same reviews."""
    return bool(np.mean([each.macro_f1 for each in seeds]) < macro_f1(majority_class(seeds[0])[1]) - 1e-9)


def length_slice(text: str) -> str:
    for most, name in LENGTHS.items():
        if len(text) <= most:
            return name
    return LONGEST


def slice_members(predictions: Sequence[Prediction]) -> dict[str, dict[str, NDArray[np.bool_]]]:
    """For each kind of slice, which of the predictions each slice holds."""

    def split(members: list[str], names: Sequence[str]) -> dict[str, NDArray[np.bool_]]:
        positions = {name: position for position, name in enumerate(names)}
        groups = np.array([positions.get(member, -1) for member in members])
        return {name: inside for name, position in positions.items() if (inside := groups == position).any()}

    domains = [each.domain for each in predictions]
    largest = Counter(filter(None, domains)).most_common(MOST_DOMAINS)
    return {
        "domain": split(domains, sorted(name for name, _ in largest)),
        "length": split([length_slice(each.text) for each in predictions], [*LENGTHS.values(), LONGEST]),
        "form": split([each.form for each in predictions], list(FORMS)),
    }


def slices(task: Task, predictions: Sequence[Prediction], strata: Strata | None = None) -> dict[str, list[Slice]]:
    gold = encode(task, (each.gold for each in predictions))
    predicted = encode(task, (each.prediction for each in predictions))

    def scored(name: str, inside: NDArray[np.bool_]) -> Slice:
        counts = confusion(gold[inside], predicted[inside], len(task.labels))
        interval, whole = macro_f1_interval(counts, SLICE_DRAWS, strata), weighted(counts, strata)
        return Slice(name, int(counts.sum()), float(macro_f1(whole)), interval, accuracy(whole))

    return {kind: list(starmap(scored, parts.items())) for kind, parts in slice_members(predictions).items()}
