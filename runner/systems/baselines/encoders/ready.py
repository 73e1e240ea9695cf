"""A classifier that someone has already trained, from the hub or a folder."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from runner.backends.local.checkpoint import Checkpoint
from runner.backends.resources import Resources
from runner.data.spelling import as_read
from runner.errors import InputError, explained
from runner.spec.defaults import default_train
from runner.spec.run_spec import RunSpec
from runner.systems.baselines.base import Baseline, refuse, with_encoder_defaults
from runner.systems.baselines.recipes import Ready, resolve
from runner.systems.protocol import Outcome
from runner.tasks import Label, Review, Task


class ModelConfig(msgspec.Struct):
    architectures: list[str] | None = None
    # transformers leaves its default out of the file.
    id2label: dict[int, str | int] = msgspec.field(default_factory=lambda: {0: "LABEL_0", 1: "LABEL_1"})
    is_encoder_decoder: bool | None = None
    text_config: Any = None  # of the LLM within a multimodal model

    @property
    def is_classifier(self) -> bool:
        return any(name.endswith("ForSequenceClassification") for name in self.architectures or ())

    @property
    def is_decoder(self) -> bool:
        # XLMWithLMHeadModel is an encoder.
        generates = r"(ForCausalLM|(?<!With)LMHeadModel)$" + "|ForConditionalGeneration$" * bool(self.text_config)
        return not self.is_encoder_decoder and any(re.search(generates, name) for name in self.architectures or ())


class ReadyClassifier(Baseline):
    def __init__(self, spec: RunSpec, resources: Resources, checkpoint: Checkpoint, config: ModelConfig) -> None:
        train = default_train(None)
        refuse(spec, "is already trained", "pool", "train_size", *["train"] * (spec.train != train))
        self._checkpoint = checkpoint
        self._labels = label_order(spec.model, config, spec.loaded_task, resolve(Ready, spec.model, spec.option).labels)
        spec = replace(spec, train=train, revision=checkpoint.revision, option={"labels": self._labels})
        super().__init__(with_encoder_defaults(spec), resources)

    def save(self, folder: Path) -> dict[str, Path]:
        return self._checkpoint.save(folder)

    @property
    def identity(self) -> Mapping[str, object]:
        return {"weights": self._checkpoint.revision}

    @cached_property
    def _folder(self) -> Path:
        return self._checkpoint.folder()

    def _predict(self, reviews: Sequence[Review]) -> Outcome:
        from runner.systems.baselines.encoders.model import classify

        texts = [as_read(each.text, self.spec.text) for each in reviews]
        scores = classify(self._folder, self.spec.dtype, texts)
        predictions = scores.predictions(reviews, self.spec.loaded_task, self._labels)
        return Outcome(predictions, labels_used=None, engine=scores.engine)


def read_config(folder: Path) -> ModelConfig:
    path = folder / "config.json"
    try:
        with explained(f"read {path}"):
            return msgspec.json.decode(path.read_bytes(), type=ModelConfig)
    except msgspec.MsgspecError as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def label_order(model: str, config: ModelConfig, task: Task, given: str | Sequence[Label] | None) -> list[Label]:
    """What each output means, from the names in the model's config or from the user. A wrong guess would go unseen."""
    names = [name for _, name in sorted(config.id2label.items())]
    outputs, wanted = ", ".join(map(str, names)), ",".join(map(str, task.labels))
    if any("," in str(label) for label in task.labels):
        wanted = f"'{msgspec.json.encode(task.labels).decode()}'"
    if len(names) != len(task.labels):
        raise InputError(
            f"{model} has {len(names)} outputs ({outputs}), and --task {task.name} has {len(task.labels)} labels: "
            "choose the task that it was trained for."
        )
    stated = _labels(names, task)
    if given is None:
        if stated is None:
            raise InputError(
                f"{model} calls its outputs {outputs}, which does not say what they mean. Look up their order on its "
                f"model card, and pass it like this: --option labels={wanted}"
            )
        return stated
    order = _labels(given.split(",") if isinstance(given, str) else given, task)
    if order is None:
        raise InputError(f"--option labels must name each of {wanted} once, in the order of the model's outputs.")
    if stated not in (None, order):
        raise InputError(f"{model} says that its outputs are {outputs}, in that order: leave out --option labels.")
    return order


def _labels(names: Sequence[Label], task: Task) -> list[Label] | None:
    """The labels that these names stand for, if they name each of the task's once: "NEG", "positive", "4 stars"."""
    short = {label: _plain(label)[:3] for label in task.labels if isinstance(label, str)}
    uses = Counter(short.values())
    known: dict[str, Label] = {start: label for label, start in short.items() if uses[start] == 1}
    known |= {_plain(word): label for label in task.labels for word in (label, *task.synonyms.get(label, ()))}
    spellings = [name if name in known else re.sub(" ?stars?$", "", name) for name in map(_plain, names)]
    labels = [known[spelling] for spelling in spellings if spelling in known]
    return labels if len(names) == len(labels) == len(set(labels)) == len(task.labels) else None


def _plain(name: Label) -> str:
    return " ".join(str(name).replace("_", " ").casefold().split())
