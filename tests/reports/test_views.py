from statistics import fmean, stdev

import pytest
from sklearn.metrics import confusion_matrix

from runner.reports.analysis.grouping import Group, groups
from runner.reports.analysis.naming import names
from runner.reports.charts.shots import shot_series
from runner.reports.views import confusion_table, effects_table, leaderboard, seeds_table, slice_tables
from tests.reports.conftest import unfinished


def column(table, name, part="text"):
    return [getattr(row[table.columns.index(name)], part) for row in table.rows]


def test_runs_on_other_tasks_or_reviews_are_never_ranked_together(make_run):
    runs = [make_run(n=100, limit=100), make_run(task="sc"), make_run("a"), make_run(split="valid"), make_run("b")]
    assert [(group.title, len(group.runs)) for group in groups(runs)] == [
        ("Polarity (PC): KazSAnDRA test set, 400 reviews", 2),
        ("1-5 score (SC): KazSAnDRA test set, 400 reviews", 1),
        ("Polarity (PC): KazSAnDRA test set, a sample of 100 reviews", 1),
        ("Polarity (PC): KazSAnDRA validation set, 400 reviews", 1),
    ]


def test_a_limit_above_the_size_of_the_split_is_no_sample(make_run):
    assert not groups([make_run(limit=100_000)])[0].is_sample


def test_the_leaderboard_ranks_complete_runs_and_lists_the_rest(make_run):
    table = leaderboard(Group([unfinished(make_run("cut", 5)), make_run("weak", 0.5, usd=2e-4), make_run("strong", 3)]))
    assert column(table, "#") == ["1", "2", "–"]
    assert column(table, "System") == ["strong", "weak", "cut (incomplete: 370 of 400 answered)"]
    assert column(table, "$ per 1,000", "value") == [None, pytest.approx(0.2), None]
    assert column(table, "Macro-F1")[2] == "–"
    assert "MAE" not in table.columns


def test_the_leaderboard_shows_what_producing_cost_not_what_the_last_command_paid(make_run):
    run = make_run(task="sc", usd=1e-3)
    run.summary.invocation.paid_usd = 0.0
    table = leaderboard(Group([run]))
    assert column(table, "$ per 1,000") == ["1.00"]
    assert column(table, "Kappa", "value") == [run.score.quadratic_kappa]


@pytest.mark.parametrize("settings", [{"data": "sample"}, {"data": "/home/me/mine.csv"}, {"split": "valid"}])
def test_only_the_papers_test_reviews_are_set_beside_it(make_run, settings):
    run = make_run(**settings)
    assert "paper" not in leaderboard(Group([run])).note
    assert "Paper" not in slice_tables(run)[0].columns
    assert "/home/me" not in leaderboard(Group([run])).title


def test_domains_stand_beside_the_papers_and_a_sample_says_so(make_run):
    domains, _, forms = slice_tables(make_run(limit=400))
    assert dict(zip(column(domains, "Domain"), column(domains, "Paper"), strict=True)) == {
        "appstore": "0.80",
        "bookstore": "0.77",
        "mapping": "0.86",
        "market": "0.87",
    }
    assert "sample" in domains.note
    assert sum(column(forms, "Reviews", "value")) == 400
    assert "Russian words mixed in" in column(forms, "Writing form")


def test_the_confusion_table_has_gold_rows_and_a_column_for_no_label(make_run):
    run = make_run(task="sc")
    expected = confusion_matrix(*zip(*((each.gold, each.prediction) for each in run.predictions), strict=True))
    assert [[cell.value for cell in row[1:]] for row in confusion_table(run).rows] == expected.tolist()
    run.score.unread[1] = 7
    assert column(confusion_table(run), "no label") == ["0", "7", "0", "0", "0"]


def test_names_carry_only_what_differs(make_run):
    runs = [
        make_run("qwen", n=9),
        make_run("qwen", n=9, shots=5),
        make_run("qwen", n=9, shots=5, select="similar"),
        make_run("gemma", n=9, shots=5, prompt="kk"),
        make_run("tfidf", n=9, backend="baseline"),
        make_run("tfidf", n=9, backend="baseline", calibrate=200),
    ]
    assert names(runs) == [
        "qwen, 0-shot",
        "qwen, 5-shot, balanced",
        "qwen, 5-shot, similar",
        "gemma, 5-shot",
        "tfidf",
        "tfidf, calibrated on 200",
    ]


def test_names_are_distinct_and_hold_no_folder_or_password(make_run):
    runs = [
        make_run("a", n=9, base_url="https://me:secret@one.example/v1"),
        make_run("a", n=9, base_url="https://two.example/v1"),
        make_run("b", n=9, prompt="/home/me/x/p.j2"),
        make_run("b", n=9, prompt="/home/me/y/p.j2"),
        make_run("c", n=9, option={"top_p": 0.5}),
        make_run("c", n=9),
    ]
    expected = ["a, base url one.example", "a, base url two.example", "b (run3)", "b (run4)", "c, top_p=0.5", "c"]
    assert names(runs) == expected
    assert len(set(names([runs[0], runs[0]]))) == 2


def test_a_seed_never_hides_another_difference(make_run):
    runs = [make_run(n=9, shots=2, seed=seed, revision=revision) for seed, revision in enumerate("ab")]
    assert names(runs) == ["model, revision a, seed 0", "model, revision b, seed 1"]


def test_seeds_and_effects_of_a_sweep(make_run):
    runs = {(k, seed): make_run(skill=1 + k / 4, shots=k, seed=seed) for k in (0, 4) for seed in range(3)}
    scores = {k: [runs[k, seed].score.macro_f1 for seed in range(3)] for k in (4, 0)}
    given = [*runs.values(), unfinished(make_run(shots=4, seed=9))]
    seeds, effects = seeds_table(Group(given)), effects_table(Group(given))
    assert column(seeds, "System") == ["model, 4-shot"]
    assert column(seeds, "Spread", "value") == pytest.approx([stdev(scores[4])])
    assert [cell.text for cell in effects.rows[0][:3]] == ["shots", "0", "4"]
    assert column(effects, "Change in macro-F1", "value") == pytest.approx([fmean(scores[4]) - fmean(scores[0])])


def test_one_zero_shot_run_starts_the_line_of_each_way_to_select(make_run):
    zero = make_run(n=9)
    runs = [zero, *(make_run(n=9, shots=k, select=how) for how in ("balanced", "similar") for k in (2, 4))]
    series = shot_series(Group([*runs, make_run("alone", n=9, shots=2), make_run(n=9, backend="baseline")]))
    assert {each.name: [entry.run.spec.shots for entry in each.entries] for each in series} == {
        "model, balanced": [0, 2, 4],
        "model, similar": [0, 2, 4],
    }
    assert all(each.entries[0].runs == [zero] for each in series)
