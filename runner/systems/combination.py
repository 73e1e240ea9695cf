"""Runs joined into one system. It is always calibrated, which fits their weights and its biases."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from runner.backends.resources import Resources
from runner.data.datasets.sources import reviews_digest
from runner.digest import digest
from runner.errors import InputError
from runner.progress import log
from runner.scoring.pairing import check_comparable
from runner.scoring.totals import total_usage, total_usd
from runner.spec.run_spec import RunSpec, flag_of
from runner.store.inputs import check_inputs
from runner.store.records import UNANSWERED, Prediction
from runner.store.runs import Run, copy_run, load_run
from runner.store.served import UNKNOWN, ServedModel
from runner.systems.calibration import evidence_of, relabel, softmax
from runner.systems.labels_used import labels_used_by
from runner.systems.opening import reopen
from runner.systems.protocol import DryRun, Outcome, System
from runner.tasks import Review

VALIDATION_REVIEWS = 5000


class Combination(System):
    def __init__(self, spec: RunSpec, resources: Resources) -> None:
        copies = spec.inputs.get("parts")
        self._runs = [
            load_run(Path(copies, str(number)) if copies else source) for number, source in enumerate(spec.sources, 1)
        ]
        if len({run.summary.system_digest for run in self._runs}) < 2:
            raise InputError("combine needs the runs of at least two different systems.")
        check_comparable(self._runs)
        for run in self._runs:
            check_inputs(run.folder, run.spec.inputs.values())
            if not any(each.probabilities for each in run.predictions):
                raise InputError(
                    f"{run.folder} has no probabilities to combine. An LLM gives them with --answer logprobs."
                )
        self.spec, self._resources = _on_their_reviews(spec, self._runs), resources

    @property
    def name(self) -> str:
        return " + ".join(run.summary.name for run in self._runs)

    @property
    def identity(self) -> Mapping[str, object]:
        return {"parts": [run.summary.system_digest for run in self._runs]}

    def contents(self) -> Mapping[str, object]:
        served = [each for run in self._runs if (each := ServedModel.from_details(run.summary.engine)) != UNKNOWN]
        return {**self.identity, **({"served_model": served} if served else {})}

    def answers_as(self, run: Run) -> bool:
        return run.summary.contents.get("served_model") in (None, digest(self.contents().get("served_model")))

    def keep_to(self, run: Run, *, repeats: bool = False) -> None:
        if not self.answers_as(run):
            raise InputError(f"The runs that {run.folder} joins are now of another served model: choose another --out.")

    def covers(self, reviews: list[Review]) -> list[Review]:
        if reviews_digest(self.spec, reviews) != self._runs[0].summary.split_digest:
            raise InputError(f"{self.spec.data} has changed since these runs were made: run them again.")
        return reviews

    def save(self, folder: Path) -> dict[str, Path]:
        for number, run in enumerate(self._runs, 1):
            copy_run(run, folder / "parts" / str(number), partial(self._save_part, run))
        return {"parts": folder / "parts"}

    def _save_part(self, run: Run, folder: Path) -> dict[str, Path]:
        try:
            return self._reopen(run).save(folder)
        except InputError as error:
            log.warning(f"The part {run.folder} will need its original files in order to label. {error}")
            return {}

    def forecast(self, reviews: Sequence[Review], counted: set[tuple[str, str]]) -> list[DryRun]:
        lines = [line for part, left in self._work_left(reviews) for line in part.forecast(left, counted)]
        return lines or super().forecast(reviews, counted)

    def paid_requests(self, reviews: Sequence[Review]) -> int:
        return sum(part.paid_requests(left) for part, left in self._work_left(reviews))

    def reads_domain(self, reviews: Sequence[Review], domains: set[str]) -> bool:
        return any(part.reads_domain(left, domains) for part, left in self._work_left(reviews))

    def _predict(self, reviews: Sequence[Review]) -> Outcome:
        outcomes = [self._outcome_of(run, reviews) for run in self._runs]
        parts = [outcome.predictions for outcome in outcomes]
        predictions = [_joined(each) for each in zip(*parts, strict=True)]
        task = self.spec.loaded_task
        relabel(task, predictions, softmax(evidence_of(task, parts).mean(-1)))
        seconds = [sum(each.seconds for each in part) for part in parts]
        busy = sum(outcome.devices * spent for outcome, spent in zip(outcomes, seconds, strict=True))
        return Outcome(
            predictions,
            labels_used=labels_used_by(self._runs),
            devices=busy / (sum(seconds) or 1),
            # A folder has only the total of its tokens, and --margin takes some of its reviews.
            tokens=total_usage(outcome.tokens for outcome in outcomes) if self.spec.margin is None else None,
            warnings=[f"{run.summary.name}: {warning}" for run in self._runs for warning in run.summary.warnings],
            stopped=next((outcome.stopped for outcome in outcomes if outcome.stopped), None),
            parts=parts,
        )

    def _work_left(self, reviews: Sequence[Review]) -> list[tuple[System, list[Review]]]:
        """The parts that would have to run, each with the reviews that its folder lacks."""
        lacking = ((run, _missing(_stored(run), reviews)) for run in self._runs)
        return [(self._reopen(run), missing) for run, missing in lacking if missing]

    def _reopen(self, run: Run) -> System:
        data_dir = self.spec.data_dir or run.spec.data_dir
        return reopen(run, self._resources, calibrated=False, data_dir=data_dir, budget=self.spec.budget)

    def _outcome_of(self, run: Run, reviews: Sequence[Review]) -> Outcome:
        """From the run's folder; its system runs only for the reviews that are not there."""
        stored = _stored(run)
        cost = run.summary.cost
        outcome = Outcome([], devices=(cost.device_seconds or 0) / (cost.seconds or 1))
        if missing := _missing(stored, reviews):
            system = self._reopen(run)
            if self.spec.budget is None and (unpaid := system.paid_requests(missing)):
                raise InputError(
                    f"{run.folder} needs {unpaid:,} more API requests: give --budget to allow them. "
                    "A run made with --calibrate has its validation answers already."
                    + " With --margin, the combination may need reviews that a run did not."
                    * bool(self.spec.margin)
                )
            outcome = system.predict(missing)
            stored |= {(new.id, new.text): each for new, each in zip(missing, outcome.predictions, strict=True)}
        elif [review.id for review in reviews] == [each.id for each in run.predictions]:
            outcome.tokens = cost.tokens
        return replace(outcome, predictions=[stored[review.id, review.text] for review in reviews])


