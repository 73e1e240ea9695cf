from copy import copy

import numpy as np
import pytest
from sklearn.metrics import f1_score

from runner.reports.analysis.cascade import cascades
from runner.reports.analysis.grouping import Group
from runner.reports.html.cascade import advice
from runner.store.records import Calibration


@pytest.fixture
def pair(make_run):
    def make(split="test", llm_skill=2.5, **settings):
        cheap = make_run("cheap", 1.5, 1e-6, backend="baseline", split=split, **settings)
        return [cheap, make_run("llm", llm_skill, 1e-3, split=split, **settings)]

    return make


def cascade_of(scored, *others):
    (cascade,) = cascades(Group(scored), [*scored, *others])
    return cascade


def certainty(prediction):
    return max(prediction.probabilities.values())


def calibrated(run, validation, biases=(0, 0)):
    run.summary.calibration = Calibration(len(validation), list(biases), [1])
    run.validation = validation


def test_the_curve_sends_the_least_certain_and_pays_for_those_very_reviews(pair):
    cheap, llm = pair()
    for each in llm.predictions:
        each.cost_usd = len(each.text) * 1e-6
    steps = cascade_of([cheap, llm]).steps
    sent = set(sorted(range(400), key=lambda at: certainty(cheap.predictions[at]))[:100])
    labels = [(llm if at in sent else cheap).predictions[at].prediction for at in range(400)]
    assert steps[5].share == pytest.approx(0.25)
    assert steps[5].macro_f1 == pytest.approx(
        f1_score([each.gold for each in llm.predictions], labels, average="macro")
    )
    assert steps[5].usd_per_1000 == pytest.approx((400e-6 + sum(llm.predictions[at].cost_usd for at in sent)) / 0.4)
    assert (steps[0].macro_f1, steps[-1].macro_f1) == (cheap.score.macro_f1, llm.score.macro_f1)


def test_one_unknown_price_leaves_every_step_unknown(make_run):
    cascade = cascade_of([make_run("cheap", backend="baseline", dtype="float32"), make_run("llm", 2.5, 1e-3)])
    assert {step.usd_per_1000 for step in cascade.steps} == {None}
    assert cascade.steps[-1].seconds_per_1000 > cascade.steps[0].seconds_per_1000 > 0


def test_without_validation_for_both_there_is_no_threshold(pair, make_run):
    scored = pair()
    another_system = make_run("llm", 2.5, split="valid", shots=3)
    cascade = cascade_of(scored, pair("valid")[0], another_system)
    assert cascade.recommendation is None
    assert "runner cascade" in advice(cascade, Group(scored))


def test_the_threshold_follows_validation_even_where_the_test_disagrees(pair):
    scored = pair()
    useful = cascade_of(scored, *pair("valid")).recommendation
    assert 0 < useful.threshold < 1
    assert useful.step.share == pytest.approx(np.mean([certainty(x) < useful.threshold for x in scored[0].predictions]))
    useless = cascade_of(scored, *pair("valid", llm_skill=0.01)).recommendation
    assert useless.step.share < useful.step.share / 4
    assert useless.step.macro_f1 < useful.step.macro_f1


def test_a_test_run_never_chooses_for_a_validation_run_nor_a_run_for_itself(pair):
    alone = cascade_of(pair("valid")).recommendation
    assert alone.cross_fitted
    assert cascade_of(pair("valid"), *pair("test", llm_skill=0.01)).recommendation == alone
    scored = pair()
    for run in scored:
        calibrated(run, run.predictions)
    assert cascade_of(scored).recommendation is None


def test_calibration_reviews_are_read_with_the_fitted_biases(pair):
    scored, validation = pair(), pair("valid")
    expected = cascade_of(scored, *validation).recommendation.threshold
    for run, held in zip(scored, validation, strict=True):
        skewed = list(map(copy, held.predictions))
        for each in skewed:
            odds = each.probabilities["negative"] / each.probabilities["positive"] * np.exp(3)
            each.probabilities = {"negative": odds / (1 + odds), "positive": 1 / (1 + odds)}
            each.prediction = "negative" if odds > 1 else "positive"
        calibrated(run, skewed, biases=(-3, 0))
    assert cascade_of(scored).recommendation.threshold == pytest.approx(expected)
    scored[0].summary.calibration.weights = [0.3, 0.9]
    assert cascade_of(scored).recommendation is None


def test_a_weaker_pair_with_validation_is_added(pair, make_run):
    scored = [*pair(), make_run("better llm", 4, 1e-2)]
    found = cascades(Group(scored), [*scored, *pair("valid")])
    assert [(each.llm, each.recommendation is not None) for each in found] == [("better llm", False), ("llm", True)]


def test_a_cascade_needs_a_cheaper_run_whose_certainty_varies(pair, make_run):
    cheap, llm = pair()
    assert cascades(Group([llm, make_run("as dear", usd=9e-4)]), []) == []
    assert cascade_of([llm, make_run("small llm", usd=1e-5)]).cheap == "small llm"
    for each in cheap.predictions:
        each.probabilities = {"negative": 0.2, "positive": 0.8}
    assert cascades(Group([cheap, llm]), []) == []


def test_a_cascade_that_falls_short_of_the_best_run_is_not_recommended(pair):
    scored = pair()
    cascade = cascade_of(scored, *pair("valid", llm_skill=0.01))
    assert advice(cascade, Group(scored)).count("which is worse by over 0.01") == 1
