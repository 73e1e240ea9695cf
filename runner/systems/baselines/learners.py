"""The two kinds of baseline that are trained here: linear models and fine-tuned transformers."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from runner.backends.local.checkpoint import Checkpoint
from runner.backends.resources import Resources
from runner.data.datasets.sources import has_splits
from runner.errors import InputError, require_extra
from runner.spec.aliases import alias_of
from runner.spec.defaults import default_train
from runner.spec.run_spec import RunSpec
from runner.store.records import Prediction
from runner.systems.baselines.base import pinned, refuse, with_encoder_defaults
from runner.systems.baselines.examples import Examples, collected_with_stopping, training_source, with_early_stopping
from runner.systems.baselines.kept import CHECKPOINTS
from runner.systems.baselines.manifest import starts_from_revision
from runner.systems.baselines.recipes import FineTuning, Linear, Pretrained, Svm, Trained, defaults, resolve, shape_of
from runner.systems.baselines.trained import Fitted, Trainable
from runner.tasks import TASKS, Task

LINEAR: dict[str, type[Linear]] = {"tfidf-lr": Linear, "svm": Svm}
Recipe = TypeVar("Recipe", bound=Trained)


class LinearBaseline(Trainable):
    kind = "linear"

    def __init__(self, spec: RunSpec, resources: Resources) -> None:
        refuse(spec, "has no pretrained weights", "dtype", "revision")
        default = defaults().linear[spec.model][shape_of(spec.loaded_task)]
        spec, self._recipe = _with_recipe(spec, LINEAR[spec.model], default)
        super().__init__(replace(spec, text=spec.text or "raw"), resources)

    def _fit(self, examples: Examples, folder: Path) -> Fitted:
        from runner.systems.baselines.linear.training import fit_linear

        return fit_linear(self.spec, self._recipe, examples, folder)

    def whole_validation(self) -> list[Prediction]:
        return self.held_out() if has_splits(self.spec) and not self.spec.pool else []


class FineTunedBaseline(Trainable):
    kind = "encoder"

    def __init__(
        self, spec: RunSpec, resources: Resources, pretrained: Pretrained, *, is_decoder: bool = False
    ) -> None:
        self.spec, self._pretrained = spec, pretrained
        revision = spec.revision if starts_from_revision(spec) else self._checkpoint.revision
        require_extra("transformers", "accelerate")
        default = defaults().fine_tuning | pretrained.recipe
        # A saved spec that names no rank is of a model that was trained in full.
        asked = {"lora": int(is_decoder and not _is_spelled_out(spec, default))} | spec.option
        if resolve(FineTuning, spec.model, default | asked).lora:
            require_extra("transformers", "peft")
            cue = {"cue": _cue_of(spec.loaded_task)} if is_decoder else {}
            spec, self._recipe = _with_recipe(spec, FineTuning, default | defaults().lora | cue)
            spec = replace(spec, text=spec.text or "raw")
        elif "cue" in spec.option:
            raise InputError("--option cue is for LoRA: leave it out, or give --option lora=RANK.")
        else:
            spec, self._recipe = _with_recipe(spec, FineTuning, default)
        super().__init__(replace(with_encoder_defaults(spec), revision=revision), resources)

    @property
    def name(self) -> str:
        return f"{alias_of(self.spec.model) or super().name}-lora" if self._recipe.lora else super().name

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return pinned(self._pretrained.model, self.spec)

    def _collect(self) -> Examples:
        return collected_with_stopping(self.spec, self._recipe.early_stopping_reviews)

    def _prepare(self, rows: Examples) -> Examples:
        return with_early_stopping(self.spec, rows, self._recipe.early_stopping_reviews)

    def _fit(self, examples: Examples, folder: Path) -> Fitted:
        from runner.systems.baselines.encoders.fine_tuning import fine_tune

        return fine_tune(self.spec, self._checkpoint, self._recipe, examples, folder, folder / CHECKPOINTS)

    def save(self, folder: Path) -> dict[str, Path]:
        inputs = super().save(folder)
        if not self._recipe.lora:  # an adapter names its base model, which may be a hundred times its size
            with suppress(InputError):  # the pretrained weights may be gone, and only training again needs them
                inputs |= self._checkpoint.save(folder)
        return inputs


def _cue_of(task: Task) -> str:
    """As the English prompts end. An LLM tells more of a review there than at the review's own last token."""
    cue = task.cue.get("en") if isinstance(task.cue, dict) else task.cue
    return (cue or "Label").removesuffix(":")


def _is_spelled_out(spec: RunSpec, default: dict[str, Any]) -> bool:
    """As a run folder's spec is."""
    return bool(spec.text and spec.train) and default.keys() <= spec.option.keys()


def _with_recipe(spec: RunSpec, kind: type[Recipe], default: dict[str, Any]) -> tuple[RunSpec, Recipe]:
    """With `train` and the whole recipe spelled out."""
    train = spec.train or default_train(spec.pool)
    # Release 0.1.0 knew only bundled tasks, and saved specs that spell everything out but name no version.
    is_old = spec.task in TASKS and _is_spelled_out(spec, default)
    recipe = resolve(kind, spec.model, default | {"version": 1 if is_old else 2} | spec.option)
    matches_shares = spec.pool_files and train == "ib"
    bounds_slopes = kind is Svm and training_source(spec) != "kazsandra"
    if not matches_shares and not bounds_slopes:  # the versions give one model, so it keeps one key
        recipe = msgspec.structs.replace(recipe, version=1)
    return replace(spec, train=train, option=msgspec.to_builtins(recipe)), recipe
