import re
import subprocess
from pathlib import Path
from statistics import fmean, stdev

import pandas as pd
import pytest
import yaml
from sklearn.metrics import f1_score

import runner
from benchmarks.report import synthetic_reviews, synthetic_run
from runner.reports.analysis.recommendation import verdicts
from runner.reports.paper_table import write_paper_table
from tests.reports.conftest import unfinished
from tests.scripted import knowing, sample_labels

OTHER = {"positive": "negative", "negative": "positive"}
AWKWARD = ["Қазақ_моделі-Ё", "svm → gpt", "100% R&D #1 $x^2$ {a}~", r"[2] *\input{x}", "中文 😀 naïve ə", "x" * 150]


def table(*runs, reference=None):
    """The CSV file, without the published models."""
    write_paper_table(verdicts(runs, reference=reference), Path())
    return pd.read_csv("paper-table.csv").query("Kind != 'Published'")


def text(suffix):
    return Path(f"paper-table.{suffix}").read_text("utf-8")


def f1(run, n=None):
    rows = run.predictions[:n]
    return f1_score([each.gold for each in rows], [each.prediction for each in rows], average="macro")


def test_a_row_has_both_tasks_with_seeds_marks_and_cost(make_run):
    seeds = {task: [make_run("big", 2.5, 2e-5, task=task, shots=5, seed=x) for x in range(3)] for task in ("sc", "pc")}
    weak = make_run("svm", 0.5, backend="baseline")
    rows = table(*seeds["sc"], *seeds["pc"], weak).set_index("System")
    assert list(rows.index) == ["svm", "big"]
    for task, runs in seeds.items():
        figures = rows.loc["big", [f"{task.upper()} {name}" for name in ("macro-F1", "spread", "$ per million")]]
        assert list(figures) == pytest.approx([fmean(map(f1, runs)), stdev(map(f1, runs)), 20])
    mean, spread = rows.loc["big", ["PC macro-F1", "PC spread"]]
    assert rf"\textbf{{{mean:.3f}}} $\pm$ {spread:.3f} & 20.00 & " in text("tex")
    assert f"| {f1(weak):.3f}† | – | – | – |" in text("md") and f"**{mean:.3f} ± {spread:.3f}**" in text("md")
    assert r"RemBERT & fine-tuned & \textbf{0.81} & -- & \textbf{0.39} & -- \\" in text("tex")
    for words in ("400 reviews", "over 3 seeds", "† Worse than the best", "Bold:", "a million reviews", "Yeshpanov"):
        assert words in text("md")
    assert "§" not in text("md") and "‡" not in text("md")


def test_validation_chooses_even_where_the_test_set_disagrees(make_run):
    skills = {("pc", "en"): (2, 1), ("pc", "kk"): (1, 2), ("sc", "en"): (1, 2), ("sc", "kk"): (2, 1)}
    valid, test = (
        {key: make_run(skill=both[at], task=key[0], prompt=key[1], split=split) for key, both in skills.items()}
        for at, split in enumerate(("valid", "test"))
    )
    [row] = table(*test.values(), *valid.values()).to_dict("records")
    assert [row["PC macro-F1"], row["SC macro-F1"]] == pytest.approx([f1(test["pc", "en"]), f1(test["sc", "kk"])])
    assert "| PC: 0-shot, prompt en§; SC: 0-shot, prompt kk§ |" in text("md")

    rows = table(*test.values())
    assert list(rows["PC settings"]) == list(rows["SC settings"]) == ["0-shot, prompt en", "0-shot, prompt kk"]
    assert "validation" not in text("md")
    assert len(table(*valid.values())) == 2 and "validation set, 400 reviews" in text("md")


def test_a_setting_that_was_never_validated_keeps_its_row(make_run):
    runs = [make_run(skill=2, split="valid"), make_run(skill=1, split="valid", prompt="kk")]
    rows = table(*runs, make_run(), make_run(prompt="kk"), make_run(temperature=0.5))
    assert list(rows["PC settings"].str.removeprefix("0-shot, prompt en, ")) == ["temperature 0.0", "temperature 0.5"]
    assert list(rows["PC chosen on validation"]) == ["yes", "no"]


def test_all_are_scored_on_the_shared_reviews_and_a_smoke_test_is_left_out(tmp_path, caplog):
    reviews, sizes = synthetic_reviews("pc", 1000), {"full": 1000, "sampled": 300, "smoke": 10}
    runs = [synthetic_run(tmp_path / x, reviews[:n], 1.5, None, backend="openai", model=x) for x, n in sizes.items()]
    with caplog.at_level("INFO", "runner"):
        rows = table(*runs).set_index("System")
    assert rows["PC macro-F1"].to_dict() == pytest.approx({run.spec.model: f1(run, 300) for run in runs[:2]})
    assert "300 shared reviews" in text("md") and "not on the same reviews for PC" in text("md")
    assert "leaves out smoke on PC" in caplog.text and "ost" not in text("md")


