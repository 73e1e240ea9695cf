"""compare --gate passes only what is shown to be no worse."""

import json
import shutil
from pathlib import Path

import pytest

import runner
from tests.commands import cli
from tests.reports.test_ranking import scored, seeded
from tests.scripted import Scripted, numbered_reviews, review_in, write_reviews

OTHER = {"negative": "positive", "positive": "negative"}


@pytest.fixture
def labels():
    return numbered_reviews(Path("r.csv"), 1500)


@pytest.fixture
def erring(labels):
    """A run that errs on a slice of the reviews."""

    def run(name, wrong, **settings):
        texts = set(list(labels)[wrong])
        backend = Scripted(lambda asked: OTHER[labels[x]] if (x := review_in(asked)) in texts else labels[x])
        settings = {"model": name, "revision": "1", "data": "r.csv", "out": name, **settings}
        return runner.evaluate(backend=backend, **settings)

    return run


def gate(*words):
    done = cli("compare", *words, "--gate")
    return done.exit_code, done.output


@pytest.mark.parametrize(
    ("wrong", "status", "words"),
    [
        (slice(100), 0, "Passed. NEW is no worse than OLD by more than 0.01"),
        (slice(1, 151), 0, "Passed"),
        (slice(300), 1, "Failed. NEW is worse than OLD by more than 0.01"),
        (slice(150, 295), 1, "Failed. Too few reviews to tell"),
    ],
)
def test_only_a_change_that_is_shown_to_be_harmless_passes(erring, wrong, status, words):
    old, new = erring("old", slice(150)), erring("new", wrong)
    code, output = gate("old", "new")
    assert code == status and words in output
    result = runner.compare(old, new, gate=True)
    assert bool(result) is result.ok is (status == 0)
    assert result[0].difference == pytest.approx(old.metrics["macro_f1"] - new.metrics["macro_f1"])
    code, output = gate("old", "new", "--json")
    assert (code, json.loads(output)["ok"]) == (status, result.ok)
    assert gate("old", "new", "--tolerance", 0.3, "--by", "length")[0] == 0


def test_the_same_answers_to_a_few_reviews_show_nothing_unless_the_system_is_the_same(erring):
    old = erring("old", slice(150), limit=20)
    erring("new", slice(150), limit=20), shutil.copytree(old.folder, "again")
    assert gate("old", "new")[0] == 1
    assert gate("old", "again")[0] == 0
    erring("whole", slice(150)), erring("alike", slice(150))
    assert gate("whole", "alike")[0] == 0


def test_a_smoke_test_never_passes(erring):
    erring("old", slice(700)), erring("new", slice(0), limit=30), erring("sample", slice(0), limit=300)
    assert gate("old", "new")[0] == 1
    assert gate("old", "sample")[0] == 0


def test_reviews_that_new_left_out_fail_it(erring, labels):
    old = erring("old", slice(150))
    runner.score(old.predictions[150:][["id", "prediction"]], data="r.csv", out="part")
    write_reviews(Path("r.csv"), list(labels.items())[:1000])
    erring("shorter", slice(0)), erring("sampled", slice(0), limit=500)
    for new, lacking in {"part": 150, "shorter": 500, "sampled": 500}.items():
        code, output = gate("old", new)
        assert code == 1 and f"leaves out {lacking} of OLD's reviews" in output


def test_bad_input_never_passes():
    scored("old", rows=slice(300)), scored("new", 9, slice(300)), scored("other", 9, slice(300, 600))
    Path("empty").mkdir()
    assert gate("runs/old", "runs/new")[0] == 0
    assert gate("runs/old", "runs/other")[0] == 1
    for words in (
        ["runs/old"],
        ["runs/old", "runs/old"],
        ["runs/old", "runs"],
        ["runs/old", "nowhere"],
        ["empty", "runs/new"],
        ["", "runs/new"],
        ["runs/old", "runs/new", "runs/other"],
        ["runs/old", "runs/new", "--tolerance", "nan"],
        ["runs/old", "runs/new", "--tolerance", "1"],
    ):
        assert gate(*words)[0] == 2, words
    scored("new", 9, slice(300), prompt="kk")
    assert "NEW has several systems" in gate("runs/old", "runs/new")[1]
    metrics = Path("runs/new/0/metrics.json")
    metrics.write_text(json.dumps(json.loads(metrics.read_bytes()) | {"complete": False}))
    assert gate("runs/old", "runs/new/0") == (1, "Failed. runs/new/0 is incomplete: run it again to finish it.\n")


def test_each_of_olds_tasks_has_to_pass(make_run):
    for side, skill in {"old": 1, "new": 4}.items():
        for task in ("pc", "sc"):
            shutil.copytree(make_run(side, skill, task=task).folder, f"{side}/{task}")
    assert gate("old", "new")[1].count("Passed") == 2
    shutil.rmtree("new/sc")
    assert gate("old", "new")[0] == 1


def test_seeds_that_disagree_do_not_pass_on_their_mean():
    seeded("old", [1.5, 1.5, 1.5]), seeded("erratic", [3, 0.8, 2]), seeded("better", [3, 3, 3])
    code, output = gate("runs/old", "runs/erratic")
    assert code == 1 and "Too few seeds" in output
    assert gate("runs/old", "runs/better")[0] == 0
