"""The Batch API's calls: submitting exactly once, finding a batch again, and fetching its rows."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, stop_after_attempt

from runner.backends.api.client import Client
from runner.backends.api.failures import Rejection, Setback
from runner.errors import InputError, RunStopped
from runner.store.batches import BatchRecord

if TYPE_CHECKING:
    from openai.types import Batch

T = TypeVar("T")
TRIES = 8
FIRST_BACKOFF = 0.25
CALL_SECONDS = 600  # a file may hold 200 MB
SETTLING_SECONDS = 3  # for a batch whose creation was cut short to show in the list
CLOCK_SKEW_SECONDS = 86400


class BatchCalls:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def upload(self, lines: list[bytes]) -> str:
        file = "requests.jsonl", b"".join(lines)
        return (await self._retried(lambda: self._client.files.create(file=file, purpose="batch"))).id

    async def create(self, record: BatchRecord) -> str:
        """A call that failed may still have made the batch, so each further try looks for it first."""
        tried = False

        async def once() -> str:
            nonlocal tried
            if tried and (found := await self.find(record)):
                return found
            tried = True
            assert record.file_id
            batch = await self._client.batches.create(
                input_file_id=record.file_id, endpoint="/v1/chat/completions", completion_window="24h"
            )
            return batch.id

        return await self._retried(once)

    async def find(self, record: BatchRecord) -> str | None:
        async def search() -> str | None:
            async for batch in self._client.batches.list(limit=100):  # newest first
                if batch.input_file_id == record.file_id:
                    return batch.id
                if batch.created_at < record.created - CLOCK_SKEW_SECONDS:
                    break
            return None

        if found := await self._retried(search):
            return found
        await asyncio.sleep(SETTLING_SECONDS)
        return await self._retried(search)

    async def retrieve(self, batch_id: str) -> "Batch":
        return await self._retried(lambda: self._client.batches.retrieve(batch_id))

    async def rows(self, batch: "Batch") -> dict[str, str]:
        """By custom id. Errors are saved without any key that they repeat."""
        rows = {}
        for file_id in filter(None, (batch.error_file_id, batch.output_file_id)):
            for line in (await self._download(file_id)).splitlines():
                with suppress(ValueError, KeyError, TypeError):  # a row that cannot be read counts as missing
                    row = json.loads(text := line.decode(errors="replace"))
                    answered = "choices" in ((row.get("response") or {}).get("body") or {})
                    rows[row["custom_id"]] = text if answered else self._client.endpoint.redact(text)
        return rows

    async def _download(self, file_id: str) -> bytes:
        return (await self._retried(lambda: self._client.files.content(file_id))).content

    async def _retried(self, call: Callable[[], Awaitable[T]]) -> T:
        url = self._client.endpoint.url

        async def once() -> T:
            try:
                with self._client.failures_sorted():
                    async with asyncio.timeout(CALL_SECONDS):
                        result = await call()
                        # The SDK passes on an error or a web page that came with status 200.
                        if hasattr(result, "error") or (isinstance(result, str) and result.startswith("<")):
                            raise Setback("the reply is not what the Batch API sends")
                        return result
            except (TimeoutError, ValueError):
                raise Setback("no readable reply came") from None
            except Rejection as rejection:
                if rejection.status in (404, 405, 501):
                    raise Missing(f"{url} has no Batch API, or not this batch ({rejection}).") from None
                rejection.raise_if_general()
                raise InputError(f"{url} refuses the batch ({rejection}).") from None

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Setback), stop=stop_after_attempt(TRIES), wait=_backoff, reraise=True
        )
        try:
            return await retrying(once)
        except Setback as setback:
            raise RunStopped(f"The Batch API at {url} keeps failing: {setback}.") from None


class Missing(InputError):
    """The server does not know the address, the batch or the file."""


def _backoff(state: RetryCallState) -> float:
    setback = state.outcome and state.outcome.exception()
    assert isinstance(setback, Setback)
    return max(setback.retry_after or 0, FIRST_BACKOFF * 2.0 ** (state.attempt_number - 1))
