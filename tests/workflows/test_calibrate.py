import pandas as pd
import pytest

import runner
from runner import InputError
from tests.api_server import Server, serving
from tests.scripted import Scripted, knowing, numbered_reviews, review_in, sample_labels, write_reviews


def evaluate(backend, **settings):
    return runner.evaluate(**{"backend": backend, "revision": "1", "data": "sample", "answer": "logprobs", **settings})


def test_biases_come_from_validation_and_both_scores_are_shown():
    backend = knowing(sample_labels("pc"), skill=4, lean=6)
    plain, calibrated = evaluate(backend, shots=2), evaluate(backend, shots=2, calibrate=30)
    calibration = calibrated.metrics["calibration"]
    assert calibration["macro_f1_before"] == plain.metrics["macro_f1"] < 0.6 < 0.9 < calibrated.metrics["macro_f1"]
    assert calibrated.metrics["labels_used"] == plain.metrics["labels_used"] + 30 == 94  # with the screened pool
    assert not {each.text for each in runner.load(calibrated).run.validation} & set(calibrated.predictions.text)
    for each in calibrated.run.predictions:
        assert max(each.probabilities, key=each.probabilities.get) == each.prediction
    assert calibrated.predictions.raw_probabilities.tolist() == plain.predictions.probabilities.tolist()


@pytest.mark.parametrize("calibrate", [20, 1000])
def test_no_review_is_scored_with_a_bias_fitted_on_it_or_its_twin(tmp_path, monkeypatch, calibrate):
    from runner.systems import calibrated

    labels = numbered_reviews(tmp_path / "r.csv", 40, shares=(0.4, 0.6))
    labels |= {f"{text}!": label for text, label in labels.items()}
    write_reviews(tmp_path / "r.csv", labels.items())
    fitted_on = []

    class Marked:
        """Writes into each probability which fit scored it."""

        weights = biases = pd.Series([0.0])

        def __init__(self, texts):
            self.mark = len(fitted_on)
            fitted_on.append(texts)

        def probabilities(self, evidence):
            return evidence[..., 0] * 0 + self.mark

    def fit(task, validation, evidence):
        return calibrated.Fit(task, Marked({each.text.rstrip("!") for each in validation}), None)

    monkeypatch.setattr(calibrated.Fit, "on", fit)
    result = evaluate(knowing(labels), data="r.csv", calibrate=calibrate)
    assert result.metrics["n"] == 80
    for each in result.run.predictions:
        texts = fitted_on[int(each.probabilities["positive"])]
        assert len(texts) > 10
        assert each.text.rstrip("!") not in texts


def test_calibrated_and_plain_validation_runs_can_be_compared():
    backend = knowing(sample_labels("pc"), skill=4, lean=6)
    plain, calibrated = (evaluate(backend, split="valid", limit=30, calibrate=count) for count in (0, 40))
    assert calibrated.metrics["calibration"]["cross_fitted"]
    [pair] = runner.compare(calibrated, plain)
    assert pair.difference > 0.2
    assert pair.settings == {"calibrate": (40, 0)}


def test_combining_beats_its_parts_and_costs_their_sum(tmp_path):
    labels = numbered_reviews(tmp_path / "r.csv", 1500)
    parts = [
        evaluate(knowing(labels, skill=1.5, seed=seed), data="r.csv", model=f"m{seed}", price="1,2")
        for seed in range(3)
    ]
    joined = runner.combine(*parts)
    assert joined.metrics["macro_f1"] > max(part.metrics["macro_f1"] for part in parts) + 0.05
    assert joined.metrics["cost_usd"] == pytest.approx(sum(part.metrics["cost_usd"] for part in parts))
    assert joined.metrics["cost"]["tokens"]["input"] == 3 * 1500 * 100
    assert runner.evaluate(config=joined.folder / "spec.yaml").folder == joined.folder


def test_combining_runs_a_part_on_the_validation_reviews_that_it_lacks():
    llm = evaluate(knowing(sample_labels("pc"), skill=5), calibrate=1000)
    joined = runner.combine(llm, runner.baseline("tfidf-lr", data="sample"))
    assert joined.metrics["macro_f1"] > 0.9
    assert not joined.metrics["calibration"]["cross_fitted"]


def test_what_cannot_be_combined_is_refused():
    backend = knowing(sample_labels("pc"))
    with pytest.raises(InputError, match="no probabilities"):
        runner.combine(evaluate(backend), evaluate(backend, answer="text"))
    with pytest.raises(InputError, match="limit is None and 10"):
        runner.combine(evaluate(backend), evaluate(backend, shots=1, limit=10))


def test_label_uses_the_measured_system_and_its_calibration(tmp_path):
    labels = sample_labels("pc")
    measured = evaluate(knowing(labels, skill=2, lean=4), shots=2, calibrate=30)
    write_reviews(tmp_path / "new.csv", [(text, "007") for text in measured.predictions.text], ["Отзыв", "code"])
    backend = Scripted(review_in)
    assert runner.label("new.csv", out="out.csv", run=measured, backend=backend).ok
    written = pd.read_csv("out.csv", dtype={"code": str}, encoding="utf-8-sig")
    assert not backend.requests
    assert written.label.tolist() == measured.predictions.prediction.tolist()
    assert written.confidence.tolist() == pytest.approx(measured.predictions.confidence.tolist(), abs=1e-4)
    assert set(written.code) == {"007"}
    with pytest.raises(InputError, match="--shots would change"):
        runner.label("new.csv", out="out.csv", run=measured, backend=backend, shots=3)


def test_label_uses_the_measured_template_and_refuses_an_edited_copy(tmp_path):
    (tmp_path / "t.j2").write_text("Say: {{ review }}")
    backend = Scripted(lambda _: "positive")
    measured = evaluate(backend, prompt="t.j2", answer="text")
    (tmp_path / "t.j2").write_text("Tell: {{ review }}")
    new = write_reviews(tmp_path / "new.csv", [["a"]], ["text"])
    runner.label(new, out="o.csv", run=measured, backend=backend)
    assert backend.requests[-1].messages[-1].content == "Say: a"
    (tmp_path / measured.spec.inputs["prompt"]).write_text("Tell: {{ review }}")
    with pytest.raises(InputError, match="has changed"):
        runner.label(new, out="o.csv", run=measured, backend=backend)


def test_a_combination_forecasts_its_api_part_and_pays_only_with_a_budget(tmp_path):
    write_reviews(tmp_path / "new.csv", [["бір"], ["екі"]], ["text"])
    with serving(Server()) as server:
        shared = {"data": "sample", "task": "sc", "calibrate": 40}
        llm = runner.evaluate(backend="openai", model="m", base_url=server.url, price="1,2", **shared)
        joined = runner.combine(llm, runner.baseline("tfidf-lr", **shared), budget=5)
        server.requests.clear()
        forecast = runner.label("new.csv", out="o.csv", run=joined, dry_run=True)
        assert sum(line.estimate.requests for line in forecast) == 2
        with pytest.raises(InputError, match="give --budget"):
            runner.label("new.csv", out="o.csv", run=joined)
        assert not server.requests
        assert runner.label("new.csv", out="o.csv", run=joined, budget=1).paid_usd > 0
