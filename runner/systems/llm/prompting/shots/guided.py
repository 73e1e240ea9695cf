"""Shots whose labels follow an svm's probabilities for the review: the nearest of each class, in those shares."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from runner.backends.resident import kept_loaded
from runner.data.datasets.pools import weighted
from runner.data.datasets.sources import training_counts
from runner.digest import digest
from runner.errors import InputError
from runner.locations import cache_folder
from runner.progress import log
from runner.spec.run_spec import RunSpec
from runner.systems.baselines.examples import Examples, Sample, training_source
from runner.systems.baselines.linear.model import Array, LinearModel
from runner.systems.baselines.recipes import Svm, defaults, resolve, shape_of
from runner.tasks import Label, Review


class Guide:
    def __init__(self, pool: Sequence[Review], spec: RunSpec) -> None:
        task, examples, version = spec.loaded_task, Examples(list(pool)), 1  # as `baseline --model svm` has it
        is_published = training_source(spec) == "kazsandra"
        if not is_published:  # any other pool may be tiny, as a --train-size sample may
            examples, version = Sample(weighted(pool), labelled=len(pool)), 2
        recipe = resolve(Svm, "svm", defaults().linear["svm"][shape_of(task)] | {"version": version})
        folder = cache_folder() / "shots" / f"svm-{digest([task.key, recipe, pool])}"
        self._model = partial(kept_loaded, folder, partial(LinearModel.load, folder))
        try:
            self._model()
        except InputError:  # not trained yet, or damaged
            from runner.systems.baselines.linear.training import fit_linear

            log.info("Training an svm on %s reviews to guide the shots (once).", f"{len(pool):,}")
            fit_linear(RunSpec(task=spec.task, pool=spec.pool, inputs=spec.inputs), recipe, examples, folder)
        self._labels, self._shots = examples.labels(task), spec.shots
        # KazSAnDRA's pool has equal classes. Macro-F1 gains from a part of the real shares, the less the more classes.
        self._prior = np.array(training_counts(spec)) ** (1 / len(task.labels)) if is_published else 1

    def shares(self, texts: Sequence[str]) -> Array:
        """Each class's part of the shots, up to a factor. Squared, as a model reads a clear majority better."""
        return np.asarray((self._model().probabilities(texts) * self._prior) ** 2)

    def apportioned(self, candidates: Sequence[Review], shares: Array) -> list[Review]:
        """By Sainte-Laguë's rule, the likeliest class first. `candidates` are distinct, and the nearest come first."""
        share_of: dict[Label | None, float] = dict(zip(self._labels, shares.tolist(), strict=True))
        ahead = Counter[Label | None]()
        claims = []
        for each in candidates:
            claims.append((-share_of[each.label] / (ahead[each.label] + 0.5), each))
            ahead[each.label] += 1
        return [each for _, each in sorted(claims, key=lambda claim: claim[0])[: self._shots]]
