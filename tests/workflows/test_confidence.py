"""Confidence: the chance that a label is right. The reviews here are made up by rule."""

import random

import numpy as np
import pytest
from sklearn.calibration import calibration_curve

import runner
from benchmarks.confidence import calibration_error
from runner.backends.resources import Resources
from runner.data.datasets.sources import scored_reviews
from runner.errors import InputError
from runner.spec.settings import make_spec
from runner.store.records import Prediction
from runner.systems.calibration import evidence_of, softmax
from runner.systems.confidence import fit_confidence, give_confidence
from runner.systems.opening import open_labeller, reopen
from runner.tasks import Review, load_task
from tests.commands import cli
from tests.scripted import knowing, numbered_reviews, write_reviews

SC = load_task("sc")


def simulated(count, seed, sharpness):
    """A model that takes its classes to be equally common. Returns its predictions and their true chances."""
    generator, shares = np.random.default_rng(seed), np.array([0.14, 0.03, 0.04, 0.08, 0.71])
    gold = generator.choice(5, count, p=shares)
    likelihood = 1.5 * (generator.normal(size=(count, 5)) + 1.5 * np.eye(5)[gold])
    said, called = softmax(sharpness * likelihood), likelihood.argmax(1)
    predictions = [
        Prediction(str(row), int(truth) + 1, int(label) + 1, probabilities=dict(zip("12345", each, strict=True)))
        for row, (truth, label, each) in enumerate(zip(gold, called, said.tolist(), strict=True))
    ]
    return predictions, softmax(likelihood + np.log(shares))[np.arange(count), called]


def confidences(held_out, new):
    fit = fit_confidence(SC, held_out, evidence_of(SC, [held_out]))
    give_confidence(SC, new, evidence_of(SC, [new]), fit)
    return np.array([each.confidence for each in new])


@pytest.mark.parametrize("sharpness", [0.1, 1, 2.5])
def test_it_finds_the_true_chance_however_sure_the_model_is(sharpness):
    (held_out, _), (new, true) = simulated(5000, 0, sharpness), simulated(5000, 1, sharpness)
    labels = np.array([each.prediction for each in new])
    gaps = np.abs(confidences(held_out, new) - true)
    assert max(gaps[labels == label].mean() for label in SC.labels) < 0.05  # a rare label has 300 to fit on
    assert [each.prediction for each in new] == labels.tolist()


def test_a_few_reviews_without_an_error_do_not_give_certainty():
    def sure(label):
        return Prediction("", label, label, probabilities={str(each): float(each == label) for each in SC.labels})

    assert 0.6 < confidences([sure(1), sure(1), sure(5), sure(5)], [sure(5)])[0] < 0.9


def test_a_reply_without_a_label_has_none():
    new = [Prediction("", None, 5, "unparseable"), Prediction("", None, None, "failed")]
    assert confidences(simulated(100, 0, 1)[0], new).tolist() == [None, None]


def test_the_calibration_error_is_that_of_scikit_learn():
    confidence = np.random.default_rng(0).random(500)
    right = np.random.default_rng(1).random(500) < confidence**2
    accuracy, mean = calibration_curve(right, confidence, n_bins=10)
    expected = np.average(abs(accuracy - mean), weights=np.histogram(confidence, 10, (0, 1))[0])
    assert calibration_error(confidence, right) == pytest.approx(expected)


@pytest.fixture
def llm(tmp_path):
    labels = numbered_reviews(tmp_path / "mine.csv", 1500)
    return {"backend": knowing(labels, skill=1.5, lean=2), "model": "m", "revision": "1", "data": "mine.csv"}


def test_a_calibrated_run_has_it_and_another_has_none(llm):
    frame = runner.evaluate(**llm, calibrate=1500).predictions
    for _, given in frame.groupby("prediction"):
        assert given.confidence.mean() == pytest.approx((given.gold == given.prediction).mean(), abs=0.02)
    assert runner.evaluate(**llm, answer="logprobs").predictions.confidence.isna().all()


def test_no_review_gets_a_confidence_that_was_fitted_on_it(tmp_path):
    """With answers that say nothing, a fit that had seen its reviews would be surer where it is right."""
    labels = numbered_reviews(tmp_path / "mine.csv", 24, shares=(1, 1))
    gaps = []
    for seed in range(12):
        backend = knowing(labels, skill=0, seed=seed)
        frame = runner.evaluate(backend=backend, model=f"m{seed}", data="mine.csv", calibrate=24).predictions
        gaps.append((frame.confidence - (frame.gold == frame.prediction)).mean())
    assert np.mean(gaps) > 0.03  # a fit on its own reviews leaves no gap


def test_an_old_folder_gets_it_from_its_validation_answers(llm):
    result = runner.evaluate(**llm, calibrate=300)
    reviews = [Review(each.id, each.text, None) for each in result.run.predictions[:50]]

    def reopened():
        with Resources(None, llm["backend"]) as resources:
            return [each.confidence for each in reopen(result.run, resources).predict(reviews).predictions]

    saved = reopened()
    result.run.summary.confidence = None
    assert None not in saved
    assert reopened() == pytest.approx(saved)


