"""What is said of comparisons."""

from collections.abc import Sequence
from typing import Any

from runner.reports import cells
from runner.reports.analysis.comparison import Comparison, GroupComparison, SliceComparison
from runner.reports.analysis.gate import Check
from runner.reports.analysis.grouping import Group, groups
from runner.reports.analysis.naming import SLICE_KINDS, short_value, slice_name, span
from runner.reports.remarks import ranking_notes, score_columns
from runner.reports.tables import Cell, Table
from runner.reports.terminal import Alert, Block, Heading
from runner.reports.views import majority_warning
from runner.scoring.paired import SIGNIFICANCE
from runner.store.runs import Run

SHOWN_DISAGREEMENTS = 5
TEST_COLUMNS = "A − B", "95% interval", "p", "Better"


def comparison_blocks(compared: Sequence[GroupComparison], by: str | None) -> list[Block]:
    blocks: list[Block] = []
    for each in compared:
        if each.group.entries:
            blocks.append(_scores(each.group))
        if each.pairs:
            blocks += _pair_blocks(each, by)
        blocks += _remarks(each)
    return blocks


def gate_blocks(checks: Sequence[Check], by: str | None) -> list[Block]:
    blocks: list[Block] = []
    for check in checks:
        blocks.append(Heading(f"Passed. {check.reason}") if check.ok else Alert(f"Failed. {check.reason}"))
        if by and check.comparison:
            blocks += [_slices([check.comparison], by), "A is OLD and B is NEW. No slice decides the gate."]
    return blocks


def _scores(group: Group) -> Table:
    columns = score_columns(group, interval=False) | {"Run": [Cell(str(each.run.folder)) for each in group.entries]}
    rows = list(map(list, zip(*columns.values(), strict=True)))
    return Table(group.title, list(columns), rows, " ".join(ranking_notes(group)))


def _pair_blocks(compared: GroupComparison, by: str | None) -> list[Block]:
    pairs, group = compared.pairs, compared.group
    seeded = any(len(runs) > 1 for pair in pairs for runs in pair.runs)
    rows = [
        [
            *map(Cell, pair.names),
            *[cells.count(pair.n)] * group.samples_differ,
            *_test_cells(pair),
            *[cells.count(len(pair.disagreements))] * (not seeded),
        ]
        for pair in pairs
    ]
    columns = ["A", "B", *["Shared reviews"] * group.samples_differ, *TEST_COLUMNS, *["Disagree"] * (not seeded)]
    note = "p is from a paired test" + " that counts the noise of both reviews and seeds" * seeded
    family = "picking B as the best and for the number of pairs" if compared.against_the_best else "the number of pairs"
    note += f". It is corrected for {family}; the intervals are not." if len(pairs) > 1 else "."
    if any(len(runs) == 2 for pair in pairs if pair.p_value >= SIGNIFICANCE for runs in pair.runs):
        note += " Two seeds show little: a third often settles it."
    changes = [[*map(Cell, pair.names), Cell(_changes(pair))] for pair in pairs]
    blocks: list[Block] = [Table("Differences in macro-F1", columns, rows, note)]
    if by:
        blocks.append(_slices(pairs, by))
    blocks.append(Table("Settings that differ", ["A", "B", "Setting: A → B"], changes))
    if len(pairs) == 1 and pairs[0].disagreements and not seeded:
        runs = {str(run.folder): run for run in group.runs}
        blocks.append(_disagreements(pairs[0], runs[pairs[0].a], runs[pairs[0].b]))
    return blocks


def _test_cells(test: Comparison | SliceComparison) -> list[Cell]:
    better = "can't tell" if test.p_value >= SIGNIFICANCE else "A" if test.difference > 0 else "B"
    figures = cells.difference(test.difference), cells.difference_interval(test.interval), cells.p_value(test.p_value)
    return [*figures, Cell(better)]


def _slices(pairs: Sequence[Comparison], kind: str) -> Block:
    several, heading = len(pairs) > 1, SLICE_KINDS[kind]
    rows = [
        [
            *map(Cell, pair.names * several),
            Cell(slice_name(kind, part.name)),
            cells.count(part.n),
            *map(cells.score, part.macro_f1),
            *_test_cells(part),
        ]
        for pair in pairs
        for part in pair.slices
    ]
    columns = [*["A", "B"] * several, heading, "Reviews", "A's macro-F1", "B's macro-F1", *TEST_COLUMNS]
    table = Table(f"By {heading.lower()}", columns, rows, "p is corrected for the number of rows.")
    return table if rows else f"These reviews have no {heading.lower()} to split by."


def _remarks(compared: GroupComparison) -> list[Block]:
    group, tested = compared.group, {name for pair in compared.pairs for name in pair.names}
    why = "it shares no review with the reference" if tested else "no other system scored its reviews"
    remarks: list[Block] = [f"{each.name} is not tested: {why}." for each in group.entries if each.name not in tested]
    remarks += [Alert(f"{run.folder} is incomplete and left out: run it again.") for run in group.incomplete]
    return [*remarks, *_below_majority(group)]


def below_majority_alerts(runs: Sequence[Run]) -> list[Alert]:
    return [alert for group in groups(runs) for alert in _below_majority(group)]


def _below_majority(group: Group) -> list[Alert]:
    runs = (run for system in group.ranked_systems for run in system.runs)
    return [Alert(warning) for run in runs for warning in majority_warning(run, str(run.folder))]


def _changes(pair: Comparison) -> str:
    def shown(name: str, value: Any) -> str:
        if name == "shots_sent":
            return span(value)
        return "–" if value is None else short_value(name, value)

    # Of systems of different kinds, each has many settings that the other lacks.
    kinds_differ = "backend" in pair.settings
    changed = {name: both for name, both in pair.settings.items() if not (kinds_differ and None in both)}
    return "; ".join(f"{name}: {shown(name, a)} → {shown(name, b)}" for name, (a, b) in changed.items()) or "none"


def _disagreements(pair: Comparison, a: Run, b: Run) -> Table:
    of_a, of_b = ({each.id: each for each in run.predictions} for run in (a, b))
    rows = [
        [Cell(x.id), *map(cells.label, (x.gold, x.prediction, y.prediction)), Cell(x.text[:80])]
        for x, y in ((of_a[id_], of_b[id_]) for id_ in pair.disagreements[:SHOWN_DISAGREEMENTS])
    ]
    note = f"Only A is right on {pair.only_a_right:,} and only B on {pair.only_b_right:,}. --json lists every id."
    if a.summary.is_weighted or b.summary.is_weighted:
        note += " These are counts in a sample that has more of the rare classes, and are not weighted."
    return Table("The first reviews on which they disagree", ["Id", "Gold", "A", "B", "Review"], rows, note)
