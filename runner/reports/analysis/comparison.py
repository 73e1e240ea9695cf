"""Whether systems differ by more than noise, in what settings, and on which reviews."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean, stdev
from typing import Any

from runner.errors import InputError
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group, groups
from runner.reports.analysis.reference import references
from runner.reports.analysis.seeds import describe, differing
from runner.reports.analysis.used import shots_sent
from runner.scoring.means import corrected_p_values
from runner.scoring.paired import Difference, holm
from runner.scoring.pairing import Pairing, pair, shared_count, why_apart
from runner.store.runs import Run


@dataclass(frozen=True)
class SliceComparison:
    name: str
    n: int
    macro_f1: tuple[float, float]  # a's and b's
    difference: float
    interval: tuple[float, float]
    p_value: float  # corrected for the number of slices in all the group's pairs


@dataclass(frozen=True)
class Comparison:
    """Two systems on the reviews that they share. With seeds, a and b are their lowest seeds' folders."""

    a: str
    b: str
    difference: float  # in macro-F1, a - b, of the means over seeds
    interval: tuple[float, float]
    p_value: float  # corrected for the number of pairs in the group
    p_value_uncorrected: float
    settings: dict[str, tuple[Any, Any]]
    only_a_right: int  # this and the next two are of the runs a and b alone
    only_b_right: int
    disagreements: list[str]  # review ids
    n: int
    task: str
    # The rest hold a's and then b's.
    names: tuple[str, str]
    runs: tuple[list[str], list[str]]  # a folder for each seed
    macro_f1: tuple[float, float]
    spread: tuple[float | None, float | None]  # the standard deviation over seeds
    slices: list[SliceComparison]  # with --by


@dataclass(frozen=True)
class GroupComparison:
    group: Group
    pairs: list[Comparison]
    against_the_best: bool


def compare_runs(
    runs: Sequence[Run], reference: str | None = None, all_pairs: bool = False, by: str | None = None
) -> list[GroupComparison]:
    if len(runs) == 2:  # their disagreements are shown, so each file is kept and read only once
        _ = [run.predictions for run in runs]
    found = groups(runs)
    if all(len(group.systems) < 2 for group in found):  # what was given to compare is one system's runs
        found = [replace(group, pools_seeds=False) for group in found]
    named = references(found, reference)
    compared = [_compare_group(group, entry, all_pairs, by) for group, entry in zip(found, named, strict=True)]
    if not any(each.pairs for each in compared):
        for run in runs:
            _ = run.score  # an incomplete run has none, and says so
        firsts = {id(entry.run) for group in found for entry in group.entries}
        apart = [run for run in runs if id(run) in firsts]
        raise InputError(why_apart(*apart[:2]) if len(apart) > 1 else "compare needs at least two runs.")
    return compared


def compare_pairs(
    pairs: Sequence[tuple[Entry, Entry]], by: str | None = None, against_the_best: bool = False
) -> list[Comparison]:
    firsts = list({id(entry): entry.run for both in pairs for entry in both}.values())
    described = dict(zip(map(id, firsts), describe(firsts), strict=True))
    tests = [pair(a.runs + b.runs).test_systems(len(a.runs)) for a, b in pairs]
    found = [
        replace(_compared(a, b, test, differing(described[id(a.run)], described[id(b.run)]), by), p_value=p_value)
        for (a, b), test, p_value in zip(pairs, tests, corrected_p_values(tests, against_the_best), strict=True)
    ]
    of_slices = iter(holm([part.p_value for each in found for part in each.slices]))
    return [replace(each, slices=[replace(part, p_value=next(of_slices)) for part in each.slices]) for each in found]


def _compare_group(group: Group, named: Entry | None, all_pairs: bool, by: str | None) -> GroupComparison:
    """Two systems, or all pairs, are in the order given. Otherwise each stands against the reference."""
    given = list(map(group.entry_of, group.systems))
    in_order = all_pairs or (len(given) < 3 and not named)
    if in_order:
        pairs = list(combinations(given, 2))
    else:
        reference = named or group.entries[0]
        pairs = [(each, reference) for each in group.entries if each is not reference]
    sharing, against_the_best = [(a, b) for a, b in pairs if shared_count(a.runs + b.runs)], not (in_order or named)
    return GroupComparison(group, compare_pairs(sharing, by, against_the_best), against_the_best)


def _compared(a: Entry, b: Entry, test: Difference, settings: dict[str, tuple[Any, Any]], by: str | None) -> Comparison:
    shared, seeds = pair(a.runs + b.runs), len(a.runs)
    ours, theirs = _scores(shared, seeds)
    of_a, of_b = shared.only([a.run, b.run]).predicted
    if len(shared.runs) > 2:
        settings.pop("seed", None)
    return Comparison(
        str(a.run.folder),
        str(b.run.folder),
        test.difference,
        test.interval,
        test.p_value,
        test.p_value,
        _differences(a.run, b.run, settings),
        only_a_right=int(((of_a == shared.gold) & (of_b != shared.gold)).sum()),
        only_b_right=int(((of_b == shared.gold) & (of_a != shared.gold)).sum()),
        disagreements=shared.ids_where(of_a != of_b),
        n=len(shared.gold),
        task=a.run.task.name,
        names=(a.name, b.name),
        runs=([str(run.folder) for run in a.runs], [str(run.folder) for run in b.runs]),
        macro_f1=(fmean(ours), fmean(theirs)),
        spread=(stdev(ours) if ours[1:] else None, stdev(theirs) if theirs[1:] else None),
        slices=[_sliced(name, part, seeds) for name, part in shared.slices(by).items()] if by else [],
    )


def _sliced(name: str, part: Pairing, seeds: int) -> SliceComparison:
    test, (ours, theirs) = part.test_systems(seeds), _scores(part, seeds)
    means = fmean(ours), fmean(theirs)
    return SliceComparison(name, len(part.gold), means, test.difference, test.interval, test.p_value)


def _scores(pairing: Pairing, seeds: int) -> tuple[list[float], list[float]]:
    scores = list(map(float, pairing.scores()))
    return scores[:seeds], scores[seeds:]


def _differences(a: Run, b: Run, settings: dict[str, tuple[Any, Any]]) -> dict[str, tuple[Any, Any]]:
    sent = shots_sent([a]), shots_sent([b])
    if any(counts != (run.spec.shots,) * 2 for run, counts in zip((a, b), sent, strict=True)) and sent[0] != sent[1]:
        settings = settings | {"shots_sent": sent}
    digests = a.summary.system_digest[:8], b.summary.system_digest[:8]
    unexplained = a.spec.settings("system") == b.spec.settings("system") and digests[0] != digests[1]
    return settings | ({"contents of files": digests} if unexplained and "task" not in settings else {})
