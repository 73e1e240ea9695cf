"""Which system to use: the best, or the cheapest that is shown to be nearly as good."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group, groups
from runner.reports.analysis.reference import references
from runner.scoring.means import corrected_p_values
from runner.scoring.paired import SIGNIFICANCE
from runner.scoring.pairing import labels_of, shared_count
from runner.scoring.smoke import fewest_reviews
from runner.scoring.tolerance import TOLERANCE, Gap, check_tolerance, judge
from runner.store.runs import Run


@dataclass(frozen=True)
class Standing:
    """A system against the best of its group, or against the reference."""

    entry: Entry
    gap: Gap
    corrected_p: float
    n: int  # the reviews that both scored

    @property
    def run(self) -> Run:
        return self.entry.run

    def as_json(self) -> dict[str, Any]:
        return {"run": str(self.run.folder), **vars(self.gap), "p_value": self.corrected_p, "n": self.n}


@dataclass(frozen=True)
class Verdict:
    group: Group
    tolerance: float = TOLERANCE
    named: Entry | None = None  # as the reference

    @cached_property
    def others(self) -> list[Standing]:
        """Each system that shares reviews with the best, in the ranking's order."""
        return self._against(self.group.entries[0], is_best=True) if self.group.entries else []

    @property
    def reference(self) -> Entry | None:
        return self.named or next(iter(self.group.entries), None)

    @cached_property
    def against_reference(self) -> list[Standing]:
        return self._against(self.named, is_best=False) if self.named else self.others

    @property
    def best(self) -> Run | None:
        return self.group.entries[0].run if self.group.entries else None

    @property
    def best_to_use(self) -> Run | None:
        """A respelling is only a test, even where it happens to lead."""
        usable = (each.run for each in self.group.entries if not (each.system.is_respelled or each.too_few))
        return next(usable, self.best)

    @property
    def bargain(self) -> Standing | None:
        """The cheapest system that is within the tolerance, if it costs less than the best."""
        dearer = self.best_to_use
        within = (each for each in self.others if each.gap.verdict == "within" and self._cheaper(each, dearer))
        return min(within, key=lambda each: each.entry.price or 0, default=None)

    @property
    def recommended(self) -> Run | None:
        return self.bargain.run if self.bargain else self.best_to_use

    @property
    def undecided(self) -> list[Standing]:
        """The systems that cost less than the recommended one, and might yet be shown to be good enough."""
        recommended = self.recommended
        return [each for each in self.others if each.gap.verdict == "undecided" and self._cheaper(each, recommended)]

    @property
    def ties(self) -> int:
        rivals = (each for each in self.others if not (each.entry.too_few or each.entry.system.is_respelled))
        return sum(each.corrected_p >= SIGNIFICANCE for each in rivals)

    @property
    def optimistic(self) -> bool:
        """Whether the best may owe its place to luck on the same reviews that give its score."""
        return bool(self.ties) and not self.group.entries[0].chosen_on_validation

    def as_json(self) -> dict[str, Any]:
        def folder(run: Run | None) -> str | None:
            return str(run.folder) if run else None

        first, entries = self.group.runs[0], self.group.entries
        return {
            "task": first.task.name,
            "n": self.group.shared,
            "data": first.spec.data,
            "split": first.spec.split,
            "best": folder(self.best),
            "recommended": folder(self.recommended),
            "reference": folder(self.reference.run if self.reference else None),
            "optimistic": self.optimistic,
            "tolerance": self.tolerance,
            "reviews_to_settle": self.undecided[0].gap.reviews_to_settle if self.undecided else None,
            "systems": [each.as_json() for each in entries],
            "gaps": [each.as_json() for each in self.against_reference],
            "below_majority": [folder(each.run) for each in entries if each.below_majority],
        }

    def _against(self, reference: Entry, is_best: bool) -> list[Standing]:
        group = self.group
        others = [each for each in group.entries if each is not reference and shared_count(each.runs + reference.runs)]
        if not others:
            return []
        for entry in group.entries:  # threads would all read the reference at once
            list(map(labels_of, entry.runs))
        with ThreadPoolExecutor(max_workers=4) as pool:
            tests, sizes = zip(*pool.map(lambda each: group.test(each.system, reference.system), others), strict=True)
        gaps = judge(tests, sizes, self.tolerance, fewest_reviews([run for each in group.entries for run in each.runs]))
        return list(map(Standing, others, gaps, corrected_p_values(tests, is_best), sizes))

    def _cheaper(self, standing: Standing, than: Run | None) -> bool:
        ours, theirs = standing.entry.price, self.group.entry_of(than).price if than else None
        return ours is not None and theirs is not None and ours < theirs and not standing.entry.system.is_respelled


def verdicts(runs: Sequence[Run], tolerance: float = TOLERANCE, reference: str | None = None) -> list[Verdict]:
    """One for each group. `reference` is a run folder, a folder of one system's seeds, or a system's name."""
    check_tolerance(tolerance)
    found = groups(runs)
    return [Verdict(group, tolerance, named) for group, named in zip(found, references(found, reference), strict=True)]
