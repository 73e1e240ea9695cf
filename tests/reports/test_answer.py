import shlex
import shutil
from pathlib import Path
from statistics import fmean

import pytest

from benchmarks.report import synthetic_reviews, synthetic_run
from runner.reports import cells
from runner.reports.analysis.recommendation import verdicts
from runner.reports.html.sections import Contents
from runner.store.runs import load_run
from tests.reports.conftest import unfinished, words_of


def answered(*runs, tolerance=0.01):
    """The first task's answer, its sentences, and those that give the reasons."""
    contents = Contents(verdicts(runs, tolerance))
    answer = contents.answers[0]
    return answer, " ".join(answer.lines), " ".join(contents.sections[0].articles[0].items)


def test_the_cheapest_is_chosen_among_those_within_the_tolerance_not_among_all(make_run):
    runs = make_run("cheap and poor", 0.5, 1e-7), make_run("dear", 3.2, 1e-3), make_run("thrifty", 3, 1e-5)
    answer, said, why = answered(*runs, tolerance=0.1)
    assert answer.system == "thrifty" and said.startswith("A million reviews cost about $10.")
    assert load_run(Path(shlex.split(answer.command)[-3])).spec.model == "thrifty"
    assert why.startswith("“dear” is the best of 3") and "over 1 other is not significant" in why
    assert "optimistic" in why


def test_a_clear_winner_is_recommended_and_not_called_optimistic(make_run):
    answer, _, why = answered(make_run("poor", 0.5, 1e-7), make_run("good", 3, 1e-3))
    assert (answer.system, answer.prompting) == ("good", "0-shot, prompt en")
    assert "optimistic" not in why and "settle" not in why


def test_a_winner_chosen_on_validation_is_not_called_optimistic(make_run, tmp_path):
    chosen, rival = make_run("chosen", 3.3), make_run("rival", 2.8)
    assert "optimistic" in answered(chosen, rival)[2]
    shutil.move(make_run("chosen", 3.3, split="valid").folder, tmp_path / "sweep" / "cell")
    why = answered(load_run(shutil.move(chosen.folder, tmp_path / "sweep/winner/cell")), load_run(rival.folder))[2]
    assert "optimistic" not in why and "chosen on validation" in why


@pytest.mark.parametrize("prices", [(1e-3, None), (None, 1e-5)])
def test_an_unknown_price_is_neither_lower_nor_higher(make_run, prices):
    answer, _, why = answered(make_run("dear", 3.2, prices[0]), make_run("thrifty", 3, prices[1]), tolerance=0.1)
    assert answer.system == "dear"
    assert "perhaps cheaper: thrifty" in why


def test_with_no_price_the_answer_gives_the_time_and_how_to_get_one(make_run):
    _, said, why = answered(make_run(backend="baseline"))
    assert said.startswith("Its price is unknown. A million reviews take about 100 seconds.")
    assert "--hourly-rate" in why and "--price" in why


@pytest.mark.parametrize(
    ("usd_per_1000", "words"),
    [(0, "nothing"), (0.00000487, "less than a cent"), (0.00123, "about $1.23"), (12.345, "about $12,300")],
)
def test_a_price_reads_as_one_would_say_it(usd_per_1000, words):
    assert cells.per_million(usd_per_1000) == words


@pytest.mark.parametrize(
    ("skill", "n", "words"),
    [
        (0.5, 400, "is worse than"),
        (4, 400, "is better than"),
        (1.5, 400, "may be as good as"),
        (1.46, 16_797, "is as good as"),
    ],
)
def test_the_gap_to_the_paper_is_weighed_against_noise(make_run, skill, n, words):
    run = make_run(skill=skill, n=n)
    _, said, why = answered(run)
    assert f"It {words} the paper's model" in said and f"{run.score.macro_f1:.3f} against 0.814" in said
    assert ("scored a sample" in why) == (n == 400)


def test_an_interval_that_just_misses_zero_shows_it():
    assert cells.difference_interval((-0.029, -0.0002)).text == "−0.029 to −0.000"
    assert cells.difference_interval((-1e-17, 0.0)).text == "+0.000 to +0.000"


def test_the_paper_meets_the_mean_over_seeds_with_their_noise(make_run):
    seeds = [make_run(skill=skill, n=2000, shots=2, seed=seed) for seed, skill in enumerate([2.5, 1.2, 1.5])]
    assert "better than" in answered(seeds[0])[1]
    said = answered(*seeds)[1]
    assert "may be as good as" in said and f"{fmean(run.score.macro_f1 for run in seeds):.3f} against" in said


