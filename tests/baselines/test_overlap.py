"""No review is scored by a model that saw it or its twin."""

from pathlib import Path

import pandas as pd
import pytest

import runner
from runner.data.cleaning import clean
from runner.data.datasets.sources import scored_reviews, validation_reviews
from runner.errors import InputError
from runner.systems.baselines.linear import model, training
from runner.systems.calibrated import Fit
from runner.systems.calibration import evidence_of
from runner.tasks import Review
from tests.baselines.conftest import made_up_reviews, noisy_reviews, spec_of

OTHER = {"negative": "positive", "positive": "negative"}


def twins(reviews, labels=OTHER):
    return [Review(f"twin {each.id}", f"{each.text.upper()}!!! 🙂", labels[each.label]) for each in reviews]


def probabilities(result):
    return {each.id: each.raw_probabilities or each.probabilities for each in result.run.predictions}


@pytest.fixture
def watched(monkeypatch):
    """Fails if any model is given a text that it was trained on. Holds each model's training texts."""
    learnt, fit, classify = {}, training.fit_linear, model.classify_linear

    def fitting(spec, recipe, examples, folder):
        learnt[folder.name] = {clean(each.text) for each in examples.train}
        return fit(spec, recipe, examples, folder)

    def classifying(folder, texts):
        assert not learnt[folder.name] & set(map(clean, texts))
        return classify(folder, texts)

    monkeypatch.setattr(training, "fit_linear", fitting)
    monkeypatch.setattr(model, "classify_linear", classifying)
    return learnt


@pytest.mark.parametrize("model", ["tfidf-lr", "svm"])
def test_one_file_scores_about_what_a_separate_pool_does(write_reviews, model):
    mine, separate = (write_reviews(noisy_reviews("pc", 1000, seed), f"{seed}.csv") for seed in (0, 1))
    itself, honest = (runner.baseline(model, data=mine, pool=pool, calibrate=500).metrics for pool in (mine, separate))

    assert itself["macro_f1"] == pytest.approx(honest["macro_f1"], abs=0.04)
    assert "cross-validated in 5 folds" in itself["warnings"][0]
    assert (itself["labels_used"], itself["training"]["examples"]) == (1000, 1000)


@pytest.mark.parametrize("train", ["ib", "rus"])
def test_an_overlap_is_left_out_whatever_its_labels(write_reviews, train):
    pool, scored = noisy_reviews("pc", 100), noisy_reviews("pc", 50, seed=1)
    settings = {"model": "svm", "data": write_reviews(scored, "scored.csv"), "train": train}
    overlapping = runner.baseline(pool=write_reviews(pool + scored[:10] + twins(scored[10:15])), **settings)
    by_hand = runner.baseline(pool=write_reviews(pool, "clean.csv"), **settings)

    assert probabilities(overlapping) == probabilities(by_hand)
    assert overlapping.metrics["warnings"][0].startswith("15 of the 115 training reviews were left out")
    assert overlapping.metrics["training"]["details"]["left_out"] == 15
    assert not by_hand.metrics["warnings"]


@pytest.mark.parametrize("part", [slice(None), slice(None, None, 3), slice(14)], ids=["all", "some", "negatives"])
@pytest.mark.parametrize("train", ["ib", "rus", "ros"])
def test_samples_calibration_and_combinations_meet_the_same_unseeing_models(write_reviews, watched, part, train):
    reviews = noisy_reviews("pc", 100)
    pool = reviews + twins(reviews[:20:4]) + twins(reviews[50:70], {"positive": "positive"})
    scored = reviews[part] + noisy_reviews("pc", 30, seed=1)
    settings = {"data": write_reviews(scored, "scored.csv"), "pool": write_reviews(pool), "train": train}
    whole = runner.baseline("tfidf-lr", **settings)
    trained = len(watched)
    sample = runner.baseline("tfidf-lr", **settings, limit=12, calibrate=30)

    assert probabilities(sample).items() <= probabilities(whole).items()
    assert len(watched) == trained
    assert runner.combine(sample, runner.baseline("svm", **settings, limit=12), calibrate=40).metrics["n"] == 12


