"""Which runs are one system: its seeds, or the same run over again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np

from runner.reports.analysis.versions import in_order_made, with_versions
from runner.scoring.metrics import Codes
from runner.scoring.pairing import (
    by_id,
    on_the_same_reviews,
    once_per_run,
    pair,
    rows_of,
    shared_count,
    shared_ids,
)
from runner.scoring.smoke import fewest_reviews
from runner.spec.run_spec import LLM, RunSpec
from runner.spec.settings import Settings
from runner.store.runs import Run

PRICING = ("price", "hourly_rate", "batch", "replicas")
SOMETIMES_UNUSED = ("seed", "select", "screen", "shot_order", "neighbours", "pool", "task")


@dataclass
class SeedGroup:
    """One system's runs, each with another seed. It has only one if the seed cannot change its answers."""

    settings: Settings  # as `describe` gives them, without the seed
    runs: list[Run]
    repeats: list[tuple[Run, Run]] = field(default_factory=list)  # a run given, and the one of `runs` that it equals

    @property
    def given(self) -> list[Run]:
        return [*self.runs, *(repeat for repeat, _ in self.repeats)]

    @property
    def mean(self) -> float:
        return fmean(run.score.macro_f1 for run in self.runs)

    @property
    def shared_mean(self) -> float:
        """On the reviews that all its seeds scored."""
        return self.mean if on_the_same_reviews(self.runs) else fmean(pair(self.runs).scores())

    @property
    def first(self) -> Run:
        """The run that stands for it. Picking one by its score would pick the lucky seed."""
        return min(self.runs, key=lambda run: run.spec.seed)

    def is_same_as(self, other: "SeedGroup") -> bool:
        """Whether the two share a run's system, whatever reviews each scored."""
        digests = {run.summary.system_digest for run in self.given}
        return any(run.summary.system_digest in digests for run in other.given)

    @property
    def is_respelled(self) -> bool:
        """A test of how it stands another spelling, and no system to use."""
        return self.first.spec.text in ("latin", "russian-letters")

    @property
    def price(self) -> float | None:
        prices = [usd for run in self.runs if (usd := run.summary.cost.usd_per_1000) is not None]
        return fmean(prices) if len(prices) == len(self.runs) else None


def used_settings(spec: RunSpec) -> Settings:
    """The system's settings, without those that cannot change its answers. Runs that agree in these are one run."""
    settings = spec.settings("system")
    if spec.backend in LLM:
        draws_shots = spec.shots and not spec.retrieves
        if not spec.retrieves:
            del settings["neighbours"]
        if spec.shots < 2:
            del settings["shot_order"]
        if not draws_shots and spec.per_request == 1 and not (spec.temperature and spec.answer != "logprobs"):
            del settings["seed"]
        if not spec.shots:
            del settings["select"], settings["screen"]
            if spec.fallback != "majority":
                del settings["pool"]
    return settings


def describe(runs: Sequence[Run]) -> list[Settings]:
    """Each run's used settings. Where one name stood for different contents, the value also says which version."""
    return with_versions(runs, [used_settings(run.spec) for run in runs])


def differing(a: Settings, b: Settings) -> dict[str, tuple[Any, Any]]:
    """A setting that one of them does not use is no difference."""
    names = (name for name in a | b if name not in SOMETIMES_UNUSED or (name in a and name in b))
    return {name: (a.get(name), b.get(name)) for name in names if a.get(name) != b.get(name)}


def seed_groups(runs: Sequence[Run]) -> list[SeedGroup]:
    """The systems among the complete runs of a group, in the order given."""
    described = describe(runs)
    groups: list[SeedGroup] = []
    # Of runs that repeat one another, the one with the most reviews is kept.
    for index in sorted(in_order_made(runs), key=lambda index: -runs[index].summary.n):
        run, settings = runs[index], {name: value for name, value in described[index].items() if name != "seed"}
        alike = [group for group in groups[::-1] if group.settings == settings]
        if repeated := next(((group, each) for group in alike for each in group.runs if _repeats(run, each)), None):
            repeated[0].repeats.append((run, repeated[1]))
        elif seeded := next((group for group in alike if _joins(run, group.runs)), None):
            seeded.runs.append(run)
        else:
            groups.append(SeedGroup(settings, [run]))
    given = {id(run): index for index, run in enumerate(runs)}
    return sorted(groups, key=lambda group: min(given[id(run)] for run in group.runs))


def each_alone(runs: Sequence[Run]) -> list[SeedGroup]:
    return [SeedGroup(settings, [run]) for run, settings in zip(runs, describe(runs), strict=True)]


def _joins(run: Run, seeds: Sequence[Run]) -> bool:
    """A smoke test with another seed would leave the others only its few reviews."""
    return shared_count([run, *seeds]) >= fewest_reviews(seeds) and all(_is_another_seed(run, x) for x in seeds)


def _is_another_seed(a: Run, b: Run) -> bool:
    return a.spec.seed != b.spec.seed and "seed" in used_settings(a.spec) and not _answer_alike_at_any_seed(a, b)


def _repeats(a: Run, b: Run) -> bool:
    if any(getattr(a.spec, name) != getattr(b.spec, name) for name in PRICING):
        return False
    if a.spec.settings("system") == b.spec.settings("system"):
        return a.summary.system_digest == b.summary.system_digest and _same_labels(a, b)
    return not _is_another_seed(a, b) and _same_labels(a, b)


def _answer_alike_at_any_seed(a: Run, b: Run) -> bool:
    """A baseline that draws nothing at random shows it by giving the same probabilities."""
    if a.spec.backend in LLM or not _same_labels(a, b):
        return False
    ours, theirs = (_probabilities(run)[rows_of(run, shared_ids([a, b]))] for run in (a, b))
    return bool((ours == theirs).all())


def _same_labels(a: Run, b: Run) -> bool:
    if (on_the_same_reviews([a, b]) and a.score.confusion != b.score.confusion) or not shared_count([a, b]):
        return False
    ours, theirs = pair([a, b]).predicted
    return bool((ours == theirs).all())


@once_per_run
def _probabilities(run: Run) -> Codes:
    rows = ((each.probabilities or {}).values() for each in by_id(run))
    return np.array([hash(tuple(round(share, 6) for share in row)) for row in rows])
