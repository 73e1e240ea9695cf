"""A task's part of the paper's table. Its scores, its best and its tests are all on the same reviews."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from runner.progress import log
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.recommendation import Verdict
from runner.reports.paper_table.choice import Choice, choices
from runner.scoring.paired import holm
from runner.scoring.pairing import pair


@dataclass(frozen=True)
class Column:
    group: Group  # of the runs that are shown
    choices: list[Choice]
    best: Entry
    named: Entry | None  # as the reference
    p_values: dict[Entry, float]  # against the reference, corrected
    suffix: str  # which tells apart the columns of one task

    @property
    def heading(self) -> str:
        return self.group.task_name + self.suffix

    @property
    def reference(self) -> Entry:
        return self.named or self.best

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
    chosen = choices([each for each in group.entries if each.on_shared], validation, verdict.named)
    for entry in filter(lambda entry: all(each.entry is not entry for each in chosen), group.entries):
        cause = "other settings did better on validation" if entry.on_shared else "it shares too few reviews"
        log.info("The paper's table leaves out %s on %s: %s.", entry.name, group.task_name, cause)
    runs = [run for each in chosen for run in each.entry.runs]
    shared = pair(runs)
    # Those that were left out may have had the fewest reviews.
    entries = {each.entry: replace(each.entry, cut=shared.only(each.entry.runs)) for each in chosen}
    best = max(entries.values(), key=lambda each: each.macro_f1)
    named = entries.get(verdict.named) if verdict.named else None
    reference = named or best
    others = [each for each in entries.values() if each is not reference]
    tests = [shared.only(each.runs + reference.runs).test_systems(len(each.runs)) for each in others]
    p_values = dict(zip(others, holm([test.p_value for test in tests]), strict=True))
    return Column(Group(runs), [replace(x, entry=entries[x.entry]) for x in chosen], best, named, p_values, suffix)
