"""Respelled runs share the raw run's model and reviews, and so pair with it."""

import json
from pathlib import Path

import pandas as pd
import pytest

import runner
from runner.errors import InputError
from runner.systems.baselines.linear import model as linear
from tests.commands import cli
from tests.scripted import Scripted

WAYS = ["raw", "latin", "russian-letters", "cyrillic"]


@pytest.fixture
def read(monkeypatch):
    """The texts that linear models are given to label."""
    classify, texts = linear.classify_linear, []
    monkeypatch.setattr(linear, "classify_linear", lambda folder, given: texts.extend(given) or classify(folder, given))
    return texts


def as_written(folder):
    rows = map(json.loads, Path(folder, "predictions.jsonl").read_bytes().splitlines())
    return [(row["id"], row["text"], row["form"]) for row in rows]


def test_runs_keep_the_text_as_written_and_pair_with_the_raw_one():
    runs = [runner.baseline("svm", data="sample", text=way, out=way).metrics for way in WAYS]
    raw, latin, russian, cyrillic = (run["training"]["model_folder"] for run in runs)
    assert raw == latin == russian != cyrillic
    assert len({run["system_digest"] for run in runs}) == 4
    assert len({run["reviews_digest"] for run in runs}) == 1
    assert all(as_written(way) == as_written("raw") for way in WAYS)
    compared = cli("compare", "raw", "latin")
    assert compared.exit_code == 0
    assert "latin" in compared.output


def test_the_bundled_sweep_gives_each_spellings_effect_on_an_llm_and_svm():
    llm = Scripted(lambda request: "positive")
    runner.sweep("spelling", backend=llm, model="scripted", data="sample", task="pc", out="swept")
    effects = pd.read_csv("swept/tables/effect-of-each-factor.csv").query("Factor == 'text'")
    assert (effects.To.tolist(), set(effects.From), set(effects.Pairs)) == (sorted(WAYS[1:]), {"raw"}, {2})


def test_a_run_labels_as_it_was_measured_and_writes_the_text_as_given(read):
    run = runner.baseline("svm", data="sample", text="latin")
    runner.label(pd.DataFrame({"text": ["Өте жақсы"]}), run=run, out="out.csv")
    assert (read[-1], pd.read_csv("out.csv").text[0]) == ("Ote jaqsy", "Өте жақсы")


@pytest.mark.parametrize(
    ("learnt", "seen"), [("latin", "Ote jaqsy!"), ("cleaned", "ote jaqsy"), ("cyrillic", "Өте жақсы!")]
)
def test_a_kept_model_takes_a_respelling_and_then_reads_in_its_own_way(read, learnt, seen):
    kept = runner.baseline("svm", data="sample", text=learnt).metrics["training"]["model_folder"]
    run = runner.baseline(kept, data="sample", text="latin")
    runner.label(pd.DataFrame({"text": ["Өте жақсы!"]}), run=run, out="out.csv")
    assert read[-1] == seen
    with pytest.raises(InputError, match="was trained with --text"):
        runner.baseline(kept, data="sample", text="raw" if learnt == "cyrillic" else "cyrillic")
