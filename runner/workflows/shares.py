"""The class shares of a labelled file, as tables."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from runner.data.tables.cells import examples
from runner.data.tables.formats.writing import free_name, write_table
from runner.data.tables.groups import Groups
from runner.data.tables.table import FileTable
from runner.scoring.metrics import Counts, encode
from runner.scoring.score import count
from runner.scoring.shares import CROSS_FITTED_WEIGHT, estimate_shares
from runner.store.records import UNANSWERED, Prediction
from runner.store.runs import Run
from runner.systems.calibration import Adjustment, evidence_of, relabel
from runner.systems.cross_fitting import fits_on_scored
from runner.systems.protocol import Outcome
from runner.tasks import Task

FIGURES = "share", "low", "high", "counted"


class Errors(NamedTuple):
    counts: Counts
    reviews: int


@dataclass(frozen=True)
class ShareTables:
    overall: pd.DataFrame
    grouped: pd.DataFrame  # the overall one again if there are no columns to group by
    measured: int  # reviews behind the error rates
    warnings: list[str]

    def write(self, like: FileTable, path: Path) -> None:
        """With the separator of the file that was labelled."""
        write_table(replace(like, cells=self.grouped.round(dict.fromkeys(FIGURES, 6)).astype(object)), path)


def errors_of(task: Task, run: Run | None, outcome: Outcome) -> Errors:
    """Those of the very fit that labels. They are rates within each gold class, so a --margin run needs no weights."""
    measured = _answered(run.predictions if run else outcome.held_out)
    calibration = run.summary.calibration if run else outcome.calibration
    weight = 1.0
    if run and run.spec.sources:
        weight = CROSS_FITTED_WEIGHT if fits_on_scored(run.spec) else 1
    elif calibration and (calibration.cross_fitted or not run):
        # Each fold's biases err otherwise than the final ones, and by more than a few biases can overfit.
        measured = list(map(copy, measured))
        relabel(task, measured, Adjustment.saved(calibration).probabilities(evidence_of(task, [measured])))
    counts = count(task, [each.gold for each in measured], [each.prediction for each in measured])
    return Errors(weight * counts, len(measured))


def share_tables(task: Task, predictions: Sequence[Prediction], groups: Groups, errors: Errors) -> ShareTables:
    """A prediction's id is its row's number."""
    answered = _answered(predictions)
    answers = np.zeros((len(groups.keys), len(task.labels) + 1), int)
    group_of = np.array([groups.of_row[int(each.id) - 1] for each in answered], int)
    np.add.at(answers, (group_of, encode(task, (each.prediction for each in answered))), 1)

    filled = np.flatnonzero(answers.any(1))
    overall, misfit = _table(task, errors.counts, answers.sum(0, keepdims=True)[: len(filled)])
    grouped, misfits = _table(task, errors.counts, answers[filled]) if groups.columns else (overall, 0)
    for at, name in enumerate(groups.columns):
        name = free_name(f"by_{name}", grouped.columns.__contains__) if name in grouped else name
        grouped.insert(at, name, [groups.keys[group][at] for group in filled for _ in task.labels])

    warnings = []
    unseen = [label for label, row in zip(task.labels, errors.counts, strict=True) if not row.any()]
    if unseen and errors.reviews:
        warnings.append(
            f"No measured review was {examples(unseen)}, so any of these rows could be, and the shares have no bounds. "
            "Measure the system on some reviews of every class."
        )
    if misfit or misfits:
        which = "these rows" if misfit else f"{misfits:,} of the {len(filled):,} groups"
        warnings.append(
            f"No mix of classes would give the labels of {which} at the measured error rates, so the system errs "
            "otherwise here. Those intervals were widened, and may still miss: measure it on some of these rows."
        )
    return ShareTables(overall, grouped, errors.reviews, warnings)


def _answered(predictions: Sequence[Prediction]) -> list[Prediction]:
    """A reply with no label says something of its review's class. A failed request does not."""
    return [each for each in predictions if each.status not in UNANSWERED]


def _table(task: Task, errors: Counts, answers: Counts) -> tuple[pd.DataFrame, int]:
    """A row for each class of each set of answers, and how many sets the error rates cannot explain."""
    rows, labelled = answers.sum(1), answers[:, :-1]
    counted = labelled / np.where(labelled.any(1), labelled.sum(1), np.nan)[:, None]
    share, low, high, misfits = counted, np.nan * counted, np.nan * counted, 0
    if errors.any() and len(answers):
        distinct, places = np.unique(answers, axis=0, return_inverse=True)
        found = estimate_shares(errors, distinct)
        share, low, high = (each[places] for each in (found.share, found.low, found.high))
        misfits = int(found.misfit[places].sum())
    columns = dict(zip(FIGURES, map(np.ravel, (share, low, high, counted)), strict=True))
    labels = list(task.labels) * len(answers)
    return pd.DataFrame({"label": labels, **columns, "rows": rows.repeat(len(task.labels))}), misfits
