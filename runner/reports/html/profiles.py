"""Where systems fail: every system side by side on each slice, and the details of one run."""

from collections.abc import Sequence
from statistics import fmean

from runner.reports import cells
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.naming import SLICE_KINDS, printable, setting_phrases, slice_name
from runner.reports.tables import Cell, Table
from runner.reports.views import class_table, commonest_confusions, confusion_table, majority_warning, slice_tables
from runner.scoring.pairing import pair
from runner.store.runs import Run


class Profile:
    def __init__(self, run: Run, group: Group, rank: int) -> None:
        summary = run.summary
        self.run, self.name, self.rank = run, group.name_of(run), rank
        self.facts = {
            "Folder": printable(run.folder.name),
            "Settings": " · ".join(filter(None, setting_phrases(run).values())),
            "Answers": " · ".join(cells.by_status(summary.statuses)),
        }
        if summary.n != group.shared:
            self.facts["Reviews"] = f"These tables are of its own {summary.n:,}, not only of the shared ones."
        if (fallback := summary.fallback) and fallback.touched:
            self.facts["Fallback"] = (
                f"{fallback.policy}, on {cells.counted(fallback.touched, 'review')}; "
                f"macro-F1 without it is {cells.score(fallback.macro_f1_without).text}"
            )
        if (calibration := summary.calibration) and calibration.macro_f1_before is not None:
            self.facts["Calibration"] = f"macro-F1 without it is {cells.score(calibration.macro_f1_before).text}"
        self.warnings = [*majority_warning(run), *summary.warnings]
        self.tables = [*commonest_confusions(run), confusion_table(run), class_table(run), *slice_tables(run)]


def profiles(group: Group) -> list[Profile]:
    """Every seed of every system, in the leaderboard's order."""
    return [Profile(run, group, rank) for rank, each in enumerate(group.entries, 1) for run in each.runs]


def slice_comparisons(group: Group) -> list[Table]:
    """For each kind of slice, a row for each system and a column for each slice."""
    entries = [each for each in group.entries if each.on_shared]
    tables = []
    for kind, heading in SLICE_KINDS.items() if len(entries) > 1 else ():
        if len(parts := _slice_scores(entries, kind)) < 2:
            continue
        rows = [
            [Cell(entry.name), *(cells.score(scores[at]) for _, scores in parts.values())]
            for at, entry in enumerate(entries)
        ]
        if kind == "domain" and (paper := group.paper):
            label = Cell(f"Paper: {paper.best_name}" + " (full test set)" * group.is_sample)
            rows.append([label, *(cells.score(paper.by_domain.get(part), digits=2) for part in parts)])
        columns = ["System", *(f"{slice_name(kind, part)} (n = {size:,})" for part, (size, _) in parts.items())]
        note = "Macro-F1. Small slices are noisy: each run's own tables give the intervals."
        tables.append(Table(f"Every system by {heading.lower()}", columns, rows, note))
    return tables


def _slice_scores(entries: Sequence[Entry], kind: str) -> dict[str, tuple[int, list[float]]]:
    """Each slice's shared reviews, and each system's mean score on them."""
    # The first run is read to find the slices, so it is the smallest.
    runs = sorted((run for each in entries for run in each.runs), key=lambda run: run.summary.n)
    return {
        name: (len(part.gold), [fmean(part.only(each.runs).scores()) for each in entries])
        for name, part in pair(runs).slices(kind).items()
    }
