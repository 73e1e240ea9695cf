import numpy as np
import pytest
from scipy.stats import bootstrap

from benchmarks.comparisons import FIELDS, alarms, passes
from runner.scoring.jackknife import Jackknife
from runner.scoring.means import mean_interval, means_test
from runner.scoring.paired import holm


def polarity_f1(gold, predicted):
    return np.mean(
        [2 * ((gold == x) & (predicted == x)).sum() / ((gold == x).sum() + (predicted == x).sum()) for x in (0, 1)]
    )


def test_where_seeds_agree_the_interval_is_a_bootstrap_of_the_reviews():
    generator = np.random.default_rng(0)
    gold = (generator.random(2000) < 0.8).astype(int)
    a, b = (gold ^ (generator.random(2000) < rate) for rate in (0.1, 0.15))
    of_a, of_b = ([Jackknife.of(gold, each, 2)] * 3 for each in (a, b))

    def resampled(statistic):
        how = {"paired": True, "vectorized": False, "n_resamples": 2000, "method": "percentile", "random_state": 0}
        return pytest.approx(bootstrap((gold, a, b), statistic, **how).confidence_interval, abs=0.002)

    assert mean_interval(of_a) == resampled(lambda gold, a, _: polarity_f1(gold, a))
    gap = resampled(lambda gold, a, b: polarity_f1(gold, a) - polarity_f1(gold, b))
    assert means_test(of_a, of_b, same_seeds=True).interval == gap
    assert means_test(of_a, of_b[:1], same_seeds=False).interval == gap


@pytest.mark.parametrize("field", ["2 with 2 seeds", "3 seeds against 5", "4 with 3 seeds"])
def test_equal_systems_seldom_seem_to_differ(field):
    assert alarms("pc", 300, FIELDS[field], trials=300) < 0.075


def test_three_seeds_show_a_plain_gap_among_many_systems():
    assert alarms("pc", 5000, [(3, 0.05)] * 12, trials=20, handicap=0.35) > 0.6


def test_a_change_at_the_tolerance_seldom_passes_and_a_harmless_one_does():
    assert passes(7, 1000, loss=0.01, redrawn=0, trials=500) < 0.04
    assert passes(7, 10_000, loss=0, redrawn=0.1, trials=30) > 0.8


def test_holm_counts_the_tests_that_these_were_picked_from():
    assert holm([0.02, 0.001], among=6) == pytest.approx(holm([0.02, 0.001, 1, 1, 1, 1])[:2])
