"""The functions that only read run folders."""

from pathlib import Path
from typing import Any

from runner.api.arguments import Location, as_path, optional_path
from runner.api.result import Result, Shown
from runner.reports.analysis.comparison import Comparison, compare_runs
from runner.reports.analysis.grouping import groups
from runner.reports.analysis.races import finalists
from runner.reports.analysis.recommendation import verdict_on
from runner.reports.terminal import Block
from runner.reports.terminal.views import comparison_blocks
from runner.scoring.tolerance import TOLERANCE, check_tolerance
from runner.store.runs import Run, find_runs, load_run


class Comparisons(Shown, list[Comparison]):
    """A Comparison for each pair of runs."""

    def __init__(self, pairs: list[Comparison], runs: list[Run]) -> None:
        super().__init__(pairs)
        self._runs = runs

    def blocks(self) -> list[Block]:
        return comparison_blocks(self, self._runs)


def load(run: Location) -> Result:
    """Open a run folder."""
    return Result(load_run(as_path(run)))


def compare(*runs: Location) -> Comparisons:
    """A paired test for each pair of runs, corrected for the number of pairs."""
    loaded = [run for each in runs for run in find_runs([as_path(each)])]
    return Comparisons(compare_runs(loaded), loaded)


def report(
    *runs: Location, out: Location = "report.html", export: Location | None = None, tolerance: float = TOLERANCE
) -> Path:
    """Write one HTML page on the runs, and into `export` its tables and figures.

    A cheaper run is recommended only if it is shown to be within `tolerance` of the best run's macro-F1.
    """
    from runner.reports.html.page import write_report

    write_report(finalists(find_runs(map(as_path, runs))), as_path(out), optional_path(export), tolerance)
    return as_path(out)


def recommend(*runs: Location, tolerance: float = TOLERANCE) -> list[dict[str, Any]]:
    """The report's answer for each group of runs, as `report --json` prints it."""
    check_tolerance(tolerance)
    return [verdict_on(group, tolerance).as_json() for group in groups(finalists(find_runs(map(as_path, runs))))]
