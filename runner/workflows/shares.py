"""The class shares of a labelled file, as tables."""

from collections.abc import Sequence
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
from runner.systems.calibration import Adjustment
from runner.systems.cross_fitting import fits_on_scored
from runner.systems.protocol import Outcome, System
from runner.tasks import Review, Task

FIGURES = "share", "low", "high", "counted"
MOST_WAITING = 0.005  # of the rows; so few cannot move a share much
FLATTERED = "That run was scored on its own training reviews, so its errors cannot correct the shares: run it again."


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


def share_tables(
    system: System, run: Run | None, reviews: Sequence[Review], outcome: Outcome, groups: Groups
) -> ShareTables:
    """A review's id is its row's number."""
    task, errors = system.spec.loaded_task, _errors(system.spec.loaded_task, run, outcome)
    labelled = _by_group(task, outcome.predictions, groups)
    # A cross-validated run measured the folds' models, whose errors are not those of the model on all the rows.
    by_folds = system.by_measured_models(reviews) if errors.reviews else None
    answers = _by_group(task, _with_final_biases(task, by_folds, run, outcome), groups) if by_folds else labelled
    asked = np.bincount([groups.of_row[int(each.id) - 1] for each in reviews], minlength=len(groups.keys))

    filled, counts = np.flatnonzero(labelled.any(1)), (labelled, answers, asked)
    overall, misfit = _table(task, errors.counts, *(each.sum(0, keepdims=True)[: len(filled)] for each in counts))
    grouped, misfits = (
        _table(task, errors.counts, *(each[filled] for each in counts)) if groups.columns else (overall, 0)
    )
    for at, name in enumerate(groups.columns):
        name = free_name(f"by_{name}", grouped.columns.__contains__) if name in grouped else name
        grouped.insert(at, name, [groups.keys[group][at] for group in filled for _ in task.labels])

    warnings = [FLATTERED] if run and run.is_flattered else []
    if outcome.stopped and (overall.share.isna().any() or grouped.share.isna().any()):
        warnings.append("Shares are left out until the rows have their answers, since those that wait may differ.")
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


def _errors(task: Task, run: Run | None, outcome: Outcome) -> Errors:
    """They are rates within each gold class, so a --margin run needs no weights."""
    measured = _answered(outcome.held_out if not run else [] if run.is_flattered else run.predictions)
    weight = CROSS_FITTED_WEIGHT if run and run.spec.sources and fits_on_scored(run.spec) else 1
    if not (run and run.spec.sources):
        # Each fold's biases err otherwise than the final ones, and by more than a few biases can overfit.
        measured = _with_final_biases(task, measured, run, outcome)
    counts = count(task, [each.gold for each in measured], [each.prediction for each in measured])
    return Errors(weight * counts, len(measured))


def _with_final_biases(
    task: Task, predictions: list[Prediction], run: Run | None, outcome: Outcome
) -> list[Prediction]:
    calibration = run.summary.calibration if run else outcome.calibration
    if calibration and len(calibration.weights) == 1:
        return Adjustment.saved(calibration).relabelled(task, predictions)
    return predictions


def _answered(predictions: Sequence[Prediction]) -> list[Prediction]:
    """A reply with no label says something of its review's class. A failed request does not."""
    return [each for each in predictions if each.status not in UNANSWERED]


def _by_group(task: Task, predictions: Sequence[Prediction], groups: Groups) -> Counts:
    """How many of each group's rows got each label, or a reply with none."""
    answered, counts = _answered(predictions), np.zeros((len(groups.keys), len(task.labels) + 1), int)
    group_of = np.array([groups.of_row[int(each.id) - 1] for each in answered], int)
    np.add.at(counts, (group_of, encode(task, (each.prediction for each in answered))), 1)
    return counts


def _table(task: Task, errors: Counts, labelled: Counts, answers: Counts, asked: Counts) -> tuple[pd.DataFrame, int]:
    """A row for each class of each set of rows, and how many sets the error rates cannot explain."""
    rows, labelled = labelled.sum(1), labelled[:, :-1]
    counted = labelled / np.where(labelled.any(1), labelled.sum(1), np.nan)[:, None]
    share, low, high, misfits = counted.copy(), np.nan * counted, np.nan * counted, 0
    # The rows that wait are no random sample: in a cascade they are the hard ones.
    ready = rows >= (1 - MOST_WAITING) * asked
    if errors.any() and ready.any():
        distinct, places = np.unique(answers[ready], axis=0, return_inverse=True)
        found = estimate_shares(errors, distinct)
        share[ready], low[ready], high[ready] = (each[places] for each in (found.share, found.low, found.high))
        misfits = int(found.misfit[places].sum())
    share[~ready] = np.nan
    columns = dict(zip(FIGURES, map(np.ravel, (share, low, high, counted)), strict=True))
    labels = list(task.labels) * len(answers)
    return pd.DataFrame({"label": labels, **columns, "rows": rows.repeat(len(task.labels))}), misfits
