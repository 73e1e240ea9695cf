"""A user's files and a built-in set as one pool."""

import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import yaml

import runner
from runner import InputError
from runner.data.cleaning import clean
from runner.data.datasets.sources import scored_reviews, training_reviews
from runner.spec.settings import make_spec
from runner.systems.baselines.catalog import open_baseline
from runner.systems.baselines.linear import training
from runner.systems.llm.prompting.queries import Queries
from runner.tasks import Review
from runner.workflows.grid import read_grid
from tests.baselines.conftest import made_up_reviews, noisy_reviews
from tests.commands import cli
from tests.scripted import Scripted, write_reviews

OTHER = {"negative": "positive", "positive": "negative"}
BOTH = ["team.csv", "sample"]


def file_of(reviews, name="team.csv", labels=None):
    write_reviews(Path(name), [(each.text, labels[each.label] if labels else each.label) for each in reviews])
    return name


def pool_of(pool, **settings):
    return training_reviews(make_spec({"backend": "baseline", "model": "svm", "pool": pool} | settings))


def public(task="pc"):
    return pool_of(None, data="sample", task=task, train="ib")


def shots_for(reviews, pool=BOTH, **settings):
    spec = make_spec({"backend": "openai", "model": "any", "pool": pool, "shots": 8} | settings)
    return [prompt.shots for prompt in Queries(spec).prompter.prompts(reviews)]


def labels_of(result):
    return [each.prediction for each in result.run.predictions]


@pytest.fixture
def team():
    reviews = made_up_reviews("pc", 30)
    file_of(reviews)
    return reviews


def test_every_way_to_name_them_is_one_run(team):
    Path("run.yaml").write_text("pool: [sample, team.csv]")
    flags = "--pool", "sample", "--pool", "team.csv", "--pool", "./team.csv"
    assert cli("baseline", "--model", "svm", "--data", "sample", *flags, "--out", "run").exit_code == 0
    saved = yaml.safe_load(Path("run/spec.yaml").read_text())
    assert saved["pool"] == [str(Path("team.csv").resolve()), "sample"]

    ways = {"config": "run.yaml"}, {"pool": (Path("team.csv"), "sample")}, {"pool": [pd.read_csv("team.csv"), "sample"]}
    for way in ways:
        metrics = runner.baseline("svm", data="sample", **way).metrics
        assert metrics["system_digest"] == runner.load("run").metrics["system_digest"]
        assert metrics["labels_used"] == len(public()) + 60


def test_one_pool_in_a_list_and_the_default_pool_by_name_make_no_other_spec(team):
    def spec(**settings):
        return make_spec({"backend": "baseline", "model": "svm"} | settings)

    assert spec(pool=["team.csv"]).pool == str(Path("team.csv").resolve())
    assert spec(pool="kazsandra") == spec(pool=["kazsandra"]) == spec()
    assert spec(pool="sample", data="sample") == spec(data="sample")
    assert runner.baseline("svm", data="team.csv", pool="sample").run.spec.train == "rus"


def test_a_review_in_two_pools_counts_once_with_the_later_files_label():
    first, second = public()[:2]
    loud = Review("", first.text.upper() + "!", first.label)
    write_reviews(Path("a.csv"), [(loud.text, OTHER[loud.label]), ("бір", "negative"), ("🙂", "positive")])
    write_reviews(Path("b.csv"), [(second.text, second.label), ("Бір.", "positive"), ("😡", "negative")])

    for files, winner in (["a.csv", "b.csv"], "positive"), (["b.csv", "a.csv"], "negative"):
        pool = pool_of([*files, "sample"])
        assert len(pool) == len(public()) + 3
        assert [each.label for each in pool if clean(each.text) == "бір"] == [winner]
        assert [each.label for each in pool if clean(each.text) == clean(first.text)] == [OTHER[first.label]]


@pytest.mark.parametrize("model", ["svm", "tfidf-lr"])
def test_the_teams_rule_wins_over_many_public_reviews_that_say_otherwise(model, monkeypatch):
    many = made_up_reviews("pc", 1000, seed=1)
    monkeypatch.setattr("runner.data.datasets.sources.published_reviews", lambda *_: many)
    team, scored = file_of(made_up_reviews("pc", 150), labels=OTHER), made_up_reviews("pc", 50, seed=2)
    result = runner.baseline(model, data=file_of(scored, "scored.csv", OTHER), pool=[team, "kazsandra"])
    assert result.metrics["accuracy"] > 0.9


