"""A user's --data or --pool, from the file or from a run folder's copy of its reviews."""

from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path
from typing import TypeVar

import msgspec

from runner.data.datasets.pools import joined
from runner.data.datasets.reviewset import ReviewSet
from runner.errors import InputError, explained
from runner.progress import log
from runner.spec.run_spec import RunSpec
from runner.tasks import Label, Review, Task

T = TypeVar("T")


@dataclass(frozen=True)
class _Reading:
    """Equal where the same bytes are read in the same way. A file's size and time can miss a quick edit."""

    setting: str
    path: Path
    source: tuple[object, ...]
    spec: RunSpec = field(compare=False)


def own_reviews(spec: RunSpec, setting: str) -> ReviewSet:
    """Several pool files come as one set, which is also how a run folder keeps them."""
    files = spec.pool_files if setting == "pool" and setting not in spec.inputs else [spec.file_of(setting)]
    how = spec.loaded_task.source, spec.text_column, spec.label_column, spec.encoding, spec.pool_encoding
    sets = [
        _read(_Reading(setting, path, (path.absolute(), digest_of_file(path), how), spec)) for path in map(Path, files)
    ]
    if len(sets) == 1:
        return sets[0]
    reviews: tuple[Review, ...] = ()
    for number, found in enumerate(sets, 1):
        numbered = (Review(f"{number}:{each.id}", each.text, each.label, each.domain) for each in found.reviews)
        reviews = joined(reviews, tuple(numbered))
    return ReviewSet(list(reviews))


@lru_cache(maxsize=8)
def _read(reading: _Reading) -> ReviewSet:
    spec, setting, path = reading.spec, reading.setting, reading.path
    if setting in spec.inputs:
        found = _saved_reviews(path, spec)
    else:
        from runner.data.tables.reviews import read_labelled  # pandas is slow to import

        found = read_labelled(path, spec, pool=setting == "pool")
    is_scored = setting == "data" or str(path) == spec.data
    for note in [] if is_scored else found.notes:  # those on the scored reviews go with their run
        log.info("%s", note)
    return found


def digest_of_file(path: Path) -> str:
    """Empty for what is no file, which its reader refuses."""
    with explained(f"read {path}"):
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()


def read_copy(path: Path, kind: type[T]) -> T:
    try:
        with explained(f"read {path}"):
            return msgspec.json.decode(path.read_bytes(), type=kind)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}.") from error


def check_labels(copy: Path, labels: set[Label | None], task: Task) -> None:
    for label in labels - set(task.labels):
        raise InputError(f"{copy} is damaged: {label!r} is not a label of the task {task.name}.")


def _saved_reviews(path: Path, spec: RunSpec) -> ReviewSet:
    found = read_copy(path, ReviewSet)
    check_labels(path, {each.label for each in found.reviews}, spec.loaded_task)
    if not 0 < len({each.id for each in found.reviews}) == len(found.reviews):
        raise InputError(f"{path} is damaged: it must hold reviews, each with its own id.")
    return found
