"""A run as a part of a larger system. It answers from its folder, and its system runs only for what that lacks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from runner.backends.resources import Resources
from runner.errors import InputError
from runner.progress import log
from runner.spec.run_spec import COMPOSITE, RunSpec
from runner.store.records import Prediction
from runner.store.runs import Run, load_run
from runner.store.saving import copy_run
from runner.systems.calibration import Adjustment
from runner.systems.opening import reopen
from runner.systems.protocol import Outcome, System
from runner.tasks import Review


def runs_of_parts(spec: RunSpec) -> list[Run]:
    copies = spec.inputs.get("parts")
    return [load_run(Path(copies, str(number)) if copies else source) for number, source in enumerate(spec.sources, 1)]


def _own_backends(spec: RunSpec) -> int:
    parts = runs_of_parts(spec) if spec.backend in COMPOSITE else []
    return (spec.backend == "custom") + sum(_own_backends(run.spec) for run in parts)


def calibrated_validation(run: Run) -> list[Prediction]:
    """What a run's system, biases included, says of the reviews that it was calibrated on."""
    calibration = run.summary.calibration
    # A combination saves these before its parts are weighted, so its fitted probabilities cannot be rebuilt.
    if not calibration or len(calibration.weights) > 1:
        return []
    return Adjustment.saved(calibration).relabelled(run.task, run.validation)


class Part:
    def __init__(self, run: Run, whole: RunSpec, resources: Resources, *, calibrated: bool) -> None:
        self.run, self._whole, self._resources, self._calibrated = run, whole, resources, calibrated

    @cached_property
    def system(self) -> System:
        if _own_backends(self.run.spec) and _own_backends(self._whole) > 1:  # one would be asked in another's name
            raise InputError(
                f"{self.run.folder} cannot be asked again: only one part may use a Python object as its backend."
            )
        data_dir = self._whole.data_dir or self.run.spec.data_dir
        return reopen(
            self.run, self._resources, calibrated=self._calibrated, data_dir=data_dir, budget=self._whole.budget
        )

    @cached_property
    def _stored(self) -> dict[tuple[str, str], Prediction]:
        validation = calibrated_validation(self.run) if self._calibrated else self.run.validation
        return {(each.id, each.text): each for each in (*validation, *self.run.predictions)}

    def missing(self, reviews: Sequence[Review]) -> list[Review]:
        if reviews and reviews[0].label is None and self.run.spec.backend == "baseline":
            return list(reviews)  # its folder may have them from cross-validation, and not from the model that labels
        return [review for review in reviews if (review.id, review.text) not in self._stored]

    def outcome(self, reviews: Sequence[Review]) -> Outcome:
        """Its predictions may be the folder's own objects, and are not to be changed."""
        cost, fresh = self.run.summary.cost, {}
        outcome = Outcome([], devices=(cost.device_seconds or 0) / (cost.seconds or 1))
        if missing := self.missing(reviews):
            self._check_allowed(missing)
            outcome = self.system.predict(missing)
            if len(missing) == len(reviews):
                return outcome
            fresh = dict(zip(missing, outcome.predictions, strict=True))
        elif reviews and [review.id for review in reviews] == [each.id for each in self.run.predictions]:
            outcome.tokens = cost.tokens
        return replace(outcome, predictions=[fresh.get(each) or self._stored[each.id, each.text] for each in reviews])

    def _check_allowed(self, reviews: Sequence[Review]) -> None:
        """A cascade labels as its dear run would. Anything else that an API part is asked needs a budget."""
        scoring = reviews[0].label is not None
        if self._whole.budget is not None or (self._whole.backend == "cascade" and not scoring):
            return
        if unpaid := self.system.paid_requests(reviews):
            hint = " A run made with --calibrate has its validation answers already."
            hint += " With --margin, this run may need reviews that a part did not." * bool(self._whole.margin)
            name = self.run.folder if scoring else self.run.summary.name
            raise InputError(f"{name} needs {unpaid:,} more API requests: give --budget to allow them.{hint * scoring}")

    def save(self, folder: Path) -> None:
        copy_run(self.run, folder, self._save_inputs)

    def _save_inputs(self, folder: Path) -> dict[str, Path]:
        try:
            return self.system.save(folder)
        except InputError as error:
            log.warning(f"The part {self.run.folder} will need its original files in order to label. {error}")
            return {}
