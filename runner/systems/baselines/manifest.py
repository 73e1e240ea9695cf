"""The index of the models that a run folder holds, by which it opens them without reading the training data."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from runner.errors import InputError, explained
from runner.spec.run_spec import RunSpec

INPUT = "trained"
MANIFEST = "models.json"

Key = Annotated[str, Meta(pattern="^[0-9a-f]{32}$")]  # the digest of all that decides a model


class Fold(Struct, frozen=True):
    key: Key
    twins: frozenset[str]  # the twin keys that this model lacks, and so may score


class Plan(Struct, frozen=True):
    """Which models score some reviews: with no fold, the one on all the rows; else one that lacks their twins."""

    scored: str = ""  # a digest of the reviews' twin keys
    folds: list[Fold] = []
    rows: int = 0
    left_out: int = 0  # the rows that some fold lacks


class Manifest(Struct, frozen=True):
    model: str
    revision: str | None
    settings: str  # a digest of the rest that it holds for
    key: Key  # of the model on all the rows
    plan: Plan


def read_manifest(spec: RunSpec) -> Manifest | None:
    """None unless the spec is a run's, with the model and the pool that the run had."""
    if INPUT not in spec.inputs or (spec.pool_files and "pool" not in spec.inputs):
        return None
    if not (path := Path(spec.inputs[INPUT], MANIFEST)).exists():
        return None
    try:
        with explained(f"read {path}"):
            manifest = msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise InputError(f"{path} is damaged ({error}): delete it, and the models are found by their data.") from error
    return manifest if (manifest.model, manifest.revision) == (spec.model, spec.revision) else None


def starts_from_revision(spec: RunSpec) -> bool:
    """Whether a run's own models show that it fine-tuned this revision, which then need not be at hand."""
    return bool(spec.revision and read_manifest(spec))
