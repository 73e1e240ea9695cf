"""release-0.1.0 was written by that release in a folder called /frozen, from scripted replies. Never remake it."""

import json
import re
import shutil
from pathlib import Path

import pytest

import runner
from runner import InputError
from runner.backends.resources import Resources
from runner.spec.settings import make_spec
from runner.workflows.evaluate import Evaluation
from tests.scripted import Scripted, knowing, sample_labels

STORED = Path(__file__).parent / "release-0.1.0"
NEW = {"confidence": None, "escalated": False}  # fields that the stored predictions lack
KINDS = ["llm", "llm-own", "baseline", "combination"]


@pytest.fixture(autouse=True)
def stored(tmp_path):
    restore(tmp_path)


def restore(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    Path("saved").rename("runs")
    for spec in Path("runs").rglob("spec.yaml"):
        spec.write_text(spec.read_text("utf-8").replace("/frozen", str(tmp_path.resolve())), "utf-8")


def unasked(kind):
    """The settings with which a run of this kind can only be answered from the cache."""

    def fail(request):
        raise AssertionError("a stored reply was asked for again")

    return {"backend": Scripted(fail), "model": "scripted"} if "llm" in kind else {}


def labels_in(path):
    """Without the confidence, which that release did not fit."""
    return re.sub(rb",0\.\d+,", b",", path.read_bytes())


def predictions(folder):
    return [(each.id, each.prediction, each.probabilities) for each in runner.load(folder).run.predictions]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_opens_whole(kind):
    result = runner.load(f"runs/{kind}")
    assert result.metrics == json.loads((STORED / "saved" / kind / "metrics.json").read_bytes())
    lines = (STORED / "saved" / kind / "predictions.jsonl").read_bytes().splitlines()
    assert result.predictions.to_dict("records") == [json.loads(line) | NEW for line in lines]
    assert len(result.run.validation) == 12


def test_they_are_reported_and_compared_with_a_new_run():
    new = runner.baseline("svm", data="sample", limit=12, out="runs/new")
    assert len(runner.compare("runs/llm", "runs/baseline", "runs/combination", new, all_pairs=True)) == 6
    assert sorted(group["n"] for group in runner.recommend("runs")) == [6, 16]
    assert runner.report("runs").stat().st_size > 10_000


@pytest.mark.parametrize("kind", KINDS)
def test_repeating_one_pays_for_nothing_and_moves_it_to_todays_format(kind, caplog):
    again = runner.evaluate(config=f"runs/{kind}/spec.yaml", out=f"runs/{kind}", **unasked(kind))
    assert "Training" not in caplog.text
    assert again.metrics["format_version"] == 2
    assert predictions(again) == predictions(STORED / "saved" / kind)
    assert predictions(runner.evaluate(config=f"runs/{kind}/spec.yaml", out=again, **unasked(kind))) == predictions(
        again
    )


@pytest.mark.parametrize("kind", ["llm-own", "baseline"])
def test_they_label_as_they_did(kind):
    runner.label("new.csv", run=f"runs/{kind}", out="out.csv", **unasked(kind))
    assert labels_in(Path("out.csv")) == labels_in(STORED / "labelled" / f"{kind}.csv")


def test_repeating_one_keeps_the_users_own_files_in_it():
    mine = Path("runs/baseline/inputs/notes.txt")
    mine.parent.mkdir()
    mine.write_text("mine")
    runner.evaluate(config="runs/baseline/spec.yaml", out="runs/baseline")
    assert mine.read_text() == "mine"


def test_a_combination_keeps_what_its_parts_of_that_release_read():
    backend = knowing(sample_labels("pc"))
    baseline = runner.baseline("tfidf-lr", data="reviews.csv", pool="pool.csv", calibrate=12)
    with Resources(custom_backend=backend) as resources:
        spec = make_spec({"backend": "combine", "sources": ["runs/llm-own", str(baseline.folder)]})
        Evaluation(spec, resources, Path("both")).run()
    for gone in ("mine.j2", "pool.csv", "reviews.csv"):
        Path(gone).unlink()
    runner.label("new.csv", run="both/inputs/parts/1", out="out.csv", backend=backend)
    assert labels_in(Path("out.csv")) == labels_in(STORED / "labelled/llm-own.csv")


def test_a_kept_model_opens_by_its_folder():
    [model] = Path("cache/models").iterdir()
    kept = runner.baseline(str(model), data="sample", limit=12, calibrate=12)
    assert predictions(kept) == predictions("runs/baseline")


def test_a_sweep_finds_its_finished_cells():
    before = sorted(Path("runs/sweep").iterdir())
    revision = runner.load(before[0]).spec.revision
    result = runner.sweep("sweep.yaml", backend=unasked("llm")["backend"], revision=revision)
    assert sorted(each.folder for each in result.results) == before


def test_a_run_of_a_users_template_keeps_its_folder_until_the_template_changes():
    folder = Path("runs/llm-own").rename("runs/pc-scripted-2shot-00000000")
    settings = {"data": "reviews.csv", "pool": "pool.csv", "prompt": "mine.j2", "shots": 2, "calibrate": 12}
    settings |= {"backend": knowing(sample_labels("pc")), "model": "scripted", "revision": "1", "screen": False}
    original = Path("mine.j2").read_text()
    Path("mine.j2").write_text(original.replace("rubric = true", "rubric = false"))
    with pytest.raises(InputError, match="has changed since that run"):
        runner.label("new.csv", run=folder, out="out.csv", backend=settings["backend"])
    assert runner.evaluate(**settings).folder != folder
    Path("mine.j2").write_text(f"{original}{{# a note #}}")
    assert runner.evaluate(**settings).folder == runner.evaluate(**settings).folder == folder
