"""The functions that only read run folders."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, overload

from runner.api.arguments import Location, as_path, optional_path
from runner.api.result import Result, Shown
from runner.errors import InputError
from runner.reports.analysis.comparison import Comparison, compare_runs
from runner.reports.analysis.gate import Check, check_gate
from runner.reports.analysis.naming import SLICE_KINDS
from runner.reports.analysis.races import finalists
from runner.reports.analysis.recommendation import Verdict, verdicts
from runner.reports.terminal import Block
from runner.reports.terminal.views import comparison_blocks, gate_blocks
from runner.scoring.tolerance import TOLERANCE, check_tolerance
from runner.store.runs import Run, find_runs, load_run, run_folders


class Comparisons(Shown, list[Comparison]):
    """A Comparison for each pair of systems."""

    def __init__(self, pairs: Iterable[Comparison], blocks: Callable[[], list[Block]]) -> None:
        super().__init__(pairs)
        self._blocks = blocks

    def blocks(self) -> list[Block]:
        return self._blocks()


class Gate(Comparisons):
    """Whether NEW is shown to be no worse than OLD. It is true only if `ok`, so it can be asserted."""

    def __init__(self, checks: Sequence[Check], tolerance: float, by: str | None) -> None:
        super().__init__(filter(None, (each.comparison for each in checks)), partial(gate_blocks, checks, by))
        self.ok, self.tolerance = all(each.ok for each in checks), tolerance
        self.reason = " ".join(each.reason for each in checks if each.ok == self.ok)

    def __bool__(self) -> bool:
        return self.ok


def load(run: Location, **settings: Any) -> Result:
    """Open a run folder. `settings` say how `predict` runs it, as they do for `label`."""
    return Result(load_run(as_path(run)), settings)


@overload
def compare(*runs: Location, gate: Literal[True], tolerance: float | None = None, by: str | None = None) -> Gate: ...
@overload
def compare(
    *runs: Location,
    reference: Location | None = None,
    all_pairs: bool = False,
    by: str | None = None,
    gate: bool = False,
    tolerance: float | None = None,
) -> Comparisons: ...
def compare(
    *runs: Location,
    reference: Location | None = None,
    all_pairs: bool = False,
    by: str | None = None,
    gate: bool = False,
    tolerance: float | None = None,
) -> Comparisons:
    """A paired test of each system against the best, or against `reference`: a run folder or a system's name.

    With `gate`, the runs are OLD and NEW, and `.ok` says whether NEW is shown to lose no more than `tolerance`.
    """
    if by is not None and by not in SLICE_KINDS:
        raise InputError(f"--by is one of {', '.join(SLICE_KINDS)}, not {by!r}.")
    if gate + all_pairs + (reference is not None) > 1:
        raise InputError("--gate, --all-pairs and --reference each choose the pairs: give one of them.")
    if gate:
        if len(runs) != 2 or "" in runs:  # as an unset variable gives, which would stand for every run here
            raise InputError("--gate takes OLD and NEW, each a run folder or a folder of its seeds.")
        check_tolerance(tolerance := TOLERANCE if tolerance is None else tolerance)
        old, new = (find_runs([as_path(each)]) for each in runs)
        return Gate(check_gate(old, new, tolerance, by), tolerance, by)
    if tolerance is not None:
        raise InputError("--tolerance is for --gate: add that, or leave it out.")
    # A folder that is named twice is compared with itself.
    given = [run for each in runs for run in find_runs([as_path(each)])]
    given, name = _with_reference(given if len(given) == len(runs) else finalists(given), reference)
    compared = compare_runs(given, name, all_pairs, by)
    return Comparisons((pair for each in compared for pair in each.pairs), partial(comparison_blocks, compared, by))


def report(
    *runs: Location,
    out: Location = "report.html",
    export: Location | None = None,
    tolerance: float = TOLERANCE,
    reference: Location | None = None,
) -> Path:
    """Write one HTML page on the runs, and into `export` its tables and figures.

    A cheaper system is recommended only if it is shown to be within `tolerance` of the best one's macro-F1.
    Systems are tested against the best, or against `reference`: a run folder or a system's name.
    """
    answer_and_report(runs, out, export, tolerance, reference)
    return as_path(out)


def recommend(*runs: Location, tolerance: float = TOLERANCE, reference: Location | None = None) -> list[dict[str, Any]]:
    """The report's answer for each group of runs, as `report --json` prints it."""
    return [each.as_json() for each in _verdicts(runs, tolerance, reference)]


def answer_and_report(
    runs: Sequence[Location],
    out: Location,
    export: Location | None,
    tolerance: float = TOLERANCE,
    reference: Location | None = None,
) -> tuple[list[Verdict], list[str]]:
    """Writes the page, and gives its verdicts and its plain answer for each task."""
    from runner.reports.html.page import write_report
    from runner.reports.paper_table import write_paper_table

    found = _verdicts(runs, tolerance, reference)
    answers = write_report(found, as_path(out), optional_path(export))
    if export is not None:
        write_paper_table(found, as_path(export))
    return found, list(map(str, answers))


def _verdicts(runs: Sequence[Location], tolerance: float, reference: Location | None) -> list[Verdict]:
    given, name = _with_reference(finalists(find_runs(map(as_path, runs))), reference)
    return verdicts(given, tolerance, name)


def _with_reference(runs: list[Run], reference: Location | None) -> tuple[list[Run], str | None]:
    """A reference that is a folder need not be among the runs."""
    if reference is None:
        return runs, None
    name = reference if isinstance(reference, str) else str(as_path(reference))
    given = {run.folder.resolve() for run in runs}
    more = [folder for folder in run_folders(Path(name)) if folder.resolve() not in given] if name else []
    return [*runs, *map(load_run, more)], name
