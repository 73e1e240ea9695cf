"""What scoring, sweeps and dry runs return."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

import msgspec

from runner.reports.terminal import Block, as_html, as_text
from runner.reports.terminal.forecast import forecast_blocks
from runner.reports.terminal.run import run_blocks
from runner.reports.terminal.sweep import sweep_blocks
from runner.spec.run_spec import RunSpec
from runner.spec.settings import Settings, check_names
from runner.store.races import RaceRecord
from runner.store.records import mostly_unread
from runner.store.runs import Run, metrics_document
from runner.systems.protocol import DryRun
from runner.workflows.saved_settings import PART_BACKEND

if TYPE_CHECKING:
    from pandas import DataFrame

    from runner.api.predicting import Texts
    from runner.workflows.predict import Predictor


class Shown:
    """Prints and displays in a notebook as the command line shows it."""

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return as_html(self.blocks())


@dataclass(repr=False)
class Result(Shown):
    run: Run
    settings: Settings = field(default_factory=dict, compare=False)  # how `predict` runs it

    def __post_init__(self) -> None:
        check_names(self.settings)
        self._predictor: Predictor | None = None
        self._lock = Lock()

    @property
    def folder(self) -> Path:
        return self.run.folder

    @property
    def spec(self) -> RunSpec:
        return self.run.spec

    @property
    def ok(self) -> bool:
        """Every review got a reply, most replies could be read, and the score reaches any `min_score`."""
        return _is_answered(self.run) and not self.run.falls_short

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The contents of metrics.json."""
        return msgspec.json.decode(msgspec.json.encode(metrics_document(self.run.summary)), type=dict[str, Any])

    @cached_property
    def predictions(self) -> "DataFrame":
        """A row for each review, with the columns of predictions.jsonl."""
        import pandas as pd

        frame = pd.DataFrame(map(msgspec.structs.asdict, self.run.predictions))
        # One missing prediction would otherwise turn every rating into a float.
        return frame.astype({"prediction": "Int64"}) if isinstance(self.run.task.labels[0], int) else frame

    def predict(
        self, texts: "Texts", *, domain: "Texts | None" = None, min_confidence: float | None = None
    ) -> "DataFrame":
        """A label, a confidence and a status for each text, as `label --run` gives them. Any thread may call it.

        The model loads in the first call, and stays loaded until `close`. `domain` is one for all, or one for each.
        """
        from runner.api.predicting import predicted, predictor_for

        with self._lock:
            self._predictor = self._predictor or predictor_for(self.run, self.settings)
        return predicted(self._predictor, texts, domain, min_confidence)

    def close(self) -> None:
        """Wait for the calls of `predict` that have begun, and free the model. A later call loads it again."""
        if self._predictor:
            self._predictor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Self], tuple[Run, Settings]]:
        """A copy, as for another process, loads its own model."""
        return type(self), (self.run, self.settings)

    def blocks(self) -> list[Block]:
        return run_blocks(self.run)

    def __fspath__(self) -> str:
        return str(self.folder)


def _is_answered(run: Run) -> bool:
    return run.summary.score is not None and not mostly_unread(run.summary.statuses)


def own_backend(settings: Settings) -> Settings:
    """What a result needs in order to predict, and its folder cannot hold."""
    backend = settings.get(PART_BACKEND, settings.get("backend"))
    return {} if isinstance(backend, str | None) else {"backend": backend}


@dataclass(repr=False)
class SweepResult(Shown):
    folder: Path
    results: list[Result]
    winners: list[Result]  # on the test split, when the sweep chose on validation
    failures: dict[str, str]  # cell -> cause
    paid_usd: float | None
    races: list[RaceRecord] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """`min_score` is for the winners, if the sweep chooses any."""
        answered = not self.failures and all(_is_answered(result.run) for result in self.results)
        return answered and all(result.ok for result in self.winners or self.results)

    def blocks(self) -> list[Block]:
        runs, winners = ([result.run for result in results] for results in (self.results, self.winners))
        return sweep_blocks(runs, winners, self.races, self.failures, self.folder, self.paid_usd)

    def __fspath__(self) -> str:
        return str(self.folder)


class Forecast(Shown, list[DryRun]):
    """A DryRun for each run that would be made. For a race, each has the most requests that its cell can make."""

    def __init__(self, lines: list[DryRun], likely_requests: int | None = None) -> None:
        super().__init__(lines)
        self._most = sum(line.estimate.requests for line in lines)
        self.likely_requests = self._most if likely_requests is None else likely_requests

    def blocks(self) -> list[Block]:
        blocks = forecast_blocks([(line.name, line.estimate) for line in self])
        if self.likely_requests < self._most:
            race = f"The race is likely to make about {self.likely_requests:,} requests, the test run included."
            blocks.insert(-1, f"{race} If it dropped no cell, it would make the {self._most:,} below.")
        return blocks
