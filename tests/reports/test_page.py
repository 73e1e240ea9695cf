import csv
import json
import re
import subprocess
import sys
from collections import Counter

import pytest
from sklearn.metrics import f1_score

import runner
from benchmarks.report import synthetic_reviews, synthetic_run
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.recommendation import verdicts
from runner.reports.html.page import write_report
from runner.reports.html.profiles import slice_comparisons
from runner.store.runs import find_runs
from tests.reports.conftest import HOSTILE, sections_of, unfinished, words_of

SECTION = re.compile('<section id="(.*?)"(.*?)</section>', re.DOTALL)


def test_the_export_holds_every_table_and_figure_of_the_page(make_run, report_on, tmp_path):
    runs = [make_run("linear", 1, 1e-7, backend="baseline"), *(make_run("llm", 2, 1e-4, shots=k) for k in (0, 2))]
    page = report_on(*runs, export=tmp_path / "export")
    kinds = Counter(path.suffix for path in (tmp_path / "export").rglob("*.*"))
    tables, figures = page.count("<table"), page.count("<figure")
    assert kinds == dict.fromkeys([".md", ".csv", ".tex"], tables) | dict.fromkeys([".svg", ".pdf", ".txt"], figures)
    assert figures == 4
    (leaderboard,) = (tmp_path / "export").glob("*/leaderboard.csv")
    rows = csv.DictReader(leaderboard.read_text(encoding="utf-8-sig").splitlines())
    assert [float(row["Macro-F1"]) for row in rows] == sorted((run.score.macro_f1 for run in runs), reverse=True)


def test_the_sections_come_in_order_each_has_a_link_and_no_id_repeats(make_run, report_on):
    runs = [make_run("linear", 1, 1e-7, backend="baseline"), *(make_run("llm", 2, 1e-4, shots=k) for k in (0, 2))]
    page = report_on(*runs, make_run(task="sc", usd=1e-3))
    sections = ["answer", "why", "leaderboard", "cost", "ablations", "cascade", "failures", "errors"]
    assert sections_of(page) == re.findall('href="#(.*?)"', page.partition("</nav>")[0]) == sections
    assert max(Counter(re.findall(' id="(.*?)"', page)).values()) == 1


def test_one_run_has_no_empty_section_and_no_word_on_what_is_not_there(make_run, report_on):
    page = report_on(make_run(usd=1e-3))
    assert sections_of(page) == ["answer", "why", "leaderboard", "failures", "errors"]
    assert not re.search("sort|pareto|cascade|ablation|within 0|best of \\d", words_of(page).lower())


def test_a_run_with_no_errors_has_no_error_browser(make_run, report_on):
    page = report_on(make_run(skill=9, n=50))
    assert "errors" not in sections_of(page) and "Browse its errors" not in page


def test_a_report_with_no_price_says_how_to_get_one_and_draws_no_cost(make_run, report_on):
    page = report_on(make_run("a"), make_run("b"))
    assert "--hourly-rate" in page
    assert "Speed against macro-F1" in page
    assert "Cost against macro-F1" not in page


def test_an_incomplete_run_gives_its_reason_and_no_count_of_errors(make_run, report_on):
    run = unfinished(make_run("cut"))
    run.summary.stopped = "The budget of $1 is spent."
    page = report_on(run)
    assert sections_of(page) == ["answer"]
    assert "No answer yet “cut” answered only 370 of 400 reviews. The budget of $1 is spent." in words_of(page)
    page = report_on(run, make_run("whole"))
    assert "The budget of $1 is spent." in words_of(page, "why")
    assert "cut (incomplete: 370 of 400 answered)" in words_of(page, "leaderboard")


def test_each_term_is_explained_once_in_the_section_that_first_uses_it(make_run, report_on):
    runs = [make_run("llm", 1 + k, 1e-4, shots=k, calibrate=50 * k, task=task) for k in (0, 2) for task in ("pc", "sc")]
    page = report_on(*runs, make_run("linear", 1, 1e-7, backend="baseline"))
    explained = {name: re.findall("<div><dt>(.*?)</dt>", html) for name, html in re.findall(SECTION, page)}
    assert {"Macro-F1", "Shots", "Calibration"} <= set(explained["answer"])
    assert "95% interval" in explained["why"] and "Pareto front" in explained["cost"]
    assert max(Counter(term for terms in explained.values() for term in terms).values()) == 1


