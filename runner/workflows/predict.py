"""Labelling texts in memory, call after call, with the system that a run measured."""

import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from threading import Lock

from runner.backends.resident import Resident
from runner.progress import log, without_bars
from runner.spec.run_spec import RunSpec
from runner.store.records import Prediction
from runner.store.runs import Run
from runner.systems.opening import check_confidence
from runner.systems.protocol import System
from runner.tasks import Review
from runner.workflows.domains import as_measured
from runner.workflows.label import system_of


class Predictor:
    """Any thread may call it. One budget covers all its calls, also after it is closed and opened again."""

    def __init__(self, run: Run, spec: RunSpec, resources: Resident) -> None:
        self._run, self.spec, self._resources = run, spec, resources
        self._domains = {each.domain for each in run.predictions}
        self._system: System | None = None
        self._entry = Lock()  # new calls wait here while it opens or closes
        weakref.finalize(self, self._resources.unload).atexit = False  # at exit, a daemon thread may be in a call

    def predict(self, reviews: Sequence[Review], min_confidence: float | None) -> list[Prediction]:
        with without_bars(), ExitStack() as call:
            with self._entry:
                call.enter_context(self._resources.call())
                system = self._system = self._system or system_of(self._run, self.spec, self._resources)
            check_confidence(system, min_confidence)
            reviews, warnings = as_measured(system, list(reviews), self._domains, "the call", "Pass `domain=`")
            outcome = self._resources.making_room(partial(system.predict, reviews))
        if outcome.stopped:
            warnings += [*outcome.warnings, outcome.stopped]
        if (overrun := self._resources.ledger.overrun()) and overrun != outcome.stopped:
            warnings.append(overrun)
        for warning in warnings:
            log.warning("%s", warning)
        return outcome.predictions

    def close(self) -> None:
        with self._entry:
            self._resources.wait_for_calls()
            self._system = None
            self._resources.unload()