@pytest.mark.parametrize("model", ["svm", "tfidf-lr"])
def test_the_teams_class_shares_are_matched(model, monkeypatch):
    many = [each for seed in range(1, 4) for each in noisy_reviews("pc", 1000, seed) if each.label == "negative"]
    many += noisy_reviews("pc", 700, seed=4)[-len(many) :]
    monkeypatch.setattr("runner.data.datasets.sources.published_reviews", lambda *_: many)
    team, scored = file_of(noisy_reviews("pc", 400)), file_of(noisy_reviews("pc", 1000, seed=9), "scored.csv")
    result = runner.baseline(model, data=scored, pool=[team, "kazsandra"])
    assert labels_of(result).count("negative") == pytest.approx(180, abs=70)
    assert set(labels_of(runner.baseline("majority", data=scored, pool=[team, "kazsandra"]))) == {"positive"}


@pytest.mark.parametrize(("task", "label"), [("pc", "negative"), ("pc3", "neutral"), ("sc", 2)])
@pytest.mark.parametrize("rows", [1, 60])
def test_a_file_of_one_class_takes_the_others_from_the_public_reviews(task, label, rows):
    write_reviews(Path("team.csv"), [(each.text, label) for each in made_up_reviews("pc", 30)[:rows]])
    result = runner.baseline("svm", task=task, data="sample", pool=BOTH)
    assert set(labels_of(result)) > {label}
    for select in "balanced", "similar", "guided":
        [shots] = shots_for([Review("", "жақсы")], task=task, select=select)
        assert len(set(shots)) == 8


def test_scoring_the_teams_file_cross_validates_and_no_model_sees_a_twin(team, monkeypatch):
    scored = [*team, *public()[:10]]
    file_of(scored, "scored.csv")
    learnt, fit = [], training.fit_linear

    def fitting(spec, recipe, examples, folder):
        learnt.append({clean(each.text) for each in examples.train})
        return fit(spec, recipe, examples, folder)

    monkeypatch.setattr(training, "fit_linear", fitting)
    result = runner.baseline("svm", data="scored.csv", pool=BOTH)

    assert "cross-validated" in result.metrics["warnings"][0]
    assert result.metrics["labels_used"] == len(public()) + 60
    assert all(sum(clean(each.text) not in texts for texts in learnt) == 1 for each in scored)
    kept = result.metrics["training"]["model_folder"]
    with pytest.raises(InputError, match="trained on 70 of these 70"):
        runner.baseline(kept, data="scored.csv")


def test_a_confidence_is_fitted_on_the_teams_reviews(team):
    spec = make_spec({"backend": "baseline", "model": "svm", "data": "sample", "pool": BOTH})
    assert [each.gold for each in open_baseline(spec).held_out()] == [each.label for each in team]


def test_a_sample_takes_the_teams_reviews_first(team, monkeypatch):
    seen = []
    monkeypatch.setattr(training, "fit_linear", lambda _, __, examples, ___: seen.append(examples.train) or 1 / 0)
    for size in 40, 70:
        with pytest.raises(ZeroDivisionError):
            runner.baseline("svm", data="sample", pool=BOTH, train_size=size)
        texts = {each.text for each in seen[-1]}
        assert (len(texts), len(texts & {each.text for each in team})) == (size, min(size, 60))


@pytest.mark.parametrize("screen", [True, False])
@pytest.mark.parametrize(
    ("select", "rows", "own"), [("balanced", 30, 4), ("random", 30, 4), ("similar", 30, 2), ("similar", 100, 4)]
)
def test_the_teams_part_of_the_shots(select, rows, own, screen):
    file_of(team := made_up_reviews("pc", rows))
    settings = {"select": select, "screen": screen, "neighbours": 8 if select == "similar" else None}
    for shots in shots_for(scored_reviews(make_spec({"backend": "file", "data": "sample"})).reviews[:5], **settings):
        assert sum(shot.text in {each.text for each in team} for shot in shots) == own
        assert select != "balanced" or Counter(shot.label for shot in shots) == dict.fromkeys(OTHER, 4)


@pytest.mark.parametrize("select", ["balanced", "similar", "guided"])
def test_a_scored_reviews_label_has_no_part_in_its_shots(select, team):
    for review in team[0], public()[0]:
        found = []
        for label in OTHER:
            file_of([*team[1:], Review("", review.text, label)])
            found += shots_for([review], select=select)
        assert found[0] == found[1]
        assert clean(review.text) not in {clean(shot.text) for shot in found[0]}


