"""Cascades, from two runs to labels. The reviews here are made up by rule."""

import random
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

import runner
from runner.errors import InputError
from runner.reports.analysis.cascade import cascades
from runner.reports.analysis.grouping import groups
from runner.systems import cascade as cascade_module
from runner.systems.routing import SEND_ALL, Routing, threshold_sending
from tests.api_server import Server, serving, text_of
from tests.commands import cli
from tests.scripted import Scripted, knowing, numbered_reviews, review_in, sample_labels, write_reviews

WORDS = {"negative": ["жаман", "нашар"], "positive": ["жақсы", "керемет"]}


def reviews(count, seed):
    """Two in three have a word that gives their label away."""
    draw = random.Random(seed)
    for label in draw.choices(list(WORDS), (1, 2), k=count):
        word = draw.choice(WORDS[label]) if draw.random() < 2 / 3 else "тауар"
        yield f"{word} {''.join(draw.choices('абвгдежзклмн', k=8))}", label


@pytest.fixture
def api():
    """It knows every label, and costs about $0.1 per 1,000 reviews."""
    known = dict([*reviews(600, 0), *reviews(300, 1)]) | sample_labels("pc")

    def writes(body):
        return known[re.findall(r"Review: (.*?)\nSentiment:", text_of(body["messages"][-1]), re.DOTALL)[-1]]

    with serving(Server(writes=writes)) as server:
        server.settings = {"backend": "openai", "model": "big", "base_url": server.url, "price": "1,1"}
        yield server


@pytest.fixture
def own(tmp_path, api):
    write_reviews(tmp_path / "mine.csv", reviews(600, 0))
    cheap = runner.baseline("svm", data="mine.csv", pool="mine.csv", out="cheap")
    return cheap, runner.evaluate(**api.settings, data="mine.csv", out="dear")


def certainty(result):
    return result.predictions.probabilities.map(lambda each: max(each.values()))


def test_on_an_own_file_it_sends_the_unsure_and_asks_nothing_again(own, api):
    cheap, dear = own
    asked, result = len(api.requests), runner.cascade(cheap, dear, out="both")
    frame, sent = result.predictions, result.predictions.escalated
    assert (len(api.requests), result.metrics["name"]) == (asked, "svm → big")
    assert result.metrics["cascade"]["cross_fitted"]
    assert 0.25 < sent.mean() == pytest.approx(result.metrics["cascade"]["share"])
    assert sent.mean() < 0.45
    assert frame.prediction.equals(dear.predictions.prediction.where(sent, cheap.predictions.prediction))
    assert result.metrics["macro_f1"] == pytest.approx(f1_score(frame.gold, frame.prediction, average="macro"))
    assert result.metrics["macro_f1"] > 0.98 > 0.9 > cheap.metrics["macro_f1"]
    assert result.metrics["cost_usd"] == pytest.approx(dear.predictions.cost_usd[sent].sum())
    assert frame.confidence.mean() == pytest.approx(result.metrics["accuracy"], abs=0.02)
    assert result.metrics["labels_used"] == 600
    assert runner.recommend("cheap", "dear", "both", tolerance=0.03)[0]["recommended"].endswith("both")
    page = runner.report("cheap", "dear", "both", tolerance=0.03).read_text("utf-8")
    assert "Use <strong>svm → big" in page and "may do as well" not in page
    assert f"svm → big, {sent.mean():.0%} sent" in repr(runner.compare("both", "dear"))


def test_the_report_recommends_what_the_command_makes(own):
    runs = [each.run for each in own]
    (curve,) = cascades(groups(runs)[0], runs)
    made = runner.cascade(*own).metrics
    step = curve.recommendation.step
    assert (curve.recommendation.threshold, step.share, step.macro_f1, step.usd_per_1000) == pytest.approx(
        (made["cascade"]["threshold"], made["cascade"]["share"], made["macro_f1"], made["cost"]["usd_per_1000"])
    )


def test_the_page_knows_a_cascade_that_has_been_run(own):
    page = runner.report(*own, runner.cascade(*own)).read_text("utf-8")
    assert "It has been run, and is “svm → big" in page


def test_no_review_is_routed_by_a_threshold_that_was_fitted_on_it(own, monkeypatch):
    fit, joined, seen = cascade_module.fit_cascade, cascade_module.joined, {}

    def noting(spec, answers, usd):
        fitted = fit(spec, answers, usd)
        seen[id(fitted)] = fitted, {ours.text for ours, _ in answers}
        return fitted

    def checking(task, fitted, answers):
        assert seen[id(fitted)][1].isdisjoint(ours.text for ours, _ in answers)
        return joined(task, fitted, answers)

    monkeypatch.setattr(cascade_module, "fit_cascade", noting)
    monkeypatch.setattr(cascade_module, "joined", checking)
    assert runner.cascade(*own).ok
    assert sorted(len(texts) for _, texts in seen.values()) == [480] * 5 + [600]


