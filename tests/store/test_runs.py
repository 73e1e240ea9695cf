"""Run folders that were edited, or that two commands write at once."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

import runner
from runner import InputError
from runner.store import saving
from tests.commands import cli
from tests.scripted import Scripted, knowing, sample_labels


def scored(out, **settings):
    return runner.evaluate(backend=knowing(sample_labels("sc")), data="sample", task="sc", out=out, **settings)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("predictions.jsonl", '"prediction":5', '"prediction":"five"', "a label is not one of the task sc"),
        ("predictions.jsonl", '"gold":5', '"gold":null', "a label is not one of the task sc"),
        ("predictions.jsonl", '"prediction":5', '"prediction":4', "no longer gives the run's score"),
        ("spec.yaml", "task: sc", "task: pc", "no longer the task pc"),
        ("metrics.json", '"task": "sc"', '"task": "other"', "not of the same task"),
        ("metrics.json", '"unread": [', '"unread": [0,', "not for 5 classes"),
        ("spec.yaml", "option: {}", "option: &a {k: *a}", "used inside itself"),
    ],
)
@pytest.mark.parametrize("command", ["compare a b", "report a"])
def test_an_edited_folder_is_refused(name, old, new, message, command):
    scored("a"), scored("b", shots=1)
    path = Path("a", name)
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")
    result = cli(*command.split())
    assert result.exit_code == 2
    assert message in result.stderr


def test_of_two_runs_at_once_in_one_folder_one_is_refused(monkeypatch):
    both_asking, write = Barrier(2, timeout=60), saving.write_atomically
    # Slow writes leave the second run time to find the folder empty.
    monkeypatch.setattr(saving, "write_atomically", lambda *arguments: time.sleep(0.3) or write(*arguments))

    def run(answer):
        backend = Scripted(lambda _: both_asking.wait() is None or answer)
        try:
            return runner.evaluate(backend=backend, model=answer, data="sample", task="sc", limit=1, out="same")
        except InputError as error:
            return str(error)

    with ThreadPoolExecutor(2) as threads:
        refused, saved = sorted(threads.map(run, "15"), key=lambda each: not isinstance(each, str))
    assert "holds a different run" in refused
    found = runner.load("same")
    assert found.spec.model == saved.spec.model == str(found.predictions.prediction[0])


def test_a_link_in_a_run_folder_is_not_written_through():
    scored("a", revision="1")
    Path("notes.txt").write_text("mine")
    Path("a/prompts.json").unlink()
    Path("a/prompts.json").symlink_to(Path("notes.txt").resolve())
    scored("a", revision="1")
    assert Path("notes.txt").read_text() == "mine"
    assert json.loads(Path("a/prompts.json").read_bytes())
