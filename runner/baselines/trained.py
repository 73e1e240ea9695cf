"""Baselines that learn: trained once, kept in the cache folder, and used from there on any reviews."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec
from filelock import FileLock, Timeout

from runner.baselines.examples import Examples, stopping_reviews, texts_of, training_source
from runner.baselines.kept import FORMAT_VERSION, Card, read_card, write_card
from runner.baselines.overlap import already_seen, fingerprint, overlap_warning
from runner.baselines.scores import Scores
from runner.data.sources import validation_reviews
from runner.digest import digest
from runner.errors import explained
from runner.locations import cache_folder
from runner.progress import log
from runner.spec import RunSpec
from runner.store.records import Training
from runner.system import Outcome
from runner.tasks import TASKS, Review

CHECKPOINTS = "checkpoints"

Fitted = tuple[float, dict[str, Any]]  # the seconds that training took, and its details


@dataclass(frozen=True)
class Learner:
    kind: Literal["linear", "encoder"]
    start: str  # names what training starts from: an algorithm, or a digest of pretrained weights
    examples: Callable[[], Examples]
    fit: Callable[[Examples, Path], Fitted]  # saves the model in a folder


@dataclass
class KeptModel:
    spec: RunSpec
    folder: Path
    card: Card

    @property
    def identity(self) -> Mapping[str, object]:
        return {"model": self.card.key}

    def predict(self, reviews: Sequence[Review]) -> Outcome:
        task, card = TASKS[self.spec.task], self.card
        repeats = already_seen(self.spec, card.source, reviews, set(card.seen))
        scores = self._scores(reviews)
        outcome = Outcome(
            scores.predictions(reviews, task, task.labels),
            labels_used=self._labels_used(),
            training=msgspec.structs.replace(card.training, model_folder=str(self.folder)),
            engine=scores.engine,
        )
        if any(repeats):
            outcome.warnings.append(overlap_warning(task, outcome.predictions, repeats))
        if card.training.validation_examples and (self.spec.data, self.spec.split) == (card.source, "valid"):
            outcome.warnings.append(
                f"Early stopping chose this model on {card.training.validation_examples:,} reviews of the split that "
                "is scored here, so the score is a little optimistic."
            )
        return outcome

    def _labels_used(self) -> int:
        """The pipeline adds the calibration reviews, so those that early stopping also read are left to it."""
        spec, training = self.spec, self.card.training
        both: set[Review] = set()
        if spec.calibrate and training.validation_examples and spec.data == self.card.source:
            stopping = stopping_reviews(spec, spec.data, training.validation_examples)
            both = set(stopping) & set(validation_reviews(spec, spec.calibrate))
        return training.examples + training.validation_examples - len(both)

    def _scores(self, reviews: Sequence[Review]) -> Scores:
        texts = texts_of(reviews, self.spec.text)
        if self.card.kind == "encoder":
            from runner.baselines.encoder import classify

            return classify(self.folder, self.spec.dtype, texts)
        from runner.baselines.linear import classify_linear

        return classify_linear(self.folder, texts)


@dataclass
class Trainable:
    spec: RunSpec
    learner: Learner

    @cached_property
    def _examples(self) -> Examples:
        return self.learner.examples()

    @cached_property
    def _key(self) -> str:
        spec = self.spec
        settings = [spec.task, spec.text, spec.dtype, spec.seed, spec.option, spec.train, training_source(spec)]
        return digest([FORMAT_VERSION, self.learner.start, settings, self._examples])

    @property
    def identity(self) -> Mapping[str, object]:
        return {"model": self._key}

    def predict(self, reviews: Sequence[Review]) -> Outcome:
        folder = cache_folder() / "models" / f"{self.spec.task}-{self.learner.kind}-{self._key}"
        return KeptModel(self.spec, folder, read_card(folder) or self._train_once(folder, reviews)).predict(reviews)

    def _train_once(self, folder: Path, reviews: Sequence[Review]) -> Card:
        seen = {fingerprint(each) for each in self._examples.train}
        already_seen(self.spec, training_source(self.spec), reviews, seen)  # refuse before the training, not after it
        with explained(f"keep a model in {folder}"):
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / ".lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                log.info("Another process is training this model; waiting for it.")
                lock.acquire()
            try:
                return read_card(folder) or self._train(folder, seen)
            finally:
                lock.release()

    def _train(self, folder: Path, seen: set[int]) -> Card:
        spec, examples = self.spec, self._examples
        log.info("Training %s on %s reviews. The model is kept in %s", spec.model, f"{len(examples.train):,}", folder)
        seconds, details = self.learner.fit(examples, folder)
        training = Training(len(set(examples.train)), seconds, len(examples.stopping), details=details)
        card = Card(
            format_version=FORMAT_VERSION,
            kind=self.learner.kind,
            key=self._key,
            task=spec.task,
            text=spec.text,
            train=spec.train,
            source=training_source(spec),
            training=training,
            seen=sorted(seen),
        )
        write_card(folder, card)
        shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
        return card
