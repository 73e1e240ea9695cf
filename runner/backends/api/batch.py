"""Asking through the Batch API: attach to what was submitted before, submit the rest, wait, and read the rows."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from runner.backends.api.batch_calls import BatchCalls, Missing
from runner.backends.api.client import Client
from runner.backends.api.dialect import Dialect
from runner.backends.api.failures import Rejection, Setback
from runner.backends.api.live import Live
from runner.backends.api.relay import Outlet
from runner.backends.api.replies import interpret, parse
from runner.backends.api.server_state import ServerState
from runner.digest import digest
from runner.errors import InputError, RunnerError, RunStopped
from runner.exchange import Request, Response, Usage
from runner.progress import log
from runner.store.batches import BatchRecord, BatchRecords

if TYPE_CHECKING:
    from openai.types import Batch

MOST_ROWS, MOST_BYTES = 50_000, 200_000_000
ROUNDS = 5  # each may take a day
FIRST_POLL, LONGEST_POLL = 0.25, 60.0
_ENDED = ("completed", "failed", "expired", "cancelled")


@dataclass
class _Part:
    """The lines of one batch, and what this invocation has reserved for each."""

    lines: list[bytes] = field(default_factory=list)
    reserved: dict[str, float] = field(default_factory=dict)


class Batches:
    def __init__(self, state: ServerState, client: Client, outlet: Outlet, live: Live) -> None:
        self._state, self._outlet = state, outlet
        self._live, self._calls = live, BatchCalls(client)
        self._records = BatchRecords(state.batch_folder)
        self._pending: dict[str, tuple[int, Request]] = {}
        self._reserved: dict[str, float] = {}  # for rows that the provider may have
        self._errors: dict[str, str] = {}
        self._queue_room: int | None = None  # rows, once the provider has said that its queue is too small

    async def answer(self, requests: Sequence[tuple[int, Request]]) -> list[tuple[int, Request]]:
        """Returns the requests that are left: without --batch, those that no earlier batch holds."""
        self._pending = {digest(request): (index, request) for index, request in requests}
        with self._records:
            try:
                await self._outlet.run([self._attach_and_submit])
            finally:
                for reserved in self._reserved.values():
                    self._state.ledger.write_off(reserved)
        return [] if self._state.spec.batch else list(self._pending.values())

    async def _attach_and_submit(self) -> None:
        for record in self._records.claim(self._pending):
            await self._attach(record)
        if self._state.spec.batch:
            await self._test_the_server()
            await self._submit_in_rounds()

    async def _test_the_server(self) -> None:
        """A request at full price settles the dialect, and shows that the mode works, before thousands are paid."""
        for key, (index, request) in list(self._pending.items()):
            if request.mode not in self._state.working_modes:
                del self._pending[key]
                await self._live.answer(index, request)

    async def _submit_in_rounds(self) -> None:
        rounds = 0
        while self._pending and rounds < ROUNDS:
            queue_room, dialect = self._queue_room, self._state.dialect
            parts = list(self._affordable_parts(dialect))
            if not parts:
                break
            submitted = [await self._submit(part, dialect) for part in parts]
            for record in submitted:
                await self._collect(record)
            # Batches that only wait their turn for a small queue are no further attempt.
            took_turns = queue_room is not None and not any(key in self._errors for p in parts for key in p.reserved)
            rounds += not (took_turns or self._queue_room != queue_room)
        failed = [(index, self._errors[key]) for key, (index, _) in self._pending.items() if key in self._errors]
        await self._outlet.deliver([(index, Response(ending="failed", error=error)) for index, error in failed])
        if self._pending.keys() - self._errors.keys():
            raise self._state.out_of_budget()

    async def _attach(self, record: BatchRecord) -> None:
        if record.file_id and not record.batch_id:
            record.batch_id = await self._calls.find(record)
        if record.batch_id is None:  # that run ended before it could create the batch
            self._records.release(record, record.keys)
            return
        log.warning(f"Attaching to batch {record.batch_id} of an earlier run. Cancel it at the provider not to wait.")
        try:
            await self._collect(record)
        except Missing as error:
            path = self._records.path(record)
            raise InputError(f"{error} Use the key that submitted it, or delete {path} to submit anew.") from None

    def _affordable_parts(self, dialect: Dialect) -> Iterator[_Part]:
        state, part, size, total = self._state, _Part(), 0, 0.0
        for key, (_, request) in list(self._pending.items())[: self._queue_room]:
            payload = state.payload(request, dialect)
            worst = state.worst_usd(payload, dialect.cap(request), batch=True)
            if not state.ledger.affords(total := total + worst):
                break
            line = b'{"custom_id":"%b","method":"POST","url":"/v1/chat/completions","body":%b}\n' % (
                key.encode(),
                payload,
            )
            if len(part.lines) == MOST_ROWS or size + len(line) > MOST_BYTES:
                yield part
                part, size = _Part(), 0
            part.lines.append(line)
            part.reserved[key] = worst
            size += len(line)
        if part.lines:
            yield part

    async def _submit(self, part: _Part, dialect: Dialect) -> BatchRecord:
        record = self._records.begin(part.reserved, msgspec.structs.asdict(dialect))
        record.file_id = await self._calls.upload(part.lines)
        self._records.save(record)
        self._state.ledger.reserve(sum(part.reserved.values()))
        self._reserved |= part.reserved
        record.batch_id = await self._calls.create(record)
        self._records.save(record)
        log.warning(
            f"Submitted batch {record.batch_id} with {len(part.lines):,} requests. It may take a day: "
            "you can stop this command, and running it again attaches to the batch."
        )
        return record

    async def _collect(self, record: BatchRecord) -> None:
        cancelled = False
        if record.rows is None:
            batch = await self._ended(record)
            if batch.status == "failed":
                self._drop_failed(record, batch)
                return
            record.rows = await self._calls.rows(batch)
            ended = batch.completed_at or batch.expired_at or batch.cancelled_at
            record.seconds_per_row = (ended - batch.created_at) / len(record.keys) if ended else None
            self._records.save(record)
            cancelled = batch.status == "cancelled"
        asked = [key for key in record.keys if key in self._pending]
        dialect = msgspec.convert(record.dialect, Dialect)
        with self._outlet.holding_paid_work():
            await self._outlet.deliver(list(filter(None, map(partial(self._read, record, dialect), asked))))
            self._records.release(record, asked)
        if cancelled:
            raise RunStopped(f"Batch {record.batch_id} was cancelled; its finished rows are kept.")

    async def _ended(self, record: BatchRecord) -> "Batch":
        assert record.batch_id
        wait = FIRST_POLL
        while (batch := await self._calls.retrieve(record.batch_id)).status not in _ENDED:
            await asyncio.sleep(wait)
            wait = min(wait * 1.5, LONGEST_POLL)
        return batch

    def _drop_failed(self, record: BatchRecord, batch: "Batch") -> None:
        """It failed validation, so nothing was billed."""
        rows = len(record.keys)
        for key in record.keys:
            self._settle(key, Usage())
        self._records.release(record, record.keys)
        errors = (batch.errors and batch.errors.data) or []
        cause = self._state.endpoint.redact("; ".join(str(error.message) for error in errors[:3]))
        if not any(error.code == "token_limit_exceeded" for error in errors):
            raise InputError(f"Batch {batch.id} was refused: {cause}")
        if rows == 1:
            raise RunStopped(f"The provider's batch queue is full: {cause}")
        self._queue_room = min(rows // 2, self._queue_room or rows)
        log.warning(f"The provider's queue is too small for {rows:,} requests: sending smaller batches in turn.")

    def _read(self, record: BatchRecord, dialect: Dialect, key: str) -> tuple[int, Response] | None:
        """None leaves the request for the next round."""
        index, request = self._pending[key]
        try:
            outcome = self._outcome(key, (record.rows or {}).get(key), request, dialect)
        except Setback as setback:
            self._errors[key] = str(setback)
            return None
        except RunnerError as error:  # the batch's other rows are paid for, and come first
            self._outlet.stop(error)
            return None
        if isinstance(outcome, Dialect):
            self._state.adopt(outcome, instead_of=dialect)
            self._errors[key] = "the server wants the request in another form"
            return None
        if outcome.ending in ("complete", "cut_off"):
            self._state.working_modes.add(request.mode)
        del self._pending[key]
        return index, msgspec.structs.replace(outcome, batch=True, seconds=record.seconds_per_row)

    def _outcome(self, key: str, line: str | None, request: Request, dialect: Dialect) -> Response | Dialect:
        state = self._state
        row = json.loads(line or '{"error": {"message": "the batch has no row for this request"}}')
        reply = row.get("response") or {}
        status, content = reply.get("status_code") or 503, json.dumps(reply.get("body") or row).encode()
        try:
            if status != 200:
                self._settle(key, Usage() if line else None)
                raise Rejection(status, content, state.endpoint)
            completion = parse(content, state.endpoint)
            self._settle(key, completion.tokens())
            state.served_model = completion.model
            return interpret(completion, request, dialect, state.spec)
        except Rejection as rejection:
            return rejection.verdict(request, dialect, state.spec)
        finally:
            self._settle(key, None)

    def _settle(self, key: str, usage: Usage | None) -> None:
        """Rows of an attached batch were charged to the invocation that submitted it."""
        if (reserved := self._reserved.pop(key, None)) is None:
            return
        if usage is None:
            self._state.ledger.write_off(reserved)
        else:
            self._state.settle(reserved, usage, batch=True)
