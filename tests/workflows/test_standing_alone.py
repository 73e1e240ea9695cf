"""A run folder that is moved, with its inputs and the cache gone, reports, repeats and labels as before."""

import dataclasses
import shutil
from pathlib import Path

import pandas as pd
import pytest

import runner
from runner.spec import run_spec
from runner.store.migrations import identifying_settings
from runner.store.records import Prediction
from runner.systems.protocol import Outcome, System
from tests.api_server import Server, serving
from tests.commands import cli
from tests.scripted import Scripted, write_reviews

TOPICS = {
    "жеткізу / delivery": "курьер кешікті жолда",
    "баға": "қымбат арзан теңге",
    "app bugs": "қосымша ашылмайды қате",
}


def rows(count, start):
    topics = list(TOPICS.items())
    return [
        (f"{topics[n % 3][1]} {'-'.join(str(n))}", topics[n % 3][0], "private") for n in range(start, start + count)
    ]


@pytest.fixture
def server():
    Path("in").mkdir()
    Path("in/topics.yaml").write_text(f"labels: [{', '.join(TOPICS)}]\nquestion: What is it about?\n", "utf-8")
    Path("in/mine.j2").write_text('{% extends "en.j2" %}{# mine #}{% set inline_shots = true %}')
    for name, count, start in ("data", 45, 0), ("pool", 30, 100):
        write_reviews(Path(f"in/{name}.csv"), rows(count, start), ["text", "label", "customer"])
    write_reviews(Path("new.csv"), [row[:1] for row in rows(9, 500)], ["text"])
    with serving(Server(labels=list(TOPICS))) as running:
        yield running


OWN = {"task": "in/topics.yaml", "data": "in/data.csv", "pool": "in/pool.csv"}


def llm(server, **settings):
    api = {"backend": "openai", "model": "m", "base_url": server.url, "price": "1,1", "answer": "logprobs"}
    return runner.evaluate(**api, **OWN, **{"prompt": "in/mine.j2", "shots": 3, **settings})


def frames(_):
    data, pool = (pd.read_csv(f"in/{name}.csv") for name in ("data", "pool"))
    return runner.baseline("tfidf-lr", task="in/topics.yaml", data=data, pool=pool)


KINDS = {
    "fixed shots": lambda server: llm(server, calibrate=30, limit=20),
    "similar shots": lambda server: llm(server, select="similar", fallback="majority"),
    "an unused pool": lambda server: llm(server, shots=0),
    "svm": lambda _: runner.baseline("svm", **OWN, calibrate=30),
    "cross-validated": lambda _: runner.baseline("tfidf-lr", **OWN | {"pool": "in/data.csv"}),
    "majority": lambda _: runner.baseline("majority", **OWN),
    "frames": frames,
    "combination": lambda server: runner.combine(
        llm(server, calibrate=30), runner.baseline("svm", **OWN, calibrate=30)
    ),
}


def moved(result):
    shutil.copytree(result.folder, "elsewhere/run")
    for gone in ("in", "cache", "runs"):
        shutil.rmtree(gone, ignore_errors=True)
    return Path("elsewhere/run")


def same_in(result):
    kept = "macro_f1", "confusion", "system_digest", "reviews_digest", "contents", "labels_used", "name"
    answers = [
        (each.id, each.prediction, each.probabilities, result.run.prompt_of(each)) for each in result.run.predictions
    ]
    return {name: result.metrics.get(name) for name in kept}, answers


