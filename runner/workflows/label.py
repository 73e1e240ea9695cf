"""Labelling reviews that have no gold labels, with the system that was measured."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import floor
from pathlib import Path

from runner.backends.resources import Resources
from runner.errors import InputError, RunStopped
from runner.progress import log
from runner.spec.run_spec import RunSpec
from runner.store.records import UNANSWERED, Prediction
from runner.store.runs import Run
from runner.systems.opening import open_system, reopen
from runner.systems.protocol import DryRun, System
from runner.tasks import Label
from runner.workflows.domains import as_measured
from runner.workflows.saved_settings import FILE_SETTINGS

UNSURE = "unsure"


@dataclass(frozen=True, repr=False)
class Labelled:
    out: Path
    labels: dict[Label | None, int]
    statuses: dict[str, int]
    paid_usd: float | None
    warnings: list[str]
    stopped: str | None  # why some reviews have no reply yet
    kept_earlier: bool = False  # the file that was asked for held a better result, so `out` is another


class Labelling:
    """Checked on building, as an Evaluation is."""

    def __init__(self, source: Path, out: Path, spec: RunSpec, run: Run | None, resources: Resources) -> None:
        from runner.data.tables.output import Output
        from runner.data.tables.unlabelled import read_unlabelled

        if spec.limit is not None or spec.margin is not None:
            raise InputError("label takes no limit or margin: it labels every row. Cap what it spends with --budget.")
        self._output = Output(source, out)
        self._file = read_unlabelled(source, spec, out)
        self._resources, self._task = resources, spec.loaded_task
        self._system = system_of(run, spec, resources) if run else open_system(spec, resources)
        measured = {each.domain for each in (run.predictions if run else self._system.fitted_on)}
        self._reviews, self._warnings = as_measured(self._system, self._file.reviews, measured, str(source))
        self._system.expect(self._reviews)
        for note in self._file.notes:
            log.info("%s", note)

    def forecast(self) -> list[DryRun]:
        return self._system.forecast(self._reviews, set())

    def run(self) -> Labelled:
        from runner.data.tables.unlabelled import write_labelled

        outcome = self._system.predict(self._reviews)
        results = {each.id: (each.prediction, _confidence(each), each.status) for each in outcome.predictions}
        statuses = dict(Counter(str(each.status) for each in outcome.predictions))
        worse = _is_better(self._output.earlier_statuses(), statuses)
        saved = self._output.write(partial(write_labelled, self._file, results=results), replace=not worse)
        warnings, stopped = self._warnings + outcome.warnings, outcome.stopped
        warnings += self._system.warnings_about(outcome.predictions)
        if (overrun := self._resources.ledger.overrun()) and overrun != stopped:
            warnings.append(overrun)
        if saved != (out := self._output.path):
            if not worse:
                changed = f"{out} changed while `label` ran, so it was left as it is. The new labels are in {saved}."
                raise RunStopped(" ".join(filter(None, [changed, stopped, *warnings])))
            warnings.append(f"{out} was left as it is, since this result is worse.")
        labels = Counter(each.prediction for each in outcome.predictions)
        counts = {label: labels[label] for label in (*self._task.labels, None) if labels[label]}
        return Labelled(saved, counts, statuses, self._resources.ledger.paid_usd, warnings, stopped, worse)


def system_of(run: Run, spec: RunSpec, resources: Resources) -> System:
    """The run's system, run as `spec` says."""
    return reopen(
        run, resources, **{name: value for name, value in spec.settings("how").items() if name not in FILE_SETTINGS}
    )


def row_of(prediction: Prediction, minimum: float | None) -> tuple[Label | None, float | None, str]:
    """Its label, confidence and status. Rounding down keeps an unsure row's confidence below the minimum."""
    confidence = prediction.confidence
    unsure = minimum is not None and confidence is not None and confidence < minimum and prediction.status == "ok"
    return prediction.prediction, confidence and floor(confidence * 1e4) / 1e4, UNSURE if unsure else prediction.status


def _is_better(earlier: Mapping[str, int], new: Mapping[str, int]) -> bool:
    """By the share of reviews that have a label, since the two may be of different files."""

    def share(statuses: Mapping[str, int]) -> float:
        return statuses.get("ok", 0) / (sum(statuses.values()) - statuses.get("no_text", 0) or 1)

    unfinished = not new.keys().isdisjoint(UNANSWERED)
    return earlier.get("ok", 0) > new.get("ok", 0) if unfinished and share(earlier) < 1 else share(earlier) > share(new)


def _confidence(prediction: Prediction) -> float | None:
    return (prediction.probabilities or {}).get(str(prediction.prediction))