@pytest.mark.parametrize(
    "settings", [{"backend": "baseline", "model": "svm"}, {"shots": 4}, {"shots": 4, "select": "similar"}]
)
def test_a_moved_run_repeats_and_labels_without_the_files(settings, team):
    def backend():
        scripted = Scripted(lambda request: request.choices[len(str(request)) % 2])
        return {} if "backend" in settings else {"backend": scripted, "revision": "1"}

    more = file_of(made_up_reviews("pc", 5, seed=1), "more.csv")
    first = runner.evaluate(**settings | backend(), data="sample", pool=[more, *BOTH], out="run")
    expected, digest = labels_of(first), first.metrics["system_digest"]
    assert first.metrics["labels_used"] == len(public()) + 70
    shutil.move("run", "moved")
    shutil.move("team.csv", "new.csv")
    Path(more).unlink()
    shutil.rmtree("cache")

    again = runner.evaluate(config="moved/spec.yaml", out="again", **backend())
    assert (labels_of(again), again.metrics["system_digest"]) == (expected, digest)
    runner.label("new.csv", run="moved", out="labelled.csv", **backend())
    assert set(pd.read_csv("labelled.csv")["status"]) == {"ok"}
    for pool in "sample", ["new.csv", "sample"]:
        rerun = runner.evaluate(config="moved/spec.yaml", pool=pool, **backend())
        fresh = runner.evaluate(**settings | backend(), data="sample", pool=pool)
        assert rerun.metrics["system_digest"] == fresh.metrics["system_digest"] != digest


def test_in_a_sweep_a_list_within_the_axis_is_one_cell(team):
    Path("sweeps").mkdir()
    base = "base: {backend: baseline, model: svm, data: sample"
    Path("sweeps/axis.yaml").write_text(base + "}\ngrid: {pool: [../team.csv, sample, [../team.csv, sample]]}")
    Path("sweeps/base.yaml").write_text(base + ", pool: [../team.csv, sample]}\ngrid: {seed: [0]}")
    file = str(Path("team.csv").resolve())

    cells = read_grid("sweeps/axis.yaml", {}).cells
    assert [cell.spec.pool for cell in cells] == [file, None, (file, "sample")]
    assert cells[-1].name == "pool=../team.csv+sample"
    assert [cell.spec.pool for cell in read_grid("sweeps/base.yaml", {}).cells] == [(file, "sample")]
    assert cli("sweep", "sweeps/axis.yaml", "--out", "cells").exit_code == 0
    assert "team.csv + sample" in cli("compare", "cells").output


def test_a_combination_counts_a_shared_pool_once(team):
    more = file_of(made_up_reviews("pc", 5, seed=1), "more.csv")
    pools = {"own": "team.csv", "public": None, "both": BOTH, "other": [more, "sample"]}
    for name, pool in pools.items():
        runner.baseline("tfidf-lr", data="sample", pool=pool, train="ib", out=name)

    for parts in ("own", "public"), ("own", "both"), ("public", "both"), ("own", "public", "both"):
        assert runner.combine(*parts, calibrate=20).metrics["labels_used"] == len(public()) + 60 + 20
    assert runner.combine("both", "other", calibrate=20).metrics["labels_used"] is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pool": ["team.csv", "kazsandra"], "task": "topics.yaml"}, "no labels for the task topics"),
        ({"pool": ["team.csv", "KazSAnDRA"]}, "is not a file. Did you mean .?kazsandra"),
        ({"pool": ["kazsandra", "sample"]}, "not both"),
        ({"pool": []}, "empty list"),
        ({"pool": ["team.csv", ["sample"]]}, "a path or a pandas DataFrame"),
    ],
)
def test_bad_pools(settings, message, team):
    Path("topics.yaml").write_text("labels: [price, delivery]")
    with pytest.raises(InputError, match=message):
        runner.baseline("svm", data="team.csv", **settings)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("task", "label", "size"), [("pc", "negative", 47902), ("pc3", "neutral", 11760), ("sc", 3, 19600)]
)
def test_kazsandras_part_is_its_undersampled_set(kazsandra_dir, task, label, size):
    write_reviews(Path("team.csv"), [("тек біздің пікір", label)])
    assert len(pool_of(["team.csv", "kazsandra"], task=task)) == size + 1
