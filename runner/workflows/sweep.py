"""Many runs in one go: all checked first, each model loaded once, one budget for all."""

from pathlib import Path

from runner.backends.resources import Resources
from runner.errors import InputError, explained
from runner.progress import log
from runner.reports.export import write_tables
from runner.reports.terminal.sweep import saved_tables
from runner.spec.run_spec import RunSpec
from runner.store.races import TABLES, WINNERS
from runner.systems.protocol import DryRun
from runner.workflows.cell_folders import CellEvaluation, CellFolders, cell_names
from runner.workflows.cells import MODEL_CHANGED, SweepCell, SweepOutcome, contests, forecast, run_all
from runner.workflows.grid import Grid
from runner.workflows.races import Races


class Sweep:
    def __init__(self, grid: Grid, resources: Resources, out: Path | None) -> None:
        self._folder = out or Path("runs") / grid.name
        if (self._folder / "spec.yaml").exists():
            raise InputError(f"{self._folder} is one run's folder: choose another --out for a sweep.")

        on_grid, tested = CellFolders(self._folder), CellFolders(self._folder / WINNERS)

        def checked(name: str, spec: RunSpec, folders: CellFolders, folder: str) -> CellEvaluation:
            try:
                return CellEvaluation(spec, resources, folders, folder)
            except InputError as error:
                raise InputError(f"Cell {name}: {error}") from error

        distinct: dict[str, SweepCell] = {}
        for cell, folder in zip(grid.cells, cell_names(grid.cells), strict=True):
            job = checked(cell.name, cell.spec, on_grid, folder)
            on_test = checked(cell.name, cell.on_test, tested, folder) if cell.on_test else None
            distinct.setdefault(job.signature, SweepCell(cell.name, cell.varied, job, on_test))
        self._cells = list(distinct.values())
        self._contests = contests([cell for cell in self._cells if cell.on_test], grid.choice)
        self._races = Races(self._cells, self._contests, self._folder, resources) if grid.choice.race else None
        for note in dict.fromkeys(note for cell in self._cells for note in cell.job.notes):
            log.info("%s", note)

    def run(self) -> SweepOutcome:
        with explained(f"write to {self._folder}"):  # by this folder, `runs` knows a sweep that was interrupted too
            (self._folder / TABLES).mkdir(parents=True, exist_ok=True)
        outcome = self._races.run() if self._races else self._run_grid()
        write_tables(saved_tables(outcome.runs, outcome.winners, outcome.races), self._folder / TABLES)
        return outcome

    def forecast(self) -> tuple[list[DryRun], int | None]:
        """With a race's likely number of requests."""
        if self._races:
            return self._races.forecast()
        tests = (line for contest in self._contests for line in contest.forecast_test(contest.candidates))
        return [*forecast([(cell.name, cell.job) for cell in self._cells]), *tests], None

    def _run_grid(self) -> SweepOutcome:
        outcome = SweepOutcome(self._folder)
        runs = run_all([(cell.name, cell.job) for cell in self._cells], outcome.failures)
        outcome.runs = list(runs.values())
        # A winner among some of the cells might lose to the rest, and the test split is to be looked at once.
        if not outcome.failures:
            scored = ((each, {cell: runs[cell.job] for cell in each.cells}) for each in self._contests)
            chosen = [job for contest, its_runs in scored for job in contest.tests_of_the_best(its_runs)]
            outcome.winners = list(run_all(chosen, outcome.failures).values())
            for cell in self._cells if chosen else []:
                if not cell.job.finished():
                    outcome.winners = []
                    outcome.failures[cell.name] = MODEL_CHANGED
        return outcome
