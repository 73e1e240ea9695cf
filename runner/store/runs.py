"""Run folders: the one thing that every system produces and every comparison and report reads."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from runner.errors import InputError, check_utf8, explained
from runner.exchange import Message
from runner.spec.run_spec import BUILT_IN, KINDS, RunSpec
from runner.store import inputs
from runner.store.migrations import as_meant
from runner.store.records import FORMAT_VERSION, Prediction, Score, Summary, WeightedPrediction, gives_score
from runner.tasks import Task
from runner.yaml_files import read_yaml

# Keys of metrics.json that are left out where unknown.
_OPTIONAL = ("contents", "shots_sent", "replies_with_thought", "is_part", "sample", "confidence", "cascade", "unsure")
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
        return self.spec.loaded_task

    @property
    def score(self) -> Score:
        if self.summary.score is None:
            raise InputError(f"{self.folder} is incomplete and has no score: run it again to finish it.")
        return self.summary.score

    @property
    def falls_short(self) -> bool:
        """Of its --min-score."""
        return bool(self.summary.score and self.summary.score.macro_f1 < (self.spec.min_score or 0))

    @property
    def is_flattered(self) -> bool:
        """Release 0.1.0 scored a model on a user's reviews that it had trained on, and only warned."""
        is_own = self.spec.pool or self.spec.data not in BUILT_IN
        return bool(is_own) and any("flatters the model" in each for each in self.summary.warnings)

    @cached_property
    def predictions(self) -> list[Prediction]:
        predictions = self._lines("predictions.jsonl", WeightedPrediction if self.summary.sample else Prediction)
        if len(predictions) != self.summary.n:
            raise InputError(f"{self.folder} holds {len(predictions):,} of its {self.summary.n:,} predictions.")
        if len({each.id for each in predictions}) < len(predictions):
            raise InputError(f"{self.folder / 'predictions.jsonl'} is damaged: an id is repeated.")
        if self.summary.score and not gives_score(predictions, self.score, self.summary.sample):
            raise InputError(
                f"{self.folder / 'predictions.jsonl'} was edited, and no longer gives the run's score. "
                "To score it as it is, use `python -m runner score`."
            )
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
        if not 0 <= prediction.opening < len(self.openings) or not self.openings[prediction.opening]:
            raise InputError(f"{self.folder / 'prompts.json'} is damaged: it lacks the prompt of {prediction.id}.")
        if (opening := self.openings[prediction.opening])[-1].role == "assistant":  # a group's, with its reply
            return list(opening[:-1])
        return list(completed(opening, prediction.question or ""))

    def _lines(self, name: str, kind: type[Prediction] = Prediction) -> list[Prediction]:
        with _reading(self.folder / name) as content:
            predictions = msgspec.json.Decoder(kind).decode_lines(content)
        labels = set(self.task.labels)
        weighed = set[str]().union(*(each.probabilities or () for each in predictions))
        weighed.update(*(each.raw_probabilities or () for each in predictions))
        if not (
            {each.gold for each in predictions} <= labels
            and {each.prediction for each in predictions} <= {*labels, None}
            and weighed <= set(map(str, labels))
        ):
            raise InputError(f"{self.folder / name} was edited: a label is not one of the task {self.task.name}.")
        return predictions


def metrics_document(summary: Summary) -> dict[str, Any]:
    rest = {
        name: value
        for name, value in msgspec.to_builtins(summary).items()
        if name not in _OPTIONAL or not (value is None or value is False or value == {})
    }
    score = rest.pop("score") or dict.fromkeys(Score.__struct_fields__)
    complete = summary.score is not None
    return {
        "format_version": summary.format_version,
        "complete": complete,
        **score,
        "cost_usd": summary.cost.usd,
        **rest,
    }


def load_run(folder: str | Path) -> Run:
    folder = Path(folder)
    check_utf8(folder)
    if not (folder / "metrics.json").is_file():
        cause = "it has no metrics.json" if folder.exists() else "it does not exist"
        raise InputError(f"{folder} is not a run folder: {cause}.")
    with _reading(folder / "metrics.json") as content:
        metrics = msgspec.json.decode(content, type=dict[str, Any])
        if metrics.get("format_version") not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{folder} has format version {metrics.get('format_version')}, and this release reads "
                f"{FORMAT_VERSION}: upgrade kazsandra-runner."
            )
        summary = msgspec.convert({**metrics, "score": metrics if metrics.get("complete") else None}, Summary)
    with _reading(folder / "spec.yaml"):
        run = Run(folder, located(msgspec.convert(_saved_spec(folder), RunSpec), folder), summary)
    if run.spec.backend not in KINDS:
        raise InputError(f"{folder} is a run of {run.spec.backend!r}, which this release does not know.")
    score, classes = summary.score, len(run.task.labels)
    if summary.task != run.task.name or (score and tuple(score.labels) != run.task.labels):
        raise InputError(f"{folder} is damaged: spec.yaml and metrics.json are not of the same task.")
    if score and {len(score.confusion), len(score.unread), len(score.per_class), *map(len, score.confusion)} != {
        classes
    }:
        raise InputError(f"{folder / 'metrics.json'} is damaged: its scores are not for {classes} classes.")
    if (sample := summary.sample) and not sample.describes(summary.n, classes):
        raise InputError(f"{folder / 'metrics.json'} is damaged: its sample is not of {summary.n:,} reviews.")
    return run


def _saved_spec(folder: Path) -> dict[str, Any]:
    try:
        return as_meant(read_yaml(folder / "spec.yaml"))
    except InputError as error:
        raise InputError(f"{folder / 'spec.yaml'} is damaged. {error}") from error


def located(spec: RunSpec, folder: Path) -> RunSpec:
    """For the place where the folder is now."""
    inputs = {name: str(folder.resolve() / path) for name, path in spec.inputs.items()}
    return replace(spec, inputs=inputs, data_dir=spec.data_dir if Path(spec.data_dir or ".").is_dir() else None)


def complete_run(folder: Path) -> Run | None:
    run = load_run(folder) if (folder / "metrics.json").exists() else None
    return run if run and run.summary.score else None


def signature_in(folder: Path) -> str:
    return str(_saved_spec(folder).get("signature"))


def run_folders(path: Path) -> list[Path]:
    """Not the copies that a run keeps of its parts."""
    if (path / "metrics.json").is_file():
        return [path]
    found = {spec.parent for spec in path.rglob("spec.yaml") if spec.with_name("metrics.json").is_file()}
    copies = {folder / inputs.FOLDER for folder in found}
    return sorted(folder for folder in found if copies.isdisjoint(folder.parents))


def find_runs(paths: Iterable[str | Path]) -> list[Run]:
    """The runs at these paths, each a run folder or a folder with runs somewhere below it."""
    folders: dict[Path, Path] = {}
    for path in map(Path, paths):
        for folder in run_folders(path) or [path]:
            folders.setdefault(folder.resolve(), folder)
    return [load_run(folder) for folder in folders.values()]


@contextmanager
def _reading(path: Path) -> Iterator[bytes]:
    with explained(f"read {path}"):
        content = path.read_bytes()
    try:
        yield content
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {str(error).splitlines()[0]}.") from error
