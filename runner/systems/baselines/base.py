"""What every baseline has in common."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from runner.atomic import write_atomically
from runner.backends.local.checkpoint import Checkpoint, pin
from runner.backends.local.devices import with_dtype
from runner.backends.resources import Resources
from runner.data.cleaning import clean
from runner.data.datasets.own import own_reviews, read_copy
from runner.data.datasets.sources import has_splits, save_reviews, validation_reviews
from runner.digest import digest
from runner.errors import InputError, explained, require_extra
from runner.locations import cache_folder
from runner.progress import log
from runner.spec.run_spec import RunSpec, flag_of
from runner.store.records import Prediction
from runner.systems.protocol import Outcome, System
from runner.tasks import Review

HELD_OUT, HELD_OUT_FOR_ENCODERS = 20_000, 5000  # the most reviews that a confidence is fitted on


class Baseline(System):
    """Each kind checks the settings that it is given, and passes them on with its defaults resolved."""

    def __init__(self, spec: RunSpec, resources: Resources) -> None:
        self.spec, self._resources = spec, resources

    def contents(self) -> Mapping[str, object]:
        pool = {"pool": own_reviews(self.spec, "pool").reviews} if self.spec.pool_files else {}
        return {name: part for name, part in self.identity.items() if name != "model"} | pool

    def predict(self, reviews: Sequence[Review]) -> Outcome:
        self._resources.activate(None)  # frees the memory of an LLM that ran before
        return super().predict(reviews)

    def held_out(self) -> list[Prediction]:
        """Those for a built-in split are kept, without the texts: they can take longer than the labelling itself."""
        spec = self.spec
        if spec.pool_files or not has_splits(spec):
            return self._predict_held_out()
        path = cache_folder() / "models" / f"held-out-{digest([self.digest, spec.data, spec.sample_seed])}"
        if path.is_file():
            return read_copy(path, list[Prediction])
        log.info("Labelling held-out reviews, once, to fit the confidence on.")
        predictions = self._predict_held_out()
        for each in predictions:
            each.text = digest(clean(each.text))  # which is enough to keep twins together
        with explained(f"write to {path}"):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, msgspec.json.encode(predictions))
        return predictions

    def _predict_held_out(self) -> list[Prediction]:
        count = HELD_OUT_FOR_ENCODERS if self.spec.dtype else HELD_OUT
        return self.predict(validation_reviews(self.spec, count)).predictions

    def save(self, folder: Path) -> dict[str, Path]:
        return save_reviews(self.spec, "pool", folder)


def refuse(spec: RunSpec, reason: str, *settings: str) -> None:
    """A setting that was quietly ignored would mislabel the run."""
    for name in settings:
        if getattr(spec, name) != getattr(RunSpec, name):
            raise InputError(f"{spec.model} {reason}: leave out {flag_of(name)}.")


def pinned(model: str, spec: RunSpec) -> Checkpoint:
    require_extra("transformers", "torch", "transformers")
    return pin(model, spec.revision, spec.inputs.get("model"))


def with_encoder_defaults(spec: RunSpec) -> RunSpec:
    require_extra("transformers", "torch", "transformers")
    return with_dtype(replace(spec, text=spec.text or "cleaned"))
