"""`race: true`: a sweep's cells are scored on growing validation samples, and dropped once they cannot win.

A race goes through its models in stages, so that each loads once. A stage's survivor is scored on all the reviews
while its model is loaded, and can then meet the next stage's cells in any round.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

from runner.backends.resources import Resources, engine_key
from runner.data.datasets.sources import class_sizes, sample_order
from runner.digest import digest
from runner.progress import log
from runner.reports.analysis.naming import printable, short_value
from runner.reports.analysis.seeds import used_settings
from runner.reports.cells import counted
from runner.scoring.elimination import Scores, eliminate, round_sizes
from runner.scoring.jackknife import Jackknife
from runner.scoring.metrics import encode
from runner.scoring.strata import Strata
from runner.spec.run_spec import LLM, LOCAL, RunSpec
from runner.spec.settings import Settings
from runner.store.races import Candidate, RaceRecord, Standing, save_race
from runner.tasks import TASKS, Review
from runner.workflows.cells import MODEL_CHANGED, Contest, Jobs, SweepCell, surviving
from runner.workflows.entrant import Entrant

BASELINES, APIS = "baselines", "APIs"


def stage_of(spec: RunSpec) -> str:
    return engine_key(spec) if spec.backend in LOCAL else APIS if spec.backend in LLM else BASELINES


def stages_of(cells: Sequence[SweepCell]) -> list[str]:
    """APIs come last, so that none is paid to score all the reviews for a later stage."""
    return sorted(
        dict.fromkeys(stage_of(cell.job.spec) for cell in cells), key=lambda stage: (stage != BASELINES, stage == APIS)
    )


class Race:
    def __init__(self, contest: Contest, earlier: dict[str, RaceRecord], folder: Path, resources: Resources) -> None:
        self.contest, self._folder = contest, folder
        self.name = f"race-{digest([[cell.job.signature for cell in seeds] for seeds in contest.candidates])[:8]}"
        self.earlier = earlier.get(self.name)
        self._job = contest.cells[0].job
        sizes: dict[str, list[int]] = {}
        for cell in (cell for race in earlier.values() for each in race.candidates for cell in each.cells):
            sizes.setdefault(cell.signature, []).extend([cell.reviews] * (cell.reviews > 0))
        self.entrants = [
            [Entrant(cell, resources, sizes.get(cell.job.signature, [])) for cell in seeds]
            for seeds in contest.candidates
        ]
        candidates = [Candidate(self._name_of(seeds), []) for seeds in contest.candidates]
        self.record = RaceRecord(title=self._title(), reviews=len(self._job.reviews), candidates=candidates)
        self.failures: dict[str, str] = {}
        self._kept: list[int] = []
        self._rounds = 0

    @cached_property
    def order(self) -> list[Review]:
        """A round's sample is the first so many."""
        return list(filter(set(self._job.reviews).__contains__, sample_order(self._job.spec)))

    @cached_property
    def settled(self) -> int | None:
        """The winner, if this race was run to its end before and its run folders are still there."""
        before = self.earlier.candidates if self.earlier else []
        sizes = zip((cell for each in before for cell in each.cells), chain(*self.entrants), strict=False)
        whole = all(entrant.size >= cell.reviews for cell, entrant in sizes)
        return next((index for index, each in enumerate(before) if each.status == "won" and whole), None)

    def entering(self, stage: str) -> list[int]:
        return [index for index, seeds in enumerate(self.contest.candidates) if stage_of(seeds[0].job.spec) == stage]

    def sizes(self, stage: str) -> list[int]:
        """A baseline asks for nothing, and calibration asks about its reviews whatever the round."""
        cells = [self.contest.candidates[index][0] for index in self.entering(stage)]
        most = self.record.reviews
        return round_sizes(most, most if stage == BASELINES else min(cell.job.spec.calibrate for cell in cells) // 2)

    def run(self, stage: str, *, last: bool) -> None:
        self._kept += self.entering(stage)
        if stage == BASELINES:  # at once, since each round would load its model anew
            self._save(self.entering(stage), self.record.reviews)
        for result in eliminate(self._kept, self.sizes(stage), self._score):
            self._rounds += 1
            for index, score in result.macro_f1.items():
                gap, error = score - result.macro_f1[result.leader], result.errors[index]
                standing = Standing(self._rounds, result.reviews, score, result.leader, gap, error)
                self.record.candidates[index].rounds.append(standing)
                self.record.candidates[index].status = "racing" if index in result.kept else "dropped"
            self._kept = result.kept
            self._save([index for index in result.macro_f1 if index not in result.kept])
        self._save(self._kept, 0 if last else self.record.reviews)
        if last and self.stands():
            self.record.candidates[self._kept[0]].status = "won"
            self._save([])

    def stands(self) -> bool:
        """Whether every cell finished, on the model that answers now. If not, it has no winner."""
        for entrant in [] if self.failures else chain(*self.entrants):
            if not entrant.is_current:
                self.failures[entrant.cell.name] = MODEL_CHANGED
        if self.failures and self.record.winner:
            self.record.winner.status = "racing"
            self._save([])
        return not self.failures

    def tests(self) -> Jobs:
        won = self.entrants[self._kept[0]] if self.record.winner else []
        return self.contest.tests_of_the_best({each.cell: each.run for each in won if each.run}) if won else []

    def _score(self, candidates: list[int], size: int) -> Scores:
        task, reviews = self._job.spec.loaded_task, self.order[:size]
        if candidates:
            left = counted(len(candidates), "candidate")
            log.info("%s, round %d: %s on %s", self.record.title, self._rounds + 1, left, counted(size, "review"))
        gold = encode(task, (review.label for review in reviews))
        strata, scores = Strata.of(gold, self._class_sizes), {}
        for index in candidates:
            seeds = []
            for entrant in self.entrants[index]:
                with surviving(entrant.cell.name, self.failures):
                    seeds.append(Jackknife.of(gold, encode(task, entrant.labels(reviews)), len(task.labels), strata))
            scores[index] = seeds
        self._save([index for index in candidates if self._failed(index)])
        return {index: seeds for index, seeds in scores.items() if not self._failed(index)}

    @cached_property
    def _class_sizes(self) -> list[int] | None:
        return class_sizes(self._job.spec)

    def _failed(self, index: int) -> bool:
        return any(entrant.cell.name in self.failures for entrant in self.entrants[index])

    def _save(self, candidates: list[int], size: int = 0) -> None:
        """These candidates' run folders, and the race's progress."""
        for index in list(candidates):
            for entrant in self.entrants[index]:
                with surviving(entrant.cell.name, self.failures):
                    entrant.save(size)
            if self._failed(index):
                self.record.candidates[index].status = "failed"
                self._kept[:] = [each for each in self._kept if each != index]
        for candidate, seeds in zip(self.record.candidates, self.entrants, strict=True):
            candidate.cells = [entrant.record for entrant in seeds]
        save_race(self.record, self._folder, self.name)

    def _title(self) -> str:
        spec = self._job.spec
        own = {name: spec.settings().get(name) for name in self.contest.choice.winner_for if name != "task"}
        task = spec.task.upper() if spec.task in TASKS else printable(spec.loaded_task.name)
        return ", ".join(filter(None, [task, _phrase(own)]))

    def _name_of(self, seeds: list[SweepCell]) -> str:
        """By what the grid varies, without what does not apply to it or is the same for the whole race."""
        job, choice = seeds[0].job, self.contest.choice
        worded = len({cell.job.spec.task for cell in self.contest.cells}) > 1
        shown = {*used_settings(job.spec), *["task"] * worded} - {
            *choice.winner_for,
            *["seed"] * (not choice.best_seed),
        }
        return _phrase({name: value for name, value in seeds[0].varied.items() if name in shown}) or job.system.name


def _phrase(settings: Settings) -> str:
    named = (f"{name}={short_value(name, value)}" for name, value in settings.items() if value is not None)
    return printable(", ".join(named))