def test_other_reviews_get_no_comparison_with_the_paper(make_run):
    _, said, why = answered(make_run(data="sample"))
    assert "paper" not in said and "not the paper's test reviews" in why


def test_an_incomplete_run_never_wins_and_an_hourly_rate_is_an_assumption(make_run):
    local = make_run("whole", 1, 1e-6, backend="vllm", hourly_rate=0.1)
    answer, _, why = answered(unfinished(make_run("cut", 5)), local)
    assert answer.system == "whole"
    assert "“cut” answered only 370 of 400" in why and "assume $0.10 per device-hour" in why


def test_the_answer_warns_of_few_reviews_and_of_incomplete_runs(make_run):
    assert "rests on only 20 reviews" in answered(make_run(n=20))[1]
    said = answered(unfinished(make_run("cut", 5)), make_run("whole"))[1]
    assert "Not ranked: 1 incomplete run." in said and "rests on" not in said


def test_a_respelling_is_never_the_answer_nor_a_rival(make_run):
    answer, _, why = answered(make_run(skill=2), make_run(skill=3, text="latin"))
    assert answer.system and "Latin" not in answer.system and "passes over it" in why
    why = answered(make_run(skill=3.3), make_run(skill=2.8, text="latin"), make_run("poor", 0.5))[2]
    assert "optimistic" not in why and "significant, leaving aside respellings" in why


def test_a_best_system_on_another_sample_is_not_said_to_be_on_the_shared_reviews(tmp_path):
    reviews = synthetic_reviews("pc", 2000)
    parts = {"larger": (reviews[:1100], 1), "better": (reviews[1050:], 3)}
    runs = [synthetic_run(tmp_path / x, *part, None, backend="openai", model=x) for x, part in parts.items()]
    answer, _, why = answered(*runs)
    assert answer.basis.startswith("Scored on its own 950 reviews") and "on its own 950 reviews." in why


def test_two_files_with_one_name_are_told_apart(tmp_path):
    cell = {"backend": "openai", "model": "m"}
    runs = [
        synthetic_run(tmp_path / x, synthetic_reviews("pc", 200, seed), 1, None, data=f"/home/{x}/reviews.csv", **cell)
        for seed, x in enumerate(("shop", "bank"))
    ]
    basis = answered(*runs)[0].basis
    assert "shop/reviews.csv" in basis and "bank/reviews.csv" in basis and "home" not in basis


def test_a_full_run_and_a_sample_get_one_answer_that_says_which_score_is_of_which_reviews(make_run, tmp_path):
    full, cell = make_run("full", 3, n=2000), {"backend": "openai", "model": "sampled", "limit": 300}
    sample = synthetic_run(tmp_path / "sample", synthetic_reviews("pc", 2000)[:300], 1, None, **cell)
    (answer,), why = Contents(verdicts([full, sample])).answers, answered(full, sample)[2]
    assert answer.system == "full" and f"{full.score.macro_f1:.3f} against" in answer.lines[0]
    assert answer.basis.endswith("300 shared reviews. The score is on all its 2,000.")
    assert f"on the 300 shared reviews, and {full.score.macro_f1:.3f} on all its 2,000." in why


def test_a_task_has_one_answer_whatever_reviews_its_runs_scored(make_run, report_on):
    elsewhere = make_run("tried on validation", 4, split="valid")
    page = report_on(elsewhere, make_run("tested"), make_run("other task", task="sc"))
    answers = words_of(page, "answer")
    assert answers.count("Use ") == 2 and "Use tested" in answers and "Use other task" in answers
    assert "“tried on validation” was not scored on these reviews" in answers
    assert "does not follow these reviews: they are for choosing" in words_of(page, "why")


@pytest.mark.parametrize("validated", [False, True])
@pytest.mark.parametrize(("cheap_skill", "mentioned"), [(2.2, True), (0.3, False)])
def test_the_answer_tells_of_a_much_cheaper_cascade(make_run, validated, cheap_skill, mentioned):
    runs = [
        make_run(name, skill, usd, backend=backend, split=split, n=3000)
        for name, backend, skill, usd in [("svm", "baseline", cheap_skill, 1e-6), ("llm", "openai", 2.5, 1e-3)]
        for split in ("test", "valid")[: 1 + validated]
    ]
    answer, said, _ = answered(*runs)
    assert answer.system == "llm" and ("A cascade that asks “svm” first may do as well" in said) == mentioned
