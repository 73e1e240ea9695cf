import json

import pytest

import runner
from tests.api.batch_server import BatchServer
from tests.api.hosts import at, evaluate  # noqa: F401
from tests.api_server import completion, error, text_of

# ruff: noqa: F811
PRICE = "10,40,1,12.5"
LONG = {"model": "gpt-6-luna", "shots": 60, "limit": 20, "price": PRICE}


class Provider:
    """Bills as GPT-5.6 is documented to: an exact prefix of 1,024 tokens or more, up to a breakpoint."""

    def __init__(self):
        self.kept, self.usd, self.writes = set(), 0.0, 0

    def __call__(self, body, text):
        prefix = [] if "prompt_cache_options" in body else body["messages"]
        for at_, message in enumerate(body["messages"]):
            if "prompt_cache_breakpoint" in json.dumps(message):
                assert message["role"] != "assistant"
                prefix = [*body["messages"][:at_], message | {"content": message["content"][:1]}]
        whole, tokens = (
            completion(body | {"messages": m}, "")["usage"]["prompt_tokens"] for m in (body["messages"], prefix)
        )
        tokens *= tokens >= 1024
        read, written = (tokens, 0) if json.dumps(prefix) in self.kept else (0, tokens)
        self.kept.add(json.dumps(prefix))
        self.writes += written > 0
        self.usd += ((whole - tokens) * 10 + read + written * 12.5 + 2 * 40) / 1e6
        return {"prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written}}


@pytest.fixture
def batches():
    return BatchServer()


@pytest.fixture
def server(batches, monkeypatch):
    from tests.api_server import serving

    def offline(name):
        raise ConnectionError

    monkeypatch.setattr("tiktoken.get_encoding", offline)
    batches.server.usage = Provider()
    with serving(batches.server) as running:
        yield running


def sent(server):
    return json.dumps([body for body, _ in server.requests])


@pytest.mark.parametrize("prompt", ["en", "en-inline"])
def test_shared_shots_are_written_once_and_priced_as_billed(server, at, prompt):
    at("api.openai.com")
    settings = {"backend": "openai", "task": "sc", "data": "sample", "base_url": server.url, "prompt": prompt, **LONG}
    [forecast], run = runner.estimate(**settings), runner.evaluate(**settings).run
    assert server.usage.writes == 1 and run.summary.cost.prefix_cache_share > 0.9
    assert run.summary.cost.usd == pytest.approx(server.usage.usd) == run.summary.invocation.paid_usd
    assert forecast.estimate.likely_usd == pytest.approx(server.usage.usd, rel=0.25)
    assert len({body["prompt_cache_key"] for body, _ in server.requests}) == 1
    as_sent = {tuple(map(text_of, body["messages"])) for body, _ in server.requests}
    assert as_sent == {tuple(message.content for message in run.prompt_of(each)) for each in run.predictions}


def test_reviews_that_come_one_at_a_time_read_the_shots_from_the_cache_too(server, at):
    at("api.openai.com")
    model = runner.evaluate(backend="openai", task="sc", data="sample", base_url=server.url, **LONG)
    server.usage, prices = Provider(), []
    for text in "бір", "екі", "үш", "төрт":
        server.usage.usd = 0.0
        model.predict(text)
        prices.append(server.usage.usd)
    assert server.usage.writes == 1 and max(prices[2:]) < prices[0] / 5


def test_batch_rows_have_the_breakpoint_too(server, batches, at, quick_retries):
    at("api.openai.com")
    evaluate(server, **LONG, batch=True)
    assert batches.submitted == [19] and batches.files["file-0"].count(b"prompt_cache_breakpoint") == 19


@pytest.mark.parametrize("settings", [{"select": "similar"}, {"shots": 2}, {"limit": 1}])
def test_nothing_is_written_that_would_not_be_read(server, at, settings):
    at("api.openai.com")
    assert evaluate(server, **LONG | settings).cost.tokens.cache_write == 0
    assert "prompt_cache_breakpoint" not in sent(server)


@pytest.mark.parametrize(
    ("host", "model", "fields"),
    [
        ("x.openai.azure.com", "gpt-5.6-sol", {"breakpoint", "key", "options"}),
        ("x.openai.azure.com", "gpt-35-turbo", set()),
        ("api.openai.com", "gpt-5.2", set()),
        ("openrouter.ai", "openai/gpt-6-luna", {"breakpoint", "key", "options"}),
        ("openrouter.ai", "anthropic/claude-haiku-4.5", {"control"}),
        ("api.mistral.ai", "mistral-small-latest", {"key"}),
        ("api.anthropic.com", "claude-haiku-4-5", set()),
        ("localhost", "gpt-6-luna", set()),
    ],
)
def test_each_provider_gets_only_what_it_documents(server, at, host, model, fields):
    at(host)
    evaluate(server, **LONG | {"model": model, "limit": 3})
    assert {name for name in ("breakpoint", "key", "options", "control") if f"cache_{name}" in sent(server)} == fields


@pytest.mark.parametrize("message", ["Unrecognized request argument supplied: prompt_cache_key", "Bad request"])
def test_a_server_that_refuses_the_marks_is_asked_without_them(server, at, message):
    at("x.openai.azure.com")
    server.script = lambda body: error(400, message) if "prompt_cache_options" in body else None
    assert evaluate(server, **LONG).statuses["ok"] == 20 and len(server.requests) < 25