def test_the_best_and_the_marks_are_not_those_of_a_lucky_sample(tmp_path):
    reviews = synthetic_reviews("pc", 3000)
    wrong = {"good": range(60), "lucky": range(300, 900), "sampled": range(100)}
    runs = []
    for name, rows in wrong.items():
        said = [(each.id, OTHER[each.label] if at in rows else each.label) for at, each in enumerate(reviews)]
        pd.DataFrame(said[: 300 if name == "sampled" else None], columns=["id", "prediction"]).to_csv(f"{name}.csv")
        pd.DataFrame([(x.id, x.text, x.label) for x in reviews], columns=["id", "text", "label"]).to_csv("gold.csv")
        runs.append(runner.score(f"{name}.csv", data="gold.csv", out=f"runs/{name}").run)
    good, lucky, _ = runs
    rows = table(*runs).set_index("System")
    assert f"| {f1(lucky, 300):.3f}† ({f1(lucky):.3f}) |" in text("md") and f1(lucky, 300) == 1
    assert rf"\textbf{{{f1(good, 300):.3f}}} ({f1(good):.3f})" in text("tex") and "(PC: 3,000)" in text("tex")
    assert rows["PC macro-F1 on those"].to_dict() == pytest.approx({run.summary.name: f1(run) for run in runs})
    compared = {each.names[0]: each.p_value for each in runner.compare("runs")}
    assert rows["PC p"].dropna().to_dict() == pytest.approx(compared, rel=1e-6, abs=0)


def test_a_system_on_another_sample_keeps_its_row(tmp_path):
    reviews = synthetic_reviews("pc", 2000)
    parts = {"larger": (reviews[:1100], 1), "better": (reviews[1050:], 3)}
    runs = [synthetic_run(tmp_path / x, *part, None, backend="openai", model=x) for x, part in parts.items()]
    table(*runs)
    assert f"**({f1(runs[1]):.3f})**" in text("md") and "(PC: 950)" in text("md")


def test_the_marks_are_those_of_compare_and_follow_a_reference(make_run):
    runs = [make_run(name, skill) for name, skill in (("weak", 0.5), ("mine", 1.5), ("twin", 1.5), ("strong", 4))]
    rows = table(*runs, reference="mine").set_index("System")
    assert rows["PC significantly"].dropna().to_dict() == {"weak": "worse", "strong": "better"}
    compared = {each.names[0]: each.p_value for each in runner.compare("runs", reference="mine")}
    assert rows["PC p"].dropna().to_dict() == pytest.approx(compared)
    assert "† Worse or ‡ Better than mine" in text("md")


@pytest.mark.parametrize(("more", "rows"), [({}, 1), ({"winner_for": ["shots"]}, 2), ({"best_seed": True}, 1)])
def test_a_report_on_a_sweep_exports_its_winners(more, rows):
    base = {"data": "sample", "revision": "1", "limit": 20}
    grid = {"shots": [2, 4], "seed": [0, 1]}
    Path("s.yaml").write_text(yaml.safe_dump({"base": base, "grid": grid, "choose_on": "valid", **more}))
    swept = runner.sweep("s.yaml", backend=knowing(sample_labels("pc"), 1))
    runner.report(swept, export="out")
    found = pd.read_csv("out/paper-table.csv")
    assert len(found) == rows and set(found["PC chosen on validation"]) == {"yes"}
    assert {int(each[0]) for each in found["PC settings"]} == {each.spec.shots for each in swept.winners}
    assert list(Path("out").glob("*/leaderboard.tex"))


def test_there_is_no_table_without_a_complete_run(make_run):
    write_paper_table(verdicts([unfinished(make_run())]), Path())
    assert not list(Path().glob("paper-table.*"))


def test_names_stay_text(make_run):
    rows = table(*(make_run(name) for name in [*AWKWARD, "=1+1", "a|b"]))
    assert set(rows.System) == {*AWKWARD, "'=1+1", "a|b"}
    assert text("tex").isascii() and r"\input" not in text("tex") and r"Qazaq\_modeli-E &" in text("tex")
    assert r"| a\|b |" in text("md")


@pytest.mark.latex
@pytest.mark.parametrize(("options", "more_rows"), [("a4paper", 0), ("twocolumn,12pt", 60)])
def test_pdflatex_fits_it_on_one_page(make_run, task_file, options, more_rows):
    task = task_file(["иә", "жоқ"], "тақырып_1", title="Тақырып & 5%")
    runs = [make_run(name, usd=1e-5, prompt="менің_нұсқам.j2", shots=2, seed=x) for name in AWKWARD for x in (0, 1)]
    runs += [make_run(AWKWARD[0], task=each, usd=3e-9) for each in ("sc", task)]
    table(*runs, *(make_run("svm", backend="baseline", train_size=10 + size) for size in range(more_rows)))
    Path("paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}"
        r"\begin{document}\input{paper-table}\end{document}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, input="", text=True)
    assert done.returncode == 0, done.stdout
    assert not re.search("Overfull|too large|Missing character", Path("paper.log").read_text("latin-1"))
    assert "(1 page" in done.stdout and r"\newlabel{tab:main-results}{{1}" in Path("paper.aux").read_text()