def test_a_share_or_a_price_sets_the_threshold(own):
    by_share = runner.cascade(*own, share=0.1).metrics
    assert by_share["cascade"]["share"] == pytest.approx(0.1, abs=0.02)
    price = own[1].metrics["cost"]["usd_per_1000"] / 5
    assert runner.cascade(*own, usd_per_1000=price).metrics["cost"]["usd_per_1000"] == pytest.approx(price, rel=0.1)
    assert runner.cascade(*own, usd_per_1000=100).metrics["cascade"]["share"] < 0.5  # more would score no better
    for share, alone in zip((0, 1), own, strict=True):
        assert runner.cascade(*own, share=share).metrics["macro_f1"] == alone.metrics["macro_f1"]


def test_it_labels_and_predicts_from_a_moved_folder_and_pays_only_for_the_unsure(own, api, tmp_path):
    threshold = runner.cascade(*own, out="both").metrics["cascade"]["threshold"]
    for name in ("cheap", "dear", "cache/models"):
        shutil.rmtree(tmp_path / name)
    (tmp_path / "mine.csv").unlink()
    (tmp_path / "both").rename("moved")
    texts, gold = zip(*reviews(300, 1), strict=True)
    write_reviews(tmp_path / "new.csv", [[text] for text in texts], ["text"])
    before = len(api.requests)
    forecast = runner.label("new.csv", run="moved", out="out.csv", dry_run=True)[-1]
    done = runner.label("new.csv", run="moved", out="out.csv")
    assert (done.ok, done.escalated) == (True, len(api.requests) - before)
    labelled = pd.read_csv("out.csv")
    assert 0 < threshold < 1
    assert 75 < len(api.requests) - before == forecast.estimate.requests < 135
    assert (labelled.label == list(gold)).mean() > 0.97
    with runner.load("moved") as loaded:
        assert loaded.predict(texts).to_dict("list") == labelled.drop(columns="text").to_dict("list")


def test_labelling_keeps_the_dear_runs_budget_and_resumes(own, api, tmp_path):
    runner.evaluate(**api.settings, data="mine.csv", out="dear", budget=0.002)
    runner.cascade("cheap", "dear", out="both", budget=100)
    write_reviews(tmp_path / "new.csv", [[text] for text, _ in reviews(300, 1)], ["text"])
    stopped = runner.label("new.csv", run="both", out="out.csv")
    assert not stopped.ok
    assert 0 < stopped.paid_usd <= 0.002
    waiting = pd.read_csv("out.csv").query("status == 'not_run'")
    assert len(waiting)
    assert waiting.label.isna().all()  # the cheap label is not passed off as the cascade's
    assert runner.label("new.csv", run="both", out="out.csv", budget=1).ok
    assert max(api.answered.values()) == 1


def test_on_a_test_split_it_asks_for_validation_answers_only_within_a_budget(api):
    runner.baseline("svm", data="sample", out="cheap")
    runner.evaluate(**api.settings, data="sample", limit=40, out="dear")
    refused = cli("cascade", "cheap", "dear", "--out", "both")
    assert (refused.exit_code, len(api.requests)) == (2, 40)
    assert "needs 40 more API requests: give --budget" in refused.output
    assert runner.cascade("cheap", "dear", dry_run=True)[-1].estimate.requests == 40
    short = runner.cascade("cheap", "dear", budget=0.001, out="both")
    assert (short.ok, short.metrics["complete"]) == (False, False)
    assert cli("cascade", "cheap", "dear", "--budget", 1, "--out", "both").exit_code == 0
    made = runner.load("both")
    assert (len(api.requests), made.metrics["n"], made.metrics["cascade"]["cross_fitted"]) == (80, 40, False)
    cheap = runner.load("cheap")
    unsure = certainty(cheap)[cheap.predictions.id.isin(made.predictions.id)] < made.metrics["cascade"]["threshold"]
    assert made.predictions.escalated.tolist() == unsure.tolist()
    assert runner.evaluate(config="both/spec.yaml", out="again").metrics["macro_f1"] == made.metrics["macro_f1"]


def test_with_a_share_only_the_validation_reviews_that_it_sends_are_asked(api):
    runs = runner.baseline("svm", data="sample"), runner.evaluate(**api.settings, data="sample")
    before = len(api.requests)
    assert runner.cascade(*runs, share=0.2, budget=1).ok
    assert len(api.requests) - before == 8


def test_the_cheap_label_stands_where_the_dear_reply_has_none(tmp_path):
    labels = dict(reviews(200, 0))
    write_reviews(tmp_path / "mine.csv", labels.items())
    cheap = runner.baseline("svm", data="mine.csv", pool="mine.csv")
    backend = Scripted(
        lambda request: "?" if (text := review_in(request)).endswith("а") else labels.get(text, "positive")
    )
    result = runner.cascade(cheap, runner.evaluate(backend=backend, data="mine.csv", fallback="majority"), share=1)
    unread = result.predictions.text.str.endswith("а")
    assert unread.any()
    assert result.predictions.prediction.equals(cheap.predictions.prediction.where(unread, result.predictions.gold))
    assert result.predict(["жаман жаңа пікір"]).label.tolist() == ["positive"]  # through the same object


