"""Which runs may be ranked together, and whether the paper's figures may stand beside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from runner.data.datasets.published import Published, published_for
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.naming import names, printable, short_value, system_names, told_apart
from runner.reports.analysis.ranking import Place, rank, side_by_side
from runner.reports.analysis.seeds import SeedGroup, each_alone, seed_groups
from runner.reports.cells import counted
from runner.scoring.paired import Difference
from runner.scoring.pairing import conflicting, on_the_same_reviews, pair, shared_count, split_sizes
from runner.spec.run_spec import BUILT_IN
from runner.store.runs import Run
from runner.tasks import TASKS, Task

SPLITS = {"test": "test", "valid": "validation"}


@dataclass
class Group:
    """Runs on one task that share reviews, in the order given."""

    runs: list[Run]
    pools_seeds: bool = True  # if not, each run is a system
    names_folder: bool = False  # of its file, because another group's has the same name

    @property
    def task(self) -> Task:
        return self.runs[0].task

    @cached_property
    def systems(self) -> list[SeedGroup]:
        complete = [run for run in self.runs if run.summary.score]
        return seed_groups(complete) if self.pools_seeds else each_alone(complete)

    @cached_property
    def entries(self) -> list[Entry]:
        """The ranking: each complete system, the best first."""
        if not self.samples_differ:
            return [Entry(each.system, self.name_of(each.system)) for each in self._places]
        shared, compared, entries = pair(self.compared), set(map(id, self.compared)), []
        for each in self._places:
            on_shared = id(each.system.first) in compared
            cut = shared.only(each.system.runs) if on_shared else pair(each.system.runs)
            entries.append(Entry(each.system, self.name_of(each.system), cut, on_shared, each.too_few))
        return entries

    def entry_of(self, member: Run | SeedGroup) -> Entry:
        return self._entries[id(member)]

    def test(self, a: SeedGroup, b: SeedGroup) -> tuple[Difference, int]:
        """a minus b on all the reviews that the two share, and how many those are."""
        pairing = pair([*a.runs, *b.runs])
        return pairing.test_systems(len(a.runs)), len(pairing.gold)

    @cached_property
    def ranked(self) -> list[Run]:
        """Each seed of each system on its own, the best first."""
        return [each.system.first for each in rank([SeedGroup({}, [run]) for run in self._distinct])]

    @property
    def ranked_systems(self) -> list[SeedGroup]:
        return [each.system for each in self._places]

    @cached_property
    def compared(self) -> list[Run]:
        """The runs whose scores stand side by side: not a smoke test, nor a sample of other reviews."""
        if not self.samples_differ:
            return self._distinct
        kept = {id(run) for system in side_by_side(self.systems) for run in system.runs}
        return [run for run in self._distinct if id(run) in kept]

    @cached_property
    def samples_differ(self) -> bool:
        return not on_the_same_reviews(self.runs) and not on_the_same_reviews(self._distinct)

    @cached_property
    def shared(self) -> int:
        """How many reviews the compared runs all scored."""
        return shared_count(self._titled)

    @property
    def incomplete(self) -> list[Run]:
        return [run for run in self.runs if not run.summary.score]

    def name_of(self, run: Run | SeedGroup) -> str:
        return self._names[id(run)]

    @property
    def is_sample(self) -> bool:
        runs = self._titled
        if split_sizes(runs) or self.shared < max(run.summary.n for run in runs):
            return True
        return all(run.spec.limit == run.summary.n or run.summary.is_part for run in runs)

    @property
    def paper(self) -> Published | None:
        return next(filter(None, (published_for(run.spec) for run in self.runs)), None)

    @property
    def task_name(self) -> str:
        return self.task.name.upper() if self.task.name in TASKS else printable(self.task.name)

    @property
    def task_title(self) -> str:
        title = self.task.title.capitalize() if self.task.name in TASKS else printable(self.task.title)
        return title if title == self.task_name else f"{title} ({self.task_name})"

    @property
    def reviews_title(self) -> str:
        runs = self._titled
        spec, sizes = max(runs, key=lambda run: run.summary.n).spec, split_sizes(runs)
        source = {
            "kazsandra": f"KazSAnDRA {SPLITS[spec.split]} set",
            "sample": f"bundled model-written {SPLITS[spec.split]} set",
        }.get(spec.data, printable(short_value("data", spec.data)))
        if self.names_folder:
            source = f"{printable(PurePath(spec.data).parent.name)}/{source}"
        whole = counted(sum(sizes or []), "review")
        if not on_the_same_reviews(runs):
            return f"{source}, {counted(self.shared, 'shared review')}" + f", weighted to all {whole}" * bool(sizes)
        if not self.is_sample:
            return f"{source}, {counted(self.shared, 'review')}"
        seed = f" (sample seed {spec.sample_seed})" if spec.sample_seed else ""
        if sizes:
            return f"{source}, a weighted sample of {self.shared:,} of its {whole}{seed}"
        return f"{source}, a sample of {counted(self.shared, 'review')}{seed}"

    @property
    def title(self) -> str:
        return f"{self.task_title}: {self.reviews_title}"

    @property
    def _titled(self) -> list[Run]:
        return self.runs if on_the_same_reviews(self.runs) else self.compared or self.runs[:1]

    @cached_property
    def _distinct(self) -> list[Run]:
        return [run for system in self.systems for run in system.runs]

    @cached_property
    def _places(self) -> list[Place]:
        return rank(self.systems)

    @cached_property
    def _entries(self) -> dict[int, Entry]:
        return {id(member): each for each in self.entries for member in (each.system, *each.system.given)}

    @cached_property
    def _names(self) -> dict[int, str]:
        listed = [*self._distinct, *self.incomplete]
        named = dict(zip(map(id, listed), told_apart(names(listed), listed), strict=True))
        named |= {id(repeat): named[id(kept)] for system in self.systems for repeat, kept in system.repeats}
        labels = told_apart(system_names(self.systems), [system.first for system in self.systems])
        return named | dict(zip(map(id, self.systems), labels, strict=True))


def price_of(run: Run) -> float | None:
    return run.summary.cost.usd_per_1000


def groups(runs: Sequence[Run]) -> list[Group]:
    """The runs by task and shared reviews. Groups that compare with the paper come first, then the larger ones."""
    samples: dict[str, Run] = {}
    # An incomplete run comes last, so that it never joins complete ones that share nothing.
    for run in sorted(runs, key=lambda run: (not run.summary.score, -run.summary.n)):
        samples.setdefault(run.summary.reviews_digest, run)
    linked: list[list[Run]] = []
    for run in samples.values():
        if (others := next((each for each in linked if _belongs(run, each)), None)) is None:
            linked.append(others := [])
        others.append(run)
    number = {run.summary.reviews_digest: at for at, each in enumerate(linked) for run in each}
    members: dict[int, list[Run]] = {}
    for run in runs:
        members.setdefault(number[run.summary.reviews_digest], []).append(run)
    files = {PurePath(run.spec.data) for run in runs if run.spec.data not in BUILT_IN}
    namesakes = {str(a) for a in files for b in files if a.name == b.name and a != b}
    found = (Group(each, names_folder=all(run.spec.data in namesakes for run in each)) for each in members.values())
    return sorted(found, key=lambda each: (not each.paper, each.is_sample, each.task.name, -each.shared))


def _belongs(run: Run, others: Sequence[Run]) -> bool:
    if run.task.key != others[0].task.key:
        return False
    return any(shared_count([run, each]) for each in others) and not any(conflicting(run, each) for each in others)
