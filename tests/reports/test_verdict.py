import pytest

from runner.reports import verdict
from runner.reports.grouping import Group
from runner.reports.verdict import caveats, findings, standings
from runner.scoring.paired import Difference
from tests.reports.conftest import unfinished


def answer(*runs):
    group = Group(list(runs))
    others = standings(group)
    return findings(group, others), " ".join(caveats(group, others))


def test_the_cheapest_is_chosen_among_ties_not_among_all(make_run):
    runs = make_run("cheap and poor", 0.5, 1e-7), make_run("dear", 3.2, 1e-3), make_run("thrifty", 3, 1e-5)
    assert runs[1].score.macro_f1 > runs[2].score.macro_f1
    (best, cheapest, _), notes = answer(*runs)
    assert (best.subject, cheapest.subject, cheapest.figure) == ("dear", "thrifty", "$0.01")
    assert "1 other run can't be told from it" in best.rest
    assert "optimistic" in notes


def test_a_clear_winner_is_its_own_cheapest_and_not_called_optimistic(make_run):
    (best, cheapest, _), notes = answer(make_run("poor", 0.5, 1e-7), make_run("good", 3, 1e-3))
    assert best.subject == cheapest.subject == "good"
    assert "optimistic" not in notes


def test_an_unknown_price_is_not_the_cheapest(make_run):
    (_, cheapest, _), _ = answer(make_run("dear", 3.2, 1e-3), make_run("thrifty", 3, None))
    assert cheapest.subject == "dear"
    assert "1 with no known price might be cheaper" in cheapest.rest


def test_with_no_price_the_answer_says_how_to_get_one(make_run):
    (_, cheapest, _), _ = answer(make_run("dear", 3.2), make_run("thrifty", 3))
    assert "$" not in cheapest.figure
    assert all(words in cheapest.rest for words in ("--hourly-rate", "--price", "The fastest of them, “thrifty”"))


def test_ties_are_decided_after_holms_correction(make_run, monkeypatch):
    monkeypatch.setattr(verdict, "paired_test", lambda *_: Difference(-0.01, (-0.02, -0.001), 0.03))
    runs = [make_run(name, n=20) for name in "abc"]
    assert [each.tied for each in standings(Group(runs[:2]))] == [False]
    assert [each.tied for each in standings(Group(runs))] == [True, True]


@pytest.mark.parametrize(
    ("skill", "words"),
    [
        (0.5, "below it, which is more than the noise"),
        (1.5, "within the noise"),
        (4, "above it, which is more than the noise"),
    ],
)
def test_the_gap_to_the_paper_is_weighed_against_noise(make_run, skill, words):
    (*_, paper), _ = answer(make_run(skill=skill, limit=400))
    assert (paper.subject, paper.figure) == ("RemBERT IB", "0.814")
    assert words in paper.rest
    assert "scored a sample" in paper.rest


def test_other_reviews_get_no_comparison_with_the_paper(make_run):
    found, notes = answer(make_run(data="sample"))
    assert [each.heading for each in found] == ["Best", "Cheapest of the best"]
    assert "not the paper's test reviews" in notes


def test_an_incomplete_run_never_wins_and_an_hourly_rate_is_an_assumption(make_run):
    local = make_run("whole", 1, 1e-6, backend="vllm", hourly_rate=0.1)
    (best, *_), notes = answer(unfinished(make_run("cut", 5)), local)
    assert best.subject == "whole"
    assert "Incomplete, so not ranked: cut" in notes
    assert "assume $0.10 per device-hour" in notes
