"""Always the commonest label: the score that a system has to beat to have learnt anything."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from runner.backends.resources import Resources
from runner.data.datasets.own import own_reviews
from runner.data.datasets.sources import has_splits, training_counts
from runner.spec.defaults import default_train
from runner.spec.run_spec import RunSpec
from runner.store.records import Prediction
from runner.systems.baselines.base import Baseline, refuse
from runner.systems.baselines.recipes import NoOptions, resolve
from runner.systems.baselines.scores import Scores
from runner.systems.protocol import Outcome
from runner.tasks import Review


class Majority(Baseline):
    def __init__(self, spec: RunSpec, resources: Resources) -> None:
        refuse(spec, "has no weights", "dtype", "revision")
        refuse(spec, "counts every training label", "train_size")
        resolve(NoOptions, spec.model, spec.option)
        spec = replace(spec, text=spec.text or "raw", train=spec.train or default_train(spec.pool))
        super().__init__(spec, resources)

    @cached_property
    def _counts(self) -> list[int]:
        """Of the training data as collected: resampling makes the classes equal, whatever --train says."""
        return training_counts(self.spec)

    @property
    def identity(self) -> Mapping[str, object]:
        return {"counts": self._counts}

    def _predict_held_out(self) -> list[Prediction]:
        """The user's own rows will do: it learns too little from them to flatter itself."""
        if self.spec.pool_files and has_splits(self.spec):
            return self.predict(own_reviews(self.spec, "pool").reviews).predictions
        return super()._predict_held_out()

    def _predict(self, reviews: Sequence[Review]) -> Outcome:
        task = self.spec.loaded_task
        labels = [task.labels[-1], *task.labels[:-1]]  # the last label wins a tie
        shares = np.roll(self._counts, 1) / sum(self._counts)
        scores = Scores(np.tile(shares, (len(reviews), 1)), np.zeros(len(reviews)))
        return Outcome(scores.predictions(reviews, task, labels), labels_used=sum(self._counts))
