"""`Result.predict` with the systems that need neither a server nor torch."""

import asyncio
import gc
import pickle
import shutil
import threading
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import runner
from runner import InputError
from runner.systems.baselines.linear.model import LinearModel
from runner.systems.llm.prompting.shots.neighbours import Neighbours
from tests.predict.conftest import TEXTS, by_label, counted, in_threads, rows
from tests.scripted import Scripted, knowing, review_in, write_reviews
from tests.store.test_release_0_1_0 import restore


class Lengths(dict):
    def __missing__(self, text):
        return ("negative", "positive")[len(text) % 2]


def svm(**settings):
    return runner.baseline("svm", data="sample", **settings)


def llm(backend=None, **settings):
    return runner.evaluate(backend=backend or knowing(Lengths(), skill=1), revision="1", data="sample", **settings)


def combination():
    return runner.combine(svm(calibrate=20), runner.baseline("tfidf-lr", data="sample", calibrate=20))


SYSTEMS = {
    "svm": lambda: svm(task="sc"),
    "calibrated": lambda: svm(calibrate=20),
    "majority": lambda: runner.baseline("majority", data="sample"),
    "llm": lambda: llm(shots=2, calibrate=20),
    "guided": lambda: llm(shots=3, select="guided"),
    "combination": combination,
}


@pytest.mark.parametrize("kind", SYSTEMS)
def test_it_gives_what_label_gives_in_any_grouping_and_from_any_thread(kind):
    result = SYSTEMS[kind]()
    before = sorted(Path("runs").rglob("*"))
    with runner.load(result, **result.settings) as model:
        alone = [row for frame in in_threads(model.predict, TEXTS) for row in rows(frame)]
        assert rows(model.predict(TEXTS)) == alone
    assert sorted(Path("runs").rglob("*")) == before
    assert alone == by_label(result, **result.settings)
    assert [status for _, _, status in alone] == ["ok", "ok", "no_text", "ok", "ok", "ok", "ok"]


def test_a_runs_own_reviews_get_the_labels_that_were_scored():
    result = svm(task="sc", calibrate=30)
    scored = result.predictions
    frame = result.predict(scored.text)
    assert frame.label.tolist() == scored.prediction.tolist()
    assert frame.confidence.tolist() == pytest.approx(scored.confidence.tolist(), abs=1e-4)


def test_a_minimum_confidence_marks_the_rows_below_it():
    result = svm(calibrate=50)
    texts = result.predictions.text
    plain = result.predict(texts)
    minimum = plain.confidence.quantile(0.5, "lower")
    marked = result.predict(texts, min_confidence=minimum)
    assert marked.status.tolist() == np.where(plain.confidence < minimum, "unsure", "ok").tolist()
    assert marked.label.equals(plain.label) and set(marked.status) == {"ok", "unsure"}
    assert rows(marked) == by_label(result, texts, min_confidence=minimum)
    strict = runner.load(result, min_confidence=minimum)
    assert strict.predict(texts).equals(marked) and strict.predict(texts, min_confidence=0).equals(plain)


@pytest.mark.parametrize("kind", ["llm", "llm-own", "baseline"])
def test_folders_of_the_first_release(kind):
    restore(Path.cwd())
    own = {} if kind == "baseline" else {"backend": knowing(Lengths())}
    model = runner.load(f"runs/{kind}", **own)
    assert rows(model.predict(TEXTS)) == by_label(model, **own)
    assert model.predict("жақсы").confidence.notna().all()
    if kind != "llm":
        then = pd.read_csv(f"labelled/{kind}.csv")
        assert model.predict(then.text).label.tolist() == then.label.tolist()


def test_a_series_keeps_its_index_and_ratings_stay_integers():
    model = svm(task="sc")
    texts = pd.Series(["Өте жақсы", None, np.nan, " ", pd.NA, 5, "жаман \ud83d"], index=list("aabcdef"))
    frame = model.predict(texts)
    assert frame.index.equals(texts.index)
    assert frame.status.tolist() == ["ok", *["no_text"] * 4, "ok", "ok"]
    assert frame.label.isna().tolist() == (frame.status == "no_text").tolist()
    for given, count in ([], 0), ([None], 1), ("Өте жақсы", 1), (iter("ab"), 2), (np.array(["a", "b"]), 2):
        other = model.predict(given)
        assert len(other) == count
        assert other.dtypes.map(str).to_dict() == {"label": "Int64", "confidence": "float64", "status": "object"}


