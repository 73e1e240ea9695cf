"""Runs joined into one system. It is always calibrated, which fits their weights and its biases."""

from collections.abc import Sequence
from dataclasses import replace

from runner.backends.resources import Resources
from runner.data.datasets.sources import reviews_digest
from runner.errors import InputError
from runner.scoring.pairing import check_comparable
from runner.scoring.totals import total_usage, total_usd
from runner.spec.run_spec import RunSpec
from runner.store.records import UNANSWERED, Prediction
from runner.systems.calibration import evidence_of, relabel, softmax
from runner.systems.composite import Composite
from runner.systems.part import runs_of_parts
from runner.systems.protocol import Outcome
from runner.tasks import Review

VALIDATION_REVIEWS = 5000


class Combination(Composite):
    def __init__(self, spec: RunSpec, resources: Resources) -> None:
        runs = runs_of_parts(spec)
        if len({run.summary.system_digest for run in runs}) < 2:
            raise InputError("combine needs the runs of at least two different systems.")
        check_comparable(runs)
        for run in runs:
            if not any(each.probabilities for each in run.predictions):
                raise InputError(
                    f"{run.folder} has no probabilities to combine. An LLM gives them with --answer logprobs."
                )
        # By default it is fitted on the validation reviews that they all have answered.
        calibrate = spec.calibrate or min(run.spec.calibrate or VALIDATION_REVIEWS for run in runs)
        super().__init__(replace(spec, calibrate=calibrate), resources, runs, calibrated=False)

    @property
    def name(self) -> str:
        return " + ".join(run.summary.name for run in self._runs)

    def covers(self, reviews: list[Review]) -> list[Review]:
        if reviews_digest(self.spec, reviews) != self._runs[0].summary.split_digest:
            raise InputError(f"{self.spec.data} has changed since these runs were made: run them again.")
        return reviews

    def _predict(self, reviews: Sequence[Review]) -> Outcome:
        outcomes = [part.outcome(reviews) for part in self._parts]
        parts = [outcome.predictions for outcome in outcomes]
        predictions = [_joined(each) for each in zip(*parts, strict=True)]
        task = self.spec.loaded_task
        relabel(task, predictions, softmax(evidence_of(task, parts).mean(-1)))
        # A folder has only the total of its tokens, and --margin takes some of its reviews.
        tokens = total_usage(outcome.tokens for outcome in outcomes) if self.spec.margin is None else None
        totals = self._totals(outcomes, scoring=reviews[0].label is not None)
        return replace(totals, predictions=predictions, tokens=tokens, parts=parts)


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
