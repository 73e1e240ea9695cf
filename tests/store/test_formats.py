"""format-1 was written by the first release, from scripted replies on the sample. Never remake it."""

import json
import shutil
from pathlib import Path

import pytest

import runner
from runner import InputError
from tests.scripted import Scripted

STORED = Path(__file__).parent / "format-1"
NEW = {"confidence": None, "escalated": False}  # fields that the stored predictions lack


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


def test_a_run_folder_opens_whole(stored):
    result = runner.load("run")
    assert result.metrics == json.loads((STORED / "run/metrics.json").read_bytes())
    lines = (STORED / "run/predictions.jsonl").read_bytes().splitlines()
    assert result.predictions.to_dict("records") == [json.loads(line) | NEW for line in lines]
    assert len(result.run.validation) == 6
    assert result.run.prompt_of(result.run.predictions[0])[-1].content.startswith("Review: ")
    assert runner.report("run").stat().st_size > 10_000


def test_the_cache_still_answers_the_same_requests(stored):
    backend = Scripted(lambda _: "never asked")
    again = runner.evaluate(config="run/spec.yaml", backend=backend, model="scripted", revision="1", out="run")
    assert not backend.requests
    assert again.metrics["confusion"] == runner.load(STORED / "run").metrics["confusion"]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("metrics.json", lambda content: content.replace(b'"format_version": 1', b'"format_version": 9'), "upgrade"),
        ("metrics.json", lambda content: content[:100], "metrics.json is damaged"),
        ("spec.yaml", lambda content: b"shots: [", "spec.yaml is damaged"),
        ("predictions.jsonl", lambda content: content[:100], "predictions.jsonl is damaged"),
        ("predictions.jsonl", lambda content: content.partition(b"\n")[2], "holds 5 of its 6"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(stored, name, damage, message):
    Path("run", name).write_bytes(damage(Path("run", name).read_bytes()))
    with pytest.raises(InputError, match=message):
        runner.compare("run", "run")
