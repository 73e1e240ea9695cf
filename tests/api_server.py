"""A scripted OpenAI-compatible server on loopback, for the API tests and benchmarks.

Its answer depends only on the prompt, so any two correct clients agree.
"""

import asyncio
import json
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

import msgspec
from aiohttp import web

Json = dict[str, Any]
# Replaces the usual reply to a request body: with a response, the name of a fault, or None to leave it.
Script = Callable[[Json], web.Response | str | None]
FAULTS = ("429", "500", "503", "drop", "hang", "error under 200", "broken JSON")


def answer_to(prompt: str, labels: Sequence[str] = "12345") -> str:
    return labels[crc32(prompt.encode()) % len(labels)]


def text_of(message: Json) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def completion(body: Json, text: str | None, finish: str = "stop", **more: Any) -> Json:
    """`more` goes into the message, except for `logprobs` and `usage`."""
    prompt_tokens = sum(len(text_of(message)) // 3 + 4 for message in body["messages"])
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 2, **more.pop("usage", {})}
    usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
    choice = {"index": 0, "finish_reason": finish, "logprobs": more.pop("logprobs", None)}
    choice["message"] = {"role": "assistant", "content": text, **more}
    head = {"id": "chatcmpl-0", "object": "chat.completion", "created": 0, "model": body["model"]}
    return {**head, "choices": [choice], "usage": usage}


def reply(content: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(body=json.dumps(content), status=status, headers=headers, content_type="application/json")


def error(status: int, message: str, headers: dict[str, str] | None = None, **more: object) -> web.Response:
    return reply({"error": {"message": message, **more}}, status, headers)


def random_faults(share: float, seed: int = 0, faults: Sequence[str] = FAULTS) -> Script:
    chance = random.Random(seed)
    return lambda body: chance.choice(faults) if chance.random() < share else None


def rate_limit(per_second: int, headers: dict[str, str] | None = None) -> Script:
    """A token bucket that holds one second's requests."""
    tokens, last = float(per_second), time.monotonic()

    def script(body: Json) -> web.Response | None:
        nonlocal tokens, last
        now = time.monotonic()
        tokens, last = min(per_second, tokens + (now - last) * per_second), now
        if tokens < 1:
            return error(429, "Rate limit reached", headers)
        tokens -= 1
        return None

    return script


def past_the_limit(seed: int = 0, first: Sequence[int] = (40,)) -> Callable[[], int]:
    """Output tokens: these first, then 550 on average."""
    chance, given = random.Random(seed), iter(first)
    return lambda: next(given, None) or 1 + int(chance.expovariate(1 / 550))


@dataclass
class Server:
    latency: float = 0.0
    labels: Sequence[str] = "12345"
    script: Script = lambda body: None
    routes: list[web.RouteDef] = field(default_factory=list)
    keep_requests: bool = True
    output_tokens: Callable[[], int] = lambda: 2  # billed for each usual reply, whatever the length limit
    seconds_per_token: float = 0.0
    writes: Callable[[Json], str] | None = None  # the usual reply's text
    usage: Callable[[Json, str], Json] = lambda body, text: {}  # and its counts

    url: str = ""
    requests: list[tuple[Json, dict[str, str]]] = field(default_factory=list)  # bodies with their headers
    answered: Counter[str] = field(default_factory=Counter)  # by the last message
    admitted_at: list[float] = field(default_factory=list)
    faults: Counter[str] = field(default_factory=Counter)
    billed: Counter[str] = field(default_factory=Counter)  # tokens, also of replies that never arrived
    in_flight: int = 0
    most_in_flight: int = 0

    def billed_usd(self, input_price: float, output_price: float) -> float:
        return (self.billed["prompt_tokens"] * input_price + self.billed["completion_tokens"] * output_price) / 1e6

    def usual_completion(self, body: Json) -> Json:
        """Counts the request as answered and billed."""
        prompt = text_of(body["messages"][-1])
        text, logprobs = answer_to(prompt, self.labels), None
        if body.get("logprobs"):
            top = [{"token": label, "logprob": -0.3 if label == text else -3.0} for label in self.labels]
            logprobs = {"content": [{"token": text, "logprob": -0.3, "top_logprobs": top}]}
        if self.writes:
            text = self.writes(body)
        elif "response_format" in body:
            text = json.dumps({"label": text})
        usage = {"completion_tokens": self.output_tokens(), **self.usage(body, text)}
        content = completion(body, text, logprobs=logprobs, usage=usage)
        self.answered[prompt] += 1
        self.billed.update({name: n for name, n in content["usage"].items() if isinstance(n, int)})
        return content

    async def chat(self, request: web.Request) -> web.Response:
        body = msgspec.json.decode(await request.read())
        if self.keep_requests:
            self.requests.append((body, dict(request.headers)))
        scripted = self.script(body)
        if isinstance(scripted, str):
            return await self._fault(scripted, body, request)
        if scripted is not None:
            self.faults[str(scripted.status)] += 1
            return scripted
        content = self.usual_completion(body)
        self.admitted_at.append(time.monotonic())
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.latency + self.seconds_per_token * content["usage"]["completion_tokens"])
        finally:
            self.in_flight -= 1
        return reply(content)

    async def _fault(self, fault: str, body: Json, request: web.Request) -> web.Response:
        self.faults[fault] += 1
        if fault.isdigit():
            return error(int(fault), "Scripted failure")
        self.billed.update(completion(body, "")["usage"])
        if fault == "hang":
            await asyncio.Event().wait()
        if fault == "drop" and request.transport:
            request.transport.abort()
        if fault == "error under 200":
            return error(200, "The upstream model failed")
        return web.Response(body=b'{"choices": [{"mess', content_type="application/json")


@contextmanager
def serving(server: Server, port: int = 0) -> Iterator[Server]:
    """Runs the server on a thread, at `server.url`."""
    application = web.Application(client_max_size=2**28)
    application.add_routes([web.post("/v1/chat/completions", server.chat), *server.routes])
    runner = web.AppRunner(application, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    async def start() -> None:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, backlog=2048).start()
        server.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"

    asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield server
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
