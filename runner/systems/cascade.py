"""A cascade: a cheap system labels every review, and the least certain of them go on to a dear one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
from msgspec import structs

from runner.backends.resources import Resources
from runner.data.datasets.sources import has_splits, scored_reviews, validation_reviews
from runner.data.sampling import stratified_sample
from runner.errors import RunStopped
from runner.spec.run_spec import RunSpec
from runner.store.records import CascadeFit, Prediction
from runner.store.runs import Run
from runner.systems.cascade_fit import Answers, fit_cascade, joined, sent_by
from runner.systems.cascade_parts import check_parts, not_alike, validation_count
from runner.systems.composite import Composite
from runner.systems.cross_fitting import fits_on_scored, splits
from runner.systems.part import runs_of_parts
from runner.systems.protocol import Outcome
from runner.systems.routing import (
    Routing,
    check_enough,
    is_nearly_free,
    usd_per_1000_in_cascade,
)
from runner.tasks import Review

Fits = list[tuple[CascadeFit, list[int]]]  # each with the places of the reviews that get it


class Cascade(Composite):
    has_confidence = fits_itself = True

    def __init__(self, spec: RunSpec, resources: Resources) -> None:
        runs = runs_of_parts(spec)
        check_parts(spec, runs)
        super().__init__(
            replace(spec, calibrate=spec.calibrate or validation_count(runs)), resources, runs, calibrated=True
        )
        self._cheap, self._dear = self._parts
        self._saved: CascadeFit | None = None

    @property
    def name(self) -> str:
        return " → ".join(run.summary.name for run in self._runs)

    @cached_property
    def fitted_on(self) -> Sequence[Review]:  # type: ignore[override]
        """Read on first use: a cascade that is reopened to label needs no data."""
        if self._saved:
            return []
        reviews = stratified_sample(
            self._answerable(validation_reviews(self.spec)), self.spec.calibrate, self.spec.sample_seed
        )
        check_enough(len(reviews))
        return reviews

    def keep_to(self, run: Run, *, repeats: bool = False) -> None:
        super().keep_to(run)
        if not repeats:
            self._saved = run.summary.cascade

    def covers(self, reviews: list[Review]) -> list[Review]:
        if not has_splits(self.spec):
            ours, theirs = (scored_reviews(replace(run.spec, limit=None)).reviews for run in self._runs)
            if ours != theirs:
                raise not_alike(self._runs, "were made on different reviews")
        return self._answerable(reviews)

    def _answerable(self, reviews: list[Review]) -> list[Review]:
        """Imported predictions may be for only some of the reviews."""
        lacking = {each for part in self._parts if part.run.summary.is_part for each in part.missing(reviews)}
        return [each for each in reviews if each not in lacking]

    def _predict(self, reviews: Sequence[Review]) -> Outcome:
        if self._saved:
            return self._routed(reviews, self._cheap.outcome(reviews), self._saved)
        (validation, stopped), scoring = self._validation(), reviews[0].label is not None
        if stopped and not scoring:
            raise RunStopped(f"The cascade's validation reviews did not finish. {stopped}")
        if stopped:
            return Outcome([Prediction(each.id, each.label, None, "not_run") for each in reviews], stopped=stopped)
        whole, known = self._fit(validation), Outcome([ours for ours, _ in validation])
        whole.cross_fitted = scoring and fits_on_scored(self.spec)
        held_out = [] if scoring else self._routed(self.fitted_on, known, whole, validation).predictions
        outcome = self._routed(reviews, self._cheap.outcome(reviews), whole, validation if whole.cross_fitted else [])
        outcome.cascade, outcome.held_out = whole, held_out
        outcome.labels_used = self.labels_used_with(outcome, len(validation))
        return outcome

    def _routed(
        self, reviews: Sequence[Review], cheap: Outcome, whole: CascadeFit, apart: Sequence[Answers] = ()
    ) -> Outcome:
        """With `apart`, each review gets a fit on those validation answers that left its fold out."""
        ours = cheap.predictions
        fits = self._cross_fits(apart, ours) if apart else [(whole, list(range(len(ours))))]
        sent = sorted(at for fit, places in fits for at in compress(places, sent_by(fit, [ours[at] for at in places])))
        dear = self._dear.outcome([reviews[at] for at in sent])
        theirs = dict(zip(sent, dear.predictions, strict=True))
        if whole.threshold and is_nearly_free(self._cheap.run) and self._dear.run.summary.cost.usd is not None:
            ours = [structs.replace(each, cost_usd=each.cost_usd or 0.0) for each in ours]
        predictions: dict[int, Prediction] = {}
        for fit, places in fits:
            answers = [(ours[at], theirs.get(at)) for at in places]
            predictions.update(zip(places, joined(self.spec.loaded_task, fit, answers), strict=True))
        outcome = self._totals([cheap, dear], scoring=reviews[0].label is not None)
        outcome.predictions = [predictions[at] for at in range(len(ours))]
        return outcome

    def _validation(self) -> tuple[list[Answers], str | None]:
        """The parts' answers, and why some are missing."""
        cheap = self._cheap.outcome(self.fitted_on)
        if cheap.stopped:
            return [], cheap.stopped
        asked = self._needed_of_dear(cheap.predictions)
        dear = self._dear.outcome(asked)
        theirs = dict(zip(asked, dear.predictions, strict=True))
        return list(zip(cheap.predictions, map(theirs.get, self.fitted_on), strict=True)), dear.stopped

    @property
    def _needed_share(self) -> float:
        """Of the validation reviews. A given share sets the threshold, so the dear part is needed only below it."""
        return 1 if self.spec.share is None or fits_on_scored(self.spec) else self.spec.share

    def _needed_of_dear(self, cheap: Sequence[Prediction]) -> list[Review]:
        routing = Routing.of(self.spec.loaded_task, cheap, cheap)
        return list(compress(self.fitted_on, routing.certainty < routing.for_share(self._needed_share)))

    def _fit(self, validation: Sequence[Answers]) -> CascadeFit:
        return fit_cascade(self.spec, validation, usd_per_1000_in_cascade(self._cheap.run) or 0)

    def _cross_fits(self, validation: Sequence[Answers], cheap: Sequence[Prediction]) -> Fits:
        return [
            (self._fit(list(compress(validation, fitted))), np.flatnonzero(given).tolist())
            for fitted, given in splits([ours for ours, _ in validation], cheap)
        ]

    def _asked(self, reviews: Sequence[Review]) -> list[Sequence[Review]]:
        """Where only a model's run could tell which reviews are sent, an even sample of the expected size stands in."""
        can_tell = is_nearly_free(self._cheap.run)
        if self._saved and can_tell:
            return [reviews, list(compress(reviews, sent_by(self._saved, self._cheap.outcome(reviews).predictions)))]
        if self._saved:
            return [reviews, _evenly(reviews, self._saved.share)]
        if can_tell:
            needed = self._needed_of_dear(self._cheap.outcome(self.fitted_on).predictions)
        else:
            needed = _evenly(self.fitted_on, self._needed_share)
        return [list(dict.fromkeys([*some, *reviews])) for some in (self.fitted_on, needed)]


def _evenly(reviews: Sequence[Review], share: float) -> list[Review]:
    return [reviews[at] for at in np.linspace(0, len(reviews), round(share * len(reviews)), endpoint=False, dtype=int)]
