"""--margin, from the requests to the report. scikit-learn, given the weights in the folder, is the oracle."""

import json
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import metrics

import runner
from benchmarks.margin import main as benchmark
from runner import InputError, Response, Usage
from runner.reports import cells
from runner.reports.analysis.cascade import cascades
from runner.reports.analysis.effects import factor_effects
from runner.reports.analysis.grouping import groups
from tests.api_server import Server, serving
from tests.scripted import Scripted, knowing, review_in, write_reviews

SIZES = {1: 260, 2: 90, 3: 110, 4: 200, 5: 1340}


@pytest.fixture
def labels():
    ratings = [rating for rating, size in SIZES.items() for _ in range(size)]
    random.Random(0).shuffle(ratings)
    labels = {f"пікір {'-'.join(str(row))}" + " тағы" * (row % 9): rating for row, rating in enumerate(ratings)}
    write_reviews(Path("own.csv"), labels.items())
    return labels


def evaluate(backend, model="a", **settings):
    usual = {"data": "own.csv", "task": "sc", "answer": "logprobs", "revision": "1", "price": "1,1"}
    return runner.evaluate(backend=backend, model=model, **usual | settings)


def lines(result):
    return pd.read_json(result.folder / "predictions.jsonl", lines=True, dtype={"id": str}, precise_float=True)


def f1(rows, predicted=None):
    said = (rows.prediction if predicted is None else predicted).fillna(0)
    return metrics.f1_score(rows.gold, said, labels=list(SIZES), average="macro", sample_weight=rows.weight)


def shared(a, b):
    rows = lines(a).merge(lines(b)[["id", "prediction"]], on="id", suffixes=("", "_b"))
    return rows.assign(weight=rows.gold.map(SIZES) / rows.groupby("gold").gold.transform("size"))


def test_every_figure_is_weighted_back_to_the_split(labels):
    inner = knowing(labels, skill=1.5)

    def script(request):
        text, reply = review_in(request), inner.script(request)
        mute = text.endswith(("7", "3 тағы"))
        return Response("?" if mute else reply.text, usage=Usage(input=1000 * labels[text]))

    result = evaluate(Scripted(script), margin=0.04, answer="text", fallback="majority", pool="own.csv")
    rows, found = lines(result), runner.load(result).metrics
    weighted = {"y_true": rows.gold, "y_pred": rows.prediction, "sample_weight": rows.weight}
    assert found["n"] == len(rows) < 1400
    assert rows.groupby("gold").weight.sum().to_dict() == pytest.approx(SIZES)
    assert rows.weight[rows.gold == 2].max() < rows.weight[rows.gold == 5].min()
    assert found["macro_f1"] == pytest.approx(f1(rows))
    assert max(abs(end - found["macro_f1"]) for end in found["macro_f1_interval"]) <= 0.04
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(**weighted))
    assert found["confusion"] == pytest.approx(metrics.confusion_matrix(**weighted))
    assert [each["precision"] for each in found["per_class"]] == pytest.approx(
        metrics.precision_score(**weighted, average=None)
    )
    assert found["mean_absolute_error"] == pytest.approx(metrics.mean_absolute_error(**weighted))
    kappa = metrics.cohen_kappa_score(rows.gold, rows.prediction, weights="quadratic", sample_weight=rows.weight)
    assert found["quadratic_kappa"] == pytest.approx(kappa)
    assert found["fallback"]["macro_f1_without"] == pytest.approx(f1(rows, rows.prediction.mask(rows.fallback)))
    short, part = rows[rows.text.str.len() <= 20], found["slices"]["length"][0]
    assert (part["n"], part["macro_f1"]) == (len(short), pytest.approx(f1(short)))
    assert found["cost"]["usd_per_1000"] == pytest.approx(np.mean(list(labels.values())))
    assert found["cost_usd"] == pytest.approx(rows.gold.sum() / 1000)
    assert found["cost"]["tokens"]["input"] == 1000 * rows.gold.sum()
    assert f"a weighted sample of {len(rows):,} of its 2,000 reviews" in repr(result)
    assert result.predictions.weight.tolist() == pytest.approx(rows.weight.tolist())


