"""Asking the server directly: many requests at once, retried, paced and kept within the budget."""

import asyncio
import random
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from runner.backends.openai.budget import Quote
from runner.backends.openai.client import Client, connections_allowed
from runner.backends.openai.dialect import Dialect
from runner.backends.openai.failures import Rejection, RetryableError
from runner.backends.openai.guesses import Guesses
from runner.backends.openai.pacing import Pacer
from runner.backends.openai.replies import Completion, interpret, parse
from runner.backends.openai.reply_queue import ReplyQueue
from runner.backends.openai.server_state import ServerState
from runner.backends.openai.timeouts import FIRST_REPLY_SECONDS
from runner.errors import InputError, RunStopped
from runner.exchange import Request, Response
from runner.progress import log

MOST_FAULTS = 12  # where a fifth of requests fail, this loses one review in 10,000 test sets
MOST_THROTTLES = 100
FIRST_BACKOFF, LONGEST_BACKOFF = 0.1, 4.0
PROBES = 8  # requests that may go before one has worked, a second apart; as many failures in a row stop the run
THROTTLED_SECONDS = 70  # longer than a limit per minute can last
WOKEN_BY_A_REPLY = 2  # more than one, so that the number in flight can grow
CONNECT_TRIES = 2
NOTICE_SECONDS = 30
POLL_SECONDS = 0.05  # while other calls' requests hold the budget or the connections
GATEWAY_TIMEOUTS = (408, 504, 524)


class LiveRefused(InputError):
    """The model takes no live requests, like a batch deployment at Azure."""


@dataclass
class _Tries:
    guesses: Guesses
    faults: int = 0
    throttles: int = 0
    timeouts: int = 0