def _on_their_reviews(spec: RunSpec, runs: Sequence[Run]) -> RunSpec:
    """By default it is fitted on the validation reviews that they all have answered."""
    first = min(runs, key=lambda run: run.summary.n).spec  # of --margin runs, the one whose reviews most have
    unset = {} if "parts" in spec.inputs else RunSpec(backend=spec.backend).settings()
    for name, value in spec.settings("reviews").items():
        if value not in (getattr(first, name), unset.get(name, getattr(first, name))):
            raise InputError(f"A combination scores the reviews of its runs: leave out {flag_of(name)}.")
    where = {name: getattr(first, name) for name in ("text_column", "label_column", "encoding")}
    where["data_dir"] = spec.data_dir or first.data_dir
    where["inputs"] = {name: path for name, path in first.inputs.items() if name in ("task", "data")} | spec.inputs
    calibrate = spec.calibrate or min(run.spec.calibrate or VALIDATION_REVIEWS for run in runs)
    return replace(spec, **first.settings("reviews"), **where, calibrate=calibrate)


def _stored(run: Run) -> dict[tuple[str, str], Prediction]:
    return {(each.id, each.text): each for each in (*run.validation, *run.predictions)}


def _missing(stored: Container[tuple[str, str]], reviews: Sequence[Review]) -> list[Review]:
    return [review for review in reviews if (review.id, review.text) not in stored]


def _joined(parts: Sequence[Prediction]) -> Prediction:
    waiting = [part.status for part in parts if part.status in UNANSWERED]
    readable = any(part.probabilities for part in parts)
    return Prediction(
        parts[0].id,
        parts[0].gold,
        None,
        waiting[0] if waiting else "ok" if readable else parts[0].status,
        cost_usd=total_usd(part.cost_usd for part in parts),
        seconds=sum(part.seconds for part in parts),
    )
