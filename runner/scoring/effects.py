"""What each setting of a sweep does to the score."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, stdev, variance
from typing import Any

import numpy as np

from runner.digest import digest
from runner.scoring.comparison import codes_of, differing_settings
from runner.scoring.metrics import Floats, classes_present, confusion, margins, ratio
from runner.scoring.paired import holm, paired_test
from runner.store.runs import Run

# Settings whose defaults are resolved from another one, and so may change along with it.
FOLLOWERS = {
    "model": {"backend", "base_url", "revision", "dtype", "option", "text", "answer", "max_tokens"},
    "backend": {"base_url", "revision", "dtype", "answer", "max_tokens"},
    "prompt": {"answer", "max_tokens"},
    "thinking": {"answer", "max_tokens"},
    "calibrate": {"answer", "max_tokens"},
    "answer": {"max_tokens"},
}
Pair = tuple[int, int]


@dataclass(frozen=True)
class SeedGroup:
    settings: dict[str, Any]  # those that vary among the groups
    runs: list[Run]
    mean: float
    spread: float | None  # the standard deviation over seeds


@dataclass(frozen=True)
class Effect:
    factor: str
    level: Any
    reference: Any
    difference: float  # level - reference, averaged over the pairs of runs that differ in nothing else
    interval: tuple[float, float]
    p_value: float  # corrected for the number of effects
    pairs: int


def seed_groups(runs: Sequence[Run]) -> list[SeedGroup]:
    varying = {name for run in runs for name in differing_settings(runs[0], run)} - {"seed"}
    grouped: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        grouped[digest(run.spec.settings("system") | {"seed": None})].append(run)
    groups = []
    for members in grouped.values():
        settings = {name: value for name, value in members[0].spec.settings("system").items() if name in varying}
        scores = [run.score.macro_f1 for run in members]
        groups.append(SeedGroup(settings, members, fmean(scores), stdev(scores) if len(scores) > 1 else None))
    return groups


def factor_effects(runs: Sequence[Run]) -> list[Effect]:
    """Each level of each factor against its first: the lowest number, or else the one met first."""
    contrasts = [
        (factor, [(first, second) for first, second in pairs if _level(runs[second], factor) == level])
        for factor, pairs in _matched_pairs(runs).items()
        for level in _levels(factor, (runs[second] for _, second in pairs))
    ]
    influence = {index: _influence(runs[index]) for _, pairs in contrasts for pair in pairs for index in pair}
    measured = [_measure(runs, pairs, influence) for _, pairs in contrasts]
    corrected = holm([p_value for _, _, p_value in measured])
    return [
        Effect(factor, _level(runs[pairs[0][1]], factor), _level(runs[pairs[0][0]], factor), *found[:2], p, len(pairs))
        for (factor, pairs), found, p in zip(contrasts, measured, corrected, strict=True)
    ]


def _level(run: Run, factor: str) -> Any:
    return getattr(run.spec, factor)


def _levels(factor: str, runs: Iterable[Run]) -> list[Any]:
    levels = list({digest(_level(run, factor)): _level(run, factor) for run in runs}.values())
    return sorted(levels) if all(isinstance(level, int | float) for level in levels) else levels


def _matched_pairs(runs: Sequence[Run]) -> dict[str, list[Pair]]:
    """Per factor, the pairs (reference run, other run) that differ in it alone."""
    differences = {(a, b): set(differing_settings(runs[a], runs[b])) for a, b in combinations(range(len(runs)), 2)}

    def differ_only_in(factor: str, followers: set[str]) -> list[Pair]:
        return [pair for pair, names in differences.items() if names - followers == {factor}]

    varying = {name for names in differences.values() for name in names} - {"seed"}
    factors = {name for name in varying if differ_only_in(name, FOLLOWERS.get(name, set()))}
    matched = {}
    for factor in sorted(factors):
        if pairs := differ_only_in(factor, FOLLOWERS.get(factor, set()) - factors):
            reference = _levels(factor, (runs[index] for index in sorted({i for pair in pairs for i in pair})))[0]
            both_ways = [*pairs, *((b, a) for a, b in pairs)]
            matched[factor] = [(a, b) for a, b in both_ways if _level(runs[a], factor) == reference]
    return matched


def _influence(run: Run) -> Floats:
    """How much each review moves the run's macro-F1: the score's gradient at that review's confusion cell."""
    gold, predicted = codes_of(run)
    counts = confusion(gold, predicted, len(run.task.labels))
    hits, true, called = margins(counts)
    per_review = ratio(np.ones(len(hits)), true + called)
    dilution = np.append(2 * hits * per_review**2, 0)
    moved = 2 * per_review[gold] * (gold == predicted) - dilution[gold] - dilution[predicted]
    return np.asarray(moved / classes_present(counts).sum())


def _measure(
    runs: Sequence[Run], pairs: list[Pair], influence: dict[int, Floats]
) -> tuple[float, tuple[float, float], float]:
    """The mean difference, with noise from both the choice of reviews and the choice of seeds."""
    if len(pairs) == 1:
        (gold, reference), (_, level) = (codes_of(runs[index]) for index in pairs[0])
        alone = paired_test(gold, level, reference, len(runs[0].task.labels))
        return alone.difference, alone.interval, alone.p_value

    from scipy.special import stdtr, stdtrit

    by_seed = defaultdict(list)
    for a, b in pairs:
        by_seed[runs[a].spec.seed].append(runs[b].score.macro_f1 - runs[a].score.macro_f1)
    mean = fmean(gap for gaps in by_seed.values() for gap in gaps)
    from_reviews = float(np.square(np.mean([influence[b] - influence[a] for a, b in pairs], axis=0)).sum())
    from_seeds = variance(map(fmean, by_seed.values())) / len(by_seed) if len(by_seed) > 1 else 0.0
    total = from_reviews + from_seeds
    if not total:
        return mean, (mean, mean), 1.0
    # Satterthwaite's degrees of freedom: a few seeds tell little about their own spread.
    freedom = total**2 / (from_seeds**2 / max(len(by_seed) - 1, 1) + from_reviews**2 / runs[0].summary.n)
    margin = float(stdtrit(freedom, 0.975)) * total**0.5
    return mean, (mean - margin, mean + margin), float(2 * stdtr(freedom, -abs(mean) / total**0.5))
