"""A system as a ranking shows it: its seeds pooled, on the reviews that it shares with the others."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev
from typing import Any

from runner.reports.analysis.seeds import SeedGroup
from runner.scoring.pairing import Pairing, pair, shared_count
from runner.scoring.score import below_majority
from runner.store.races import WINNERS
from runner.store.records import Score
from runner.store.runs import Run


@dataclass(eq=False)
class Entry:
    system: SeedGroup
    name: str
    cut: Pairing | None = None  # its runs on the group's shared reviews, where the group's runs scored different ones
    on_shared: bool = True  # if not, it shares too few with the rest, and its figures are of its own reviews
    too_few: bool = False  # it scored so few that it is listed last, whatever its score

    @property
    def runs(self) -> list[Run]:
        return self.system.runs

    @property
    def run(self) -> Run:
        return self.system.first

    @cached_property
    def scores(self) -> list[Score]:
        """One for each of `runs`."""
        return [self.cut.score(at) if self.cut else run.score for at, run in enumerate(self.runs)]

    @property
    def n(self) -> int:
        return len(self.cut.gold) if self.cut else self.run.summary.n

    @property
    def macro_f1(self) -> float:
        return fmean(score.macro_f1 for score in self.scores)

    @property
    def spread(self) -> float | None:
        """The standard deviation over seeds."""
        return stdev(score.macro_f1 for score in self.scores) if len(self.runs) > 1 else None

    @cached_property
    def interval(self) -> tuple[float, float]:
        if len(self.runs) == 1:
            return self.scores[0].macro_f1_interval
        return (self.cut or pair(self.runs)).interval_of_mean()

    @property
    def own_n(self) -> int:
        return shared_count(self.runs)

    @property
    def own_macro_f1(self) -> float:
        return self.system.shared_mean

    @property
    def price(self) -> float | None:
        """US dollars per 1,000 reviews."""
        return self.system.price

    @property
    def speed(self) -> float | None:
        """Reviews per second."""
        speeds = [run.summary.cost.reviews_per_second for run in self.runs]
        return None if None in speeds else fmean(filter(None, speeds))

    @property
    def below_majority(self) -> bool:
        return below_majority(*self.scores)

    @cached_property
    def chosen_on_validation(self) -> bool:
        """A sweep keeps its winners' test runs in winner/, beside the validation runs that it chose from."""
        winners, system = self.run.folder.resolve().parent, self.run.summary.system_digest.encode()
        cells = winners.parent.glob("*/metrics.json")
        return winners.name == WINNERS and any(system in path.read_bytes() for path in cells)

    def as_json(self) -> dict[str, Any]:
        fields = "name", "n", "macro_f1", "interval", "spread", "own_n", "own_macro_f1", "too_few"
        figures = {name: getattr(self, name) for name in fields} | {"usd_per_1000": self.price}
        return figures | {"run": str(self.run.folder), "runs": [str(run.folder) for run in self.runs]}
