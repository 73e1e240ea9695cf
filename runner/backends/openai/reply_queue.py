"""Runs asynchronous jobs on another thread, so also inside Jupyter, and hands their replies to the caller."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

from runner.backends.openai.event_loop import shared_loop
from runner.errors import RunnerError
from runner.exchange import Response
from runner.progress import log

_Arrival = tuple[Sequence[tuple[int, Response]], asyncio.Event]


class ReplyQueue:
    """The jobs' side. A stop cancels each job at once, unless it holds something paid for."""

    def __init__(self) -> None:
        self.stop_cause: BaseException | None = None
        self.arrivals: SimpleQueue[_Arrival | None] = SimpleQueue()
        self._cancellable: set[asyncio.Task[Any]] = set()

    async def run(self, jobs: Iterable[Callable[[], Awaitable[None]]]) -> None:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                self._cancellable.add(group.create_task(self._stopping_on_error(job)))

    async def deliver(self, responses: Sequence[tuple[int, Response]]) -> None:
        """Returns once the caller has stored these and come back for more."""
        taken = asyncio.Event()
        self.arrivals.put((responses, taken))
        await taken.wait()

    def stop(self, cause: BaseException) -> None:
        if self.stop_cause is None or isinstance(cause, KeyboardInterrupt):
            self.stop_cause = cause
        for task in self._cancellable:
            task.cancel()

    @contextmanager
    def holding_paid_work(self) -> Iterator[None]:
        if self.stop_cause:
            raise asyncio.CancelledError
        task = asyncio.current_task()
        assert task
        self._cancellable.discard(task)
        try:
            yield
        finally:
            self._cancellable.add(task)
            if self.stop_cause:
                task.cancel()

    async def _stopping_on_error(self, job: Callable[[], Awaitable[None]]) -> None:
        try:
            if self.stop_cause is None:
                await job()
        except Exception as error:
            self.stop(error)


def run_in_thread(work: Callable[[ReplyQueue], Awaitable[None]]) -> Generator[tuple[int, Response], None, None]:
    """Yields all that `work` delivers, and only then raises whatever stopped it, or was thrown in to stop it."""
    replies, ended = ReplyQueue(), threading.Event()

    async def main() -> None:
        try:
            await work(replies)
        except Exception as error:
            replies.stop(error)
        finally:
            replies.arrivals.put(None)
            ended.set()

    def on_loop(action: Callable[..., object], *arguments: object) -> None:
        loop.call_soon_threadsafe(action, *arguments)

    def interrupt() -> None:
        replies.stop_cause = KeyboardInterrupt()
        on_loop(log.warning, "Saving the replies that are on their way. Ctrl-C again leaves without them.")
        on_loop(replies.stop, replies.stop_cause)

    with shared_loop() as loop, _first_interrupt(interrupt):
        task = asyncio.run_coroutine_threadsafe(main(), loop)
        try:
            while arrival := replies.arrivals.get():
                responses, taken = arrival
                for response in responses:
                    try:
                        yield response
                    except RunnerError as cause:
                        on_loop(replies.stop, cause)
                on_loop(taken.set)
        except BaseException:
            task.cancel()
            ended.wait(timeout=2)
            raise
    if replies.stop_cause:
        raise replies.stop_cause


@contextmanager
def _first_interrupt(action: Callable[[], None]) -> Iterator[None]:
    """A KeyboardInterrupt could strike while the caller stores a reply, where this generator cannot catch it."""

    def handler(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        action()

    ours = threading.current_thread() is threading.main_thread()
    ours = ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