@pytest.mark.parametrize("kind", KINDS)
def test_a_moved_folder_reports_repeats_and_labels(server, kind):
    first = KINDS[kind](server)
    before, shown = same_in(first), repr(first).replace(str(first.folder), "")
    budget = {"budget": 1} if kind == "combination" else {}
    runner.label("new.csv", run=first, out="before.csv", **budget)
    folder = moved(first)

    assert not any(b"private" in path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert repr(runner.load(folder)).replace(str(folder), "") == shown
    assert [group["best"] for group in runner.recommend("elsewhere")] == [str(folder)]
    runner.label("new.csv", run=folder, out="after.csv", **budget)
    assert Path("after.csv").read_bytes() == Path("before.csv").read_bytes()
    shutil.rmtree("cache")
    assert same_in(runner.evaluate(config=folder / "spec.yaml")) == before
    for _ in range(2):
        assert same_in(runner.evaluate(config=folder / "spec.yaml", out=folder)) == before


def test_scored_predictions_move_too(server):
    pd.DataFrame({"id": range(45), "prediction": [row[1] for row in rows(45, 1)]}).to_csv("in/theirs.csv", index=False)
    pd.read_csv("in/data.csv").to_csv("in/data.csv", index_label="id")
    first = runner.score("in/theirs.csv", task=OWN["task"], data=OWN["data"])
    before = same_in(first)
    assert same_in(runner.evaluate(config=moved(first) / "spec.yaml")) == before


def test_two_columns_of_one_file_are_two_systems(server):
    columns = {name: [row[1] for row in rows(45, start)] for start, name in enumerate(["right", "wrong"])}
    pd.DataFrame({"text": [row[0] for row in rows(45, 0)], **columns}).to_csv("theirs.csv", index=False)
    right, wrong = (
        runner.score("theirs.csv", task=OWN["task"], data=OWN["data"], label_column=name) for name in columns
    )
    assert [runner.load(each).metrics["macro_f1"] for each in (right, wrong)] == [1, 0]


def test_a_saved_spec_repeats_its_own_template_unless_the_file_is_named_again(server):
    first = llm(server)
    config = first.folder / "spec.yaml"
    Path("in/mine.j2").write_text("Topic of: {{ review }}")
    server.requests.clear()
    assert runner.evaluate(config=config).folder == first.folder
    assert not server.requests
    assert runner.evaluate(config=config, prompt="in/mine.j2").folder != first.folder
    assert server.requests[0][0]["messages"][-1]["content"].startswith("Topic of")


def test_an_edited_or_copied_spec_means_what_it_says(server):
    first = llm(server)
    config = first.folder / "spec.yaml"
    assert runner.evaluate(config=shutil.copy(config, "mine.yaml")).folder == first.folder
    config.write_text(config.read_text("utf-8").replace(f"prompt: {first.spec.prompt}", "prompt: kk"), "utf-8")
    edited = runner.evaluate(config=config)
    assert edited.spec.prompt == "kk"
    assert edited.run.predictions[0].question.startswith("Мәтін")


def test_a_moved_run_scores_new_reviews_with_its_own_shots(server):
    first = llm(server)
    shutil.copy("in/data.csv", "other.csv")
    again = runner.evaluate(config=moved(first) / "spec.yaml", data="other.csv")
    assert again.metrics["system_digest"] == first.metrics["system_digest"]


def test_the_majority_that_a_run_falls_back_on_is_part_of_it(server):
    def folder_with(majority):
        write_reviews(Path("in/pool.csv"), [*(row[:2] for row in rows(3, 0)), ("тағы", majority)])
        return runner.evaluate(backend=Scripted(lambda _: "?"), revision="1", fallback="majority", **OWN).folder

    assert len(set(map(folder_with, TOPICS))) == 3


def test_other_settings_on_a_saved_spec_give_what_they_give_on_the_originals(server):
    config = llm(server).folder / "spec.yaml"
    for change in ({"seed": 1}, {"select": "similar"}, {"limit": 9}, {"calibrate": 20}):
        assert runner.evaluate(config=config, **change).folder == llm(server, **change).folder


def test_domains_that_a_prompt_names_are_part_of_the_run(server):
    plain, without = llm(server), llm(server, prompt="en-domain")
    pd.read_csv("in/data.csv").assign(domain="market").to_csv("in/data.csv", index=False)
    assert llm(server).folder == plain.folder
    assert llm(server, prompt="en-domain").folder != without.folder


@pytest.mark.parametrize("step", range(8))
def test_a_stop_while_saving_again_leaves_the_run_whole(server, monkeypatch, step):
    first = llm(server)
    Path("in/mine.j2").write_text("Topic of: {{ review }}")
    steps, replace = iter(range(step)), Path.replace

    def until_stopped(path, target):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Path, "replace", until_stopped)
        runner.evaluate(config=first.folder / "spec.yaml")
    assert runner.evaluate(config=first.folder / "spec.yaml").folder == first.folder


def test_a_folder_that_lost_its_inputs_is_not_run_from_the_originals(server):
    folder = llm(server).folder
    shutil.rmtree(folder / "inputs")
    with pytest.raises(runner.InputError, match=r"Cannot read .*inputs"):
        runner.evaluate(config=folder / "spec.yaml")


def test_the_flags_of_a_file_to_label_leave_a_runs_copies_alone(server):
    first = runner.baseline("svm", **OWN)
    runner.label("new.csv", run=first, out="before.csv")
    runner.label("new.csv", config=moved(first) / "spec.yaml", text_column="text", calibrate=0, out="after.csv")
    assert Path("after.csv").read_bytes() == Path("before.csv").read_bytes()


@pytest.mark.parametrize("change", [{"data": "sample"}, {"limit": 9}, {"task": "pc"}], ids=str)
def test_a_combination_refuses_other_reviews(server, change):
    with pytest.raises(runner.InputError, match="scores the reviews of its runs"):
        runner.evaluate(config=KINDS["combination"](server).folder / "spec.yaml", **change)


def test_a_comment_in_a_template_changes_no_identity(server):
    first = llm(server)
    Path("in/mine.j2").write_text('{# another #}{% extends "en.j2" %}\n{% set inline_shots = true %}{# and one more #}')
    assert llm(server).folder == first.folder


def test_a_new_setting_counts_only_where_it_is_set(monkeypatch):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Later(run_spec.RunSpec):
        novelty: int = 3

    today = identifying_settings(run_spec.RunSpec(backend="openai"))
    monkeypatch.setitem(run_spec.SETTINGS, "novelty", run_spec.About("", run_spec.LLM, "system"))
    assert identifying_settings(Later(backend="openai")) == today
    assert identifying_settings(Later(backend="openai", novelty=4)) == today | {"novelty": 4}


class ByLength(System):
    """A new kind of system, whole: the longer a review, the worse."""

    identity = {}  # noqa: RUF012

    def __init__(self, spec, resources):
        self.spec = spec

    def _predict(self, reviews):
        labels = self.spec.loaded_task.labels
        return Outcome([Prediction(each.id, each.label, labels[-(len(each.text) < 40)]) for each in reviews])


def test_a_new_kind_of_system_is_one_class_and_one_entry(monkeypatch):
    monkeypatch.setitem(run_spec.KINDS, "length", f"{__name__}:ByLength")
    result = runner.evaluate(backend="length", data="sample", task="pc3", out="run")
    assert result.predictions.prediction.tolist() == [
        "positive" if len(each) < 40 else "negative" for each in result.predictions.text
    ]
    write_reviews(Path("new.csv"), [["қысқа"]], ["text"])
    assert runner.label("new.csv", run="run", out="out.csv").labels == {"positive": 1}
    assert runner.estimate(config="run/spec.yaml")[0].estimate.requests == 0
    assert runner.compare("run", runner.baseline("majority", data="sample", task="pc3"))
    assert cli("report", "run").exit_code == 0
