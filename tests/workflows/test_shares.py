"""What `label` says of class shares and unsure rows. The reviews are made up by rule."""

import random
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import runner
from runner import Response
from runner.errors import InputError
from runner.scoring.shares import CROSS_FITTED_WEIGHT
from runner.systems.baselines.kept import KeptModel
from runner.systems.protocol import Outcome
from runner.workflows.shares import _errors
from tests.baselines.conftest import noisy_reviews
from tests.commands import cli
from tests.data.tables import FORMATS, save, typed
from tests.scripted import Scripted, knowing, numbered_reviews, review_in

READERS = {
    "csv": pd.read_csv,
    "tsv": pd.read_table,
    "xlsx": partial(pd.read_excel, engine="openpyxl"),
    "jsonl": partial(pd.read_json, lines=True),
    "parquet": pd.read_parquet,
}
# A month's negative and positive reviews.
MONTHS = {"15.01.2027": (100, 900), "15.02.2027": (300, 200)}


def reviews(prefix, negative, positive):
    sizes = {"negative": negative, "positive": positive}
    return [(f"{prefix} {label} {number}", label) for label, size in sizes.items() for number in range(size)]


def erring(request):
    """Misses one negative in ten and gives no label for another, and calls one positive in five negative."""
    _, label, number = review_in(request).split()
    wrong = ["positive", "?"] if label == "negative" else ["negative"] * 2
    return (wrong + [label] * 8)[int(number) % 10]


def measured_run(**settings):
    data = save(pd.DataFrame(reviews("old", 200, 400), columns=["text", "label"]), "csv", "measured")
    return runner.evaluate(data=data, backend=Scripted(erring), fallback="miss", **settings)


def new_file():
    rows = [(text, day) for day, sizes in MONTHS.items() for text, _ in reviews(day, *sizes)]
    return save(pd.DataFrame([*rows, ("", "15.03.2027")], columns=["text", "day"]), "csv", "new")


def label(run, script=erring, **settings):
    return runner.label(new_file(), out="out.csv", run=run, backend=Scripted(script), **settings)


def printed(result):
    return " ".join(repr(result).split())


def test_shares_are_corrected_for_the_measured_errors_overall_and_by_month():
    result = label(measured_run(), by="day")
    negative = result.shares[result.shares.label == "negative"]
    assert list(result.shares.columns) == ["day", "label", "share", "low", "high", "counted", "rows"]
    assert (negative.day.tolist(), negative.rows.tolist()) == (["2027-01", "2027-02"], [1000, 500])
    assert negative.share.tolist() == pytest.approx([0.1, 0.6], abs=0.005)
    assert negative.counted.tolist() == pytest.approx([260 / 990, 280 / 470])
    assert ((negative.low < negative.share) & (negative.share < negative.high)).all()
    assert result.overall.share.tolist() == pytest.approx([4 / 15, 11 / 15], abs=0.005)
    assert result.ok
    assert not result.warnings
    assert "errors on 600 measured reviews, assuming" in printed(result)
    assert f"2027-02 500 {negative.share.iloc[1]:.1%} ({100 * negative.low.iloc[1]:.1f}–" in printed(result)


def test_a_margin_run_is_as_certain_as_the_reviews_that_it_scored():
    run = measured_run(margin=0.07)
    assert run.run.summary.is_weighted
    assert _errors(run.run.task, run.run, Outcome([])).counts.sum(1).tolist() == run.run.summary.sample.scored


def test_only_groups_whose_rows_got_replies_have_shares():
    def failing(request):
        return erring(request) if "01.2027" in review_in(request) else Response("", ending="failed", error="500")

    result = label(measured_run(), failing, by="day")
    assert (result.ok, result.shares.rows[0], result.overall.share.isna().all()) == (False, 1000, True)
    assert "Shares are left out" in printed(result)
    assert result.shares.share[0] == pytest.approx(0.1, abs=0.005)


def test_with_no_reply_there_are_no_shares():
    result = label(measured_run(), lambda _: Response("", ending="failed", error="500"), by="day", shares="s.csv")
    assert result.shares.empty
    assert "Shares of" not in printed(result)


def test_labels_that_the_measured_errors_cannot_explain_get_a_warning():
    assert "errs otherwise here" in label(measured_run(), lambda _: "positive").warnings[0]


def test_without_measured_errors_shares_are_plain_counts():
    result = label(None, fallback="miss")
    assert result.shares.share.tolist() == pytest.approx([540 / 1460, 920 / 1460])
    assert result.shares[["low", "high"]].isna().all(axis=None)
    assert "plain counts" in printed(result)
    assert pd.read_csv("out.csv").confidence.isna().all()


def test_the_errors_are_those_of_the_fit_that_labels(tmp_path):
    labels = numbered_reviews(tmp_path / "mine.csv", 300)
    backend = knowing(labels, skill=1, lean=2)
    run = runner.evaluate(data="mine.csv", backend=backend, calibrate=300)
    result = runner.label("mine.csv", out="out.csv", run=run, backend=backend)
    written = pd.read_csv("out.csv")
    assert written.predicted_label.tolist() != run.predictions.prediction.tolist()
    assert result.shares.share[0] == pytest.approx((written.label == "negative").mean(), abs=0.002)
    unsaved = runner.label("mine.csv", out="out.csv", data="mine.csv", backend=backend, calibrate=300)
    pd.testing.assert_frame_equal(unsaved.shares, result.shares)

    other = runner.evaluate(data="mine.csv", backend=knowing(labels, seed=1), model="other", answer="logprobs")
    joined = runner.combine(run, other).run
    assert _errors(joined.task, joined, Outcome([])).counts.sum() == pytest.approx(300 * CROSS_FITTED_WEIGHT)


