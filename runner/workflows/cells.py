"""A sweep's checked cells: which compete for one win, and running them so that each model loads once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from runner.backends.resources import engine_key
from runner.data.datasets.sources import reviews_digest
from runner.digest import digest
from runner.errors import RunnerError
from runner.progress import log
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.seeds import used_settings
from runner.spec.settings import Settings
from runner.store.races import RaceRecord
from runner.store.runs import Run, load_run
from runner.systems.protocol import DryRun
from runner.workflows.cell_folders import CellEvaluation
from runner.workflows.evaluate import Evaluation
from runner.workflows.grid import Choice

MODEL_CHANGED = "The server runs another model than this cell scored: run again."
Jobs = list[tuple[str, Evaluation]]


@dataclass
class SweepOutcome:
    folder: Path
    runs: list[Run] = field(default_factory=list)  # the grid's, in its order
    winners: list[Run] = field(default_factory=list)  # on the test split, a run for each seed
    failures: dict[str, str] = field(default_factory=dict)  # cell -> cause
    races: list[RaceRecord] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class SweepCell:
    name: str
    varied: Settings
    job: CellEvaluation
    on_test: Evaluation | None


@dataclass(frozen=True)
class Contest:
    """Cells on the same reviews, of which one candidate wins."""

    candidates: list[list[SweepCell]]  # each with its seeds
    choice: Choice

    @property
    def cells(self) -> list[SweepCell]:
        return [cell for seeds in self.candidates for cell in seeds]

    def tests_of_the_best(self, runs: dict[SweepCell, Run]) -> Jobs:
        """The test runs of the best of these. A seed that only repeats another has none."""
        group = Group(list(runs.values()))
        best = group.ranked[:1] if self.choice.best_seed else group.ranked_systems[0].runs
        won = {run.folder for run in best}
        return [(f"{c.name}, on test", c.on_test) for c, run in runs.items() if c.on_test and run.folder in won]

    def forecast_test(self, among: Iterable[list[SweepCell]]) -> list[DryRun]:
        def jobs(seeds: list[SweepCell]) -> Jobs:
            return [(f"on test, if the costliest cell wins ({c.name})", c.on_test) for c in seeds if c.on_test]

        return max((forecast(jobs(seeds)) for seeds in among), key=_at_worst)


def contests(cells: Sequence[SweepCell], choice: Choice) -> list[Contest]:
    found: dict[str, dict[str, list[SweepCell]]] = {}
    for cell in cells:
        spec = cell.job.spec
        # With a margin, as in a race, the reviews are all that a growing sample may come to.
        reviews = reviews_digest(spec, cell.job.reviews), 0 if spec.margin is None else spec.sample_seed
        contest = digest([reviews, list(map(spec.settings().get, choice.winner_for))])
        candidate = digest([spec.task, used_settings(spec) | ({} if choice.best_seed else {"seed": None})])
        found.setdefault(contest, {}).setdefault(candidate, []).append(cell)
    return [Contest(list(candidates.values()), choice) for candidates in found.values()]


@contextmanager
def surviving(name: str, failures: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # whatever an engine raises, the other cells go on
        failures[name] = str(error) if isinstance(error, RunnerError) else f"{type(error).__name__}: {error}"


def run_all(jobs: Jobs, failures: dict[str, str]) -> dict[Evaluation, Run]:
    engines = list(dict.fromkeys(engine_key(job.spec) for _, job in jobs))
    by_engine = sorted(jobs, key=lambda each: engines.index(engine_key(each[1].spec)))
    saved: dict[Evaluation, Run | None] = {}
    for number, (name, job) in enumerate(by_engine, 1):
        log.info("Cell %d of %d: %s", number, len(jobs), name)
        saved[job] = _run_cell(name, job, failures)
    # A later cell's reply can show that the server no longer runs the model whose results the earlier ones had.
    for name, job in by_engine:
        if name not in failures:
            saved[job] = _run_cell(name, job, failures)
    return {job: run for _, job in jobs if (run := saved[job])}


def _run_cell(name: str, job: Evaluation, failures: dict[str, str]) -> Run | None:
    with surviving(name, failures):
        run = job.finished() or job.run()
        if run.summary.stopped:
            failures[name] = run.summary.stopped
        return load_run(run.folder)
    return None


def forecast(jobs: Jobs) -> list[DryRun]:
    counted: set[tuple[str, str]] = set()
    return [
        line
        for name, job in jobs
        for line in renamed(job.system.forecast([], counted) if job.finished() else job.forecast(counted), job, name)
    ]


def renamed(lines: list[DryRun], job: Evaluation, name: str) -> list[DryRun]:
    return [replace(line, name=name) if line.name == job.system.name else line for line in lines]


def _at_worst(lines: list[DryRun]) -> tuple[float, int]:
    usd = sum(line.estimate.usd[1] for line in lines if line.estimate.usd)
    return usd, sum(line.estimate.input_tokens[1] for line in lines)