def test_a_minimum_gives_the_unsure_share_and_the_accuracy_of_the_rest(llm):
    result = runner.evaluate(**llm, calibrate=500, min_confidence=0.8)
    frame = result.predictions
    rest = frame[frame.confidence >= 0.8]
    share, accuracy = 1 - len(rest) / len(frame), (rest.gold == rest.prediction).mean()
    assert result.metrics["unsure"] == pytest.approx({"minimum": 0.8, "share": share, "accuracy": accuracy})
    assert accuracy > 0.9 > result.metrics["accuracy"]
    assert f"{share:.1%} of the measured reviews" in " ".join(repr(result).split())


def test_a_minimum_is_refused_before_anything_is_asked(llm):
    with pytest.raises(InputError, match="needs a fitted confidence"):
        runner.evaluate(**llm, min_confidence=0.8)
    with pytest.raises(InputError, match="from 0 to 1, not 80"):
        runner.evaluate(**llm, calibrate=100, min_confidence=80)
    assert not llm["backend"].requests


@pytest.mark.parametrize(("minimum", "status"), [(0.2, 0), (0.99, 1)])
def test_a_run_exits_1_below_a_minimum_score(minimum, status, tmp_path):
    done = cli("baseline", "--model", "svm", "--data", "sample", "--min-score", minimum, "--out", "run")
    assert (done.exit_code, "is below --min-score" in done.output) == (status, bool(status))
    assert (tmp_path / "run" / "metrics.json").is_file()


def test_in_a_sweep_the_minimum_score_is_for_the_winner(tmp_path):
    grid = "base: {backend: baseline, data: sample}\ngrid: {model: [majority, svm]}\n"
    (tmp_path / "all.yaml").write_text(grid)
    (tmp_path / "best.yaml").write_text(grid + "choose_on: valid\n")
    assert not runner.sweep("all.yaml", min_score=0.5).ok
    assert runner.sweep("best.yaml", min_score=0.5).ok
    assert not runner.sweep("best.yaml", min_score=0.99).ok


def wordy_reviews(count, seed):
    draw, words = random.Random(seed), {"negative": ["жаман", "нашар"], "positive": ["жақсы", "керемет"]}
    for label in draw.choices(list(words), (1, 3), k=count):
        said = draw.choice(words[label if draw.random() < 0.85 else draw.choice(list(words))])
        yield f"{said} {''.join(draw.choices('абвгдежзклмн', k=8))}", label


def test_a_baseline_labels_with_a_confidence_from_its_own_pool(tmp_path):
    write_reviews(tmp_path / "pool.csv", wordy_reviews(600, 0))
    new = list(wordy_reviews(1000, 1))
    reviews = [Review(str(row), text, None) for row, (text, _) in enumerate(new)]
    spec = make_spec({"backend": "baseline", "model": "svm", "pool": "pool.csv"})
    with Resources() as resources:
        plain, fitted, again = (open_labeller(spec, resources, fit).predict(reviews) for fit in (False, True, True))
    assert [each.prediction for each in fitted.predictions] == [each.prediction for each in plain.predictions]
    assert {each.confidence for each in plain.predictions} == {None}
    assert [each.confidence for each in again.predictions] == [each.confidence for each in fitted.predictions]
    accuracy = np.mean([each.prediction == gold for each, (_, gold) in zip(fitted.predictions, new, strict=True)])
    assert np.mean([each.confidence for each in fitted.predictions]) == pytest.approx(accuracy, abs=0.04)
    assert np.mean([each.prediction == each.gold for each in fitted.held_out]) == pytest.approx(accuracy, abs=0.04)


def test_held_out_labels_of_a_built_in_split_are_kept_without_their_texts(tmp_path, caplog):
    caplog.set_level("INFO", "runner")
    first, again = (runner.baseline("svm", data="sample", calibrate=20).predictions.confidence for _ in range(2))
    assert first.equals(again)
    assert caplog.text.count("Labelling held-out reviews") == 1
    (kept,) = (tmp_path / "cache" / "models").glob("held-out-*")
    assert kept.read_bytes().isascii()


def test_a_pool_too_small_to_hold_out_from_still_labels(tmp_path):
    write_reviews(tmp_path / "pool.csv", [("жақсы", "positive"), ("өте жақсы", "positive"), ("жаман", "negative")])
    spec = make_spec({"backend": "baseline", "model": "tfidf-lr", "pool": "pool.csv"})
    with Resources() as resources:
        (only,) = open_labeller(spec, resources).predict([Review("1", "жақсы", None)]).predictions
    assert (only.prediction, only.confidence) == ("positive", None)


@pytest.mark.real_data
@pytest.mark.parametrize(("task", "calibrate"), [("pc", 0), ("sc", 0), ("sc", 2000)])
def test_its_error_on_the_test_sets_is_small(kazsandra_dir, task, calibrate):
    spec = make_spec({"backend": "baseline", "model": "svm", "task": task, "calibrate": calibrate})
    with Resources() as resources:
        predictions = open_labeller(spec, resources).predict(scored_reviews(spec).reviews).predictions
    by_label = [[each for each in predictions if each.prediction == label] for label in spec.loaded_task.labels]
    errors = [
        calibration_error([each.confidence for each in given], [each.gold == each.prediction for each in given])
        for given in by_label
        if len(given) >= 1000
    ]
    assert len(errors) >= 2
    assert max(errors) <= 0.03