class Live:
    def __init__(self, state: ServerState, client: Client, replies: ReplyQueue) -> None:
        self._state, self._client, self._replies = state, client, replies
        self._pacer = Pacer()
        self._pacer_lock = asyncio.Lock()
        self._one_has_worked = asyncio.Event()
        self._over_budget: deque[asyncio.Event] = deque()  # the workers that wait for a request to be settled
        self._workers = self._in_flight = self._failures_in_a_row = 0
        self._reached = False
        self._last_reply = time.monotonic()
        self._throttled_since: float | None = None

    async def answer_all(self, requests: Sequence[tuple[int, Request]]) -> None:
        """A worker takes its next request only once its last reply is stored, so a kill repeats one each at most."""
        queue = deque(requests)
        self._workers = connections_allowed(min(self._state.spec.concurrency, len(requests)))
        notice = asyncio.get_running_loop().call_later(NOTICE_SECONDS, self._explain_silence)
        try:
            await self._replies.run(partial(self._work, queue, number) for number in range(self._workers))
        finally:
            notice.cancel()

    async def answer(self, index: int, request: Request) -> None:
        state, tries = self._state, _Tries(Guesses(self._state, request))
        while True:
            dialect, payload, quote = await self._admit(request, tries.guesses)
            backoff = 0.0
            with self._replies.holding_paid_work():
                try:
                    outcome = await self._try(request, dialect, payload, quote, tries)
                except RetryableError as failure:
                    backoff = self._backoff(failure, tries)
                    exhausted = tries.faults >= MOST_FAULTS or tries.throttles >= MOST_THROTTLES
                    outcome = Response(ending="failed", error=str(failure)) if exhausted else None
                if isinstance(outcome, Response):
                    return await self._deliver(index, request, outcome)
            if outcome:
                state.adopt(outcome, instead_of=dialect)
            if backoff:
                await asyncio.sleep(backoff)

    async def _work(self, queue: deque[tuple[int, Request]], number: int) -> None:
        # A wrong key, model or mode then costs one request, and the dialect is settled before the rest go.
        waiting = asyncio.create_task(self._one_has_worked.wait())
        try:
            await asyncio.wait([waiting], timeout=number if number < PROBES else None)
        finally:
            waiting.cancel()
        while queue:
            # A rerun starts with the requests that failed last time. The other end shows whether it is just them.
            await self.answer(*(queue.pop() if self._failures_in_a_row > 1 else queue.popleft()))
        self._one_has_worked.set()

    async def _try(
        self, request: Request, dialect: Dialect, payload: bytes, quote: Quote, tries: _Tries
    ) -> Response | Dialect | None:
        """The response, the dialect for all to go on in, or None for this request's next guess."""
        spec = self._state.spec
        try:
            completion = await self._send(payload, quote, tries)
        except Rejection as rejection:
            if rejection.fields.get("code") == "OperationNotSupported":
                advice = "If it is a batch deployment, add --batch."
                raise LiveRefused(f"{spec.model} takes no live requests ({rejection}). {advice}") from None
            outcome = rejection.verdict(request, dialect, spec)
            return None if tries.guesses.go_on(dialect, rejection, outcome) else outcome
        tries.guesses.answered()
        return interpret(completion, request, dialect, spec)

    async def _admit(self, request: Request, guesses: Guesses) -> tuple[Dialect, bytes, Quote]:
        """Waits for the rate limit and the budget."""
        state = self._state
        while True:
            async with self._pacer_lock:
                await self._pacer.turn()
            dialect = guesses.current or state.dialect
            payload, quote = state.prepare(request, dialect, batch=False)
            if state.ledger.in_flight < state.spec.concurrency and state.budget.affords(quote.worst_usd, batch=False):
                return dialect, payload, quote
            if not state.ledger.in_flight:
                raise state.budget.exhausted()
            self._pacer.give_back()
            if not self._in_flight:
                await asyncio.sleep(POLL_SECONDS)
                continue
            # Not under the lock: a queue for it admits one request for each pass of the event loop, and never clears.
            self._over_budget.append(settled := asyncio.Event())
            await settled.wait()

    async def _send(self, payload: bytes, quote: Quote, tries: _Tries) -> Completion:
        state = self._state
        state.budget.reserve(quote)
        self._in_flight += 1
        state.ledger.in_flight += 1
        try:
            async with state.timeout.watching(quote.cap, tries.timeouts):
                content = await self._client.complete(payload)
            completion = parse(content, state.endpoint, partial(state.settle, quote))
        except BaseException as error:
            if isinstance(error, Rejection | RetryableError) and not error.maybe_billed:
                state.budget.release(quote)
            else:
                state.budget.write_off(quote, timed_out=_timed_out(error))
            if isinstance(error, TimeoutError):
                tries.timeouts += 1
                raise RetryableError("no reply in time (--timeout sets how long to wait)") from None
            raise
        finally:
            self._in_flight -= 1
            state.ledger.in_flight -= 1
            for _ in range(min(WOKEN_BY_A_REPLY, len(self._over_budget))):
                self._over_budget.popleft().set()
        self._pacer.answered()
        self._reached, self._last_reply, self._throttled_since = True, time.monotonic(), None
        return completion

    def _backoff(self, failure: RetryableError, tries: _Tries) -> float:
        """The wait before the next try. It stops the run if the server is plainly out of reach."""
        now, url = time.monotonic(), self._state.endpoint.url
        self._reached |= not failure.unreachable
        if failure.throttled:
            tries.throttles += 1
            self._pacer.throttled(failure.retry_after)
            self._throttled_since = self._throttled_since or now
            if now - self._throttled_since > THROTTLED_SECONDS and not self._in_flight:
                raise RunStopped(f"{url} has admitted no request for over a minute ({failure}).")
            return 0
        tries.faults += 1
        self._pacer.pause(failure.retry_after or 0)
        if not self._reached and tries.faults >= CONNECT_TRIES:
            raise RunStopped(f"{url}: {failure}. Check --base-url, and that the server is up.")
        if tries.timeouts and now - self._last_reply > max(FIRST_REPLY_SECONDS, self._state.spec.timeout or 0):
            raise RunStopped(f"{url} has stopped answering: {failure}.")
        return min(FIRST_BACKOFF * 2.0 ** (tries.faults - 1), LONGEST_BACKOFF) * random.uniform(0.5, 1)

    async def _deliver(self, index: int, request: Request, response: Response) -> None:
        if response.ending in ("complete", "cut_off"):
            self._state.working_modes.add(request.mode)
            self._one_has_worked.set()
        self._failures_in_a_row = self._failures_in_a_row + 1 if response.ending == "failed" else 0
        # Refusals come back sooner than answers, so with all workers busy a short row of them proves nothing.
        enough = max(PROBES, self._workers if self._one_has_worked.is_set() else 0)
        if self._failures_in_a_row >= enough:
            url = self._state.endpoint.url
            self._replies.stop(RunStopped(f"{enough} requests in a row failed at {url}: {response.error}."))
        await self._replies.deliver([(index, response)])

    def _explain_silence(self) -> None:
        if not self._one_has_worked.is_set():
            log.warning(f"No answer from {self._state.endpoint.url} yet; still trying.")


def _timed_out(error: BaseException) -> bool:
    return isinstance(error, TimeoutError) or (isinstance(error, Rejection) and error.status in GATEWAY_TIMEOUTS)