@pytest.mark.parametrize(("calibrate", "note"), [(0, "3 of the 43"), (10, "13 of the 43"), (40, "cross-validated")])
def test_a_pool_that_overlaps_a_built_in_split(write_reviews, watched, calibrate, note):
    spec = spec_of("svm", data="sample")
    pool = write_reviews(validation_reviews(spec) + twins(scored_reviews(spec).reviews[:3]))
    [warning] = runner.baseline("svm", data="sample", pool=pool, calibrate=calibrate).metrics["warnings"]
    assert note in warning


def test_a_file_that_overlaps_kazsandras_training_set_but_not_its_own_splits(write_reviews, monkeypatch):
    train = made_up_reviews("pc", 20)
    published = {"train_rus": train, "test": made_up_reviews("pc", 5, seed=1) + twins(train[:4])}
    monkeypatch.setattr("runner.data.datasets.sources.published_reviews", lambda task, part, folder: published[part])
    own, as_published = (runner.baseline("svm", data=data) for data in (write_reviews(published["test"]), "kazsandra"))

    assert [each.metrics["training"]["examples"] for each in (own, as_published)] == [36, 40]
    assert not as_published.metrics["warnings"]


def test_a_sweep_on_one_file(write_reviews, watched):
    mine = write_reviews(noisy_reviews("pc", 100))
    Path("grid.yaml").write_text("base: {backend: baseline}\ngrid: {model: [svm, tfidf-lr], calibrate: [0, 50]}")
    assert not runner.sweep("grid.yaml", data=mine, pool=mine).failures
    assert len(watched) == 2 * 6


def test_label_uses_all_the_rows_and_the_runs_calibration_once_the_scored_file_is_gone(write_reviews):
    reviews = noisy_reviews("pc", 200)
    pool, data = write_reviews(reviews), write_reviews(reviews, "scored.csv")
    run = runner.baseline("svm", data=data, pool=pool, calibrate=200)
    Path(data).unlink()
    new = noisy_reviews("pc", 100, seed=1)
    runner.label(pd.DataFrame({"text": [each.text for each in new]}), out="out.csv", run=run)

    whole = runner.baseline("svm", data=write_reviews(new, "new.csv"), pool=pool)
    expected, task = whole.run.predictions, run.run.task
    Fit.saved(run.run, run.run.summary.calibration).apply(expected, evidence_of(task, [expected]))
    assert whole.metrics["training"]["model_folder"] == run.metrics["training"]["model_folder"]
    assert pd.read_csv("out.csv").confidence.tolist() == pytest.approx([each.confidence for each in expected], abs=1e-3)


def test_a_kept_folder_is_not_scored_on_a_twin_but_labels_it(write_reviews):
    pool, other = made_up_reviews("pc", 20), made_up_reviews("pc", 20, seed=1)
    first = runner.baseline("svm", pool=write_reviews(pool), data=write_reviews(other, "other.csv"))
    folder, data = first.metrics["training"]["model_folder"], write_reviews(other + twins(pool[:1]), "twin.csv")

    with pytest.raises(InputError, match=r"trained on 1 of these 41 reviews or their twins \(id twin 0-0\)"):
        runner.baseline(folder, data=data)
    assert runner.label(pd.DataFrame({"text": [pool[0].text]}), out="out.csv", backend="baseline", model=folder).ok


def test_a_class_too_small_to_cross_validate_is_refused(write_reviews):
    mine = write_reviews(made_up_reviews("pc", [1, 9]))
    with pytest.raises(InputError, match="too few different reviews labelled negative to cross-validate"):
        runner.baseline("tfidf-lr", data=mine, pool=mine)
