"""A system is anything that labels reviews: a prompted LLM, a baseline, a file, or a system made of systems."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from runner.data.forms import writing_form
from runner.digest import digest
from runner.exchange import Usage
from runner.spec.run_spec import RunSpec
from runner.store.migrations import identifying_settings
from runner.store.records import UNANSWERED, Calibration, CascadeFit, Confidence, Prediction, Training
from runner.store.runs import Opening, Run
from runner.tasks import Review

Range = tuple[int, int]


@dataclass
class Outcome:
    """A prediction for each review, in order, and what it took."""

    predictions: list[Prediction]
    labels_used: int | None = 0
    shots_sent: Range | None = None
    replies_with_thought: int | None = None
    devices: float = 1  # how many worked at once; 0 where the hardware is someone else's
    tokens: Usage | None = None
    training: Training | None = None
    engine: dict[str, Any] = field(default_factory=dict)
    openings: list[Opening] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    stopped: str | None = None  # why some reviews have no answer yet
    parts: list[list[Prediction]] = field(default_factory=list)  # of a combination: each joined run's predictions
    calibration: Calibration | None = None
    validation: list[Prediction] = field(default_factory=list)  # what that was fitted on
    confidence: Confidence | None = None
    cascade: CascadeFit | None = None
    # Where a system is fitted as it labels: its labels for reviews with gold ones, each by a fit that did not see it.
    held_out: list[Prediction] = field(default_factory=list)


Predict = Callable[[Sequence[Review]], Outcome]


@dataclass(frozen=True)
class Estimate:
    requests: int
    input_tokens: Range
    output_tokens: Range
    usd: tuple[float, float] | None
    method: str
    likely_usd: float | None = None
    likely_tokens: tuple[int, int] | None = None  # input and output


@dataclass(frozen=True)
class DryRun:
    """A line of a forecast. Replies that are cached, or that an earlier line asks for, are left out."""

    name: str
    reviews: int
    estimate: Estimate


class System(ABC):
    """Building one checks its settings, and is quick: models load, train and run only in `predict`.

    A new kind sets `spec`, has an `identity` and `_predict`, and is listed in `KINDS`. The rest has defaults.
    """

    spec: RunSpec  # with every default resolved
    fitted_on: Sequence[Review] = ()  # reviews that `predict` asks about besides those that it is given
    fits_itself = False  # on `spec.calibrate` validation reviews, in place of a bias for each class
    has_confidence = False  # whether its predictions get one

    @property
    def name(self) -> str:
        return Path(self.spec.model).name or self.spec.backend

    @property
    @abstractmethod
    def identity(self) -> Mapping[str, object]:
        """What decides the predictions besides the settings: digests of weights, template and training data."""

    @property
    def digest(self) -> str:
        """Equal for one system's runs on different reviews."""
        return digest([self.spec.loaded_task.key, identifying_settings(self.spec), dict(self.identity)])

    def contents(self) -> Mapping[str, object]:
        """Its identity without what the seed draws or trains, so that its seeds can be told from other systems."""
        return self.identity

    @abstractmethod
    def _predict(self, reviews: Sequence[Review]) -> Outcome: ...

    def predict(self, reviews: Sequence[Review]) -> Outcome:
        """With what reports need to know of each review."""
        outcome, rate = self._predict(reviews), self.spec.hourly_rate
        for review, each in zip(reviews, outcome.predictions, strict=True):
            each.text, each.domain = review.text, review.domain
            if review.label is not None:  # only scores are split by it
                each.form = writing_form(review.text)
            if rate is not None:
                each.cost_usd = (each.cost_usd or 0) + each.seconds * outcome.devices * rate / 3600
        waiting = sum(each.status in UNANSWERED for each in outcome.predictions)
        outcome.stopped = (outcome.stopped or f"{waiting:,} reviews got no reply.") if waiting else None
        return outcome

    def predict_through(self, wrap: Callable[[Predict], Predict]) -> Predict:
        """Its `predict`, with `wrap` around the part that asks, and inside any that is fitted on the answers."""
        return wrap(self.predict)

    def warnings_about(self, predictions: Sequence[Prediction]) -> list[str]:
        """Those that count its answers, which may have come from several calls of `predict`."""
        return []

    def held_out(self) -> list[Prediction]:
        """Its labels for reviews with gold ones that it has not learnt from, if it can give them for nothing."""
        return []

    def whole_validation(self) -> list[Prediction]:
        """Its labels for the whole validation split, if they take only a moment."""
        return []

    def by_measured_models(self, reviews: Sequence[Review]) -> list[Prediction] | None:
        """Uncalibrated labels from the models whose errors were measured, if those are not the one that labels."""
        return None

    def labels_used_with(self, outcome: Outcome, validation: int) -> int | None:
        """The outcome's count, and that many validation reviews that it is then fitted on."""
        return None if outcome.labels_used is None else outcome.labels_used + validation

    def covers(self, reviews: list[Review]) -> list[Review]:
        """Those of a split's reviews that it can be scored on."""
        return reviews

    def expect(self, reviews: Sequence[Review]) -> None:  # noqa: B027
        """These are coming, so that a model shared by several runs can load once with room for them all."""

    def note_sample_order(self, order: Callable[[], Sequence[Review]]) -> None:  # noqa: B027
        """The order in which a growing sample takes its reviews, for a system that asks about several at once."""

    def forecast(self, reviews: Sequence[Review], counted: set[tuple[str, str]]) -> list[DryRun]:
        """What predicting would send and cost. `counted` gathers the requests of the lines so far."""
        return [DryRun(self.name, len(reviews), Estimate(0, (0, 0), (0, 0), None, "it sends no requests of its own"))]

    def paid_requests(self, reviews: Sequence[Review]) -> int:
        """How many requests to an API predicting would begin with."""
        return 0

    def reads_domain(self, reviews: Sequence[Review], domains: set[str]) -> bool:
        return False

    def save(self, folder: Path) -> dict[str, Path]:
        """Copy what it needs to open again into a run's folder. Returns entries for `RunSpec.inputs`."""
        return {}

    def made(self, run: Run) -> bool:
        """Whether it is the system of that run, as far as settings and files show."""
        return self.digest == run.summary.system_digest

    def answers_as(self, run: Run) -> bool:
        """Whether the model that answers now is that run's. A server can change it behind the same settings."""
        return True

    def is_offline(self) -> bool:
        """Whether it depends on a server that has not answered."""
        return False

    def keep_to(self, run: Run, *, repeats: bool = False) -> None:  # noqa: B027
        """Answer only as the model that the run measured; with `repeats`, only that run's requests."""
