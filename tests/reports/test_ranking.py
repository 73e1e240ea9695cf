"""Systems on the reviews that they share, with their seeds pooled."""

import json
import shutil
from itertools import count
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import f1_score

import runner
from benchmarks.report import synthetic_reviews, synthetic_run
from runner.reports.analysis.grouping import Group, groups
from runner.reports.analysis.naming import names
from runner.reports.analysis.recommendation import Verdict
from runner.reports.views import leaderboard
from runner.tasks import Review
from tests.commands import cli
from tests.reports.conftest import unfinished
from tests.reports.test_views import column
from tests.scripted import knowing, sample_labels

REVIEWS = synthetic_reviews("pc", 3000)


def scored(model, skill=1.5, rows=slice(None), usd=None, reviews=REVIEWS, **settings):
    folder = next(path for number in count() if not (path := Path(f"runs/{model}/{number}")).exists())
    settings = {"backend": "openai", "model": model, "task": "pc", **settings}
    return synthetic_run(folder, reviews[rows], skill, usd, **settings)


def seeded(model, skills, rows=slice(1000)):
    return [scored(model, skill, rows, shots=2, seed=seed) for seed, skill in enumerate(skills)]


def f1(run, reviews=REVIEWS):
    said = {each.id: each.prediction for each in run.predictions}
    gold, predicted = zip(*((each.label, said[each.id]) for each in reviews if each.id in said), strict=True)
    return f1_score(gold, predicted, average="macro")


def test_a_full_run_and_a_sample_rank_together_on_what_they_share():
    svm, weak, llm = scored("svm"), scored("weak", 1), scored("llm", 3, slice(400))
    (answer,) = runner.recommend("runs")
    assert (answer["n"], answer["best"]) == (400, str(llm.folder))
    table = leaderboard(*groups([svm, weak, llm]))
    assert "400 shared reviews" in table.title
    assert column(table, "Macro-F1", "value") == pytest.approx([f1(run, REVIEWS[:400]) for run in (llm, svm, weak)])
    assert column(table, "Macro-F1 on those", "value") == pytest.approx([f1(llm), f1(svm), f1(weak)])
    pairs = runner.compare(svm.folder, weak.folder, llm.folder, all_pairs=True)
    assert [each.n for each in pairs] == [3000, 400, 400]
    assert pairs[1].difference == pytest.approx(f1(svm, REVIEWS[:400]) - f1(llm))


@pytest.mark.parametrize(("larger", "tiny"), [(3000, 12), (400, 60), (2000, 100)])
def test_a_smoke_test_neither_shrinks_the_comparison_nor_wins(larger, tiny):
    scored("svm", 2.5, usd=1e-3), scored("llm", 2, slice(larger), usd=1e-3)
    (before,) = runner.recommend("runs")
    lucky = scored("lucky", 9, slice(tiny), usd=1e-9)
    (after,) = runner.recommend("runs")
    assert lucky.score.macro_f1 == 1
    assert (after["n"], after["best"], after["recommended"]) == (larger, before["best"], before["recommended"])
    assert after["systems"][:2] == before["systems"]
    assert "lucky (too few reviews to rank)" in repr(runner.compare("runs"))


def test_a_small_sample_wins_if_its_lead_is_beyond_luck():
    scored("poor", 0.1), scored("good", 9, slice(90))
    (answer,) = runner.recommend("runs")
    assert (answer["n"], answer["best"]) == (90, "runs/good/0")


def test_samples_that_barely_overlap_keep_their_own_scores():
    a, b = scored("a", 2, slice(1000)), scored("b", 1, slice(990, 1900))
    table = leaderboard(*groups([a, b]))
    assert column(table, "System") == ["a", "b (on its own reviews)"]
    assert column(table, "Macro-F1", "value") == pytest.approx([f1(a), f1(b)])
    assert runner.compare("runs")[0].n == 10


def test_the_same_ids_for_other_reviews_are_not_shared():
    other = [Review(each.id, f"{each.text}!", each.label) for each in REVIEWS[:200]]
    scored("a", rows=slice(300)), scored("b", reviews=other)
    assert len(runner.recommend("runs")) == 2
    with pytest.raises(runner.InputError, match="the same ids have other texts"):
        runner.compare("runs")


def test_combine_still_needs_the_same_reviews():
    runs = [runner.baseline(model, data="sample", limit=limit) for model, limit in [("svm", 20), ("majority", None)]]
    assert runner.compare(*runs)[0].n == 20
    with pytest.raises(runner.InputError, match="did not score the same reviews"):
        runner.combine(*runs)


def test_a_lucky_seed_does_not_win_for_its_system():
    steady, erratic = seeded("steady", [2, 2, 2]), seeded("erratic", [0.5, 3, 0.8])
    (answer,) = runner.recommend("runs")
    assert answer["best"] == str(steady[0].folder)
    for system, runs in zip(answer["systems"], (steady, erratic), strict=True):
        scores = list(map(f1, runs))
        assert (system["macro_f1"], system["spread"]) == pytest.approx((fmean(scores), stdev(scores)))
    (pair,) = runner.compare("runs/steady", "runs/erratic")
    assert pair.difference == pytest.approx(fmean(map(f1, steady)) - fmean(map(f1, erratic)))
    # Where the seeds' noise dwarfs the reviews', the test is Student's.
    student = ttest_rel(list(map(f1, steady)), list(map(f1, erratic)))
    assert pair.p_value == pytest.approx(student.pvalue, rel=0.05)
    assert pair.interval == pytest.approx(student.confidence_interval(), abs=0.005)


def test_two_seeds_of_one_system_can_be_compared():
    a, b = seeded("llm", [1, 2])
    (pair,) = runner.compare("runs")
    assert (pair.difference, pair.settings) == (pytest.approx(f1(a) - f1(b)), {"seed": (0, 1)})


