"""A baseline's score against its number of labels, and where it overtakes a prompted LLM."""

from dataclasses import dataclass
from itertools import takewhile

from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.naming import SPELLINGS
from runner.reports.analysis.series import Series, series_along
from runner.spec.run_spec import LLM


@dataclass(frozen=True)
class Overtaking:
    """In numbers of labels. The baseline is ahead at a size only if it is at every larger one too."""

    baseline: Series
    llm: Entry
    behind_at: int | None  # the largest size at which it is not ahead
    ahead_from: int | None
    significant_from: int | None


def labels_used(entry: Entry) -> int:
    return entry.run.summary.labels_used or 0


def learning_curves(group: Group) -> list[Series]:
    """Each from its fewest labels up."""
    curves = (
        Series(series.name, sorted(filter(labels_used, series.entries), key=labels_used))
        for series in series_along(group, "train_size")
    )
    return [curve for curve in curves if len(set(map(labels_used, curve.entries))) > 1]


def prompted(group: Group) -> list[Entry]:
    """The LLMs that read the reviews as they were written, best first."""
    shared = (each for each in group.entries if each.on_shared)
    return [each for each in shared if each.run.spec.backend in LLM and each.run.spec.text not in SPELLINGS]


def overtaking(group: Group, curve: Series, llm: Entry) -> Overtaking:
    largest_first = curve.entries[::-1]
    ahead = list(takewhile(lambda each: each.macro_f1 > llm.macro_f1, largest_first))
    # Tests in a fixed order, which stop at the first that fails, need no correction for their number.
    clear = list(takewhile(lambda each: group.test(each.system, llm.system)[0].interval[0] > 0, ahead))
    ends = largest_first[len(ahead) :][:1], ahead[-1:], clear[-1:]
    return Overtaking(curve, llm, *(labels_used(each[0]) if each else None for each in ends))
