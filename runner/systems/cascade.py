"""A cascade: a cheap system labels every review, and the least certain of them go on to a dear one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
from msgspec import structs

from runner.backends.resources import Resources
from runner.data.datasets.sources import has_splits, scored_reviews, validation_reviews
from runner.errors import InputError, RunStopped
from runner.scoring.totals import total_usd
from runner.spec.run_spec import RunSpec, flag_of
from runner.store.records import CascadeFit, Prediction
from runner.store.runs import Run
from runner.systems.baselines.base import HELD_OUT
from runner.systems.cascade_fit import Answers, fit_cascade, joined, sent_by
from runner.systems.composite import Composite, smallest
from runner.systems.cross_fitting import fits_on_scored, splits
from runner.systems.part import runs_of_parts
from runner.systems.protocol import Outcome
from runner.systems.routing import (
    SEND_ALL,
    certainty_of,
    check_enough,
    has_certainty,
    is_nearly_free,
    threshold_sending,
    usd_per_1000_in_cascade,
)
from runner.tasks import Review

VALIDATION_REVIEWS = 2000
RULES = ("share", "usd_per_1000", "tolerance")
Fits = list[tuple[CascadeFit, list[int]]]  # each with the places of the reviews that get it


class Cascade(Composite):
    has_confidence = fits_itself = True

    def __init__(self, spec: RunSpec, resources: Resources) -> None:
        runs = runs_of_parts(spec)
        _check(spec, runs)
        super().__init__(
            replace(spec, calibrate=spec.calibrate or _validation_count(runs)), resources, runs, calibrated=True
        )
        self._cheap, self._dear = self._parts
        self._saved: CascadeFit | None = None

    @property
    def name(self) -> str:
        return " → ".join(run.summary.name for run in self._runs)

    @cached_property
    def fitted_on(self) -> Sequence[Review]:  # type: ignore[override]
        """Read on first use: a cascade that is reopened to label needs no data."""
        reviews = [] if self._saved else validation_reviews(self.spec, self.spec.calibrate)
        if reviews:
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
                raise _not_alike(self._runs, "were made on different reviews")
        return reviews

    def _predict(self, reviews: Sequence[Review]) -> Outcome:
        scoring = reviews[0].label is not None
        if self._saved:
            return self._routed(reviews, self._cheap.outcome(reviews, needs_budget=scoring), [], self._saved)
        validation, stopped = self._validation()
        if stopped and not scoring:
            raise RunStopped(f"The cascade's validation reviews did not finish. {stopped}")
        if stopped:
            return Outcome([Prediction(each.id, each.label, None, "not_run") for each in reviews], stopped=stopped)
        whole, held_out = self._fit(validation), []
        whole.cross_fitted = scoring and fits_on_scored(self.spec)
        if not scoring:
            known = [ours for ours, _ in validation]
            held_out = self._routed(
                self.fitted_on, Outcome(known), self._cross_fits(validation, known), whole
            ).predictions
        cheap = self._cheap.outcome(reviews, needs_budget=scoring)
        fits = self._cross_fits(validation, cheap.predictions) if whole.cross_fitted else []
        outcome = self._routed(reviews, cheap, fits, whole)
        if outcome.labels_used is not None:
            outcome.labels_used += self._labels_added(validation)
        outcome.cascade, outcome.held_out = whole, held_out
        return outcome

    def _routed(self, reviews: Sequence[Review], cheap: Outcome, fits: Fits, whole: CascadeFit) -> Outcome:
        """Without `fits`, every review gets the whole fit."""
        fits, ours, scoring = (
            fits or [(whole, list(range(len(reviews))))],
            cheap.predictions,
            reviews[0].label is not None,
        )
        sent = sorted(
            place for fit, places in fits for place in compress(places, sent_by(fit, [ours[at] for at in places]))
        )
        dear = self._dear.outcome([reviews[place] for place in sent], needs_budget=scoring)
        theirs = dict(zip(sent, dear.predictions, strict=True))
        predictions: dict[int, Prediction] = {}
        if whole.threshold and is_nearly_free(self._cheap.run) and self._dear.run.summary.cost.usd is not None:
            ours = [structs.replace(each, cost_usd=each.cost_usd or 0.0) for each in ours]
        for fit, places in fits:
            answers = [(ours[place], theirs.get(place)) for place in places]
            predictions.update(zip(places, joined(self.spec.loaded_task, fit, answers), strict=True))
        outcome = self._totals([cheap, dear], scoring=scoring)
        outcome.predictions = [predictions[place] for place in range(len(reviews))]
        return outcome

    def _validation(self) -> tuple[list[Answers], str | None]:
        """The parts' answers, and why some are missing."""
        cheap = self._cheap.outcome(self.fitted_on)
        if cheap.stopped:
            return [], cheap.stopped
        asked = self._needed_of_dear(cheap.predictions)
        dear = self._dear.outcome(list(compress(self.fitted_on, asked)))
        theirs = iter(dear.predictions)
        return [
            (ours, next(theirs) if on else None) for ours, on in zip(cheap.predictions, asked, strict=True)
        ], dear.stopped

    def _needed_of_dear(self, cheap: Sequence[Prediction]) -> list[bool]:
        """A given share sets the threshold, so only the confidence needs answers, and only for the reviews sent."""
        certainty, share = certainty_of(cheap), self.spec.share
        spares = share is not None and not fits_on_scored(self.spec)
        threshold = threshold_sending(certainty, np.ones(len(cheap)), (share or 0) * len(cheap)) if spares else SEND_ALL
        return list((certainty < threshold).tolist())

    def _fit(self, validation: Sequence[Answers]) -> CascadeFit:
        return fit_cascade(self.spec, validation, usd_per_1000_in_cascade(self._cheap.run) or 0)

    def _cross_fits(self, validation: Sequence[Answers], cheap: Sequence[Prediction]) -> Fits:
        return [
            (self._fit(list(compress(validation, fitted))), np.flatnonzero(given).tolist())
            for fitted, given in splits([ours for ours, _ in validation], cheap)
        ]

    def _labels_added(self, validation: Sequence[Answers]) -> int:
        """The parts' calibration reviews are among its own, as are those of a file that a part has learnt from."""
        counts = [len(validation), *(run.summary.calibration.reviews for run in self._runs if run.summary.calibration)]
        return 0 if any(self.spec.data in run.spec.pool_files for run in self._runs) else max(counts)

    def _asked(self, reviews: Sequence[Review]) -> list[Sequence[Review]]:
        """Where only a model's run could tell which reviews are sent, an even sample of the expected size stands in."""
        if not self._saved:
            return [list(dict.fromkeys([*self.fitted_on, *reviews]))] * 2
        if is_nearly_free(self._cheap.run):
            return [reviews, list(compress(reviews, sent_by(self._saved, self._cheap.outcome(reviews).predictions)))]
        places = np.linspace(0, len(reviews), round(self._saved.share * len(reviews)), endpoint=False, dtype=int)
        return [reviews, [reviews[place] for place in places]]


