"""The advice, pairing and names that users see, through the commands and the API."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import runner
from runner.cli.main import commands
from tests.reports.conftest import words_of
from tests.scripted import Scripted, knowing, numbered_reviews, review_in, write_reviews

OTHER = {"negative": "positive", "positive": "negative"}


def command(*words):
    done = CliRunner().invoke(commands, list(map(str, words)))
    assert done.exit_code == 0, done.output
    return done


def page_on(*runs, **settings):
    return words_of(runner.report(*runs, **settings).read_text(encoding="utf-8"))


def recommended(*runs, **settings):
    html = runner.report(*runs, **settings).read_text(encoding="utf-8")
    return re.search("Use <strong>(.*?)</strong>", html)[1]


def erring(labels, name, price, wrong):
    """A priced run that errs on these texts."""
    backend = Scripted(lambda request: OTHER[labels[text]] if (text := review_in(request)) in wrong else labels[text])
    return runner.evaluate(
        backend=backend, model=name, revision="1", data="r.csv", price=f"{price},0", out=f"runs/{name}"
    )


def as_first_release(*results):
    for result in results:
        path = result.folder / "metrics.json"
        newer = "contents", "shots_sent", "replies_with_thought"
        metrics = json.loads(path.read_bytes())
        path.write_text(json.dumps({key: value for key, value in metrics.items() if key not in newer}))


@pytest.fixture
def labels(tmp_path):
    return numbered_reviews(tmp_path / "r.csv", 300)


@pytest.fixture
def evaluate(labels, tmp_path):
    write_reviews(tmp_path / "pool.csv", [(f"үлгі {'-'.join(str(i))}", list(OTHER)[i % 2]) for i in range(1, 41)])

    def run(out, backend=None, **settings):
        backend = backend or knowing(labels, 1.5, seed=(settings.get("seed"), settings.get("shots"), "x"))
        settings = {"data": "r.csv", "pool": "pool.csv", "model": "m", "revision": "1", **settings}
        return runner.evaluate(backend=backend, out=f"runs/{out}", **settings)

    return run


def test_a_cheaper_run_that_may_be_much_worse_is_not_recommended(labels):
    texts = list(labels)
    erring(labels, "dear", 10, texts[:30]), erring(labels, "cheap", 1, texts[30:64])
    assert recommended("runs") == "dear"
    (answer,) = json.loads(command("report", "runs", "--json").stdout)
    assert [answer[key] for key in ("task", "n", "best", "recommended")] == ["pc", 300, "runs/dear", "runs/dear"]
    assert answer["reviews_to_settle"] > 1000
    assert f"About {answer['reviews_to_settle']:,} reviews would settle it for “cheap”" in page_on("runs")
    (answer,) = json.loads(command("report", "runs", "--json", "--tolerance", ".2").stdout)
    assert (answer["best"], answer["recommended"], answer["reviews_to_settle"]) == ("runs/dear", "runs/cheap", None)


def test_a_cheaper_run_that_is_shown_to_be_nearly_as_good_is_recommended(tmp_path):
    labels = numbered_reviews(tmp_path / "r.csv", 3000)
    texts = list(labels)
    (
        erring(labels, "dear", 10, texts[:300]),
        erring(labels, "cheap", 2, texts[3:306]),
        erring(labels, "poor", 1, texts[:600]),
    )
    assert recommended("runs") == "cheap"
    assert runner.recommend("runs", tolerance=0.001)[0]["recommended"] == "runs/dear"


def test_no_bad_run_among_48_cells_is_recommended(labels):
    draw = random.Random(0)
    for cell in range(48):
        erring(labels, f"cell{cell}", 1 + cell, draw.sample(list(labels), 75 - cell))
    best = max((runner.load(each) for each in Path("runs").iterdir()), key=lambda each: each.metrics["macro_f1"])
    assert recommended("runs") == best.spec.model


@pytest.mark.parametrize("tolerance", [-0.1, 1, float("nan"), "much"])
def test_a_tolerance_is_a_share_of_the_score(make_run, tolerance):
    with pytest.raises(runner.InputError, match="--tolerance"):
        runner.report(make_run(n=9).folder, tolerance=tolerance)


def test_runs_pair_by_id(labels, evaluate):
    first, other = evaluate("first", answer="logprobs"), erring(labels, "other", 1, list(labels)[:9])
    copy = Path(shutil.copytree(first.folder, "sorted")) / "predictions.jsonl"
    lines = copy.read_bytes().splitlines(keepends=True)
    copy.write_bytes(b"".join(sorted(lines, reverse=True)))
    (same,) = runner.compare(first, "sorted")
    assert (same.difference, same.p_value, same.disagreements) == (0, 1, [])
    (plain,), (reordered,) = runner.compare(other, first), runner.compare(other, "sorted")
    assert (reordered.interval, reordered.disagreements) == (plain.interval, plain.disagreements)
    assert page_on(other, "sorted").replace("sorted", "first") == page_on(other, first)
    copy.write_bytes(b"".join(lines).replace(b'"id":"', b'"id":"x', 1))
    with pytest.raises(runner.InputError):
        runner.compare(first, "sorted")


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("edit", ["Be fair. {{ review }}", '{% set instruction = "Be fair." %}{{ review }}'])
def test_an_edited_template_is_another_system(evaluate, labels, edit, seed, first_release):
    def template(body):
        Path("p.j2").write_text(body.replace("{{ review }}", "Review: {{ review }}\nSentiment:"))
        return {"prompt": "p.j2", "shots": 2}

    runs = [evaluate("a", **template("{{ review }}")), evaluate("b", knowing(labels, 1), seed=seed, **template(edit))]
    as_first_release(*runs * first_release)
    page = page_on("runs")
    assert "Over seeds" not in page
    assert len(set(re.findall(r"prompt p\.j2 \(version (\w+)\)", page))) == 2
    third = evaluate("c", seed=2, **template(edit))
    as_first_release(*[third] * first_release)
    runner.report("runs", export="export")
    (seeds,) = Path("export").glob("*/over-seeds.md")
    assert re.findall(r"\| (\d) \|", seeds.read_text(encoding="utf-8")) == ["2"]


def test_an_edited_pool_is_another_system(evaluate, tmp_path):
    evaluate("a", shots=2)
    write_reviews(tmp_path / "pool.csv", [(f"басқа {'-'.join(str(i))}", list(OTHER)[i % 2]) for i in range(1, 41)])
    evaluate("b", shots=2, seed=1)
    page = page_on("runs")
    assert "Over seeds" not in page
    assert len(set(re.findall(r"pool pool\.csv \(version (\w+)\)", page))) == 2


def test_another_served_model_is_another_system(make_run):
    runs = [make_run(shots=2, seed=seed, n=50) for seed in (0, 1)]
    for run, served in zip(runs, ("old", "new"), strict=True):
        path = run.folder / "metrics.json"
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"engine": {"served_model": served}}))
    page = page_on("runs")
    assert "Over seeds" not in page
    assert "model (served as old)" in page and "model (served as new)" in page


@pytest.mark.parametrize("settings", [{}, {"shots": 2, "select": "similar"}, {"temperature": 1, "answer": "logprobs"}])
def test_seeds_that_cannot_change_an_answer_are_one_run(evaluate, settings):
    seeds = [evaluate(seed, seed=seed, **settings) for seed in range(3)]
    page = page_on("runs")
    assert "Over seeds" not in page and "best of 3" not in page
    assert "is the only complete run" in page
    other = evaluate("other", model="another", seed=7, **settings)
    assert runner.compare(other, *seeds)[0].p_value == runner.compare(other, seeds[0])[0].p_value < 1


def test_seeds_of_a_baseline_that_draws_nothing_are_one_run():
    for seed in range(2):
        runner.baseline("majority", data="sample", seed=seed)
    assert "is the only complete run" in page_on("runs")


def test_an_effect_counts_a_repeated_run_once(labels, evaluate):
    Path("s.yaml").write_text("grid: {prompt: [en, en-rubric], seed: [0, 1, 2]}")
    backend = Scripted(lambda request: knowing(labels, 1.5, seed=request.messages[0].content).script(request))
    result = runner.sweep("s.yaml", backend=backend, revision="1", data="r.csv")
    effect = (result.folder / "tables" / "effect-of-each-factor.csv").read_text(encoding="utf-8-sig").splitlines()[1]
    (alone,) = runner.compare(result.results[-1], result.results[0])
    assert list(map(float, effect.split(",")[4:])) == [alone.difference, *alone.interval, alone.p_value, 1]


def test_a_run_below_the_majority_class_says_so(tmp_path):
    labels = numbered_reviews(tmp_path / "r.csv", 100, shares=(0.8, 0.2))
    texts = list(labels)
    poor, good = erring(labels, "poor", 1, texts[:80]), erring(labels, "good", 1, texts[:5])
    Path("s.yaml").write_text("grid: {prompt: [en]}")
    swept = runner.sweep("s.yaml", backend=Scripted(lambda _: "positive"), revision="1", data="r.csv", out="swept")
    for shown in (command("show", poor.folder).stdout, page_on("runs"), repr(runner.compare(poor, good)), repr(swept)):
        assert re.search("scores below the majority class: .* always answering “negative”", shown)
    assert "below the majority class" in Path("swept/tables/leaderboard.csv").read_text(encoding="utf-8")
    constant = erring(labels, "constant", 1, [text for text in texts if labels[text] == "positive"])
    assert "below the majority" not in repr(good) + repr(constant) + page_on(good, constant)


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.parametrize("prompt", ["en", "en-inline"])
def test_the_shots_that_are_reported_are_those_that_were_sent(evaluate, labels, prompt, first_release):
    def small_context(request):
        shots = sum(message.content.count("Review:") for message in request.messages) - 1
        if shots > 4:
            return runner.Response(ending="too_long")
        sent.add(shots)
        return labels[review_in(request)]

    none, sent = evaluate("none", prompt=prompt, limit=20), set()
    cut = evaluate("cut", Scripted(small_context), shots=20, prompt=prompt, limit=20)
    as_first_release(*[cut] * first_release)
    exported = page_on("runs", export="export"), *(path.read_text("utf-8") for path in Path("export").glob("*/*.md"))
    assert not any("20-shot" in text for text in exported)
    count = "–".join(map(str, dict.fromkeys([min(sent), max(sent)])))
    for shown in (command("show", cut.folder).stdout, exported[0], repr(runner.compare(none, cut.folder))):
        assert f"{count} of 20 shots" in shown
    assert any(f"| shots | 0 | {count} of 20 |" in text for text in exported)


@pytest.mark.parametrize(
    ("asked", "with_thought", "words"),
    [
        (True, 0, "thinking asked for but not seen"),
        (False, 50, "thinking (not asked for)"),
        (True, 10, "thinking in 20% of replies"),
    ],
)
def test_the_thinking_that_is_reported_is_that_of_the_replies(make_run, asked, with_thought, words):
    path = make_run(n=50, thinking=asked).folder / "metrics.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"replies_with_thought": with_thought}))
    assert f"model, 0-shot, {words}." in command("show", path.parent).stdout
    assert f"“model, {words}” is the only" in page_on("runs")


def test_thought_is_found_in_the_replies_of_the_first_release(evaluate):
    result = evaluate("a", Scripted(lambda _: "<think>Hm.</think>positive"), limit=10)
    as_first_release(result)
    assert "thinking (not asked for)" in command("show", result.folder).stdout


def test_no_escape_code_reaches_the_terminal(tmp_path):
    code = "\x1b]0;x\x07\x9b2J"
    rows = [(f"{code}{i}", f"{code} пікір {'-'.join(str(i))}", list(OTHER)[i % 2], code) for i in range(6)]
    write_reviews(tmp_path / "r.csv", rows, ("id", "text", "label", "domain"))
    for name, reply in {"a": "positive", "b": code}.items():
        backend = Scripted(lambda _, reply=reply: reply)
        runner.evaluate(backend=backend, model=code + name, revision="1", data="r.csv", out=f"runs/{code}{name}")
    reporting = "report", "runs", "--out", f"{code}.html", "--export", "export"
    for words in [("compare", "runs"), ("compare", "runs", "--json"), ("show", f"runs/{code}b"), reporting]:
        assert not re.search("[\x1b\x07\x9b]", command(*words).output), words
    assert not re.search("[\x1b\x07\x9b]", command(*reporting, "--json").output)
