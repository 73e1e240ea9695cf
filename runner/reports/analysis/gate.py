"""Whether a new system is shown to be no worse than the old one. Whatever cannot be shown fails."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from runner.data.datasets.sources import has_splits, scored_reviews
from runner.errors import InputError
from runner.reports import cells
from runner.reports.analysis.comparison import Comparison, compare_pairs
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group, groups
from runner.scoring.jackknife import Jackknife
from runner.scoring.paired import Difference
from runner.scoring.pairing import labels_of, pair, shared_count, why_apart
from runner.scoring.smoke import fewest_reviews
from runner.scoring.tolerance import Gap, judge, with_unseen_errors
from runner.store.runs import Run


@dataclass(frozen=True)
class Check:
    ok: bool
    reason: str
    comparison: Comparison | None = None


def check_gate(old: Sequence[Run], new: Sequence[Run], tolerance: float, by: str | None = None) -> list[Check]:
    """A check for each of OLD's tasks and sets of reviews."""
    if both := {run.folder.resolve() for run in old} & {run.folder.resolve() for run in new}:
        raise InputError(f"{min(both)} is in both OLD and NEW, so there is nothing to compare it with.")
    if unfinished := [run for run in (*old, *new) if not run.summary.score]:
        return [Check(False, f"{unfinished[0].folder} is incomplete: run it again to finish it.")]
    is_old, checks = set(map(id, old)), []
    found = [group for group in groups([*old, *new]) if any(id(run) in is_old for run in group.runs)]
    for group in found:
        before, after = ([run for run in group.runs if (id(run) in is_old) == side] for side in (True, False))
        if after:
            check = _check(_system(before, "OLD"), _system(after, "NEW"), tolerance, by)
        else:
            check = Check(False, f"There is nothing to compare. {why_apart(before[0], new[0])}")
        checks.append(replace(check, reason=f"{group.title}. {check.reason}") if len(found) > 1 else check)
    return checks


def _system(runs: list[Run], side: str) -> Entry:
    group = Group(runs)
    if len(group.systems) > 1:
        listed = "; ".join(map(group.name_of, group.systems))
        raise InputError(f"--gate takes a run, or one system's seeds, and {side} has several systems: {listed}.")
    return Entry(group.systems[0], side)


def _check(old: Entry, new: Entry, tolerance: float, by: str | None) -> Check:
    if not shared_count(old.runs + new.runs):
        return Check(False, f"There is nothing to compare. {why_apart(old.run, new.run)}")
    (comparison,) = compare_pairs([(old, new)], by)
    for run in new.runs:
        if lacking := max(_left_out(run, each) for each in old.runs):
            reason = f"{run.folder} leaves out {lacking:,} of OLD's reviews, which may be those that it fails on"
            return Check(False, f"{reason}: score them too.", comparison)
    (gap,) = judge([_change(old, new)], comparison.n, tolerance, fewest_reviews(old.runs + new.runs))
    return Check(gap.verdict == "within", _sentence(gap, comparison.n, tolerance), comparison)


def _left_out(new: Run, old: Run) -> int:
    """How many of OLD's reviews NEW had no chance to score. A --limit or --margin sample gives each its chance."""
    lacking, spec = old.summary.n - shared_count([old, new]), new.spec
    if not lacking or new.summary.is_part or (spec.limit is None and spec.margin is None):
        return lacking
    if has_splits(spec):
        return 0
    drawn_from = scored_reviews(replace(spec, limit=None, margin=None)).reviews
    return len(set(labels_of(old).names) - {review.id for review in drawn_from})


def _change(old: Entry, new: Entry) -> Difference:
    """NEW minus OLD. Only the same system on the same reviews is known not to differ."""
    pairing = pair(new.runs + old.runs)
    change = pairing.test_systems(len(new.runs))
    before, after = ({(run.summary.system_digest, run.summary.reviews_digest) for run in x.runs} for x in (old, new))
    if change.interval == (0, 0) and before == after:
        return change
    return with_unseen_errors(
        change, Jackknife.of(pairing.gold, pairing.predicted[-1], pairing.classes, pairing.strata)
    )


def _sentence(gap: Gap, reviews: int, tolerance: float) -> str:
    figures = (
        f"macro-F1 changes by {cells.difference(gap.difference).text} on {cells.counted(reviews, 'review')} "
        f"(95% interval {cells.difference_interval(gap.interval).text})"
    )
    if gap.verdict == "within":
        return f"NEW is no worse than OLD by more than {tolerance:g}: {figures}."
    if gap.verdict == "worse":
        return f"NEW is worse than OLD by more than {tolerance:g}: {figures}."
    question = f"to tell whether NEW is within {tolerance:g} of OLD: {figures}"
    if gap.reviews_to_settle is None:
        return f"Too few seeds {question}. The seeds disagree so much that more reviews alone would not settle it."
    return f"Too few reviews {question}. About {gap.reviews_to_settle:,} would settle it."
