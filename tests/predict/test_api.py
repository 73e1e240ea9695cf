"""`Result.predict` with a model that is paid for."""

import asyncio
import shutil
import threading

import pytest

import runner
from runner import InputError
from runner.systems.llm.prompting.shots.neighbours import Neighbours
from tests.api.batch_server import BatchServer
from tests.api_server import error, reply, serving
from tests.predict.conftest import TEXTS, by_label, counted, in_threads, rows


def measured(server, **settings):
    settings = {"task": "sc", "price": "1,1", "limit": 5, **settings}
    result = runner.evaluate(backend="openai", model="m", base_url=server.url, data="sample", **settings)
    for count in server.answered, server.billed, server.requests:
        count.clear()
    server.most_in_flight = 0
    return result


def distinct(calls, size):
    return [[f"пікір {call}-{number}" for number in range(size)] for call in range(calls)]


@pytest.mark.parametrize("settings", [{}, {"calibrate": 20}, {"per_request": 3}], ids=str)
def test_label_gives_the_same_from_the_replies_that_predict_paid_for(server, settings):
    model = measured(server, **settings)

    async def in_a_running_loop():
        return model.predict(TEXTS)

    frame = asyncio.run(in_a_running_loop())
    asked = len(server.requests)
    assert rows(frame) == rows(model.predict(TEXTS)) == by_label(model)
    assert len(server.requests) == asked > 0
    assert "runner-api" not in [each.name for each in threading.enumerate()]


def test_calls_overlap_within_one_limit_and_pay_once_for_a_text_that_they_share(server):
    model = runner.load(measured(server), concurrency=3)
    server.latency = 0.2
    frames = in_threads(model.predict, distinct(6, 1) + distinct(2, 1))
    assert all(frame.status.tolist() == ["ok"] for frame in frames)
    assert server.most_in_flight == 3
    assert list(server.answered.values()) == [1] * 6


def test_one_budget_covers_all_calls_and_what_it_bought_stays(server, caplog):
    run, batches = measured(server), distinct(4, 15)
    model = runner.load(run, budget=0.003)
    statuses = [status for frame in in_threads(model.predict, batches) for status in frame.status]
    assert set(statuses) == {"ok", "not_run"}
    assert statuses.count("ok") == len(server.answered)
    assert 0.002 < server.billed_usd(1, 1) <= 0.003
    assert "budget of $0.003" in caplog.text
    model.close()
    assert [status for batch in batches for status in model.predict(batch).status] == statuses
    assert all((runner.load(run, budget=1).predict(batch).status == "ok").all() for batch in batches)
    assert list(server.answered.values()) == [1] * 60


def test_a_call_after_an_outage_or_a_refusal_works(server, monkeypatch):
    monkeypatch.setattr("runner.backends.openai.live.LONGEST_BACKOFF", 0.001)
    model = measured(server)
    server.script = lambda body: "500"
    assert "ok" not in set(model.predict(distinct(1, 10)[0]).status)
    server.script = lambda body: error(401, "Incorrect API key")
    with pytest.raises(InputError, match="401"):
        model.predict("жақсы")
    server.script = lambda body: None
    assert set(model.predict(["жақсы", *distinct(1, 10)[0]]).status) == {"ok"}


def test_another_model_on_the_server_is_refused_until_the_first_is_back(server):
    model = measured(server)
    model.predict("бір")
    server.script = lambda body: reply(server.usual_completion(body) | {"model": "other"})
    with pytest.raises(InputError, match="now runs other"):
        model.predict("екі")
    server.script = lambda body: None
    assert model.predict("екі").status.tolist() == ["ok"]


def test_a_strangers_folder_does_not_choose_the_key(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-made-up-for-this-test")
    run = measured(server, api_key_env="MY_KEY")
    shutil.rmtree("cache")
    with pytest.raises(InputError, match="which you have not asked for"):
        runner.load(run).predict("жақсы")
    assert not server.requests
    assert runner.load(run, base_url=server.url, api_key_env="MY_KEY").predict("жақсы").status.tolist() == ["ok"]


@pytest.mark.parametrize("kind", ["cascade", "combine"])
def test_a_system_of_parts_opens_each_once_and_keeps_to_a_budget(server, monkeypatch, kind):
    cheap = runner.baseline("svm", data="sample", task="sc", calibrate=50)
    dear = measured(server, limit=None, calibrate=50, shots=2, select="similar")
    run = getattr(runner, kind)(cheap, dear, **{"share": 0.5} if kind == "cascade" else {})
    texts, indexes = [f"{text}!" for text in cheap.predictions.text[:12]], counted(monkeypatch, Neighbours, "__init__")
    with runner.load(run, budget=0) as model:
        assert "not_run" in set(model.predict(texts).status)
    assert not server.requests
    indexes.clear()
    with runner.load(run, budget=1) as model:
        alone = [row for frame in in_threads(model.predict, texts) for row in rows(frame)]
    assert len(indexes) == 1
    assert alone == by_label(run, texts, budget=1)
    assert len(server.requests) in (range(1, 12) if kind == "cascade" else [12])


def test_the_batch_api_is_used_only_when_asked_for(monkeypatch, caplog):
    monkeypatch.setattr("runner.backends.openai.batch.rounds.FIRST_POLL", 0.001)
    with serving(BatchServer().server) as server:
        run = measured(server, batch=True, limit=None, calibrate=50)
        both = runner.combine(runner.baseline("svm", data="sample", task="sc", calibrate=50), run)
        models = [(run, False), (runner.load(both, budget=1), False), (runner.load(run, batch=True), True)]
        for (model, waits), texts in zip(models, distinct(3, 4), strict=True):
            caplog.clear()
            assert set(model.predict(texts).status) == {"ok"}
            assert ("Submitted batch" in caplog.text) == waits
