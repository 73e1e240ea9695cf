"""Labelling reviews that have no gold labels, with the system that was measured."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import floor
from pathlib import Path
from typing import TYPE_CHECKING

from runner.backends.resources import Resources
from runner.errors import InputError, RunStopped
from runner.progress import log
from runner.scoring.unsure import is_unsure, unsure_of
from runner.spec.run_spec import RunSpec
from runner.store.records import UNANSWERED, Prediction, Unsure
from runner.store.runs import Run
from runner.systems.opening import check_confidence, open_labeller, reopen
from runner.systems.protocol import DryRun, System
from runner.tasks import Label
from runner.workflows.domains import as_measured
from runner.workflows.saved_settings import FILE_SETTINGS

if TYPE_CHECKING:
    from runner.data.tables.output import Output
    from runner.workflows.shares import ShareTables

UNSURE = "unsure"


@dataclass(frozen=True, repr=False)
class Labelled:
    out: Path
    labels: dict[Label | None, int]
    statuses: dict[str, int]
    paid_usd: float | None
    warnings: list[str]
    stopped: str | None  # why some reviews have no reply yet
    kept_earlier: bool  # the file that was asked for held a better result, so `out` is another
    tables: "ShareTables"
    shares_out: Path | None
    escalated: int  # the reviews that a cascade sent on
    minimum: float | None  # confidence
    measured_unsure: Unsure | None  # what that minimum does to the measured reviews


class Labelling:
    """Checked on building, as an Evaluation is."""

    def __init__(
        self,
        source: Path,
        out: Path,
        spec: RunSpec,
        run: Run | None,
        resources: Resources,
        *,
        by: Sequence[str],
        shares: Path | None,
        fit: bool,
    ) -> None:
        """With `fit` and no run, a baseline fits its confidence and measures its errors."""
        from runner.data.tables.groups import group_rows
        from runner.data.tables.output import Output
        from runner.data.tables.unlabelled import read_unlabelled

        if spec.limit is not None or spec.margin is not None:
            raise InputError("label takes no limit or margin: it labels every row. Cap what it spends with --budget.")
        if spec.min_score is not None:
            raise InputError("label takes no --min-score: its rows have no gold labels to score. Give it to a run.")
        self._output = Output(source, out)
        self._shares = Output(source, shares, labels=out) if shares else None
        self._file = read_unlabelled(source, spec, out)
        self._groups = group_rows(self._file.table, by)
        self._resources, self._task, self._run, self._minimum = resources, spec.loaded_task, run, spec.min_confidence
        self._system = system_of(run, spec, resources) if run else open_labeller(spec, resources, fit)
        check_confidence(self._system, self._minimum)
        measured = {each.domain for each in (run.predictions if run else self._system.fitted_on)}
        self._reviews, self._warnings = as_measured(self._system, self._file.reviews, measured, str(source))
        self._system.expect(self._reviews)
        for note in self._file.notes + self._groups.notes:
            log.info("%s", note)
        if not self._system.has_confidence:
            log.info("The confidence column stays empty: a run with --calibrate N fits it.")

    def forecast(self) -> list[DryRun]:
        return self._system.forecast(self._reviews, set())

    def run(self) -> Labelled:
        from runner.data.tables.unlabelled import write_labelled
        from runner.workflows.shares import share_tables

        outcome = self._system.predict(self._reviews)
        results = {each.id: row_of(each, self._minimum) for each in outcome.predictions}
        statuses = dict(Counter(status for _, _, status in results.values()))
        worse = _is_worse(as_answered(statuses), self._output)
        warnings, stopped = self._warnings + outcome.warnings, outcome.stopped
        warnings += self._system.warnings_about(outcome.predictions)
        if (overrun := self._resources.ledger.overrun()) and overrun != stopped:
            warnings.append(overrun)

        def save(output: "Output", fill: Callable[[Path], None], what: str) -> Path:
            if (saved := output.write(fill, replace=not worse)) != (path := output.path):
                if not worse:
                    changed = f"{path} changed while `label` ran, so it was left as it is."
                    raise RunStopped(
                        " ".join(filter(None, [changed, f"The new {what} are in {saved}.", stopped, *warnings]))
                    )
                warnings.append(f"{path} was left as it is, since this result is worse.")
            return saved

        out = save(self._output, partial(write_labelled, self._file, results=results), "labels")
        tables = share_tables(self._system, self._run, self._reviews, outcome, self._groups)
        shares_out = save(self._shares, partial(tables.write, self._file.table), "shares") if self._shares else None
        labels = Counter(each.prediction for each in outcome.predictions)
        return Labelled(
            out=out,
            labels={label: labels[label] for label in (*self._task.labels, None) if labels[label]},
            statuses=statuses,
            paid_usd=self._resources.ledger.paid_usd,
            warnings=warnings + tables.warnings,
            stopped=stopped,
            kept_earlier=worse,
            tables=tables,
            shares_out=shares_out,
            escalated=sum(each.escalated for each in outcome.predictions),
            minimum=self._minimum,
            measured_unsure=unsure_of(self._run.predictions if self._run else outcome.held_out, self._minimum),
        )


def system_of(run: Run, spec: RunSpec, resources: Resources) -> System:
    """The run's system, run as `spec` says."""
    return reopen(
        run, resources, **{name: value for name, value in spec.settings("how").items() if name not in FILE_SETTINGS}
    )


def row_of(prediction: Prediction, minimum: float | None) -> tuple[Label | None, float | None, str]:
    """Its label, confidence and status. Rounding down keeps an unsure row's confidence below the minimum."""
    confidence, status = prediction.confidence, UNSURE if is_unsure(prediction, minimum) else prediction.status
    return prediction.prediction, confidence and floor(confidence * 1e4) / 1e4, status


def as_answered(statuses: Mapping[str, int]) -> Counter[str]:
    """An unsure row has a label, as an `ok` one has."""
    counts = Counter(statuses)
    return Counter(ok=counts.pop(UNSURE, 0)) + counts


def _is_worse(new: Counter[str], output: "Output") -> bool:
    """Than the file that is there, by the share of reviews with a label: the two may be of different inputs."""

    def share(statuses: Counter[str]) -> float:
        return statuses["ok"] / (statuses.total() or 1)

    if share(new) == 1:
        return False  # with no need to read that file
    earlier = as_answered(output.earlier_statuses())
    unfinished = not new.keys().isdisjoint(UNANSWERED)
    return earlier["ok"] > new["ok"] if unfinished and share(earlier) < 1 else share(earlier) > share(new)
