"""What a combination and a cascade share: they are made of finished runs, and score those runs' reviews."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from runner.backends.resources import Resources
from runner.digest import digest
from runner.errors import InputError
from runner.spec.run_spec import RunSpec, flag_of
from runner.store.inputs import check_inputs
from runner.store.runs import Run
from runner.store.served import UNKNOWN, ServedModel
from runner.systems.labels_used import labels_used_by
from runner.systems.part import Part
from runner.systems.protocol import DryRun, Outcome, System
from runner.tasks import Review


class Composite(System):
    def __init__(self, spec: RunSpec, resources: Resources, runs: Sequence[Run], *, calibrated: bool) -> None:
        for run in runs:
            check_inputs(run.folder, run.spec.inputs.values())
        self._runs, self.spec = runs, _on_their_reviews(spec, runs)
        self._parts = [Part(run, self.spec, resources, calibrated=calibrated) for run in runs]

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

    def save(self, folder: Path) -> dict[str, Path]:
        for number, part in enumerate(self._parts, 1):
            part.save(folder / "parts" / str(number))
        return {"parts": folder / "parts"}

    def labels_used_with(self, outcome: Outcome, validation: int) -> int | None:
        return labels_used_by(self._runs, validation)

    def forecast(self, reviews: Sequence[Review], counted: set[tuple[str, str]]) -> list[DryRun]:
        lines = [line for system, left in self._work_left(reviews) for line in system.forecast(left, counted)]
        return lines or super().forecast(reviews, counted)

    def paid_requests(self, reviews: Sequence[Review]) -> int:
        return sum(system.paid_requests(left) for system, left in self._work_left(reviews))

    def reads_domain(self, reviews: Sequence[Review], domains: set[str]) -> bool:
        return any(part.system.reads_domain(left, domains) for part in self._parts if (left := part.missing(reviews)))

    def _asked(self, reviews: Sequence[Review]) -> list[Sequence[Review]]:
        """The reviews that each part would be asked about."""
        return [reviews] * len(self._parts)

    def _work_left(self, reviews: Sequence[Review]) -> list[tuple[System, list[Review]]]:
        """The systems that would have to run, each with the reviews that its folder lacks."""
        lacking = ((part, part.missing(asked)) for part, asked in zip(self._parts, self._asked(reviews), strict=True))
        return [(part.system, missing) for part, missing in lacking if missing]

    def _totals(self, outcomes: Sequence[Outcome], *, scoring: bool) -> Outcome:
        """All of an outcome but its predictions and labels used, from one for each part."""
        seconds = [sum(each.seconds for each in outcome.predictions) for outcome in outcomes]
        busy = sum(outcome.devices * spent for outcome, spent in zip(outcomes, seconds, strict=True))
        warnings = [
            f"{run.summary.name}: {warning}"
            for run, outcome in zip(self._runs, outcomes, strict=True)
            for warning in dict.fromkeys([*run.summary.warnings * scoring, *outcome.warnings])
        ]
        return Outcome(
            [],
            devices=busy / (sum(seconds) or 1),
            warnings=warnings,
            stopped=next((outcome.stopped for outcome in outcomes if outcome.stopped), None),
        )


def smallest(runs: Sequence[Run]) -> Run:
    """The run whose reviews most have."""
    return min(runs, key=lambda run: run.summary.n)


def _on_their_reviews(spec: RunSpec, runs: Sequence[Run]) -> RunSpec:
    first = smallest(runs).spec
    unset = {} if "parts" in spec.inputs else RunSpec(backend=spec.backend).settings()
    for name, value in spec.settings("reviews").items():
        if value not in (getattr(first, name), unset.get(name, getattr(first, name))):
            raise InputError(f"{spec.backend} scores the reviews of its runs: leave out {flag_of(name)}.")
    where = {name: getattr(first, name) for name in ("text_column", "label_column", "encoding")}
    where["data_dir"] = spec.data_dir or first.data_dir
    where["inputs"] = {name: path for name, path in first.inputs.items() if name in ("task", "data")} | spec.inputs
    return replace(spec, **first.settings("reviews"), **where)
