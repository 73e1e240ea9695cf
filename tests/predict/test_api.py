"""`Result.predict` with a model that is paid for."""

import asyncio
import shutil
import threading

import pytest

import runner
from runner import InputError
from tests.api_server import error, reply
from tests.predict.conftest import TEXTS, by_label, in_threads, rows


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