def test_replies_are_asked_for_once_and_shared_with_other_runs(labels):
    backend = knowing(labels, skill=1.5)
    first = evaluate(backend, margin=0.04, shots=2, select="similar", pool="own.csv")
    invocation, saved = first.metrics["invocation"], (first.folder / "predictions.jsonl").read_bytes()
    assert len(backend.requests) == first.metrics["n"] == invocation["requests"] and not invocation["from_cache"]
    assert 1 < first.metrics["sample"]["rounds"] <= 4
    assert {tuple(first.run.prompt_of(each)) for each in first.run.predictions} == {
        r.messages for r in backend.requests
    }
    Path("own.csv").rename("gone.csv")
    again = runner.evaluate(config=first.folder / "spec.yaml", backend=backend, model="a", revision="1")
    assert again.folder == first.folder and (again.folder / "predictions.jsonl").read_bytes() == saved
    Path("gone.csv").rename("own.csv")
    limited = evaluate(backend, limit=200, shots=2, select="similar", pool="own.csv")
    assert len(backend.requests) == first.metrics["n"]
    assert "weight" not in lines(limited) and "sample" not in limited.metrics


def test_a_stopped_run_has_no_score_and_goes_on_to_the_same_sample(labels):
    backend = knowing(labels, skill=1.5)
    failing = Scripted(lambda r: backend.script(r) if len(failing.requests) < 200 else Response(ending="failed"))
    stopped = evaluate(failing, margin=0.04)
    assert not stopped.ok and stopped.metrics["macro_f1"] is None and "Incomplete" in repr(stopped)
    [group] = groups([stopped.run, evaluate(knowing(labels), "full").run])
    assert group.reviews_title == "own.csv, 2,000 reviews" and group.incomplete == [stopped.run]
    done = evaluate(backend, margin=0.04)
    assert done.folder == stopped.folder and len(backend.requests) == done.metrics["n"] - 200
    assert lines(done).id.equals(lines(evaluate(backend, "b", margin=0.04)).id)


def test_a_dry_run_and_a_budget(labels):
    with serving(Server()) as server:
        settings = {"backend": "openai", "model": "m", "base_url": server.url, "price": "1,1", "margin": 0.04}
        settings |= {"data": "own.csv", "task": "sc"}
        forecast = runner.estimate(**settings)
        assert f"about {forecast[0].reviews:,} reviews are likely" in repr(forecast) and "to 2,000" in repr(forecast)
        stopped = runner.evaluate(**settings, budget=0.015)
        assert stopped.metrics["macro_f1"] is None and 0 < server.billed_usd(1, 1) <= 0.015
        done = runner.evaluate(**settings)
        assert done.ok and done.folder == stopped.folder and set(server.answered.values()) == {1}
        low, high = forecast[0].estimate.usd
        assert low < done.metrics["cost_usd"] < high and server.answered.total() == done.metrics["n"]
        assert runner.estimate(**settings)[0].estimate.requests == 0


def test_a_dry_run_of_a_cached_or_stopped_sample_does_not_forecast_the_whole_split(labels):
    with serving(Server()) as server:
        settings = {"backend": "openai", "model": "m", "base_url": server.url, "price": "1,1"}
        settings |= {"data": "own.csv", "task": "sc", "fallback": "miss"}
        runner.evaluate(**settings, margin=0, limit=200)
        forecast = runner.estimate(**settings, margin=0.1)
        [found] = (line.estimate for line in forecast)
        assert (found.requests, found.likely_usd) == (0, 0) and found.usd[1] > 0.1
        assert f"to {cells.dollars(found.usd[1])}" in repr(forecast) and "to 2,000" in repr(forecast)
        stopped = runner.evaluate(**settings, margin=0.04, budget=0.015)
        assert runner.estimate(**settings, margin=0.04)[0].reviews >= stopped.metrics["n"]


def test_warnings_count_the_answers_of_every_round(labels):
    inner = knowing(labels, skill=1.5)

    def wordy(request):
        return "Rating: " * review_in(request).endswith("тағы") + inner.script(request).text

    result = evaluate(Scripted(wordy), margin=0.04, answer="constrained")
    assert result.metrics["sample"]["rounds"] > 1
    assert f"not enforced: {lines(result).text.str.endswith('тағы').sum():,} replies" in repr(result)

    def unwilling(request):
        shift = np.log(labels[review_in(request)] / 20)
        return Response("1", logprobs={word: value + shift for word, value in inner.script(request).logprobs.items()})

    said, mass = repr(evaluate(Scripted(unwilling), "b", margin=0.04)), np.mean(list(labels.values())) / 20
    assert f"hold {mass:.1%} of" in said and f"hold only {mass:.1%} of" in said


def test_a_margin_in_points_is_refused_and_a_tiny_one_takes_every_review():
    with pytest.raises(InputError, match="for ±2 points, not 2"):
        runner.baseline("majority", data="sample", margin=2)
    assert "was not reached" in repr(runner.baseline("majority", data="sample", margin=1e-200))