@pytest.mark.parametrize(
    ("texts", "more", "message"),
    [
        (None, {}, "not NoneType"),
        (pd.DataFrame({"text": ["a"]}), {}, "not DataFrame"),
        ({"a"}, {}, "not set"),
        (["a", ["b"]], {}, r"texts\[1\] must be a string"),
        (["a" * 1_000_001], {}, "over the limit"),
        (["a", "b"], {"domain": ["x"]}, "1 values for 2 texts"),
        (["a"], {"min_confidence": 90}, "from 0 to 1"),
        (["a"], {"min_confidence": "high"}, "min_confidence cannot be"),
        (["a"], {"min_confidence": 0.9}, "needs a fitted confidence"),
    ],
)
def test_bad_arguments_are_named_and_spoil_nothing(texts, more, message):
    model = runner.baseline("majority", data="sample")
    with pytest.raises(InputError, match=message):
        model.predict(texts, **more)
    assert model.predict("a").status.tolist() == ["ok"]


def test_settings_may_say_how_it_runs_but_not_what():
    result = svm()
    with pytest.raises(InputError, match="Did you mean 'budget'"):
        runner.load(result, budgte=1)
    with pytest.raises(InputError, match="--seed would change"):
        runner.load(result, seed=3).predict("a")


def test_a_prompt_that_names_the_domain_gets_it():
    write_reviews(
        Path("mine.csv"), [("а", "positive", "books"), ("б", "negative", "maps")], ("text", "label", "domain")
    )
    backend = Scripted(lambda request: "positive")
    model = runner.evaluate(backend=backend, data="mine.csv", prompt="en-domain")
    with pytest.raises(InputError, match="Pass `domain=`"):
        model.predict("в")
    model.predict(["в", "г"], domain=["maps", "books"])
    model.predict(["д"], domain="maps")
    named = {review_in(each): "maps" in each.messages[-1].content.lower() for each in backend.requests[2:]}
    assert named == {"в": True, "г": False, "д": True}


@pytest.mark.parametrize(("kind", "models", "indexes"), [("calibrated", 1, 0), ("guided", 1, 1), ("combination", 2, 0)])
def test_models_load_once_until_it_is_closed(monkeypatch, kind, models, indexes):
    result = SYSTEMS[kind]()
    built, loaded, load = counted(monkeypatch, Neighbours, "__init__"), [], LinearModel.load

    def loading(folder):
        loaded.append(weakref.ref(model := load(folder)))
        return model

    monkeypatch.setattr(LinearModel, "load", loading)
    with result:
        in_threads(result.predict, ["а", "б", "в", "г"])
        first = rows(result.predict(TEXTS))
        assert (len(loaded), len(built)) == (models, indexes)
        assert all(each() for each in loaded)
    gc.collect()
    assert not any(each() for each in loaded)
    assert rows(result.predict(TEXTS)) == first


def test_a_loaded_baseline_outlives_its_folder():
    model = svm()
    first = rows(model.predict(TEXTS))
    shutil.rmtree("runs")
    shutil.rmtree("cache")
    assert rows(model.predict(TEXTS)) == first


@pytest.mark.parametrize("kind", ["calibrated", "guided", "combination"])
def test_memory_does_not_grow_with_the_calls(kind):
    model = SYSTEMS[kind]()

    def used_after(calls):
        for call in calls:
            model.predict(f"{kind} {'!' * 20_000} {call}")
        getattr(model.settings.get("backend"), "requests", []).clear()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    used_after(range(2))
    tracemalloc.start()
    try:
        before = used_after(range(2, 4))
        assert used_after(range(4, 14)) < before + 20_000  # the size of one text
    finally:
        tracemalloc.stop()


def test_a_failed_call_keeps_its_replies_and_the_next_one_works():
    def script(request):
        if review_in(request) == "құлайды" and failures:
            raise failures.pop()
        return "positive"

    failures = [KeyboardInterrupt(), RuntimeError("no")]
    model = llm(backend := Scripted(script))
    backend.requests.clear()
    for failure in RuntimeError, KeyboardInterrupt:
        with pytest.raises(failure):
            model.predict(["құлайды", "жақсы"])
    assert in_threads(model.predict, [["құлайды", "жақсы"]])[0].status.tolist() == ["ok", "ok"]
    assert list(map(review_in, backend.requests)) == ["жақсы", "құлайды"]


def test_closing_waits_for_a_call_that_has_begun():
    begun, go_on = threading.Event(), threading.Event()
    model = llm(backend := Scripted(lambda request: "positive"))
    backend.script = lambda request: begun.set() or (go_on.wait() and "negative")

    async def main():
        call = asyncio.create_task(asyncio.to_thread(model.predict, "баяу"))
        await asyncio.to_thread(begun.wait)
        closing = asyncio.create_task(asyncio.to_thread(model.close))
        assert not (await asyncio.wait([closing], timeout=0.05))[0]
        go_on.set()
        await closing
        return await call

    assert asyncio.run(main()).label.tolist() == ["negative"]


def test_a_copy_for_another_process_loads_its_own_model():
    model = svm()
    first = rows(model.predict(TEXTS))
    assert rows(pickle.loads(pickle.dumps(model)).predict(TEXTS)) == first
