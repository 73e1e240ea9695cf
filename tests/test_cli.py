import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import runner
from tests.commands import cli, in_a_process
from tests.scripted import Scripted, knowing, sample_labels, write_reviews


def scored(out, skill=2, **settings):
    backend = knowing(sample_labels("sc"), skill)
    return runner.evaluate(backend=backend, out=out, **{"data": "sample", "task": "sc", **settings})


def modules_loaded_by(program):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); {program}"
    return set(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr.decode().split())


def test_help_imports_nothing_heavy():
    loaded = modules_loaded_by("sys.argv[1:] = ['run', '--help']; from runner.cli.main import main; main()")
    assert "click" in loaded
    assert not loaded & {"numpy", "pandas", "torch", "openai", "jinja2", "rich", "yaml"}


@pytest.mark.parametrize("screen", [False, True])
def test_scoring_an_llm_imports_no_more_than_it_needs(screen):
    if screen:  # the first screen of a pool needs scipy
        assert cli("prompt", "--data", "sample", "--task", "sc", "--shots", "1").exit_code == 0
    loaded = modules_loaded_by(
        "import runner; from tests.scripted import Scripted; "
        f"print(runner.evaluate(backend=Scripted(lambda _: '5'), data='sample', task='sc', shots=2, screen={screen}))"
    )
    assert "jinja2" in loaded
    assert not loaded & {"pandas", "torch", "openai", "sklearn", "scipy", "matplotlib"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--backend vllm --modle qwen", "--model"),
        ("swep x", "sweep"),
        ("--backend vlm --model qwen", "Did you mean 'vllm'"),
        ("--model qwen", "--backend is required"),
        ("--backend openai --model gpt --option x", "KEY=VALUE"),
        ("--config missing.yaml", "Cannot read missing.yaml"),
        ("compare nowhere else", "nowhere is not a run folder"),
        ("sweep shot", "shots"),
        ("cache --clear gpt", "no replies of 'gpt'"),
        ("prompt --data sample --id none", "has the id 'none'"),
    ],
)
def test_bad_usage_gets_a_short_error_and_status_two(arguments, message):
    result = cli(*arguments.split())
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("reply", "message"), [(runner.Response("banana"), "banana"), (runner.Response(ending="failed"), "Incomplete")]
)
def test_unreadable_and_incomplete_runs_exit_with_one(monkeypatch, reply, message):
    evaluate = runner.evaluate
    monkeypatch.setattr(runner, "evaluate", lambda **flags: evaluate(**flags, backend=Scripted(lambda _: reply)))
    result = cli("--data", "sample")
    assert result.exit_code == 1
    assert message in result.stdout


def test_ctrl_c_says_how_to_continue(monkeypatch):
    def interrupted(**_):
        raise KeyboardInterrupt

    monkeypatch.setattr(runner, "evaluate", interrupted)
    result = cli("run")
    assert result.exit_code == 1
    assert "again to continue" in result.stderr


def test_compare_prints_each_pair():
    good, poor = scored("good", skill=9), scored("poor", skill=0, shots=1)
    scored("fair", skill=1, shots=2)
    pairs = json.loads(cli("compare", "good", "poor", "fair", "--all-pairs", "--json").stdout)
    assert [(pair["a"], pair["b"]) for pair in pairs] == [("good", "poor"), ("good", "fair"), ("poor", "fair")]
    assert pairs[0]["difference"] == pytest.approx(good.metrics["macro_f1"] - poor.metrics["macro_f1"])
    assert pairs[0]["p_value"] == pytest.approx(3 * pairs[0]["p_value_uncorrected"])
    assert pairs[0]["p_value"] < 0.001
    assert pairs[0]["settings"]["shots"] == [0, 1]
    assert (
        pairs[0]["disagreements"]
        == good.predictions.id[good.predictions.prediction != poor.predictions.prediction].tolist()
    )
    assert "shots: 0 → 1" in cli("compare", "good", "poor").stdout


def test_compare_names_why_runs_differ():
    scored("a"), scored("b", split="valid"), scored("c", task="pc")
    assert "split is test and valid" in cli("compare", "a", "b").stderr
    assert "task is sc and pc" in cli("compare", "a", "c").stderr


def test_score_gives_a_runs_own_predictions_the_same_score(tmp_path):
    result = scored("a")
    result.predictions[["id", "prediction"]][::-1].to_csv("theirs.csv", index=False)
    assert cli("score", "theirs.csv", "--task", "sc", "--data", "sample", "--out", "b").exit_code == 0
    assert runner.load("b").metrics["confusion"] == result.metrics["confusion"]
    assert runner.load("b").metrics["cost_usd"] is None
    assert cli("--config", "b/spec.yaml", "--out", "b").exit_code == 0