def _validation_count(runs: Sequence[Run]) -> int:
    """By default, the reviews that the parts have answered, or can answer for nothing."""
    if fits_on_scored(runs[0].spec):
        return smallest(runs).summary.n
    counts = [run.spec.calibrate for run in runs if not is_nearly_free(run)]
    return min(filter(None, counts), default=VALIDATION_REVIEWS if counts else HELD_OUT)


def _check(spec: RunSpec, runs: Sequence[Run]) -> None:
    if len(runs) != 2 or runs[0].summary.system_digest == runs[1].summary.system_digest:
        raise InputError("cascade needs the runs of two different systems: the cheap one, then the dear one.")
    if len(given := [flag_of(name) for name in RULES if getattr(spec, name) is not None]) > 1:
        raise InputError(f"{' and '.join(given)} each set the threshold: give one.")
    cheap, dear = runs
    _ = cheap.score, dear.score  # an incomplete run has none, and says so
    if cheap.task.key != dear.task.key:
        raise _not_alike(runs, "are of different tasks")
    if len({(run.spec.data if has_splits(run.spec) else None, run.spec.split) for run in runs}) > 1:
        raise _not_alike(runs, "were made on different data or splits")
    if "parts" not in spec.inputs and not has_certainty(cheap):
        raise InputError(
            f"{cheap.folder} has no probabilities that tell which reviews it is unsure of. The cheap run comes first, "
            "and an LLM gives them with --answer logprobs."
        )
    prices = list(map(usd_per_1000_in_cascade, runs))
    if total_usd(prices) is not None and (prices[0] or 0) > (prices[1] or 0) and cheap.spec.backend != "baseline":
        raise InputError(f"{cheap.folder} costs more than {dear.folder}: give the cheap run first.")
    if spec.usd_per_1000 is not None:
        for run in compress(runs, [price is None for price in prices]):
            raise InputError(
                f"--usd-per-1000 needs a price, and {run.folder} has none: run it with --price or --hourly-rate."
            )
        if spec.usd_per_1000 < (prices[0] or 0):
            raise InputError(f"{cheap.folder} alone costs ${prices[0]:.3g} per 1,000 reviews: raise --usd-per-1000.")


def _not_alike(runs: Sequence[Run], how: str) -> InputError:
    return InputError(f"{runs[0].folder} and {runs[1].folder} {how}, so they cannot make a cascade.")
