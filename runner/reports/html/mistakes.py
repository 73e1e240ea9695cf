"""The data behind the error browser: each run's errors, or as many of them as its share of the page holds."""

from collections import Counter
from collections.abc import Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import chain, zip_longest
from operator import attrgetter

import msgspec
import numpy as np

from runner.data.folding import fold
from runner.data.forms import FORMS
from runner.reports.analysis.errors import certainty, certainty_name, label_before_calibration
from runner.scoring.pairing import labels_of
from runner.scoring.score import length_slice
from runner.store.records import Prediction
from runner.store.runs import Opening, Run
from runner.tasks import Label

PAGE_BYTES = 10_000_000
PAGE_ERRORS = 60_000  # more would slow the page's opening
KEPT_OF_EACH_STATUS = 10

Kind = tuple[Label | None, Label | None, str, str, str, str]  # gold, prediction, status, domain, length and form


class Mistake(msgspec.Struct, array_like=True):
    """Each field is an index into the page's values."""

    review: int  # [id, text]
    kind: int
    certainty: int
    remark: int
    answer: int
    first_answer: int
    opening: int  # [[role, index of the content], ...]
    question: int  # the pieces around the review's text


class RunMistakes(msgspec.Struct):
    counts: list[tuple[int, int]]  # of all the run's errors, by the index of their kind
    held: list[Mistake]
    weighted: bool


class Mistakes(msgspec.Struct):
    values: list[Hashable]
    runs: list[RunMistakes]
    spellings: dict[str, str]  # what the search takes each letter for


class Values:
    """Stores each value once. Runs share most of their reviews and prompts, so the page holds far more this way."""

    def __init__(self) -> None:
        self.indices: dict[Hashable, int] = {}
        self.size = 0

    def index(self, value: Hashable) -> int:
        if value not in self.indices:
            self.indices[value] = len(self.indices)
            self.size += len(script_safe(value)) + 1
        return self.indices[value]


@dataclass(frozen=True)
class Sample:
    """Some of a run's errors, those that the page should hold first at the front."""

    counts: Counter[Kind]
    errors: list[tuple[int, Prediction, Opening]]  # each with its place in the order shown


def collect_mistakes(runs: Sequence[Run]) -> Mistakes:
    values, samples = Values(), _samples(runs)
    counts = [[(values.index(kind), count) for kind, count in each.counts.items()] for each in samples]
    held: list[dict[int, Mistake]] = [{} for _ in runs]
    rows = len(script_safe(counts))
    # The runs take turns, so the room that one does not need goes to the others.
    turns = zip_longest(*([(kept, *error) for error in each.errors] for kept, each in zip(held, samples, strict=True)))
    for kept, place, error, opening in filter(None, chain.from_iterable(turns)):
        if values.size + rows >= PAGE_BYTES:
            break
        kept[place] = _mistake(error, opening, values)
        rows += len(script_safe(kept[place])) + 1
    found = [
        RunMistakes(count, [kept[place] for place in sorted(kept)], run.summary.is_weighted)
        for run, count, kept in zip(runs, counts, held, strict=True)
    ]
    letters = (letter for letter in map(chr, range(ord("ӿ") + 1)) if letter.islower())
    return Mistakes(list(values.indices), found, {each: fold(each) for each in letters if fold(each) != each})


def script_safe(value: object) -> bytes:
    """JSON that cannot end the script element that holds it, or open a comment there."""
    return msgspec.json.encode(value).replace(b"<", rb"\u003c")


def _samples(runs: Sequence[Run]) -> list[Sample]:
    """The runs with the fewest errors go first, and leave the rest of their share to the others."""
    wrong = [int((labels.gold != labels.predicted).sum()) for labels in map(labels_of, runs)]
    samples, room = {}, PAGE_ERRORS
    for done, index in enumerate(np.argsort(wrong, kind="stable").tolist()):
        samples[index] = _sample(copy(runs[index]), room // (len(runs) - done))
        room -= len(samples[index].errors)
    return [samples[index] for index in range(len(runs))]


def _sample(run: Run, most: int) -> Sample:
    labels, rows = labels_of(run), run.predictions
    statuses = np.array(list(map(attrgetter("status"), rows)), dtype=object)[labels.lines]
    # Every run is shuffled alike, so the samples of two runs are drawn from the same reviews.
    order = np.random.default_rng(0).permutation(len(rows))
    order = order[((labels.gold != labels.predicted) | (statuses != "ok"))[order]]
    errors, statuses = list(map(rows.__getitem__, labels.lines[order].tolist())), statuses[order]
    first = [at for each in dict.fromkeys(statuses) for at in np.flatnonzero(statuses == each)[:KEPT_OF_EACH_STATUS]]
    taken = list(dict.fromkeys([*map(int, first), *range(min(most, len(errors)))]))[:most]
    openings = [() if (opening := errors[at].opening) is None else run.openings[opening] for at in taken]
    return Sample(Counter(map(_kind, errors)), list(zip(taken, map(errors.__getitem__, taken), openings, strict=True)))


def _kind(each: Prediction) -> Kind:
    return (
        each.gold,
        each.prediction,
        each.status,
        each.domain,
        length_slice(each.text),
        FORMS.get(each.form, each.form),
    )


def _certainty(each: Prediction) -> str | None:
    figure = certainty(each)
    return None if figure is None else f"{certainty_name(each)} {figure:.2f}"


def _remark(each: Prediction) -> str | None:
    """How the label came about, where the reply does not show it."""
    if each.status != "ok" and each.prediction is not None:
        outcome = "That happens to be right." if each.prediction == each.gold else ""
        return f"The reply gave no label, so the commonest label was used in its place. {outcome}".strip()
    if own := label_before_calibration(each):
        return f"The model's own choice was {own}. Calibration changed it to {each.prediction}."
    if each.first_answer is not None:
        return "The first reply gave no label, so the model was asked again."
    return "The cascade sent this review on to its dearer system." if each.escalated else None


def _mistake(each: Prediction, opening: Opening, values: Values) -> Mistake:
    question = each.question or ""
    fields = (
        (each.id, each.text),
        _kind(each),
        _certainty(each),
        _remark(each),
        each.answer,
        each.first_answer,
        tuple((message.role, values.index(message.content)) for message in opening),
        tuple(question.split(each.text)) if each.text else (question,),
    )
    return Mistake(*map(values.index, fields))
