"""Baselines that learn. A model is trained once, kept in the cache folder, and linked into the runs that use it."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import structs

from runner.backends.resources import Resources
from runner.data.cleaning import twin_key
from runner.data.datasets.pools import Public, own_part, parts, to_fit_on
from runner.data.datasets.sources import has_splits, validation_reviews
from runner.data.sampling import stratified_sample
from runner.data.spelling import learnt_way
from runner.digest import digest
from runner.errors import InputError
from runner.locations import cache_folder
from runner.progress import log
from runner.spec.defaults import default_train
from runner.spec.run_spec import RunSpec
from runner.store.inputs import copy_folder
from runner.store.records import Prediction, Training
from runner.systems.baselines.base import HELD_OUT, Baseline
from runner.systems.baselines.examples import Examples, Sample, collected, for_training, training_source
from runner.systems.baselines.kept import FORMAT_VERSION, Card, KeptModel, make_once, read_model, task_file
from runner.systems.baselines.manifest import INPUT, MANIFEST, Fold, Manifest, Plan, read_manifest
from runner.systems.baselines.overlap import fingerprint, held_out_twins, is_scoring, scored_twins
from runner.systems.protocol import Outcome
from runner.tasks import TASKS, Review

Fitted = tuple[float, dict[str, Any]]  # the seconds that training took, and its details


class Trainable(Baseline):
    """Its identity is the model trained on all the rows. Scores come from models that lack the scored twins."""

    kind: Literal["linear", "encoder"]

    def __init__(self, spec: RunSpec, resources: Resources) -> None:
        super().__init__(spec, resources)
        task = spec.loaded_task
        self._text = learnt_way(spec.text)
        settings = [task.key, self._text, spec.dtype, spec.seed, spec.option, spec.train, training_source(spec)]
        self._settings = [FORMAT_VERSION, spec.revision or spec.model, settings]
        saved = read_manifest(spec)
        self._saved = saved if saved and saved.settings == self._settings_digest else None
        if spec.train_size and not self._saved and not self._rows.exceeds(spec.train_size):
            self.spec = replace(spec, train_size=None)  # or reports would credit it with labels that it never had
        self._plan = Plan()
        self._models: dict[str, KeptModel] = {}  # those used so far, by key

    @property
    def _settings_digest(self) -> str:
        """A model's key has the sample itself, but a manifest is read without the data."""
        return digest([*self._settings, self.spec.train_size] if self.spec.train_size else self._settings)

    def _collect(self) -> Examples:
        return collected(self.spec)

    def _prepare(self, rows: Examples) -> Examples:
        """Samples and resamples the rows, and may hold some out."""
        return for_training(self.spec, rows)

    @abstractmethod
    def _fit(self, examples: Examples, folder: Path) -> Fitted:
        """Saves a model in the folder, with an output for each of `examples.labels`."""

    @cached_property
    def _rows(self) -> Examples:
        return self._collect()

    @cached_property
    def _whole(self) -> Fold:
        return Fold(self._saved.key if self._saved else self._key(self._examples(())), frozenset())

    @property
    def identity(self) -> Mapping[str, object]:
        return {"model": self._whole.key}

    def save(self, folder: Path) -> dict[str, Path]:
        self._labeller(self._plan)  # trained by now, so that the run can label without its training data
        for model in self._models.values():
            copy_folder(model.folder, folder / INPUT / model.folder.name)
        manifest = Manifest(self.spec.model, self.spec.revision, self._settings_digest, self._whole.key, self._plan)
        (folder / INPUT / MANIFEST).write_bytes(msgspec.json.encode(manifest, order="deterministic"))
        return super().save(folder) | {INPUT: folder / INPUT}

    def _predict(self, reviews: Sequence[Review]) -> Outcome:
        if reviews[0].label is None:
            return self._labeller(self._saved.plan if self._saved else Plan()).outcome(self.spec, reviews)
        if is_scoring(self.spec, training_source(self.spec), reviews):
            self._plan = self._plan_for(scored_twins(self.spec, reviews))
        plan = self._plan
        if len(plan.folds) > 1:
            return self._cross_validated(reviews, plan.folds)
        if not plan.folds:
            return self._model(self._whole).outcome(self.spec, reviews)
        note = (
            f"{plan.left_out:,} of the {plan.rows:,} training reviews were left out, because they or their twins "
            "are scored or calibrated on."
        )
        return _noted(self._model(plan.folds[0]).outcome(self.spec, reviews), note, left_out=plan.left_out)

    def _predict_held_out(self) -> list[Prediction]:
        """A pool's own rows are more like the reviews to label than a built-in split is."""
        if not self.spec.pool_files or not has_splits(self.spec):
            return super()._predict_held_out()
        if self.kind == "linear":
            if any(isinstance(each, Public) for each in to_fit_on(self._rows.train)):  # the user's are too few
                return super()._predict_held_out()
            return self.predict(
                stratified_sample(own_part(self._rows.train), HELD_OUT, self.spec.sample_seed)
            ).predictions
        # Cross-validation would fine-tune five more models, and this one was not trained on its early-stopping reviews.
        reviews = parts(self._examples(()).stopping)[0]
        predictions = self.predict([Review(each.id, each.text, None, each.domain) for each in reviews]).predictions
        return [structs.replace(each, gold=review.label) for each, review in zip(predictions, reviews, strict=True)]

    def by_measured_models(self, reviews: Sequence[Review]) -> list[Prediction] | None:
        """The folds take the rows in turn."""
        folds = (self._saved.plan if self._saved and not self._plan.folds else self._plan).folds
        if len(folds) <= (self.kind == "encoder"):
            return None
        turns = [(fold, reviews[turn :: len(folds)]) for turn, fold in enumerate(folds[: len(reviews)])]
        return [each for fold, rows in turns for each in self._model(fold).outcome(self.spec, rows).predictions]

    def _labeller(self, plan: Plan) -> KeptModel:
        """The model on all the rows, unless that means hours of fine-tuning a second one only to add the twins."""
        return self._model(plan.folds[0] if self.kind == "encoder" and len(plan.folds) == 1 else self._whole)

    def _plan_for(self, twins: set[str]) -> Plan:
        scored = digest(sorted(twins))
        for plan in self._plan, self._saved and self._saved.plan:
            if plan and plan.scored == scored:
                return plan
        rows, held_out = self._rows, held_out_twins(self.spec, self._rows, twins)
        folds = [Fold(self._key(self._examples(each)), frozenset(each)) for each in held_out]
        return Plan(scored, folds, len(rows), len(rows) - len(rows.without(twins)) if folds else 0)

    def _cross_validated(self, reviews: Sequence[Review], folds: list[Fold]) -> Outcome:
        log.info("Cross-validating: %d models to score with, and one on all the rows.", len(folds))
        fold_of = {twin: fold for fold in folds for twin in fold.twins}
        groups: defaultdict[Fold, list[Review]] = defaultdict(list)
        for review in reviews:
            groups[fold_of.get(twin_key(review.text), self._whole)].append(review)
        predictions: dict[Review, Prediction] = {}
        for fold, group in groups.items():
            outcome = self._model(fold).outcome(self.spec, group)
            predictions.update(zip(group, outcome.predictions, strict=True))

        whole = self._model(self._whole)
        outcome.predictions, outcome.training = [predictions[review] for review in reviews], whole.training
        outcome.warnings = whole.warnings(self.spec)
        # Calibration counts its own reviews, so those that were also trained on are not counted here.
        calibration = validation_reviews(self.spec, self.spec.calibrate) if self.spec.calibrate else []
        seen = set(whole.card.seen)
        both = sum(fingerprint(twin_key(each.text), each.label) in seen for each in calibration)
        outcome.labels_used = whole.labels_used - both
        note = (
            f"The training reviews are largely the scored or calibration ones, so the score is cross-validated in "
            f"{len(folds)} folds: each review was scored by a model trained without it and its twins."
        )
        return _noted(outcome, note, folds=len(folds))

    def _examples(self, twins: Container[str]) -> Examples:
        return self._prepare(self._rows.without(twins) if twins else self._rows)

    def _key(self, examples: Examples) -> str:
        return digest([*self._settings, examples])

    def _model(self, fold: Fold) -> KeptModel:
        """The run folder's own, or else the cache's, trained if need be."""
        if fold.key in self._models:
            return self._models[fold.key]
        task, copies = self.spec.loaded_task, self.spec.inputs.get(INPUT)
        name = f"{task.name if task.name in TASKS else 'task'}-{self.kind}-{fold.key}"
        folder = cache_folder() / "models" / name
        model = (read_model(Path(copies, name)) if copies else None) or read_model(folder)
        self._models[fold.key] = model or make_once(folder, partial(self._train, fold, folder))
        return self._models[fold.key]

    def _train(self, fold: Fold, folder: Path) -> Card:
        spec, task, examples = self.spec, self.spec.loaded_task, self._examples(fold.twins)
        if self._key(examples) != fold.key:
            raise InputError(f"{spec.inputs[INPUT]} lacks a model, and its training data has changed: run it anew.")
        distinct = len(set(examples.train))
        log.info("Training %s on %s reviews. The model is kept in %s", spec.model, f"{distinct:,}", folder)
        seconds, details = self._fit(examples, folder)
        if task.name not in TASKS:
            task_file(folder, task.name).write_bytes(task.source)
        learnt = (*examples.train, *examples.stopping)
        return Card(
            format_version=FORMAT_VERSION,
            kind=self.kind,
            key=fold.key,
            task=task.name,
            task_key=task.key,
            labels=examples.labels(task),
            text=self._text,
            train_size=examples.labelled if isinstance(examples, Sample) else None,
            train=spec.train or default_train(spec.pool),
            source=training_source(spec),
            biases=details.pop("biases", []),
            training=Training(distinct, seconds, len(examples.stopping), details=details),
            seen=sorted({fingerprint(twin_key(each.text), each.label) for each in learnt}),
        )


def _noted(outcome: Outcome, note: str, **details: int) -> Outcome:
    assert outcome.training
    outcome.training.details = outcome.training.details | details
    outcome.warnings.append(note)
    return outcome
