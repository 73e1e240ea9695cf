"""A system with a fitted bias for each class, and a confidence. No review is scored by a fit that has seen it."""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Self

import numpy as np

from runner.data.datasets.sources import class_sizes, validation_reviews
from runner.errors import InputError, RunStopped
from runner.scoring.metrics import Floats, encode, macro_f1
from runner.scoring.score import count
from runner.scoring.strata import Strata, weighted
from runner.scoring.totals import cost_of
from runner.store.records import Calibration, Confidence, Prediction
from runner.store.runs import Run
from runner.systems.calibration import Adjustment, evidence_of, fit, relabel
from runner.systems.confidence import fit_confidence, give_confidence
from runner.systems.cross_fitting import fits_on_scored, splits
from runner.systems.protocol import Outcome, Predict, System
from runner.systems.wrapper import Wrapper
from runner.tasks import Review, Task


@dataclass(frozen=True)
class Fit:
    task: Task
    adjustment: Adjustment
    confidence: Confidence | None

    @classmethod
    def on(cls, task: Task, validation: Sequence[Prediction], evidence: Floats) -> Self:
        usable = np.array([each.status == "ok" for each in validation], bool)
        gold = encode(task, (each.gold for each in validation))
        if len(set(gold[usable])) < 2:
            raise InputError(
                f"Calibration has {usable.sum()} readable answers to fit on, from fewer than two classes: "
                "raise --calibrate."
            )
        return cls.with_confidence(task, fit(evidence[usable], gold[usable]), validation, evidence)

    @classmethod
    def saved(cls, run: Run, calibration: Calibration) -> Self:
        """Release 0.1.0 fitted no confidence, but kept what it takes, except for a combination."""
        task, adjustment = run.task, Adjustment.saved(calibration)
        if run.summary.confidence or len(calibration.weights) > 1 or run.is_flattered:
            return cls(task, adjustment, run.summary.confidence)
        return cls.with_confidence(task, adjustment, run.validation, evidence_of(task, [run.validation]))

    @classmethod
    def with_confidence(
        cls, task: Task, adjustment: Adjustment, validation: Sequence[Prediction], evidence: Floats
    ) -> Self:
        labelled = list(map(copy, validation))
        relabel(task, labelled, adjustment.probabilities(evidence))
        return cls(task, adjustment, fit_confidence(task, labelled, evidence))

    def apply(self, predictions: Sequence[Prediction], evidence: Floats) -> None:
        relabel(self.task, predictions, self.adjustment.probabilities(evidence))
        give_confidence(self.task, predictions, evidence, self.confidence)


class Calibrated(Wrapper):
    def __init__(self, inner: System, fitted: Fit | None = None) -> None:
        """`fitted` is an earlier run's. Without it, the biases are fitted on `spec.calibrate` validation reviews."""
        super().__init__(inner)
        self._fitted, self.has_confidence = fitted, bool(not fitted or fitted.confidence)
        self.fitted_on = [] if fitted else validation_reviews(self.spec, self.spec.calibrate)
        # Checked before anything is paid for. With two reviews in each of two classes, any fold can be left out.
        if not fitted and sum(size >= 2 for size in Counter(each.label for each in self.fitted_on).values()) < 2:
            raise InputError(
                f"{len(self.fitted_on)} reviews are too few to fit on (two classes need two each): raise --calibrate."
            )

    def _predict(self, reviews: Sequence[Review]) -> Outcome:
        return self._adjusted(self._inner.predict, reviews)

    def predict_through(self, wrap: Callable[[Predict], Predict]) -> Predict:
        return partial(self._adjusted, self._inner.predict_through(wrap))

    def _adjusted(self, predict: Predict, reviews: Sequence[Review]) -> Outcome:
        if self._fitted:
            outcome = predict(reviews)
            self._fitted.apply(outcome.predictions, self._evidence(outcome))
            return outcome
        scoring, extra = reviews[0].label is not None, self._extra(reviews)
        fitting = predict(extra) if extra else Outcome([])
        if fitting.stopped and not scoring:
            raise RunStopped(f"Calibration did not finish. {fitting.stopped}")
        outcome = predict(reviews)
        outcome.stopped = fitting.stopped or outcome.stopped
        if outcome.stopped and scoring:
            outcome.warnings += [f"In calibration: {each}" for each in fitting.warnings]
        else:
            self._calibrate(fitting, outcome, [*extra, *reviews], scoring)
        return outcome

    def _calibrate(self, fitting: Outcome, outcome: Outcome, asked: list[Review], scoring: bool) -> None:
        task, evidence = self._task, self._evidence(outcome)
        position = {review: index for index, review in enumerate(asked)}
        picked = [position[review] for review in self.fitted_on]
        answered = [*fitting.predictions, *outcome.predictions]
        validation = outcome.validation = [copy(answered[index]) for index in picked]
        known = (np.concatenate([self._evidence(fitting), evidence]) if fitting.predictions else evidence)[picked]
        whole, cross_fits = Fit.on(task, validation, known), scoring and fits_on_scored(self.spec)
        if not cross_fits and len(more := self._inner.whole_validation()) > len(validation):
            whole = Fit.with_confidence(task, whole.adjustment, more, evidence_of(task, [more]))
        gold, plain = zip(*((each.gold, each.prediction) for each in outcome.predictions), strict=True)

        def cross_fit(predictions: list[Prediction], evidence: Floats) -> None:
            for fitted, given in splits(validation, predictions):
                apart = Fit.on(task, list(compress(validation, fitted)), known[fitted])
                apart.apply(list(compress(predictions, given)), evidence[given])

        (cross_fit if cross_fits else whole.apply)(outcome.predictions, evidence)
        if not scoring:
            outcome.held_out = list(map(copy, validation))
            cross_fit(outcome.held_out, known)
        for each in validation:
            each.opening = each.question = None  # prompts.json holds only the scored reviews' prompts
        outcome.labels_used = self._inner.labels_used_with(outcome, len(picked))
        strata = Strata.of(encode(task, gold), class_sizes(self.spec)) if scoring else None
        outcome.confidence = whole.confidence
        outcome.calibration = Calibration(
            reviews=len(picked),
            biases=whole.adjustment.biases.tolist(),
            weights=whole.adjustment.weights.tolist(),
            cross_fitted=cross_fits,
            macro_f1_before=float(macro_f1(weighted(count(task, gold, plain), strata))) if scoring else None,
            cost=cost_of(fitting.predictions, fitting.devices, fitting.tokens) if fitting.predictions else None,
        )

    def _evidence(self, outcome: Outcome) -> Floats:
        return evidence_of(self._task, outcome.parts or [outcome.predictions])
