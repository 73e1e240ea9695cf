"""A sweep's run folders, named for their cells. A run is found by its signature, whatever its folder is called."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path, PurePath

from runner.backends.resources import Resources
from runner.digest import digest
from runner.errors import InputError, explained
from runner.reports.analysis.naming import short_value
from runner.spec.run_spec import RunSpec
from runner.spec.settings import Settings
from runner.store.migrations import named_by_format_1
from runner.store.runs import complete_run, load_run, signature_in
from runner.workflows.evaluate import Evaluation
from runner.workflows.grid import GridCell

LONGEST_VALUE = 24  # characters
LONGEST_NAME = 100  # bytes, which leaves room for a run's own files in the 260 characters of a Windows path
_FILES = ("prompt", "task", "data", "pool", "sources")


def cell_names(cells: Sequence[GridCell]) -> list[str]:
    """The values of the axes that vary, such as shots-5_prompt-kk_seed-1. `CellFolders` parts equal names."""
    own = [_axes(cell) for cell in cells]
    values: dict[str, dict[str, object]] = {}
    for settings in own:
        for key, value in settings.items():
            values.setdefault(key, {})[digest(value)] = value
    varying = {key for key in values if len(values[key]) > 1 or not all(key in each for each in own)}
    if len({(cell.spec.model, cell.spec.backend) for cell in cells}) == len({cell.spec.model for cell in cells}):
        varying.discard("backend")  # the model tells
    whole = {key for key in values if len({_part(key, each) for each in values[key].values()}) < len(values[key])}
    parts = ([_part(key, value, whole=key in whole) for key, value in each.items() if key in varying] for each in own)
    return [
        "_".join(each) or _part("model", cell.spec.model or cell.spec.backend)
        for each, cell in zip(parts, cells, strict=True)
    ]


def _axes(cell: GridCell) -> Settings:
    return {"model": cell.spec.model} | cell.varied if cell.spec.model else cell.varied


def _part(key: str, value: object, *, whole: bool = False) -> str:
    text = short_value(key, "all" if value is None and key in ("limit", "train_size") else value)
    if key in ("model", *_FILES) and isinstance(value, str):
        path = PurePath(value)
        text = "/".join(path.parts[-2:]) if whole else path.name if key == "model" else path.stem
    words = re.findall(r"[^\W_]+(?:\.[^\W_]+)*", unicodedata.normalize("NFC", text).lower())
    return f"{key.replace('_', '-')}-{'-'.join(words)[: LONGEST_NAME if whole else LONGEST_VALUE]}".rstrip("-.")


class CellFolders:
    """Those under one folder: the runs that are there, and the names that this sweep has given out."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._by_signature: dict[str, str] = {}
        self._taken: set[str] = set()
        self._numbered: set[str] = set()
        with explained(f"read {path}"):
            # The shortest first, since the runs of later served models have a number after the same name.
            for entry in sorted(path.glob("*"), key=lambda entry: (len(entry.name), entry.name)):
                if not entry.is_dir() or any(entry.glob("[!.]*")):
                    self._take(entry.name, _signature(entry))

    def name_of(self, signature: str) -> str | None:
        return self._by_signature.get(signature)

    def claim(self, cell: str, spec: RunSpec, signature: str) -> str:
        name = next(filter(self._is_free, self._names(cell, spec, signature)))
        self._take(name, signature)
        self._by_signature[signature] = name
        return name

    def _names(self, cell: str, spec: RunSpec, signature: str) -> Iterator[str]:
        """The cell's own; then with what has changed since the run that has that name; then with its signature."""
        yield cell
        with suppress(InputError):
            ours, theirs = spec.settings("system", "reviews"), load_run(self.path / cell).spec.settings()
            changed = [key for key in ("model", *ours) if key in ours and ours[key] != theirs.get(key, ours[key])]
            yield from (f"{cell}_{part}" for key in changed[:1] if (part := _part(key, ours[key])) not in cell)
        for attempt in count():
            yield f"{cell.encode()[: LONGEST_NAME - 7].decode(errors='ignore')}_{digest([signature, attempt])[:6]}"

    def _is_free(self, name: str) -> bool:
        """NAME-2 is kept for a run of NAME on another served model."""
        key = _folded(name)
        clashes = key in self._taken or key in self._numbered or _unnumbered(key) in self._taken
        return len(name.encode()) <= LONGEST_NAME and not clashes

    def _take(self, name: str, signature: str | None) -> None:
        self._taken.add(_folded(name))
        self._numbered.add(_unnumbered(_folded(name)))
        if signature:
            self._by_signature.setdefault(signature, name)


class CellEvaluation(Evaluation):
    def __init__(self, spec: RunSpec, resources: Resources, folders: CellFolders, cell: str) -> None:
        self._folders, self._cell = folders, cell
        super().__init__(spec, resources, under=folders.path)

    def on_sample(self, size: int) -> "CellEvaluation":
        """A raced cell's margin is 0, so its limit is the exact size of its weighted sample."""
        if size == len(self.reviews):
            return self
        spec = replace(self.spec, limit=size)
        return CellEvaluation(spec, self._resources, self._folders, f"{self._cell}_reviews-{size}")

    def _folder_name(self) -> str:
        if name := self._folders.name_of(self.signature):
            return name
        for folder in named_by_format_1(self._folders.path / super()._folder_name(), self.signature):
            if (run := complete_run(folder)) and self._repeats(run):
                return folder.name
        return self._folders.claim(self._cell, self.spec, self.signature)

    def _choose_folder(self) -> None:
        self._give_way()
        super()._choose_folder()

    def _folder_of_this_model(self) -> Path:
        self._give_way()
        return super()._folder_of_this_model()

    def _give_way(self) -> None:
        """Another sweep that runs in the same folder may have saved a cell of this name since."""
        while _signature(self._first_folder) not in (None, *self._signatures):
            name = self._folders.claim(self._cell, self.spec, self.signature)
            self.folder = self._first_folder = self._folders.path / name


def _signature(folder: Path) -> str | None:
    with suppress(InputError):
        return signature_in(folder) if (folder / "spec.yaml").is_file() else None
    return None


def _folded(name: str) -> str:
    """As the file systems that ignore case compare names."""
    return unicodedata.normalize("NFC", name).casefold()


def _unnumbered(name: str) -> str:
    return re.sub(r"-\d+$", "", name)
