"""Class shares, against algebra and simulation."""

import numpy as np
import pytest

from benchmarks.shares import THREE, measure, simulate
from runner.scoring.shares import estimate_shares

# The svm baseline's confusion counts on KazSAnDRA's SC test set.
SC = np.array(
    [
        [1394, 462, 281, 109, 258, 0],
        [164, 108, 111, 50, 57, 0],
        [143, 146, 199, 134, 98, 0],
        [110, 101, 239, 371, 318, 0],
        [983, 594, 986, 1952, 8148, 0],
    ]
)
PC3 = THREE[:5, :3].T @ SC @ THREE
BINARY = np.array([[800, 200, 0], [600, 3400, 0]])
UNREAD = np.array([[500, 100, 400], [300, 3500, 200]])


def shares(measured, answers):
    return [each[0] for each in estimate_shares(np.array(measured), np.array([answers]))]


def test_two_classes_give_rogan_and_gladens_estimate_and_the_delta_methods_interval():
    share, low, high, misfit = shares(BINARY, [29_000, 71_000, 0])
    expected = (0.29 - 0.15) / (0.8 - 0.15)
    variance = sum(
        rate * (1 - rate) * (part**2 / size + part / 100_000)
        for rate, part, size in [(0.8, expected, 1000), (0.15, 1 - expected, 4000)]
    )
    margin = 1.96 * variance**0.5 / 0.65
    assert [share[0], low[0], high[0]] == pytest.approx([expected, expected - margin, expected + margin], abs=5e-4)
    assert (low[1], misfit) == (pytest.approx(1 - high[0], abs=1e-4), False)


@pytest.mark.parametrize("counts", [PC3, UNREAD, np.column_stack([200 * np.eye(12) + 3, np.ones(12)])])
def test_answers_that_match_the_rates_give_back_their_mix(counts):
    mix = np.random.default_rng(0).dirichlet(np.full(len(counts), 5))
    share, low, high, _ = shares(1000 * counts, 10**6 * mix @ (counts / counts.sum(1, keepdims=True)))
    assert share == pytest.approx(mix, abs=1e-3)
    assert ((low < mix) & (mix < high) & (high - low < 0.1)).all()


@pytest.mark.parametrize(
    ("counts", "reviews", "evenly", "rows", "shifted", "trials"),
    [
        (BINARY, 300, False, 200_000, True, 1000),
        (BINARY, 5000, False, 100, False, 1000),
        (UNREAD, 300, True, 5000, True, 1000),
        (PC3, 2000, False, 200_000, False, 400),
        (SC, 2000, True, 2000, True, 200),
    ],
)
def test_the_intervals_cover_the_truth_95_times_in_100(counts, reviews, evenly, rows, shifted, trials):
    covered, _ = simulate(counts, measure(counts, reviews, trials, evenly), rows, shifted)
    assert 0.93 <= covered.mean() <= 0.97


@pytest.mark.parametrize(
    ("measured", "answers"),
    [
        ([[0, 200, 0], [0, 800, 0]], [0, 5000, 0]),
        ([[52, 48, 0], [195, 205, 0]], [2500, 2500, 0]),
        ([[0, 0, 0], [10, 90, 0]], [500, 4500, 0]),
    ],
    ids=["majority", "coin", "unmeasured class"],
)
def test_a_system_that_cannot_tell_gives_no_bounds(measured, answers):
    _, low, high, misfit = shares(measured, answers)
    assert (low.tolist(), high.tolist(), misfit) == ([0, 0], [1, 1], False)


def test_a_few_reviews_without_an_error_leave_doubt():
    share, low, high, _ = shares([[10, 0, 0], [0, 10, 0]], [3000, 7000, 0])
    assert share[0] == pytest.approx(0.3, abs=0.005)
    assert high[0] - low[0] > 0.2


def test_answers_that_no_mix_explains_are_flagged():
    assert shares(BINARY, [200, 9800, 0])[3]
    assert shares(BINARY, [2000, 5000, 3000])[3]
    assert not shares(BINARY, [1480, 8520, 0])[3]