def test_systems_stand_side_by_side_on_the_slices_of_the_reviews_that_they_share(make_run, tmp_path):
    full, reviews = make_run("full", 3, n=2000), synthetic_reviews("pc", 2000)[:400]
    sample = synthetic_run(tmp_path / "sample", reviews, 1, None, backend="openai", model="sampled", limit=400)
    table = slice_comparisons(Group([full, sample]))[0]
    assert table.columns[1] == "appstore (n = 100)"
    for row, run in zip(table.rows, (full, sample), strict=False):
        gold, said = zip(*((each.gold, each.prediction) for each in run.predictions[:400:4]), strict=True)
        assert row[1].value == pytest.approx(f1_score(gold, said, average="macro"))


def test_an_effect_has_one_direction_and_names_its_winner(make_run, report_on):
    runs = [make_run(skill=3, prompt="kk"), make_run(skill=1, prompt="en")]
    for given in (runs, runs[::-1]):
        row = re.search(r">prompt<.*?</tr>", report_on(*given), re.DOTALL)[0]
        assert re.findall(r">([^<>\n]+)<", row)[1:4] == ["en", "kk", "kk"]


def test_no_name_review_reply_or_warning_becomes_markup(make_run, report_on):
    run = make_run(HOSTILE, usd=1e-3)
    run.summary.warnings.append(HOSTILE)
    runs = run, make_run(backend="baseline"), make_run(f"unpriced {HOSTILE}")
    for index, rows in enumerate(zip(*(each.predictions for each in runs), strict=True)):
        for each in rows:
            each.text, each.answer, each.id = HOSTILE, HOSTILE, f"{HOSTILE}{index}"
    page = report_on(*runs)
    assert page.count("<script") == page.count("</script") == 2
    assert "<img" not in page and "<!--" not in page
    assert HOSTILE in json.loads(re.search('id="mistakes-data">(.*?)</script>', page)[1])["values"]


def test_no_credential_or_folder_among_the_settings_reaches_the_page(make_run, report_on):
    option = {"extra_headers": {"X-Api-Key": "s3cret"}, "hf_token": "s3cret", "lora": "/s3cret/adapter"}
    page = report_on(make_run(), make_run(option=option), make_run(base_url="https://me:s3cret@host/v1?key=s3cret"))
    assert "lora=adapter" in page
    assert "s3cret" not in page


def test_validation_runs_give_the_test_runs_a_threshold(make_run, report_on):
    runs = [
        make_run(backend, skill, usd, backend=backend, split=split, n=3000)
        for backend, skill, usd in [("baseline", 2.2, 1e-6), ("openai", 2.5, 1e-3)]
        for split in ("test", "valid")
    ]
    page = report_on(*runs)
    assert "is to ask “baseline” first, and send “openai” " in page
    assert "<code>python -m runner cascade</code>, given" in page


def test_reporting_keeps_no_predictions_in_memory(make_run, report_on, tmp_path):
    make_run("linear", backend="baseline"), make_run(shots=0), make_run(shots=2)
    runs = find_runs([tmp_path / "runs"])
    report_on(*runs)
    assert not any("predictions" in vars(run) or "openings" in vars(run) for run in runs)


@pytest.mark.parametrize("out", ["runs", "runs/run1/metrics.json"])
def test_a_report_replaces_nothing_but_a_page(make_run, tmp_path, out):
    with pytest.raises(runner.InputError, match=r"not an \.html file"):
        write_report(verdicts([make_run(n=9)]), tmp_path / out)


def test_the_command_loads_no_model_and_needs_no_utf8_locale(make_run, tmp_path, monkeypatch):
    make_run("қазақ")
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, "-X", "importtime", "-m", "runner", "report", "runs", "--out", "out/r.html"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"torch", "transformers", "vllm", "openai"}
    assert "қазақ" in (tmp_path / "out" / "r.html").read_text(encoding="utf-8")
