"""What each setting of a sweep does to the score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from runner.digest import digest
from runner.reports.analysis.seeds import SeedGroup, differing, seed_groups, used_settings
from runner.scoring import pairing
from runner.scoring.change import mean_change
from runner.scoring.jackknife import Jackknife
from runner.scoring.paired import SIGNIFICANCE, Difference, holm
from runner.spec.defaults import default_screen
from runner.spec.run_spec import RunSpec
from runner.store.runs import Run

# Settings whose defaults are resolved from another one, and so may change along with it.
FOLLOWERS = {
    "model": {"backend", "base_url", "revision", "dtype", "option", "text", "answer", "max_tokens"},
    "backend": {"base_url", "revision", "dtype", "answer", "max_tokens"},
    "select": {"screen"},
    "prompt": {"answer", "max_tokens"},
    "thinking": {"answer", "max_tokens"},
    "calibrate": {"answer", "max_tokens"},
    "answer": {"max_tokens"},
}
Pair = tuple[SeedGroup, SeedGroup]


@dataclass(frozen=True)
class Effect:
    factor: str
    level: Any
    reference: Any
    difference: float  # level - reference, averaged over the pairs of systems that differ in nothing else
    interval: tuple[float, float]
    p_value: float  # corrected for the number of effects
    runs: list[tuple[Run, Run]]  # at the reference and at the level

    @property
    def pairs(self) -> int:
        return len(self.runs)

    def better(self, reference: str, level: str) -> str:
        """Which of the two, by these names, scored higher."""
        if not self.difference:
            return "neither"
        return (level if self.difference > 0 else reference) + " (within noise)" * (self.p_value >= SIGNIFICANCE)


def factor_effects(runs: Sequence[Run]) -> list[Effect]:
    """Each level of each factor against its first, whatever the order of the runs."""
    contrasts = [
        (factor, level, pairs[0][0].settings[factor], [_by_seed(a, b) for a, b in pairs if b.settings[factor] == level])
        for factor, pairs in _matched_pairs(seed_groups(runs)).items()
        for level in _levels(factor, (second for _, second in pairs))
    ]
    changes = [_change(systems) for *_, systems in contrasts]
    corrected = holm([change.p_value for change in changes])
    effects = []
    for (factor, level, reference, systems), change, p_value in zip(contrasts, changes, corrected, strict=True):
        pairs = [pair for seeds in systems for pair in seeds.values()]
        effects.append(Effect(factor, level, reference, change.difference, change.interval, p_value, pairs))
    return effects


def _change(systems: Sequence[dict[int | None, tuple[Run, Run]]]) -> Difference:
    """On the reviews that these runs share, which may be more than all of the sweep's do."""
    used = {id(run): run for seeds in systems for pair in seeds.values() for run in pair}
    shared = pairing.pair(list(used.values()))
    gold, classes, strata = shared.gold, shared.classes, shared.strata
    scored = {key: Jackknife.of(gold, each, classes, strata) for key, each in zip(used, shared.predicted, strict=True)}
    contrasts = [{seed: (scored[id(a)], scored[id(b)]) for seed, (a, b) in seeds.items()} for seeds in systems]
    return mean_change(gold, contrasts, classes, strata)


def _by_seed(first: SeedGroup, second: SeedGroup) -> dict[int | None, tuple[Run, Run]]:
    """Their runs with the same seed. A run that no seed changes stands beside each of the other's."""
    ours, theirs = ({_seed_of(run, system): run for run in system.runs} for system in (first, second))
    pairs = ((x, y, a, b) for x, a in ours.items() for y, b in theirs.items() if x == y or None in (x, y))
    return {y if x is None else x: (a, b) for x, y, a, b in pairs}


def _seed_of(run: Run, system: SeedGroup) -> int | None:
    unchanged = any(repeat.spec.seed != kept.spec.seed for repeat, kept in system.repeats) and len(system.runs) == 1
    return None if unchanged else used_settings(run.spec).get("seed")


def _levels(factor: str, systems: Iterable[SeedGroup]) -> list[Any]:
    """Numbers from the lowest. Words by the alphabet, after the setting's default."""
    levels = {digest(system.settings[factor]): system.settings[factor] for system in systems}
    usual = "raw" if factor == "text" else getattr(RunSpec(), factor)

    def place(level: Any) -> tuple[int, float, str]:
        return (0, level, "") if isinstance(level, int | float) else (1 if level == usual else 2, 0, str(level))

    return sorted(levels.values(), key=place)


def _chosen(system: SeedGroup) -> set[str]:
    """Screening that is not its selection's default has followed nothing."""
    spec = system.runs[0].spec
    return set() if spec.screen in (None, default_screen(spec.select)) else {"screen"}


def _matched_pairs(systems: Sequence[SeedGroup]) -> dict[str, list[Pair]]:
    """Per factor, the pairs (reference system, other system) that differ in it alone."""
    comparable = (pair for pair in combinations(systems, 2) if _by_seed(*pair))
    differences = [(a, b, set(differing(a.settings, b.settings))) for a, b in comparable]

    def differ_only_in(factor: str, followers: set[str]) -> list[Pair]:
        pairs = ((a, b) for a, b, names in differences if names - (followers - _chosen(a) - _chosen(b)) == {factor})
        return [(a, b) for a, b in pairs if factor in a.settings and factor in b.settings]

    varying = {name for *_, names in differences for name in names}
    factors = {name for name in varying if differ_only_in(name, FOLLOWERS.get(name, set()))}
    matched = {}
    for factor in sorted(factors):
        if pairs := differ_only_in(factor, FOLLOWERS.get(factor, set()) - factors):
            paired = {id(system) for pair in pairs for system in pair}
            reference = _levels(factor, (system for system in systems if id(system) in paired))[0]
            both_ways = [*pairs, *((b, a) for a, b in pairs)]
            matched[factor] = [(a, b) for a, b in both_ways if a.settings[factor] == reference]
    return matched