def test_one_backend_object_is_never_asked_in_the_name_of_another(tmp_path):
    labels = numbered_reviews(tmp_path / "mine.csv", 100)
    weak, strong = (
        runner.evaluate(backend=knowing(labels, skill), model=f"m{skill}", data="mine.csv", calibrate=100)
        for skill in (1, 4)
    )
    result = runner.cascade(weak, strong)
    assert result.metrics["macro_f1"] > weak.metrics["macro_f1"]
    with pytest.raises(InputError, match="only one part"):
        result.predict(["жаңа"])


def test_runs_that_cannot_make_one_are_refused(own, api, tmp_path):
    write_reviews(tmp_path / "other.csv", reviews(300, 1))
    runner.evaluate(**api.settings, data="other.csv", out="other")
    runner.evaluate(**api.settings, data="sample", out="sample")
    runner.evaluate(**api.settings, data="mine.csv", limit=20, out="few")
    runner.baseline("majority", data="mine.csv", pool="mine.csv", out="majority")
    for arguments, cause in [
        (["dear", "cheap"], "The cheap run comes first"),
        (["majority", "dear"], "no probabilities that tell"),
        (["cheap", "cheap"], "two different systems"),
        (["cheap", "other"], "different reviews"),
        (["cheap", "sample"], "different data"),
        (["cheap", "few"], "too few to fit a threshold"),
        (["cheap", "nowhere"], "does not exist"),
        (["cheap", "dear", "--share", "20"], "from 0 to 1"),
        (["cheap", "dear", "--share", "0.2", "--tolerance", "0.1"], "give one"),
        (["cheap", "majority", "--usd-per-1000", "-1"], "at least 0"),
    ]:
        refused = cli("cascade", *arguments)
        assert (refused.exit_code, cause in " ".join(refused.output.split())) == (2, True), refused.output


def routing(gold, cheap, dear):
    return Routing(gold, cheap, dear, np.linspace(0.5, 1, len(gold)), np.ones(len(gold)), 2)


def test_the_extreme_thresholds_send_none_or_all():
    gold = np.arange(100) % 2
    assert routing(gold, gold, 1 - gold).within() == 0
    assert routing(gold, 1 - gold, gold).within() == SEND_ALL


def test_a_lower_threshold_is_chosen_only_if_its_whole_interval_is_within_the_tolerance():
    gold = np.arange(1000) % 2
    cheap, dear = gold.copy(), gold.copy()
    cheap[:50], dear[:46] = 1 - gold[:50], 1 - gold[:46]
    assert routing(gold, cheap, dear).within(0.005) > 0 == routing(gold, cheap, dear).within(0.02)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 9)), min_size=1, max_size=20), st.integers(0, 100))
def test_a_threshold_sends_all_that_it_can_afford_and_splits_no_tie(rows, most):
    certain, amounts = np.array(rows, float).T / [[5], [1]]
    sent = certain < threshold_sending(certain, amounts, most)
    assert amounts[sent].sum() <= most
    assert sent.all() or amounts[certain <= certain[~sent].min()].sum() > most


def test_a_dry_run_with_a_share_prices_what_the_run_asks(api):
    runs = runner.baseline("svm", data="sample"), runner.evaluate(**api.settings, data="sample")
    assert runner.cascade(*runs, share=0.2, dry_run=True)[-1].estimate.requests == 8


def test_a_stopped_cascade_gives_no_shares(own, tmp_path):
    write_reviews(tmp_path / "new.csv", [[text] for text, _ in reviews(300, 1)], ["text"])
    stopped = runner.label("new.csv", run=runner.cascade(*own), out="out.csv", budget=0.002, shares="shares.csv")
    assert pd.read_csv("shares.csv")[["share", "low", "high"]].isna().all(axis=None)
    assert "Shares are left out" in repr(stopped)


def test_a_file_that_a_part_learnt_from_is_counted_once(own):
    small = runner.baseline("tfidf-lr", data="mine.csv", pool="mine.csv", calibrate=100)
    joined = runner.combine(own[0], small)
    nested = runner.cascade(joined, runner.cascade(*own))
    assert [each.metrics["labels_used"] for each in (small, joined, nested)] == [600] * 3


def test_imported_predictions_for_some_reviews_can_be_the_dear_part(own):
    some = own[1].predictions[["id", "prediction"]][:400]
    result = runner.cascade(own[0], runner.score(some, data="mine.csv"))
    assert result.predictions.id.tolist() == some.id.tolist()
    assert (result.metrics["cascade"]["reviews"], result.metrics["macro_f1"] > 0.98) == (400, True)
