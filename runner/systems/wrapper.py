"""A system that adds to another one's predictions, and is otherwise that system."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from runner.store.records import Prediction
from runner.store.runs import Run
from runner.systems.protocol import DryRun, Outcome, System
from runner.tasks import Review


class Wrapper(System):
    def __init__(self, inner: System) -> None:
        self.spec, self._inner, self._task = inner.spec, inner, inner.spec.loaded_task

    def predict(self, reviews: Sequence[Review]) -> Outcome:
        return self._predict(reviews)  # the inner system has described and priced the predictions

    def _extra(self, reviews: Sequence[Review]) -> list[Review]:
        given = set(reviews) if self.fitted_on else set()
        return [review for review in self.fitted_on if review not in given]

    def _with_extra(self, reviews: Sequence[Review]) -> list[Review]:
        return [*self._extra(reviews), *reviews] if reviews else []

    def expect(self, reviews: Sequence[Review]) -> None:
        self._inner.expect(self._with_extra(reviews))

    def forecast(self, reviews: Sequence[Review], counted: set[tuple[str, str]]) -> list[DryRun]:
        return self._inner.forecast(self._with_extra(reviews), counted)

    def paid_requests(self, reviews: Sequence[Review]) -> int:
        return self._inner.paid_requests(self._with_extra(reviews))

    @property
    def name(self) -> str:
        return self._inner.name

    @property
    def identity(self) -> Mapping[str, object]:
        return self._inner.identity

    def contents(self) -> Mapping[str, object]:
        return self._inner.contents()

    def warnings_about(self, predictions: Sequence[Prediction]) -> list[str]:
        return self._inner.warnings_about(predictions)

    def by_measured_models(self, reviews: Sequence[Review]) -> list[Prediction] | None:
        return self._inner.by_measured_models(reviews)

    def covers(self, reviews: list[Review]) -> list[Review]:
        return self._inner.covers(reviews)

    def reads_domain(self, reviews: Sequence[Review], domains: set[str]) -> bool:
        return self._inner.reads_domain(reviews, domains)

    def save(self, folder: Path) -> dict[str, Path]:
        return self._inner.save(folder)

    def made(self, run: Run) -> bool:
        return self._inner.made(run)

    def answers_as(self, run: Run) -> bool:
        return self._inner.answers_as(run)

    def is_offline(self) -> bool:
        return self._inner.is_offline()

    def keep_to(self, run: Run, *, repeats: bool = False) -> None:
        self._inner.keep_to(run, repeats=repeats)
