"""One cell in a race: it answers for a growing sample, and keeps one run folder."""

import shutil
from collections.abc import Sequence

from runner.backends.resources import Resources
from runner.errors import RunStopped
from runner.store.races import RacedCell
from runner.store.records import Prediction
from runner.store.runs import Run, complete_run, load_run
from runner.store.served import ServedModel
from runner.tasks import Label, Review
from runner.workflows.cells import SweepCell
from runner.workflows.evaluate import Evaluation
from runner.workflows.meter import Meter


class Entrant:
    def __init__(self, cell: SweepCell, resources: Resources, saved: Sequence[int]) -> None:
        """`saved` has the sizes of the run folders that earlier races left for this cell."""
        self.cell, self._resources = cell, resources
        self._job: Evaluation | None = None  # of its run folder
        self.run: Run | None = None
        self._saved: dict[str, Label | None] = {}  # the labels in it, once read
        self._answered_by: list[ServedModel] = []
        self._meter = Meter(resources)  # since it was last saved
        for size in sorted(set(saved), reverse=True):
            job = self.cell.job.on_sample(size)
            if run := complete_run(job.folder):
                self._job, self.run = job, run
                break
        self.size = self.run.summary.n if self.run else 0

    @property
    def record(self) -> RacedCell:
        saved = (self.run.folder.name, self.run.summary.n) if self.run else ()
        return RacedCell(self.cell.job.signature, *saved)

    @property
    def is_current(self) -> bool:
        """Whether the model that a server runs now is the one in its folder, and answered in every round."""
        run = self._job.finished() if self._job else None
        return run is not None and all(map(ServedModel.from_details(run.summary.engine).may_be, self._answered_by))

    def labels(self, reviews: Sequence[Review]) -> list[Label | None]:
        """For a round's reviews, which are all those of any smaller round."""
        system = self.cell.job.system
        # The last --per-request group of a round is asked anew in the next, so only the cache has that round's labels.
        regrouped = system.spec.per_request > 1 and not system.paid_requests(reviews)
        if self.run and len(reviews) <= self.run.summary.n and not regrouped:
            self._saved = self._saved or _by_id(load_run(self.run.folder).predictions)
            labels, engine = self._saved, self.run.summary.engine
        else:
            with self._meter.measuring():
                outcome = system.predict(reviews)
            if outcome.stopped:
                raise RunStopped(outcome.stopped)
            self.size, labels, engine = max(self.size, len(reviews)), _by_id(outcome.predictions), outcome.engine
        self._answered_by.append(ServedModel.from_details(engine))
        return [labels[review.id] for review in reviews]

    def save(self, size: int = 0) -> None:
        """Its folder gets all that it has answered, or else that many, and replaces any with fewer."""
        size, earlier = max(size, self.size), self.run
        if not size:
            return
        job = self._job if self._job and earlier and earlier.summary.n == size else self.cell.job.on_sample(size)
        run = job.finished() or job.run(self._meter)
        if run.summary.stopped:
            shutil.rmtree(run.folder)
            raise RunStopped(run.summary.stopped)
        self._job, self.run, self.size = job, load_run(run.folder), size
        self._meter, self._saved = Meter(self._resources), {}
        if earlier and earlier.summary.n < size and job.system.answers_as(earlier):
            shutil.rmtree(earlier.folder)


def _by_id(predictions: Sequence[Prediction]) -> dict[str, Label | None]:
    return {each.id: each.prediction for each in predictions}
