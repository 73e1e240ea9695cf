"""The openai backend: any server that speaks OpenAI's chat completions."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from typing import Any

from msgspec.structs import asdict

from runner.backends.engine import Engine, Listing
from runner.backends.openai.ledger import Ledger
from runner.backends.openai.prompt_cache import shared_prefix
from runner.backends.openai.server_state import ServerState
from runner.exchange import Request, Response
from runner.spec.run_spec import RunSpec


class ApiEngine(Engine):
    def __init__(self, spec: RunSpec, ledger: Ledger) -> None:
        self._state = ServerState(spec, ledger)
        self.spec, self.identity = spec, self._state.identity
        self._earlier: Sequence[Request] = ()

    def listing(self) -> Listing | None:
        from runner.backends.openai.model_list import listing_of

        return listing_of(self._state.endpoint, self.spec.model)

    def respond(self, requests: Sequence[Request]) -> Iterable[tuple[int, Response]]:
        from runner.backends.openai.batch.rounds import Batches
        from runner.backends.openai.client import Client
        from runner.backends.openai.live import Live
        from runner.backends.openai.reply_queue import ReplyQueue, run_in_thread
        from runner.store.batches import has_records

        state = self._state
        if state.dialect.prompt_cache:
            # Requests that come one at a time show what they share only beside an earlier one.
            pair, self._earlier = [*self._earlier, *requests[:1]], requests[:1]
            state.shared_prefix = shared_prefix(requests) or state.shared_prefix or shared_prefix(pair)

        async def work(replies: ReplyQueue) -> None:
            async with Client(state.endpoint) as client:
                live, left = Live(state, client, replies), list(enumerate(requests))
                # A batch that is already paid for is collected even if this run was not given --batch.
                if self.spec.batch or has_records(state.batch_folder):
                    left = await Batches(state, client, replies, live).answer(left)
                await live.answer_all(left)

        return run_in_thread(work)

    def details(self) -> dict[str, Any]:
        state = self._state
        return {
            "devices": 0,
            "endpoint": state.endpoint.url,
            "served_model": None,  # the cache knows which model gave a run's replies
            "dialect": asdict(state.dialect),
            "versions": {"openai": version("openai")},
        }
