"""Which reviews a cascade sends on to its dear system, and what that scores and costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from runner.errors import InputError
from runner.scoring.metrics import Codes, Counts, Floats, confusion, encode, macro_f1
from runner.scoring.paired import Difference, paired_test
from runner.scoring.strata import Strata, review_weights, weighted
from runner.scoring.tolerance import TOLERANCE
from runner.store.records import Prediction
from runner.store.runs import Run
from runner.systems.cross_fitting import Mask
from runner.tasks import Task

SHARES = np.linspace(0, 1, 21)
SEND_ALL = 2.0  # a threshold above every probability
FEWEST_REVIEWS = 30  # to fit a threshold on


def certainty_of(predictions: Sequence[Prediction]) -> Floats:
    """The top probability, and 0 for an answer without a label."""
    return np.array([max(each.probabilities.values()) if each.probabilities else 0.0 for each in predictions])


def has_certainty(run: Run) -> bool:
    return len(np.unique(certainty_of([each for each in run.predictions if each.probabilities]))) > 1


def is_nearly_free(run: Run) -> bool:
    """A linear model labels a million reviews in about a minute of one core."""
    return run.spec.backend == "baseline" and not run.spec.dtype


def usd_per_1000_in_cascade(run: Run) -> float | None:
    """A linear model that was given no hourly rate does not make the whole price unknown."""
    price = run.summary.cost.usd_per_1000
    return 0.0 if price is None and is_nearly_free(run) else price


def threshold_sending(certainty: Floats, amounts: Floats, most: float) -> float:
    """The highest threshold under which the reviews' amounts add up to no more than `most`."""
    order = np.argsort(certainty, kind="stable")
    count = np.searchsorted(np.cumsum(amounts[order]), most * (1 + 1e-9), "right")
    return SEND_ALL if count == len(order) else float(certainty[order[count]]) if count else 0.0


@dataclass(frozen=True)
class Routing:
    """Two systems' labels for the same reviews, and how certain the cheap one is of each."""

    gold: Codes
    cheap: Codes
    dear: Codes  # the cheap one's label stands where the dear one's reply has none
    certainty: Floats
    usd: Floats  # what the dear one's answer costs
    classes: int
    sizes: list[int] | None = None  # of the split's classes, if these reviews are a sample to be weighted back to it

    @classmethod
    def of(
        cls, task: Task, cheap: Sequence[Prediction], dear: Sequence[Prediction], sizes: list[int] | None = None
    ) -> Self:
        answers = (theirs if theirs.status == "ok" else ours for ours, theirs in zip(cheap, dear, strict=True))
        return cls(
            encode(task, (each.gold for each in cheap)),
            encode(task, (each.prediction for each in cheap)),
            encode(task, (each.prediction for each in answers)),
            certainty_of(cheap),
            np.array([each.cost_usd or 0.0 for each in dear]),
            len(task.labels),
            sizes,
        )

    def only(self, kept: Mask) -> Self:
        return replace(
            self, **{name: getattr(self, name)[kept] for name in ("gold", "cheap", "dear", "certainty", "usd")}
        )

    @property
    def strata(self) -> Strata | None:
        return Strata.of(self.gold, self.sizes)

    @property
    def weights(self) -> Floats:
        """Each review's share of the whole."""
        weights = review_weights(self.gold, self.strata)
        return np.asarray(weights / weights.sum())

    def labels(self, sent: Mask) -> Codes:
        return np.where(sent, self.dear, self.cheap)

    def counts(self, sent: Mask) -> Counts:
        return confusion(self.gold, self.labels(sent), self.classes)

    def score(self, sent: Mask) -> float:
        return float(macro_f1(weighted(self.counts(sent), self.strata)))

    def against(self, sent: Mask, labels: Codes) -> Difference:
        return paired_test(self.gold, self.labels(sent), labels, self.classes, strata=self.strata)

    def for_share(self, share: float) -> float:
        return threshold_sending(self.certainty, self.weights, share)

    def for_price(self, usd_per_1000: float) -> float:
        """The best threshold at which the dear system costs no more."""
        highest = threshold_sending(self.certainty, 1000 * self.usd * self.weights, usd_per_1000)
        return self._up_to_the_best(highest)[-1]

    def within(self, tolerance: float = TOLERANCE) -> float:
        """The lowest threshold that is shown to be within the tolerance of the best one.

        They are tested from the best down, and the first failure ends it, so the many tests need no correction.
        """
        *lower, chosen = self._up_to_the_best(SEND_ALL)
        best = self.labels(self.certainty < chosen)
        while lower and self.against(self.certainty < lower[-1], best).interval[0] >= -tolerance:
            chosen = lower.pop()
        return chosen

    def _up_to_the_best(self, highest: float) -> list[float]:
        thresholds = sorted({min(self.for_share(share), highest) for share in SHARES})
        return thresholds[: int(np.argmax([self.score(self.certainty < each) for each in thresholds])) + 1]


def check_enough(reviews: int) -> None:
    if reviews < FEWEST_REVIEWS:
        raise InputError(f"{reviews} labelled reviews are too few to fit a threshold on: it takes {FEWEST_REVIEWS}.")
