"""What is said of a sweep, and of its races."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from runner.reports import cells
from runner.reports.analysis.grouping import groups
from runner.reports.tables import UNKNOWN, Cell, Table
from runner.reports.terminal import CONTINUE, Alert, Block, Heading
from runner.reports.terminal.run import shortfall_line
from runner.reports.terminal.views import below_majority_alerts
from runner.reports.views import effects_table, leaderboard, seeds_table
from runner.scoring.tolerance import TOLERANCE
from runner.store.races import TABLES, Candidate, RaceRecord
from runner.store.records import mostly_unread
from runner.store.runs import Run


def saved_tables(runs: Sequence[Run], winners: Sequence[Run], races: Sequence[RaceRecord]) -> list[Table]:
    """A race's cells have no leaderboard and no effects: they saw different reviews, as many as their scores earned."""
    return [*map(race_table, races), *_tables(winners if races else [*runs, *winners])]


def sweep_blocks(
    runs: Sequence[Run],
    winners: Sequence[Run],
    races: Sequence[RaceRecord],
    failures: Mapping[str, str],
    folder: Path,
    paid_usd: float | None,
) -> list[Block]:
    blocks: list[Block] = [*saved_tables(runs, [], races)]
    if winners:
        won = (f"{race.winner.name} for {race.title}" for race in races if race.winner)
        blocks += [Heading(f"Chosen on validation: {'; '.join(won if races else _chosen(runs, winners))}")]
        blocks += _tables(winners)
    elif not failures and any(len(group.ranked) > 1 for group in groups(runs)):
        blocks.append("The top score is optimistic, as the best of many. `choose_on: valid` gives an unbiased one.")
    blocks += below_majority_alerts(winners if races else [*runs, *winners])
    blocks += [
        Alert(f"{run.folder}: most answers gave no label.") for run in runs if mostly_unread(run.summary.statuses)
    ]
    blocks += [Alert(f"{run.folder}: {shortfall_line(run)}") for run in winners or runs if run.falls_short]
    blocks += [Alert(f"Cell {name} did not finish: {cause}") for name, cause in failures.items()]
    if failures:
        blocks.append(Alert(CONTINUE))
    if paid_usd:
        blocks.append(f"This invocation paid {cells.dollars(paid_usd)}.")
    return [*blocks, f"Saved in {folder}, with these tables in {folder / TABLES}"]


def _tables(runs: Sequence[Run]) -> list[Table]:
    tables = (view(group) for group in groups(runs) for view in (leaderboard, seeds_table, effects_table))
    return [table for table in tables if table.rows]


def _chosen(runs: Sequence[Run], winners: Sequence[Run]) -> Iterator[str]:
    digests = {winner.summary.system_digest for winner in winners}
    for group in groups(runs):
        for system in group.systems:
            if won := [run for run in system.given if run.summary.system_digest in digests]:
                yield f"{group.name_of(won[0] if len(won) < len(system.runs) else system)} for {group.task_name}"


def race_table(race: RaceRecord) -> Table:
    rows = [_race_row(each, race) for each in sorted(race.candidates, key=_place)]
    columns = ["Candidate", "Result", "Reviews seen", "Last round", "Compared on", "Macro-F1", "Gap", "Leader then"]
    seen = [cell.reviews for candidate in race.candidates for cell in candidate.cells]
    score = "Macro-F1, a mean over seeds," if len(seen) > len(race.candidates) else "Macro-F1"
    note = (
        f"{score} and the gap to the leader are on that round's reviews, so rows compare only within a round. "
        f"A candidate is dropped once it is shown not to lead by {TOLERANCE}, or is behind on all {race.reviews:,}. "
        f"The cells saw {sum(seen):,} reviews, {sum(seen) / len(seen) / race.reviews:.1%} of the full grid's."
    )
    return Table("Race on validation", columns, rows, note, race.title)


def _place(candidate: Candidate) -> tuple[bool, int, bool, float]:
    round_, gap = (candidate.rounds[-1].round, candidate.rounds[-1].gap) if candidate.rounds else (0, 0)
    return candidate.status == "failed", -round_, candidate.status == "dropped", -gap


def _race_row(candidate: Candidate, race: RaceRecord) -> list[Cell]:
    result = {"racing": "undecided", "failed": "did not finish"}.get(candidate.status, candidate.status)
    row = [Cell(candidate.name), Cell(result), cells.count(min(cell.reviews for cell in candidate.cells))]
    for last in candidate.rounds[-1:]:
        row += [cells.count(last.round), cells.count(last.reviews), cells.score(last.macro_f1)]
        if (leader := race.candidates[last.leader]) is not candidate:
            row += [cells.difference(last.gap), Cell(leader.name)]
    return row + [UNKNOWN] * (8 - len(row))