def test_the_listings():
    scored("runs/deep/one", model="mine")
    assert "Qwen/Qwen3.5-9B" in cli("models").stdout
    assert "en-rubric" in cli("prompts").stdout
    assert "runs/deep/one" in cli("runs").stdout
    assert "By writing form" in cli("show", "runs/deep/one").stdout
    assert "mine" in cli("cache").stdout
    assert "Deleted" in cli("cache", "--clear", "mine").stdout
    assert "mine" not in cli("cache").stdout


def test_kazakh_survives_an_ascii_locale(tmp_path):
    write_reviews(tmp_path / "r.csv", [("Өте жақсы", 5), ("Қате", 1)], ["Пікір", "Баға"])
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    def run(*arguments):
        done = in_a_process(*arguments, env=ascii_only)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    assert "Пікір: Қате" in run("prompt", "--prompt", "kk", "--review", "Қате")
    run("baseline", "--model", "majority", "--data", "r.csv", "--pool", "r.csv", "--text-column", "Пікір", "--out", "o")
    assert runner.load("o").predictions.text.tolist() == ["Өте жақсы", "Қате"]
    Path("r.csv").rename("пікірлер.csv")
    run("baseline", "--model", "majority", "--data", "пікірлер.csv", "--pool", "пікірлер.csv", "--out", "нәтиже")
    assert runner.load("нәтиже").spec.data.endswith("пікірлер.csv")


@pytest.mark.parametrize("number", [".5", "0.5", "+.5", "5e-1", ".5e0"])
def test_a_number_may_be_written_as_people_type_it(monkeypatch, number):
    specs = []
    monkeypatch.setattr("runner.api.running.Evaluation", lambda spec, *_: specs.append(spec) or sys.exit())
    flags = "--budget", number, "--temperature", number, "--option", f"top_p={number}"
    cli("--backend", "openai", "--model", "gpt", *flags)
    assert [(spec.budget, spec.temperature, spec.option) for spec in specs] == [(0.5, 0.5, {"top_p": 0.5})]


@pytest.mark.parametrize(
    "arguments",
    [
        "baseline --model svm --data a.csv --data b.csv",
        "label in.csv --out out.csv --run a --run=b",
        "--backend openai --model gpt --budget 1 --dry-run --budget 100",
        "--backend openai --model gpt --option top_p=1 --option top_p=0.5",
    ],
)
def test_a_flag_given_twice_is_refused(arguments):
    result = cli(*arguments.split())
    assert result.exit_code == 2
    assert "is given twice" in result.stderr


def test_a_flag_may_be_restated_and_a_value_may_look_like_one():
    assert cli("prompt", "--data", "sample", "--data", "sample", "--review", "--data").exit_code == 0


def test_prompt_spells_out_escape_codes():
    printed = in_a_process("prompt", "--review", "a\x1b]0;title\x07\x9b2J\rb\tc").stdout.decode()
    assert "Review: a\\x1b]0;title\\x07\\x9b2J\\x0db\tc" in printed


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's full device")
@pytest.mark.parametrize("command", [["show", "a"], ["compare", "a", "a", "--json"], ["--help"]])
def test_a_full_disk_behind_standard_output_is_one_line(command):
    scored("a")
    with Path("/dev/full").open("w") as full:
        done = in_a_process(*command, stdout=full)
    assert done.returncode == 1
    assert done.stderr == b"Error: [Errno 28] No space left on device.\n"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize(
    "arguments",
    [
        "baseline --model majority --data NAME.csv",
        "baseline --model svm --data sample --pool NAME.csv",
        "baseline --model majority --data sample --out NAME",
        "score NAME.csv --data sample",
        "compare a NAME --json",
        "report NAME",
    ],
)
def test_a_name_that_is_not_utf8_is_refused(arguments):
    name = os.fsdecode("пікір".encode("cp1251"))
    write_reviews(Path(f"{name}.csv"), [("жақсы", 5), ("нашар", 1)])
    shutil.copytree(scored("a"), name)
    result = cli(*arguments.replace("NAME", name).split())
    assert result.exit_code == 2
    assert "is not UTF-8" in result.stderr


@pytest.mark.real_data
@pytest.mark.parametrize(("task", "answer", "majority"), [("pc", "positive", 0.4511), ("sc", "5", 0.1678)])
def test_a_full_test_set_stands_beside_the_paper(kazsandra_dir, task, answer, majority):
    full, part = (runner.evaluate(backend=Scripted(lambda _: answer), task=task, limit=limit) for limit in (None, 300))
    assert round(full.metrics["macro_f1"], 4) == majority
    assert "RemBERT" in repr(full)
    assert "more than the noise" in repr(full)
    assert "sample" not in repr(full)
    assert "a sample of 300" in repr(part)
    assert "lacks a class" in repr(runner.evaluate(backend=Scripted(lambda _: answer), task=task, limit=1))