def test_a_cross_validated_baselines_shares_come_from_the_models_that_were_measured(monkeypatch):
    def frame(count, seed):
        return pd.DataFrame(
            [(each.text, each.label) for each in noisy_reviews("pc", count, seed)], columns=["text", "label"]
        )

    own, new = save(frame(300, 0), "csv", "own"), frame(1000, 1)
    run = runner.baseline("tfidf-lr", data=own, pool=own)
    expected = runner.label(new[["text"]], out="out.csv", run=run).shares
    assert expected.low[0] < (new.label == "negative").mean() < expected.high[0]
    unsaved = runner.label(new[["text"]], out="out.csv", backend="baseline", model="tfidf-lr", pool=own)
    pd.testing.assert_frame_equal(unsaved.shares, expected)

    outcome, whole = KeptModel.outcome, Path(run.metrics["training"]["model_folder"]).name

    def leaning(model, spec, reviews):
        result = outcome(model, spec, reviews)
        for each in result.predictions * (model.folder.name == whole):
            each.prediction = "negative"
        return result

    monkeypatch.setattr(KeptModel, "outcome", leaning)
    found = runner.label(new[["text"]], out="out.csv", run=run).shares
    assert (found.counted[0], found.share[0]) == (1, expected.share[0])


def test_a_run_that_was_scored_on_its_training_reviews_corrects_nothing():
    run = measured_run()
    metrics = run.folder / "metrics.json"
    warning = '"warnings": ["9 of 9 reviews are also in the training data, which flatters the model"]'
    metrics.write_text(metrics.read_text("utf-8").replace('"warnings": []', warning), "utf-8")
    result = label(run)
    assert result.shares[["low", "high"]].isna().all(axis=None)
    assert "scored on its own training reviews" in printed(result)


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_saved_table_is_the_frame(suffix):
    new = save({"text": ["керемет", "нашар", "жақсы"], "label": ["=1+1", "b", "b"]}, "csv", "new")
    flags = {"backend": "baseline", "model": "majority", "data": "sample", "by": ["label"], "shares": f"s.{suffix}"}
    result = runner.label(new, out="out.csv", **flags)
    saved = READERS[suffix](result.shares_out)
    assert saved.by_label.tolist() == ["'=1+1" if "sv" in suffix else "=1+1"] * 2 + ["b"] * 2
    pd.testing.assert_frame_equal(saved.iloc[:, 1:], result.shares.iloc[:, 1:], check_dtype=False, atol=1e-6)
    assert runner.label(new, out="out.csv", **flags).shares_out == Path(f"s.{suffix}")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": "day"}, "day or its month first"),
        ({"by": "shop"}, "no column 'shop'"),
        ({"shares": "new.csv"}, "is the input file"),
        ({"shares": "out.csv"}, "is also --out"),
        ({"shares": "earlier.csv"}, "exists"),
        ({"shares": "shares.pdf"}, "must end in"),
        ({"shares": True}, "names a file"),
        ({"min_confidence": 0.9}, "needs a fitted confidence"),
        ({"min_score": 0.5}, "takes no --min-score"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_asked(settings, message):
    new, backend = typed("text,day\nжақсы,01/02/2027\n", "new.csv"), Scripted(review_in)
    runner.label(new, out="earlier.csv", backend=Scripted(lambda _: "positive"), model="another")
    with pytest.raises(InputError, match=message):
        runner.label(new, out="out.csv", backend=backend, **settings)
    assert not backend.requests


def test_rows_below_a_minimum_are_unsure_and_keep_their_labels(tmp_path):
    backend = knowing(numbered_reviews(tmp_path / "mine.csv", 300), skill=1.5)
    run = runner.evaluate(data="mine.csv", backend=backend, calibrate=300, min_score=0.1)
    new = run.predictions[["text"]][:100]
    plain = runner.label(new, out="out.csv", run=run, backend=backend)
    result = runner.label(new, out="out.csv", run=run, backend=backend, min_confidence=0.9)
    written, rest = pd.read_csv("out.csv"), run.predictions.query("confidence >= 0.9")
    assert 10 < (unsure := (written.confidence < 0.9)).sum() < 90
    assert written.status.tolist() == ["unsure" if each else "ok" for each in unsure]
    assert (result.ok, result.out, result.labels) == (True, Path("out.csv"), plain.labels)
    assert result.shares.equals(plain.shares)
    assert f"{unsure.mean():.1%} of the labels" in printed(result)
    assert f"{(rest.gold == rest.prediction).mean():.1%} right" in printed(result)
    assert runner.label(new, out="out.csv", run=run, backend=backend, min_confidence=1).ok


def test_a_baseline_fits_its_confidence_and_measures_its_errors_unless_told_not_to():
    words = random.Random(0).choices(["керемет ұнады", "нашар ашылмайды"], k=20)
    command = "label", save({"text": words}, "csv"), "--backend", "baseline", "--model", "svm", "--data", "sample"
    fitted = cli(*command, "--out", "fitted.csv", "--min-confidence", 0.5)
    plain = cli(*command, "--out", "plain.csv", "--calibrate", 0)
    assert ("95% interval" in fitted.output, "% right" in fitted.output, "plain counts" in plain.output) == (True,) * 3
    fitted, plain = pd.read_csv("fitted.csv"), pd.read_csv("plain.csv")
    assert fitted.label.equals(plain.label)
    assert (fitted.confidence.between(0, 1).all(), plain.confidence.isna().all()) == (True, True)