def test_a_sweep_ranks_cells_of_different_sizes_together(labels):
    weak, strong = knowing(labels, 1), knowing(labels, 3)
    backend = Scripted(lambda request: (strong if len(request.messages) > 2 else weak).script(request))
    Path("grid.yaml").write_text("grid: {shots: [0, 2]}\nbase: {data: own.csv, pool: own.csv, task: sc, margin: 0.06}")
    result = runner.sweep("grid.yaml", backend=backend, answer="logprobs")
    fewest, most = sorted(each.metrics["n"] for each in result.results)
    assert fewest < most and repr(result).count("Leaderboard") == 1 and f"{fewest} shared reviews" in repr(result)


def test_too_few_reviews_are_all_scored_and_the_run_says_so():
    plain, result = (runner.baseline("svm", data="sample", margin=margin) for margin in (None, 0.01))
    assert "--margin 0.01 was not reached" in repr(result) and set(lines(result).weight) == {1}
    assert result.run.score == plain.run.score and len(groups([plain.run, result.run])) == 1


def test_limit_caps_the_sample(labels):
    result = evaluate(knowing(labels, skill=1.5), margin=0.04, limit=300)
    assert result.metrics["n"] == 300 and "all 300 reviews that --limit allows" in repr(result)
    with pytest.raises(InputError, match="raise --limit"):
        evaluate(knowing(labels), margin=0.04, limit=4)


def test_calibration_gives_each_review_the_label_of_a_full_run(labels):
    backend = knowing(labels, skill=1.5, lean=1)
    result = evaluate(backend, margin=0.04, calibrate=300)
    assert len(backend.requests) == result.metrics["n"] == result.metrics["invocation"]["requests"]
    assert result.metrics["calibration"]["cost"] is None  # its reviews are among the scored ones
    rows = shared(result, evaluate(backend, calibrate=300))
    assert len(rows) == result.metrics["n"] and rows.prediction.equals(rows.prediction_b)
    before = rows.raw_probabilities.map(lambda row: int(max(row, key=row.get)))
    assert result.metrics["calibration"]["macro_f1_before"] == pytest.approx(f1(rows, before))
    assert runner.label("own.csv", run=result, out="out.csv", backend=backend).ok


def test_runs_of_different_sizes_pair_on_what_they_share(labels):
    weak = evaluate(knowing(labels, 1, seed=1), "weak", margin=0.05, price="0.1,0.1")
    strong, full = evaluate(knowing(labels, 2.5), "strong", margin=0.04), evaluate(knowing(labels, 1.7, seed=2), "full")
    pairs = runner.compare(full, strong, weak, all_pairs=True)
    for found, rows in zip(pairs, [shared(full, strong), shared(full, weak), shared(strong, weak)], strict=True):
        assert (found.n, found.difference) == (len(rows), pytest.approx(f1(rows) - f1(rows, rows.prediction_b)))
        assert set(found.disagreements) == set(rows.id[rows.prediction != rows.prediction_b])
    assert "Shared reviews" in repr(pairs) and "on which they disagree" in repr(runner.compare(weak, full))
    assert "are not weighted" in repr(runner.compare(weak, full))
    [answer] = runner.recommend("runs")
    assert (answer["best"], answer["n"]) == (str(strong.folder), pairs[2].n)
    assert [gap["difference"] for gap in answer["gaps"]] == pytest.approx([pairs[0].difference, -pairs[2].difference])
    page = runner.report("runs").read_text("utf-8")
    assert f"{pairs[2].n:,} shared reviews" in page and "are counted as they were scored" in page

    [cascade] = cascades(groups([weak.run, strong.run])[0], [])
    rows = shared(weak, strong)
    assert [cascade.steps[end].macro_f1 for end in (0, -1)] == pytest.approx([f1(rows), f1(rows, rows.prediction_b)])
    assert [step.share for step in cascade.steps] == pytest.approx(np.linspace(0, 1, 21), abs=0.005)
    assert cascade.steps[10].usd_per_1000 == pytest.approx(0.011 + 0.11 * cascade.steps[10].share)

    other = evaluate(knowing(labels, 1), "weak", margin=0.05, sample_seed=1)
    assert [len(group.runs) for group in groups([full.run, weak.run, other.run])] == [3]
    assert runner.compare(weak, other)[0].n == len(shared(weak, other))


