"""A system whose labels stay as they are and get a confidence, from held-out reviews that cost it nothing."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress

from runner.errors import InputError
from runner.progress import log
from runner.store.records import Confidence, Prediction
from runner.systems.calibration import evidence_of
from runner.systems.confidence import fit_confidence, give_confidence
from runner.systems.cross_fitting import splits
from runner.systems.protocol import Outcome
from runner.systems.wrapper import Wrapper
from runner.tasks import Review


class Confident(Wrapper):
    has_confidence = True

    def _predict(self, reviews: Sequence[Review]) -> Outcome:
        outcome = self._inner.predict(reviews)
        outcome.held_out, fit = self._fitted
        give_confidence(self._task, outcome.predictions, evidence_of(self._task, [outcome.predictions]), fit)
        return outcome

    @cached_property
    def _fitted(self) -> tuple[list[Prediction], Confidence | None]:
        try:
            held_out = self._inner.held_out()
        except InputError as error:  # the labels do not depend on these reviews
            log.warning("There are no held-out reviews to fit a confidence on. %s", error)
            return [], None
        task, evidence = self._task, evidence_of(self._task, [held_out])
        for fitted, given in splits(held_out, held_out):
            apart = fit_confidence(task, list(compress(held_out, fitted)), evidence[fitted])
            give_confidence(task, list(compress(held_out, given)), evidence[given], apart)
        return held_out, fit_confidence(task, held_out, evidence)
