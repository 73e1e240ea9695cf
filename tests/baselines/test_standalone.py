"""A baseline's run folder, moved, with its inputs and the cache gone."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

import runner
from runner.backends.resources import Resources
from runner.errors import InputError
from runner.systems.baselines.trained import Trainable
from runner.systems.opening import reopen
from runner.tasks import Review
from tests.baselines.conftest import made_up_reviews, noisy_reviews

NEW = pd.DataFrame({"text": [each.text for each in noisy_reviews("pc", 20, seed=9)]})
POOL, OTHER = noisy_reviews("pc", 100), noisy_reviews("pc", 40, seed=1)
SCORED = {"apart": OTHER, "left out": OTHER + POOL[::10], "cross-validated": POOL}
QUICK = {"learning_rate": 5e-3, "batch_size": 32, "epochs": 1}


def labels(run):
    Path("out.csv").unlink(missing_ok=True)
    runner.label(NEW, out="out.csv", run=run)
    with Resources() as resources:
        outcome = reopen(runner.load(run).run, resources).predict([Review("1", NEW.text[0], None)])
    return Path("out.csv").read_text("utf-8"), outcome.predictions[0].probabilities


def facts(result):
    predictions = [(each.id, each.prediction, each.probabilities) for each in result.run.predictions]
    return predictions, [result.metrics.get(key) for key in ("system_digest", "contents", "labels_used", "warnings")]


def stands_alone(result, monkeypatch, *gone):
    """`gone` is deleted, with the cache. Nothing may be trained, and labelling may read no training data."""
    expected = facts(result)
    monkeypatch.delattr(Trainable, "_train")
    labelled = labels(result)
    shutil.move(result.run.folder, "moved")
    for path in map(Path, (*gone, os.environ["RUNNER_CACHE"])):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
    monkeypatch.delattr("runner.data.datasets.sources.published_reviews")

    for out in "again", "moved", "moved":
        assert facts(runner.evaluate(config="moved/spec.yaml", out=out)) == expected
    shutil.rmtree("moved")
    Path("again/inputs/pool.json").unlink(missing_ok=True)
    assert labels("again") == labelled


def publish(monkeypatch, **parts):
    monkeypatch.setattr("runner.data.datasets.sources.published_reviews", lambda task, part, folder: parts[part])


@pytest.mark.parametrize("scored", SCORED)
@pytest.mark.parametrize("more", [{}, {"limit": 8, "calibrate": 30, "train": "rus"}], ids=["plain", "sampled"])
def test_a_linear_run_on_own_files(write_reviews, monkeypatch, scored, more):
    pool, data = write_reviews(POOL), write_reviews(SCORED[scored], "scored.csv")
    stands_alone(runner.baseline("tfidf-lr", pool=pool, data=data, **more), monkeypatch, pool, data)


def test_a_run_trained_on_kazsandra_that_left_twins_out(write_reviews, monkeypatch):
    publish(monkeypatch, train_rus=POOL)
    data = write_reviews(SCORED["left out"])
    stands_alone(runner.baseline("svm", data=data), monkeypatch, data)


def test_a_run_of_a_kept_folder(write_reviews, monkeypatch):
    pool, data = write_reviews(POOL), write_reviews(OTHER, "scored.csv")
    kept = shutil.copytree(runner.baseline("svm", pool=pool, data=data).metrics["training"]["model_folder"], "kept")
    stands_alone(runner.baseline(kept, data=data), monkeypatch, pool, data, kept, "runs")


@pytest.mark.parametrize("scored", [*SCORED, "ready"])
def test_an_encoders_run(tmp_path, write_reviews, monkeypatch, scored):
    pytest.importorskip("accelerate")
    from tests.baselines.tiny_encoders import save_tiny

    pool, data = write_reviews(POOL), write_reviews(SCORED.get(scored, OTHER), "scored.csv")
    model = str(save_tiny(tmp_path / "tiny", labels=["neg", "pos"] if scored == "ready" else None))
    result = runner.baseline(model, data=data, **{} if scored == "ready" else {"pool": pool, "option": QUICK})

    assert len(list(Path("cache").glob("models/*"))) == {"ready": 0, "cross-validated": 6}.get(scored, 1)
    stands_alone(result, monkeypatch, pool, data, model)


def test_a_calibrated_encoder_labels_without_kazsandra_or_its_pretrained_weights(tmp_path, monkeypatch):
    pytest.importorskip("accelerate")
    from tests.baselines.tiny_encoders import save_tiny

    publish(monkeypatch, train_rus=POOL, valid=OTHER, test=made_up_reviews("pc", 5))
    result = runner.baseline(str(save_tiny(tmp_path / "tiny")), option=QUICK, calibrate=20)
    labelled = labels(result)
    publish(monkeypatch)
    for folder in "tiny", "cache", result.run.folder / "inputs/model":
        shutil.rmtree(folder)
    assert labels(result) == labelled


@pytest.mark.parametrize("change", [{"seed": 1}, {"train": "ros"}, {"text": "cleaned"}])
def test_an_edited_spec_does_not_get_the_old_model(write_reviews, change):
    settings = {"pool": write_reviews(POOL), "data": write_reviews(OTHER, "scored.csv")}
    file = runner.baseline("svm", **settings).run.folder / "spec.yaml"
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | change))

    assert facts(runner.evaluate(config=file, out="edited")) == facts(runner.baseline("svm", **settings, **change))


def test_more_reviews_get_the_folds_that_a_sample_did_not_need(write_reviews):
    mine = write_reviews(POOL)
    sample = runner.baseline("tfidf-lr", pool=mine, data=mine, limit=2, out="sample")
    expected = facts(runner.baseline("tfidf-lr", pool=mine, data=mine, limit=50))
    shutil.rmtree("cache")
    Path(mine).unlink()

    assert facts(runner.evaluate(config=sample.run.folder / "spec.yaml", limit=50)) == expected


def test_deleted_models_are_trained_again_but_never_on_other_reviews(write_reviews):
    result = runner.baseline("tfidf-lr", pool=write_reviews(POOL), data=write_reviews(OTHER, "scored.csv"))
    labelled, inputs = labels(result), result.run.folder / "inputs"
    for folder in "cache", *inputs.glob("trained/*-linear-*"):
        shutil.rmtree(folder)
    assert labels(result) == labelled

    shutil.rmtree("cache")
    (inputs / "pool.json").write_bytes((inputs / "data.json").read_bytes())
    with pytest.raises(InputError, match="training data has changed"):
        labels(result)


def test_a_damaged_manifest_says_what_to_do():
    result = runner.baseline("tfidf-lr", data="sample")
    labelled, manifest = labels(result), result.run.folder / "inputs/trained/models.json"
    manifest.write_text(manifest.read_text().replace('"key":"', '"key":"../'))
    with pytest.raises(InputError, match=r"models\.json is damaged.*delete it"):
        labels(result)
    manifest.unlink()
    assert labels(result) == labelled
