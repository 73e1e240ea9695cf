"""What a ranking has to say of its systems, their seeds and their reviews."""

from runner.reports import cells
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group
from runner.reports.paper import best_f1
from runner.reports.tables import Cell
from runner.scoring.score import is_ordinal


def remarked(entry: Entry) -> str:
    """Its name, with whatever a reader must know before reading its score."""
    remarks = ["too few reviews to rank"] * entry.too_few or ["on its own reviews"] * (not entry.on_shared)
    remarks += ["below the majority class"] * entry.below_majority
    return f"{entry.name} ({'; '.join(remarks)})" if remarks else entry.name


def score_columns(group: Group, interval: bool = True) -> dict[str, list[Cell]]:
    """The columns that name the entries and give their macro-F1, without those that would say nothing."""
    entries = group.entries
    columns = {"System": [Cell(remarked(each)) for each in entries]}
    if not all(each.on_shared for each in entries):
        columns["Reviews"] = [cells.count(each.n) for each in entries]
    columns["Macro-F1"] = [cells.score(each.macro_f1) for each in entries]
    if interval:
        columns["95% interval"] = [cells.interval(each.interval) for each in entries]
    if any(len(each.runs) > 1 for each in entries):
        columns["Seeds"] = [cells.count(len(each.runs)) for each in entries]
        columns["Spread"] = [cells.score(each.spread) for each in entries]
    if any(each.own_n > each.n for each in entries):
        columns["Own reviews"] = [cells.count(each.own_n) for each in entries]
        columns["Macro-F1 on those"] = [cells.score(each.own_macro_f1) for each in entries]
    return columns


def ranking_notes(group: Group) -> list[str]:
    """What a table of the group's entries has to say of their seeds and their reviews."""
    entries, notes = group.entries, []
    if any(len(each.runs) > 1 for each in entries):
        notes.append("Figures are means over seeds, and spread is their standard deviation.")
    if group.samples_differ:
        but = "" if all(each.on_shared for each in entries) else ", except where marked"
        notes.append(f"Scores are on the same {cells.counted(group.shared, 'review')}{but}.")
        notes.append("The order and the tests use all the reviews that two systems share.")
    if repeats := sum(len(system.repeats) for system in group.systems):
        notes.append(f"Left out: {cells.counted(repeats, 'run')} that only repeated another, as zero-shot seeds do.")
    return notes


def leaderboard_note(group: Group) -> str:
    note = "Precision and recall are macro-averaged. Unread: answers that gave no label. A dash is unknown, not zero."
    if is_ordinal(group.task):
        note += " MAE (mean absolute error) and kappa (quadratic weighted) leave out reviews with no prediction."
    note = " ".join([note, *ranking_notes(group)])
    if paper := group.paper:
        note += f" The paper's best is {best_f1(paper):.2f} ({paper.best_name})"
        note += ", on the full test set, of which these reviews are a sample." if group.is_sample else "."
    return note
