"""The paper's figures, as they are set beside runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import hypot
from statistics import fmean

import numpy as np

from runner.data.datasets.published import Published, PublishedResult
from runner.reports import cells
from runner.reports.tables import Cell, Table
from runner.scoring.intervals import macro_f1_interval, unpaired_interval
from runner.scoring.metrics import Counts, macro_f1, ratio
from runner.scoring.pairing import pair
from runner.scoring.score import counts_of
from runner.scoring.strata import Strata
from runner.store.runs import Run

NOT_COMPARABLE = "not comparable with it, because the sample lacks a class"


def best_f1(paper: Published) -> float:
    """From the best model's confusion matrix, which gives more digits than the paper's table."""
    return float(macro_f1(_best_counts(paper)))


def best_of_each_model(paper: Published) -> list[PublishedResult]:
    return [
        max((each for each in paper.results if each.model == model), key=lambda each: (each.macro_f1, each.accuracy))
        for model in dict.fromkeys(result.model for result in paper.results)
    ]


def published_row(result: PublishedResult, suffix: str = "") -> list[Cell]:
    scores = result.macro_f1, result.accuracy, result.macro_precision, result.macro_recall
    return [Cell(f"{result.model} {result.train.upper()}{suffix}"), *(cells.score(each, digits=2) for each in scores)]


def published_table(paper: Published) -> Table:
    rows = list(map(published_row, sorted(paper.results, key=lambda each: -each.macro_f1)))
    note = (
        "Yeshpanov and Varol (2024), on the full test set. IB: trained on the imbalanced set as collected; "
        "ROS and RUS: on that set over- and undersampled."
    )
    return Table("The paper's models", ["Model", "Macro-F1", "Accuracy", "Precision", "Recall"], rows, note)


@dataclass(frozen=True)
class PaperGap:
    macro_f1: float  # the system's
    difference: float  # that minus the best published model's
    interval: tuple[float, float]

    def __str__(self) -> str:
        weight = "within the noise" if self.interval[0] <= 0 <= self.interval[1] else "more than the noise"
        side, interval = "above" if self.difference > 0 else "below", cells.difference_interval(self.interval).text
        return f"{abs(self.difference):.3f} {side} it, which is {weight} (95% interval {interval})"


def paper_gap(seeds: Sequence[Run], paper: Published) -> PaperGap | None:
    """For one system's runs, on all their reviews. None if those lack a class.

    The paper's predictions are not published, so the test is unpaired, which errs towards "within the noise".
    """
    run, theirs = seeds[0], _best_counts(paper)
    ours, target = counts_of(run.score), best_f1(paper)
    if not ours.sum(1).all():
        return None
    if len(seeds) == 1:
        if strata := Strata.saved(run.summary.sample):
            ours = ratio(ours, strata.weights[:, None]).round()  # as they were scored
        return PaperGap(run.score.macro_f1, run.score.macro_f1 - target, unpaired_interval(ours, theirs, strata))
    pairing = pair(seeds)
    mean, (low, high), (least, most) = fmean(pairing.scores()), pairing.interval_of_mean(), macro_f1_interval(theirs)
    gap = mean - target
    return PaperGap(mean, gap, (gap - hypot(mean - low, most - target), gap + hypot(high - mean, target - least)))


def gap_to_paper(run: Run, paper: Published) -> str:
    return str(paper_gap([run], paper) or NOT_COMPARABLE)


def _best_counts(paper: Published) -> Counts:
    return np.pad(paper.best_confusion, ((0, 0), (0, 1)))