def test_the_reference_is_the_best_or_the_one_named():
    for model, skill in {"a": 1.4, "b": 1.8, "c": 1.2, "d": 1.5}.items():
        scored(model, skill, slice(1000))
    against_best = runner.compare("runs")
    assert [each.names[1] for each in against_best] == ["b"] * 3
    # The best was picked among four, so the correction is that of all six pairs.
    assert against_best[-1].p_value == pytest.approx(6 * against_best[-1].p_value_uncorrected)
    for reference in ("c", "runs/c", runner.load("runs/c/0")):
        pairs = runner.compare("runs", reference=reference)
        assert [each.names[1] for each in pairs] == ["c"] * 3
        assert pairs[0].p_value == pytest.approx(3 * pairs[0].p_value_uncorrected)
    assert len(runner.compare("runs", all_pairs=True)) == 6
    assert [each.names for each in runner.compare("runs/a", reference="runs/d")] == [("a", "d")]
    (answer,) = json.loads(cli("report", "runs", "--json", "--reference", "c").stdout)
    assert (answer["best"], answer["reference"]) == ("runs/b/0", "runs/c/0")
    assert [gap["p_value"] for gap in answer["gaps"]] == [each.p_value for each in pairs]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--reference nobody", "The systems are: “"),
        ("--reference runs", "fits 2 systems"),
        ("--reference a --all-pairs", "give one of them"),
        ("--tolerance 0.1", "is for --gate"),
    ],
)
def test_flags_that_make_no_sense_are_refused(flags, words):
    scored("a", rows=slice(20)), scored("b", rows=slice(20))
    done = cli("compare", "runs", *flags.split())
    assert done.exit_code == 2 and words in done.stderr


def test_json_does_not_hide_that_an_incomplete_run_was_left_out():
    _, _, cut = (scored(name, rows=slice(50)) for name in "abc")
    path = cut.folder / "metrics.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"complete": False}))
    done = cli("compare", "runs", "--json")
    assert len(json.loads(done.stdout)) == 1 and f"{cut.folder} is incomplete and left out" in done.stderr


@pytest.mark.parametrize("by", ["domain", "length", "form"])
def test_slices_are_scored_on_the_shared_reviews(by):
    svm, llm = scored("svm"), seeded("llm", [1, 2], slice(500))
    (pair,) = runner.compare("runs/svm", "runs/llm", by=by)
    assert [(each.name, each.n) for each in pair.slices] == [(x.name, x.n) for x in llm[0].summary.slices[by]]
    for part in pair.slices if by == "domain" else ():
        inside = [each for each in REVIEWS[:500] if each.domain == part.name]
        assert part.macro_f1 == pytest.approx((f1(svm, inside), fmean(f1(run, inside) for run in llm)))
        assert part.difference == pytest.approx(-np.diff(part.macro_f1)[0])
    assert all(-1 <= each.interval[0] <= each.difference <= each.interval[1] <= 1 for each in pair.slices)


def test_a_folder_of_several_tasks_is_compared_task_by_task():
    for model in "ab":
        scored(model, rows=slice(50)), scored(model, reviews=synthetic_reviews("sc", 40), task="sc")
    scored("alone", reviews=synthetic_reviews("pc3", 30), task="pc3")
    pairs = runner.compare("runs")
    assert [(each.task, each.n) for each in pairs] == [("pc", 50), ("sc", 40)]
    assert "alone is not tested" in repr(pairs)


def test_an_incomplete_run_joins_no_disjoint_samples():
    runs = unfinished(scored("cut")), scored("a", rows=slice(200)), scored("b", rows=slice(200, 300))
    assert [len(group.entries) for group in groups(runs)] == [1, 1]


def test_a_winner_chosen_on_validation_is_not_called_optimistic():
    Path("s.yaml").write_text("grid: {prompt: [en, en-rubric]}\nchoose_on: valid")
    backend = knowing(sample_labels("pc"), 3)
    (winner,) = runner.sweep("s.yaml", backend=backend, revision="1", data="sample", out="sweep").winners
    rival = runner.evaluate(backend=knowing(sample_labels("pc"), 2.5), model="rival", revision="1", data="sample")
    copy = shutil.copytree(winner.folder, "winner/copy")
    for folder, optimistic in {winner.folder: False, copy: True}.items():
        (answer,) = runner.recommend(folder, rival)
        assert (answer["best"], answer["optimistic"]) == (str(folder), optimistic)


def test_a_respelled_run_is_no_bargain_and_loses_a_tie():
    plain, latin = scored("svm", 9, usd=2e-9, text="raw"), scored("svm", 9, usd=1e-9, text="latin")
    other = scored("other", 1, text="raw")
    assert Verdict(Group([latin, plain, other])).recommended is plain
    assert names([latin, plain, other]) == ["svm, in Latin script", "svm", "other"]


def test_names_say_which_pools_were_learned_from():
    pools = (None, "rus"), (None, "ib"), ("/home/me/mine.csv", "ib"), (("kazsandra", "/home/me/mine.csv"), "ib")
    runs = [scored("svm", rows=slice(9), backend="baseline", pool=pool, train=train) for pool, train in pools]
    assert names(runs) == ["svm", "svm, IB", "svm, pool mine.csv", "svm, pool kazsandra + mine.csv"]


def test_a_cascade_is_named_for_its_parts_and_loses_a_tie_to_them():
    parts = [runner.baseline(model, data="sample") for model in ("svm", "tfidf-lr")]
    idle = runner.cascade(*parts, share=0)
    (answer,) = runner.recommend(idle, parts[0])
    assert [each["name"] for each in answer["systems"]] == ["svm", "svm → tfidf-lr, 0% sent"]
