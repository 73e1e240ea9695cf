"""A task's part of the paper's table. Its best and its tests are those that the page gives for the same runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from runner.progress import log
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.recommendation import Standing, Verdict
from runner.reports.paper_table.choice import Choice, choices


@dataclass(frozen=True)
class Column:
    group: Group  # of the runs that are shown
    choices: list[Choice]
    named: Entry | None  # as the reference
    standings: dict[Entry, Standing]  # against the reference
    suffix: str  # which tells apart the columns of one task

    @property
    def heading(self) -> str:
        return self.group.task_name + self.suffix

    @property
    def best(self) -> Entry:
        return self.group.entries[0]

    @property
    def is_priced(self) -> bool:
        return any(each.entry.price is not None for each in self.choices)


def columns_of(verdicts: Sequence[Verdict]) -> list[Column]:
    """One for each group on a test set. The validation groups choose, and are shown only if there is no other."""
    scored = [each for each in verdicts if each.group.entries]
    tested = [each for each in scored if each.group.runs[0].spec.split != "valid"]
    validation = [each.group for each in scored if tested and each.group.runs[0].spec.split == "valid"]
    shown = sorted(tested or scored, key=lambda each: (not each.group.paper, each.group.task_name))
    uses, seen, columns = Counter(each.group.task_name for each in shown), Counter[str](), []
    for verdict in shown:
        name = verdict.group.task_name
        seen[name] += 1
        its_own = [group for group in validation if _subject(group) == _subject(verdict.group)]
        columns.append(_column(verdict, its_own, f" #{seen[name]}" * (uses[name] > 1)))
    return columns


def _subject(group: Group) -> tuple[object, str]:
    return group.task.key, group.runs[0].spec.data


def _column(verdict: Verdict, validation: Sequence[Group], suffix: str) -> Column:
    group = verdict.group
    ranked = [each for each in group.entries if each.on_shared or not each.too_few]
    chosen = choices(ranked, validation, verdict.named)
    kept = [each.entry for each in chosen]
    for entry in filter(lambda entry: entry not in kept, group.entries):
        cause = "other settings did better on validation" if entry in ranked else "it scored too few reviews"
        log.info("The paper's table leaves out %s on %s: %s.", entry.name, group.task_name, cause)
    # Those that were left out may have had the fewest reviews.
    shown = replace(group, runs=[run for each in kept for run in each.runs])
    entries = {each: shown.entry_of(each.run) for each in kept}
    named = entries.get(verdict.named) if verdict.named else None
    standings = {each.entry: each for each in Verdict(shown, named=named).against_reference}
    return Column(shown, [replace(each, entry=entries[each.entry]) for each in chosen], named, standings, suffix)
