"""Where one task was scored on several sets of reviews, the set whose verdict to follow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from runner.reports.analysis.grouping import Group
from runner.reports.analysis.recommendation import Verdict
from runner.spec.run_spec import BUILT_IN

FEW_REVIEWS = 100
# The first in which two groups differ decides, and says why.
PREFERENCES: dict[str, Callable[[Group], int]] = {
    "no run on them is complete": lambda group: bool(group.entries),
    "they are model-written": lambda group: group.runs[0].spec.data != "sample",
    "they are too few": lambda group: group.shared >= FEW_REVIEWS,
    "your own reviews are nearer to those that you will label": lambda group: group.runs[0].spec.data not in BUILT_IN,
    "they are for choosing, and flatter what was chosen": lambda group: group.runs[0].spec.split == "test",
    "fewer systems were scored on them": lambda group: len(group.entries),
    "they are fewer": lambda group: group.shared,
}


@dataclass(frozen=True)
class TaskVerdicts:
    followed: Verdict
    others: list[Verdict]

    def why_not(self, other: Verdict) -> str:
        reasons = (why for why, merit in PREFERENCES.items() if merit(self.followed.group) > merit(other.group))
        return next(reasons, "they were given later, and are neither better nor worse")


def by_task(verdicts: Sequence[Verdict]) -> list[TaskVerdicts]:
    tasks: list[list[Verdict]] = []
    for verdict in verdicts:
        same = next((each for each in tasks if any(_tasks(verdict) & _tasks(other) for other in each)), None)
        if same is None:
            tasks.append(same := [])
        same.append(verdict)
    ranked = (sorted(each, key=lambda one: [-merit(one.group) for merit in PREFERENCES.values()]) for each in tasks)
    found = (TaskVerdicts(first, others) for first, *others in ranked)
    return sorted(found, key=lambda each: each.followed.group.task.name)


def _tasks(verdict: Verdict) -> set[str]:
    """With their names, since two tasks may ask different questions and have the same labels."""
    return {repr((run.task.key, run.task.name)) for run in verdict.group.runs}
