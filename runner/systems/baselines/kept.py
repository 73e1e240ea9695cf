"""A trained model's folder: the model's own files, its task, and a card that says what it learnt from."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import msgspec
from filelock import FileLock, Timeout

from runner.atomic import write_atomically
from runner.backends.resources import Resources
from runner.data.datasets.sources import has_splits, validation_reviews
from runner.data.spelling import RESPELLINGS, as_learnt, respelled
from runner.digest import digest
from runner.errors import InputError, explained
from runner.progress import log
from runner.spec.run_spec import RunSpec, Text, Train
from runner.store.inputs import copy_folder
from runner.store.records import Prediction, Training
from runner.systems.baselines.base import Baseline, refuse, with_encoder_defaults
from runner.systems.baselines.examples import stopping_reviews
from runner.systems.baselines.overlap import is_scoring, refuse_seen
from runner.systems.baselines.recipes import NoOptions, resolve
from runner.systems.baselines.scores import Scores
from runner.systems.protocol import Outcome
from runner.tasks import TASKS, Label, Review

CARD = "baseline.json"
CHECKPOINTS = "checkpoints"
FORMAT_VERSION = 1


class Card(msgspec.Struct, frozen=True):
    format_version: int
    kind: Literal["linear", "encoder"]
    key: str  # the digest of all that decided the model
    task: str  # its name
    text: Text | None  # how it reads a review, which is never a respelling
    train: Train
    source: str  # of the training reviews: "kazsandra", "sample" or "file"
    training: Training
    seen: list[int]  # a fingerprint of each review that it learnt from, with its label
    biases: list[float] = []  # added to an encoder's logits, to match the class shares of a user's file
    # Release 0.1.0 wrote neither of these: its tasks were bundled, and its models had every label.
    task_key: Any = None
    labels: list[Label] = []  # of its outputs: those that had training reviews
    train_size: int | None = None  # of its sample, if it did not learn from the whole pool


@dataclass(frozen=True)
class KeptModel:
    folder: Path
    card: Card

    @property
    def task(self) -> str:
        """As --task takes it."""
        return self.card.task if self.card.task in TASKS else str(task_file(self.folder, self.card.task))

    @property
    def training(self) -> Training:
        return msgspec.structs.replace(self.card.training, model_folder=str(self.folder))

    @property
    def labels_used(self) -> int:
        return self.card.train_size or self.card.training.examples + self.card.training.validation_examples

    def outcome(self, spec: RunSpec, reviews: Sequence[Review]) -> Outcome:
        """For reviews that it is known not to have seen."""
        task, card, training = spec.loaded_task, self.card, self.training
        labels = card.labels or task.labels
        if len(card.biases) not in (0, len(labels)) or not set(labels) <= set(task.labels):
            raise InputError(f"{self.folder / CARD} is damaged (its outputs): delete the folder and train again.")
        scores = self._scores(spec, [as_learnt(respelled(each.text, spec.text), card.text) for each in reviews])
        outcome = Outcome(
            scores.predictions(reviews, task, labels),
            labels_used=self.labels_used,
            training=training,
            engine=scores.engine,
            warnings=self.warnings(spec),
        )
        stopped_on_split = training.validation_examples and not card.train_size
        if stopped_on_split and spec.data == card.source and reviews[0].label is not None:
            if spec.calibrate:  # calibration counts its own reviews
                stopping = stopping_reviews(spec, spec.data, training.validation_examples)
                outcome.labels_used = training.examples + len({*stopping} - {*validation_reviews(spec, spec.calibrate)})
            if spec.split == "valid":
                outcome.warnings.append(
                    f"Early stopping chose this model on {training.validation_examples:,} reviews of the split that "
                    "is scored here, so the score is a little optimistic."
                )
        return outcome

    def warnings(self, spec: RunSpec) -> list[str]:
        absent = [str(label) for label in spec.loaded_task.labels if self.card.labels and label not in self.card.labels]
        return [f"Labels that were not learnt, having no training review: {', '.join(absent)}."] if absent else []

    def _scores(self, spec: RunSpec, texts: list[str]) -> Scores:
        if self.card.kind == "encoder":
            from runner.systems.baselines.encoders.model import classify

            return classify(self.folder, spec.dtype, texts, self.card.biases, spec)
        from runner.systems.baselines.linear.model import classify_linear

        return classify_linear(self.folder, texts)


class KeptBaseline(Baseline):
    """A kept model's folder, given as --model."""

    def __init__(self, spec: RunSpec, resources: Resources, model: KeptModel) -> None:
        self._model, card = model, model.card
        resolve(NoOptions, spec.model, spec.option)
        other = [name for name in ("train", "train_size") if getattr(spec, name) != getattr(card, name)]
        refuse(spec, "is already trained", "pool", "revision", *other)
        if digest(spec.loaded_task.key) != digest(card.task_key or card.task):
            raise InputError(f"{spec.model} was trained with --task {model.task}: pass the same.")
        if spec.text not in (None, card.text, *RESPELLINGS):
            raise InputError(f"{spec.model} was trained with --text {card.text}: pass the same.")
        spec = replace(spec, text=spec.text or card.text, train=card.train, train_size=card.train_size)
        if card.kind == "linear":
            refuse(spec, "is a linear model", "dtype")
        super().__init__(with_encoder_defaults(spec) if card.kind == "encoder" else spec, resources)

    @property
    def identity(self) -> Mapping[str, object]:
        return {"model": self._model.card.key}

    def _predict(self, reviews: Sequence[Review]) -> Outcome:
        if is_scoring(self.spec, self._model.card.source, reviews):
            refuse_seen(self.spec, reviews, set(self._model.card.seen))
        return self._model.outcome(self.spec, reviews)

    def _predict_held_out(self) -> list[Prediction]:
        if self._model.card.source == "file" and has_splits(self.spec):
            raise InputError(f"{self.spec.model} was trained on a file of yours: give another labelled one as --data.")
        return super()._predict_held_out()

    def save(self, folder: Path) -> dict[str, Path]:
        return {"model": copy_folder(self._model.folder, folder / "model")}


def task_file(folder: Path, name: str) -> Path:
    return folder / f"{name}.yaml"


def read_model(folder: Path) -> KeptModel | None:
    if not (folder / CARD).is_file():
        return None
    try:
        with explained(f"read {folder / CARD}"):
            card = msgspec.json.decode((folder / CARD).read_bytes(), type=Card)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise InputError(f"{folder / CARD} is damaged ({error}): delete the folder and train again.") from error
    if card.format_version != FORMAT_VERSION:
        raise InputError(f"{folder} was trained by another release of kazsandra-runner: train the model again.")
    return KeptModel(folder, card)


def make_once(folder: Path, train: Callable[[], Card]) -> KeptModel:
    """One process trains, and others wait for its model. The card goes last, so a folder that has one is whole."""
    with explained(f"keep a model in {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Another process is training this model; waiting for it.")
            lock.acquire()
        try:
            if (model := read_model(folder)) is None:
                model = KeptModel(folder, train())
                write_atomically(folder / CARD, msgspec.json.encode(model.card))
                shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
            return model
        finally:
            lock.release()
