"""Writing a run folder, whole or not at all."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile

import msgspec
import yaml

from runner.atomic import replacing, write_atomically
from runner.errors import InputError, RunStopped, check_utf8, explained
from runner.spec.run_spec import LOCAL, RunSpec
from runner.store import inputs
from runner.store.records import FORMAT_VERSION, Prediction
from runner.store.runs import Run, complete_run, located, metrics_document, signature_in

_FILES = ("spec.yaml", "prompts.json", "predictions.jsonl", "validation.jsonl", "metrics.json")


def check_destination(folder: Path, signatures: Sequence[str]) -> None:
    """Refuse a folder that holds anything but this same run, or that cannot be written."""
    check_utf8(folder)
    with explained(f"use {folder} as a run folder"):
        if (folder / "spec.yaml").is_file():
            if signature_in(folder) not in signatures:
                raise InputError(f"{folder} holds a different run: choose another --out.")
        elif folder.exists() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise InputError(f"{folder} is not empty and is not a run folder: choose another --out.")
    check_writable(folder)


def check_writable(path: Path) -> None:
    nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
    with explained(f"write to {path}"):
        TemporaryFile(dir=nearest).close()


def save_run(run: Run, signatures: Sequence[str], save_inputs: inputs.Saver = lambda _: {}) -> None:
    """One run at a time writes a folder. It takes the first signature, and may replace a run with any of them."""
    from filelock import FileLock  # slow to import

    with explained(f"write to {run.folder}"), FileLock(run.folder / ".lock"):
        check_destination(run.folder, signatures)
        if run.summary.stopped and complete_run(run.folder):
            raise RunStopped(f"{run.summary.stopped} The complete run in {run.folder} was left as it is.")
        _write(run, signatures[0], save_inputs)


def copy_run(run: Run, target: Path, save_inputs: inputs.Saver) -> None:
    """Without whatever else the user has put in its folder. `save_inputs` is for a run of format 1, which kept none."""
    target.mkdir(parents=True)
    for name in filter(lambda name: (run.folder / name).exists(), _FILES):
        inputs.link_or_copy(run.folder / name, target / name)
    if run.spec.inputs:
        # An LLM's weights are too large to copy unasked. Without them, its part reads the originals.
        unlinkable = run.spec.backend in LOCAL and run.folder.stat().st_dev != target.stat().st_dev
        inputs.copy_folder(run.folder / inputs.FOLDER, target / inputs.FOLDER, *["model"] * unlinkable)
    else:
        _write_spec(run.spec, target, signature_in(run.folder), save_inputs)


def _write(run: Run, signature: str, save_inputs: inputs.Saver) -> None:
    """metrics.json goes last, so a folder that has it is whole."""
    for link in filter(Path.is_symlink, map(run.folder.joinpath, (*_FILES, inputs.FOLDER, inputs.AS_SAVED))):
        link.unlink()  # in a folder from someone else, it could lead to any file of this user's
    run.spec = _write_spec(run.spec, run.folder, signature, save_inputs)
    write_atomically(run.folder / "prompts.json", msgspec.json.encode(run.openings))
    _write_lines(run.folder / "predictions.jsonl", run.predictions)
    if run.summary.calibration:
        _write_lines(run.folder / "validation.jsonl", run.validation)
    metrics = msgspec.json.encode(metrics_document(run.summary))
    write_atomically(run.folder / "metrics.json", msgspec.json.format(metrics) + b"\n")


def _write_spec(spec: RunSpec, folder: Path, signature: str, save_inputs: inputs.Saver) -> RunSpec:
    spec = replace(spec, inputs=inputs.keep(folder, save_inputs))
    saved = {"format_version": FORMAT_VERSION, "signature": signature, **msgspec.to_builtins(spec.settings())}
    content = yaml.safe_dump(saved, sort_keys=False, allow_unicode=True).encode()
    for name in (inputs.AS_SAVED, "spec.yaml"):
        write_atomically(folder / name, content)
    return located(spec, folder)


def _write_lines(path: Path, predictions: list[Prediction]) -> None:
    encode = msgspec.json.Encoder().encode
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(encode(prediction) + b"\n" for prediction in predictions)
