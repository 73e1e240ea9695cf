import re
import unicodedata

import pytest

import runner
from runner import Response
from runner.reports.analysis.errors import worst_errors
from runner.reports.terminal import as_text
from runner.reports.terminal.errors import error_blocks
from tests.commands import cli
from tests.scripted import Scripted, knowing, numbered_reviews, review_in, sample_labels, write_reviews


def evaluate(backend, **settings):
    return runner.evaluate(backend=backend, revision="1", **{"data": "sample", **settings})


def printed(result, limit=1000):
    return cli("show", result.folder, "--errors", limit).stdout.rstrip()


def ids_in(text):
    return re.findall(r"^   Id: (.*)$", text, re.MULTILINE)


def test_the_most_confident_come_first_with_an_id_for_prompt():
    result = evaluate(knowing(sample_labels("sc"), 1), task="sc", answer="logprobs")
    frame = result.predictions.query("gold != prediction")
    frame = frame.assign(top=[max(each.values()) for each in frame.probabilities]).nlargest(3, "top")
    text, first = printed(result, 3), frame.iloc[0]
    assert ids_in(text) == list(frame.id)
    assert f"1. gold {first.gold}, predicted {first.prediction}, probability {first.top:.3f}" in text
    assert f"Review: {first.text}\n   Reply: {first.answer}" in text
    assert first.text in runner.prompt(review_id=ids_in(text)[0], data="sample", task="sc")
    assert "--split valid" in text


def test_a_confidence_goes_before_a_probability(make_run):
    run = make_run(skill=0.5)
    for place, each in enumerate(run.predictions):
        each.confidence = place / 1000
    last = [each for each in run.predictions if each.gold != each.prediction][-1]
    assert worst_errors(run, 1) == [last]
    assert f"confidence {last.confidence:.3f}" in as_text(error_blocks(run, 1))


def test_without_probabilities_the_order_is_given():
    text = printed(evaluate(Scripted(lambda _: "5"), task="sc"))
    assert "no probabilities, so the furthest from gold come first" in text
    assert (golds := re.findall(r"gold (\d), predicted 5\n", text)) == sorted(golds) and len(set(golds)) == 4
    assert "in the order of the reviews" in printed(evaluate(Scripted(lambda _: "positive")))


def test_a_label_that_calibration_changed_is_explained(tmp_path):
    labels = numbered_reviews(tmp_path / "r.csv", 200)
    result = evaluate(knowing(labels, 1, lean=2), data="r.csv", calibrate=100)
    changed = result.predictions.query("gold != prediction and answer != prediction")
    notes = re.findall(r"Reply: (\w+)\n   Calibration changed the label from (\w+)", printed(result))
    assert notes == [("negative", "negative")] * len(changed) != []


@pytest.mark.parametrize(
    ("fallback", "words"),
    [
        (
            "majority",
            "gold positive, predicted positive\n.*\n.*\n   Reply: hmm\n.*the fallback gave the majority class",
        ),
        ("miss", "gold positive, no label\n.*\n.*\n   Reply: hmm\n   The reply gave no label, so it counts as a miss"),
        ("retry", "First reply: hmm\n   Reply: hmm\n   The first reply gave no label, so it was asked again"),
    ],
)
def test_unread_answers_keep_a_place_among_many_errors(tmp_path, fallback, words):
    labels = numbered_reviews(tmp_path / "r.csv", 60)
    numbered_reviews(tmp_path / "pool.csv", 20)
    odd = [text for text, label in labels.items() if label == "positive"][-1]
    backend = Scripted(lambda request: "hmm" if odd in request.messages[-1].content else "negative")
    text = printed(evaluate(backend, data="r.csv", pool="pool.csv", fallback=fallback), 3)
    assert len(ids_in(text)) == 3
    assert re.search(words, text) and "and 1 unread answer in 60 reviews" in text


def test_a_review_stays_text(tmp_path):
    odd = "\x1b[2J\x9b [bold]a[/bold] :smile: \u202eb\u2066\r\n2. gold"
    write_reviews(tmp_path / "r.csv", [(odd, "negative"), ("ұ" * 20_000 + " соңы", "negative"), ("жақсы", "positive")])
    text = printed(evaluate(Scripted(lambda _: "positive \x1b]0;x\x07"), data="r.csv"))
    assert {unicodedata.category(each) for each in text.replace("\n", "")}.isdisjoint({"Cc", "Cf"})
    assert r"\x1b[2J\x9b [bold]a[/bold] :smile: \u202eb\u2066" in text
    assert len(re.findall(r"^\d\. gold", text, re.MULTILINE)) == 2
    assert "соңы" in text and len(text) < 2000


def test_a_run_with_no_errors_or_with_no_score():
    labels = sample_labels("pc")
    perfect = evaluate(Scripted(lambda request: labels[review_in(request)]), limit=4)
    assert printed(perfect) == f"{perfect.folder}: 0 wrong labels in 4 reviews"
    failing = evaluate(Scripted(lambda _: Response("", ending="failed", error="down")), model="down", limit=4)
    assert "incomplete: 4 reviews got no reply" in printed(failing)
    assert cli("show", perfect.folder, "--errors", 0).exit_code == 2


def test_twenty_are_shown_unless_a_number_is_given(make_run):
    assert len(ids_in(cli("show", make_run(skill=0.5).folder, "--errors").stdout)) == 20
