"""The order of systems that scored different reviews, and the reviews on which to show them side by side."""

from bisect import insort
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from statistics import fmean

import numpy as np

from runner.reports.analysis.seeds import SeedGroup
from runner.scoring.pairing import pair, shared_count, shared_ids
from runner.scoring.smoke import fewest_reviews
from runner.spec.run_spec import COMPOSITE

BEYOND_LUCK = 0.001  # the p-value at which a handful of reviews can show a lead


@dataclass(frozen=True)
class Place:
    system: SeedGroup
    rating: float  # its macro-F1, as it would be on the reviews of the systems that scored the most
    too_few: bool = False

    @property
    def order(self) -> tuple[bool, float, bool, float]:
        is_derived = self.system.is_respelled or self.system.first.spec.backend in COMPOSITE
        return self.too_few, -self.rating, is_derived, inf if (usd := self.system.price) is None else usd


def rank(systems: Sequence[SeedGroup]) -> list[Place]:
    """Best first, and of equal ones the plainer, then the cheaper.

    A system with fewer reviews is placed by its gap to the best of those with more, on the reviews that the two
    share. So a small sample never changes the order of larger ones.
    """
    samples: dict[frozenset[str], list[SeedGroup]] = {}
    for system in _largest_first(systems):
        samples.setdefault(frozenset(run.summary.reviews_digest for run in system.runs), []).append(system)
    places: list[Place] = []
    fewest = fewest_reviews([run for system in systems for run in system.runs])
    for alike in samples.values():
        for place in [_place(system, places, fewest) for system in alike]:
            insort(places, place, key=lambda each: each.order)
    return places


def side_by_side(systems: Sequence[SeedGroup]) -> list[SeedGroup]:
    """Those that share enough reviews. A smoke test is among them only if there is nothing larger to compare."""
    first, *rest = _largest_first(systems)
    second = min((shared_count(each.runs) for each in rest[:1]), default=1)
    fewest = min(fewest_reviews([run for system in systems for run in system.runs]), second)
    kept, ids = [first], shared_ids(first.runs)
    for system in rest:
        if len(left := np.intersect1d(ids, shared_ids(system.runs), assume_unique=True)) >= fewest:
            kept.append(system)
            ids = left
    return kept


def _largest_first(systems: Sequence[SeedGroup]) -> list[SeedGroup]:
    return sorted(systems, key=lambda system: -shared_count(system.runs))


def _place(system: SeedGroup, larger: Sequence[Place], fewest: int) -> Place:
    tiny = bool(larger) and shared_count(system.runs) < fewest
    for anchor in larger:
        runs, seeds = [*system.runs, *anchor.system.runs], len(system.runs)
        if shared_count(runs) >= (1 if tiny else fewest):
            pairing = pair(runs)
            scores = pairing.scores()
            gap = fmean(scores[:seeds]) - fmean(scores[seeds:])
            leads = tiny and gap > 0 and not anchor.too_few and pairing.test_systems(seeds).p_value < BEYOND_LUCK
            return Place(system, anchor.rating + gap, tiny and not leads)
    return Place(system, system.shared_mean, tiny)
