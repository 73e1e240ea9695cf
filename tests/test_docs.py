"""The manual's offline examples run and print what it shows, its links work, and its reference is the real help.

`python -m tests.test_docs` rewrites that reference.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import runner
from benchmarks.example import stand_in, write_files
from runner.cli.main import commands
from runner.store.runs import run_folders

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "docs/commands.md"
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-uc"]}
END = "END-OF-EXAMPLE"
PRINT_END = {"sh": f"echo {END}\n", "python": f"print({END!r})\n"}
VARYING = {
    r"\d[\d,.e-]* (s|ms|min|(device-)?seconds|reviews/s)\b": "TIME",
    r"(?<![^\s(])[/~]\S*[\w/]": "PATH",
    r"─+": "",
}
PREFACE = """# Commands

Exit status: 0 complete; 1 incomplete, mostly unreadable, or short of `--gate` or `--min-score`; 2 bad usage or input.

In YAML and Python a setting is its flag with underscores (`base_url`). Paths in a YAML file start from that file's
folder. A flag that changes a file's `model` or `base_url` also drops what belonged to it: `price`, `revision` and
`api_key_env`. One that restates a value changes nothing, and a flag given twice with different values is refused.
A YAML file may have 256 KB and 10,000 values with its anchors written out, nested 32 deep. Names of files must be
UTF-8. `RUNNER_CACHE` moves the cache folder, and `KAZSANDRA_DIR` stands in for `--data-dir`.
"""


def reference():
    top = click.Context(commands, info_name="python -m runner", terminal_width=116, **commands.context_settings)
    helps = {name: click.Context(command, top, name).get_help() for name, command in commands.commands.items()}
    sections = (f"\n## {name}\n\n```text\n{text}\n```\n" for name, text in helps.items())
    return f"{PREFACE}\n```text\n{top.get_help()}\n```\n{''.join(sections)}"


def examples(page, language):
    """Each example's code, with the outputs shown for it: the `text` fences before the next heading or other fence."""
    found, outputs = [], []
    for kind, body in re.findall(r"^```(\w*)\n(.*?)^```|^#", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if kind == "text":
            outputs.append(body)
        else:
            outputs = []
        if kind == language:
            found.append((body, outputs))
    return found


def is_excerpt(shown, printed):
    """Whether these are whole lines of what was printed, apart from spacing, rules, times, absolute paths and `...`."""
    for varying, mask in VARYING.items():
        shown, printed = re.sub(varying, mask, shown), re.sub(varying, mask, printed)
    parts = (r"\s+".join(map(re.escape, part.split())) for part in shown.split("..."))
    return bool(re.search(rf"^ *{'.*?'.join(parts)} *$", printed, re.DOTALL | re.MULTILINE))


def run_program(language, program):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment, command = os.environ | {"PATH": path, "HF_HUB_OFFLINE": "1"}, [*INTERPRETERS[language], program]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    assert done.returncode == 0, done.stdout
    return done


def is_trained(spec):
    return spec.backend in ("baseline", "combine") and spec.model != "majority"


def test_the_command_reference_is_the_real_help():
    assert REFERENCE.read_text("utf-8") == reference(), "run `python -m tests.test_docs`"


@pytest.mark.parametrize(
    ("page", "language"),
    [
        pytest.param(page, each, id=f"{page.name}-{each}")
        for page in PAGES
        for each in INTERPRETERS
        if examples(page, each)
    ],
)
def test_offline_examples_run(page, language):
    program = "".join(code + PRINT_END[language] for code, _ in examples(page, language))
    done = run_program(language, program)
    for (code, outputs), printed in zip(examples(page, language), done.stdout.split(END)[:-1], strict=True):
        for shown in outputs:
            assert is_excerpt(shown, printed), f"{code}\nprinted\n{printed}\nand not\n{shown}"

    trained = [run for run in map(runner.load, run_folders(Path())) if is_trained(run.spec)]
    assert trained or not re.search(r"--model (svm|tfidf-lr)|baseline\(", program)
    for run in trained:
        gold = run.predictions.gold
        majority = f1_score(gold, [gold.mode()[0]] * len(gold), average="macro")
        assert run.metrics["macro_f1"] > majority, run.folder
    if page.name == "README.md":
        assert all(f"{run.metrics['macro_f1']:.3f}" in done.stdout for run in trained)
        assert pd.read_excel("labelled.xlsx", engine="openpyxl").label.tolist() == ["positive", "negative"]
        for run in trained:
            labelled = runner.label("reviews.csv", run=run, out="again.csv")
            assert pd.read_csv(labelled.out).label.tolist() == ["positive", "negative"], run.folder


@pytest.mark.real_data
def test_the_spreadsheet_walk_through_leads_to_monthly_shares(kazsandra_dir):
    truth = write_files(Path(), 6000)
    program = "".join(code for code, _ in examples(ROOT / "docs/spreadsheet.md", "console")).partition("\n")[2]
    with stand_in(truth) as server:
        done = run_program("sh", program.replace("http://localhost:8000/v1", server.url))
    assert "use svm → stand-in" in done.stdout
    assert len(pd.read_csv("labelled.csv")) == 6000
    shares = pd.read_excel("shares.xlsx", engine="openpyxl").set_index(["date", "label"]).share
    true = truth[truth.month != ""].groupby("month").sentiment.value_counts(normalize=True)
    assert shares.to_dict() == pytest.approx(true.to_dict(), abs=0.05)


@pytest.mark.parametrize(
    ("shown", "matches"),
    [
        ("Run  Macro-F1\nsvm  0.423", True),
        ("Run ...\n...\nTrained in 3 s,\nand kept in ~/.cache/models/a.", True),
        ("svm  0.424", False),
        ("svm  0.42", False),
        ("Score\nsvm  0.423", False),
        ("svm  0.423\n...\nRun  Macro-F1", False),
    ],
)
def test_a_shown_output_may_differ_only_in_times_paths_and_elisions(shown, matches):
    printed = "Score\nRun   Macro-F1 \n──────────────\nsvm      0.423\n\nTrained in 0.1 s, and kept in /tmp/models/b.\n"
    assert is_excerpt(shown, printed) == matches


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