def test_a_lucky_sample_does_not_outrank_a_run_that_is_better_on_it(labels):
    def right_on(texts, **settings):
        backend = Scripted(lambda request: str(labels[text] if (text := review_in(request)) in texts else 3))
        return evaluate(backend, f"knows-{len(texts)}", answer="text", **settings)

    seen = lines(right_on(labels, margin=0.3))
    lucky, full = right_on(set(seen.text) - {seen.text[seen.gold == 2].iloc[0]}, margin=0.3), right_on(set(seen.text))
    assert lucky.metrics["macro_f1"] > full.metrics["macro_f1"]
    assert runner.recommend(lucky, full)[0]["best"] == str(full.folder)


def test_a_combination_goes_on_until_it_has_the_margin_too(labels):
    pool = write_reviews(Path("pool.csv"), [(f"бұл {text}", label) for text, label in list(labels.items())[:100]])
    baseline = runner.baseline("svm", data="own.csv", task="sc", pool=pool, margin=0.08)
    joined = runner.combine(evaluate(knowing(labels, 1.2)), baseline, calibrate=100)
    assert joined.spec.margin == 0.08 and joined.metrics["macro_f1"] == pytest.approx(f1(lines(joined)))
    assert max(abs(end - joined.metrics["macro_f1"]) for end in joined.metrics["macro_f1_interval"]) <= 0.08


def test_its_predictions_are_scored_again_only_with_weights(labels):
    result = evaluate(knowing(labels, 1.5), margin=0.04)
    file = result.folder / "predictions.jsonl"
    with pytest.raises(InputError, match="add --margin"):
        runner.score(file, data="own.csv", task="sc")
    assert runner.score(file, data="own.csv", task="sc", margin=0.04).run.score == result.run.score
    with pytest.raises(InputError, match="add --margin 0"):
        runner.score(result.predictions, data="own.csv", task="sc")
    bare = result.predictions[["id", "prediction"]]
    assert "not in the split's shares" in repr(runner.score(bare, data="own.csv", task="sc"))
    assert runner.score(bare, data="own.csv", task="sc", margin=0).run.score == result.run.score
    first, *rest = file.read_text("utf-8").splitlines()
    file.write_text("\n".join([json.dumps(json.loads(first) | {"weight": 0.5}), *rest]), "utf-8")
    with pytest.raises(InputError, match="was edited"):
        runner.compare(result, result)


def test_the_benchmark_replays_a_full_run(labels):
    arguments = [str(evaluate(knowing(labels, 1.5)).folder), "--margin", "0.06", "--replays", "5"]
    row = CliRunner().invoke(benchmark, arguments, catch_exceptions=False).output.splitlines()[-1].split(" | ")
    assert float(row[5]) < 1 and row[7] == "100%"


def test_many_labels():
    draw, topics = random.Random(0), [f"topic{letter}" for letter in "abcdefgh"]
    gold = draw.choices(topics, [0.6**rank for rank in range(8)], k=3000)
    said = [label if draw.random() < 0.7 else draw.choice(topics) for label in gold]
    Path("topics.yaml").write_text(json.dumps({"labels": topics}))
    write_reviews(
        Path("own.csv"), [(row, f"мәтін {row}", label) for row, label in enumerate(gold)], ("id", "text", "label")
    )
    write_reviews(Path("said.csv"), enumerate(said), ("id", "prediction"))
    result = runner.score("said.csv", data="own.csv", task="topics.yaml", margin=0.04)
    rows, found = lines(result), result.metrics
    oracle = metrics.f1_score(rows.gold, rows.prediction, average="macro", sample_weight=rows.weight)
    assert found["macro_f1"] == pytest.approx(oracle) and found["n"] < 2500
    assert max(abs(end - oracle) for end in found["macro_f1_interval"]) <= 0.04
    assert np.sum(found["confusion"], 1) == pytest.approx([Counter(gold)[label] for label in topics])
    assert "estimates for the whole split" in repr(result)


def test_an_effect_is_weighted_and_on_shared_reviews(labels):
    a, b = evaluate(knowing(labels, 1), margin=0.06), evaluate(knowing(labels, 2), "b", margin=0.05)
    [effect], rows = factor_effects([a.run, b.run]), shared(a, b)
    assert effect.difference == pytest.approx(f1(rows, rows.prediction_b) - f1(rows))


def test_a_smaller_sample_of_the_same_system_is_a_repeat(labels):
    runs = [evaluate(knowing(labels, 1), margin=margin).run for margin in (0.1, 0.05)]
    assert groups(runs)[0].ranked == runs[1:]


def test_margin_0_is_a_weighted_sample_of_the_limit(labels):
    found = evaluate(knowing(labels), margin=0, limit=200).metrics
    assert (found["n"], found["sample"]["rounds"]) == (200, 1) and "not reached" not in str(found["warnings"])
