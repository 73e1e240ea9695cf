"""Run folders: the one thing that every system produces and every comparison and report reads."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import msgspec
import yaml

from runner.atomic import replacing, write_atomically
from runner.errors import InputError, explained
from runner.exchange import Message
from runner.spec import RunSpec
from runner.store.records import Prediction, Score, Summary
from runner.tasks import TASKS, Task

FORMAT_VERSION = 1
Opening = tuple[Message, ...]


def completed(opening: Opening, question: str) -> tuple[Message, ...]:
    return (*opening[:-1], Message("user", opening[-1].content + question))


@dataclass
class Run:
    """A run folder. Its large files are read on first use."""

    folder: Path
    spec: RunSpec
    summary: Summary

    @property
    def task(self) -> Task:
        return TASKS[self.spec.task]

    @property
    def score(self) -> Score:
        if self.summary.score is None:
            raise InputError(f"{self.folder} is incomplete and has no score: run it again to finish it.")
        return self.summary.score

    @cached_property
    def predictions(self) -> list[Prediction]:
        predictions = self._lines("predictions.jsonl")
        if len(predictions) != self.summary.n:
            raise InputError(f"{self.folder} holds {len(predictions):,} of its {self.summary.n:,} predictions.")
        return predictions

    @cached_property
    def validation(self) -> list[Prediction]:
        """Uncalibrated predictions for the reviews that the calibration was fitted on."""
        return self._lines("validation.jsonl") if self.summary.calibration else []

    @cached_property
    def openings(self) -> list[Opening]:
        with _reading(self.folder / "prompts.json") as content:
            return msgspec.json.decode(content, type=list[Opening])

    def prompt_of(self, prediction: Prediction) -> list[Message]:
        """The messages as sent; none for a system that has no prompts."""
        if prediction.opening is None:
            return []
        return list(completed(self.openings[prediction.opening], prediction.question or ""))

    def _lines(self, name: str) -> list[Prediction]:
        with _reading(self.folder / name) as content:
            return msgspec.json.Decoder(Prediction).decode_lines(content)


def metrics_document(summary: Summary) -> dict[str, Any]:
    rest = msgspec.to_builtins(summary)
    score = rest.pop("score") or dict.fromkeys(Score.__struct_fields__)
    complete = summary.score is not None
    return {"format_version": FORMAT_VERSION, "complete": complete, **score, "cost_usd": summary.cost.usd, **rest}


def load_run(folder: str | Path) -> Run:
    folder = Path(folder)
    if not (folder / "metrics.json").is_file():
        cause = "it has no metrics.json" if folder.exists() else "it does not exist"
        raise InputError(f"{folder} is not a run folder: {cause}.")
    with _reading(folder / "metrics.json") as content:
        metrics = msgspec.json.decode(content, type=dict[str, Any])
        if metrics.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"{folder} has format version {metrics.get('format_version')}, and this release reads "
                f"{FORMAT_VERSION}: upgrade kazsandra-runner."
            )
        summary = msgspec.convert({**metrics, "score": metrics if metrics.get("complete") else None}, Summary)
    with _reading(folder / "spec.yaml") as content:
        return Run(folder, msgspec.convert(yaml.safe_load(content), RunSpec), summary)


def run_folders(path: Path) -> list[Path]:
    if (path / "metrics.json").is_file():
        return [path]
    return sorted(spec.parent for spec in path.rglob("spec.yaml") if spec.with_name("metrics.json").is_file())


def find_runs(paths: Iterable[str | Path]) -> list[Run]:
    """The runs at these paths, each a run folder or a folder with runs somewhere below it."""
    folders: dict[Path, Path] = {}
    for path in map(Path, paths):
        for folder in run_folders(path) or [path]:
            folders.setdefault(folder.resolve(), folder)
    return [load_run(folder) for folder in folders.values()]


def check_destination(folder: Path, signature: str) -> None:
    """Refuse a folder that holds anything but this same run, or that cannot be written."""
    with explained(f"use {folder} as a run folder"):
        if (folder / "spec.yaml").is_file():
            with _reading(folder / "spec.yaml") as content:
                saved = yaml.safe_load(content)
            if not isinstance(saved, dict) or saved.get("signature") != signature:
                raise InputError(f"{folder} holds a different run: choose another --out.")
        elif folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise InputError(f"{folder} is not empty and is not a run folder: choose another --out.")
    check_writable(folder)


def check_writable(path: Path) -> None:
    nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
    with explained(f"write to {path}"):
        TemporaryFile(dir=nearest).close()


def save_run(run: Run, signature: str) -> None:
    """metrics.json goes last, so a folder that has it is whole."""
    check_destination(run.folder, signature)
    settings = {"format_version": FORMAT_VERSION, "signature": signature, **msgspec.to_builtins(run.spec.settings())}
    write_atomically(run.folder / "spec.yaml", yaml.safe_dump(settings, sort_keys=False, allow_unicode=True).encode())
    write_atomically(run.folder / "prompts.json", msgspec.json.encode(run.openings))
    _write_lines(run.folder / "predictions.jsonl", run.predictions)
    if run.summary.calibration:
        _write_lines(run.folder / "validation.jsonl", run.validation)
    metrics = msgspec.json.encode(metrics_document(run.summary))
    write_atomically(run.folder / "metrics.json", msgspec.json.format(metrics) + b"\n")


def _write_lines(path: Path, predictions: list[Prediction]) -> None:
    encode = msgspec.json.Encoder().encode
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(encode(prediction) + b"\n" for prediction in predictions)


@contextmanager
def _reading(path: Path) -> Iterator[bytes]:
    with explained(f"read {path}"):
        content = path.read_bytes()
    try:
        yield content
    except (msgspec.MsgspecError, yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{path} is damaged: {str(error).splitlines()[0]}.") from error
