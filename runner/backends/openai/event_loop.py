"""One event loop for all the API calls that overlap, so that a budget which they share needs no lock."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, Thread
from typing import ClassVar


class _LoopThread(Thread):
    lock = Lock()
    current: ClassVar["_LoopThread | None"] = None

    def __init__(self) -> None:
        super().__init__(name="runner-api", daemon=True)
        self.loop, self.users = asyncio.new_event_loop(), 0
        self.start()

    def run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.get_loop().run_forever()


@contextmanager
def shared_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """Its thread ends with its last user."""
    with _LoopThread.lock:
        thread = _LoopThread.current = _LoopThread.current or _LoopThread()
        thread.users += 1
    try:
        yield thread.loop
    finally:
        with _LoopThread.lock:
            thread.users -= 1
            if not thread.users:
                _LoopThread.current = None
                thread.loop.call_soon_threadsafe(thread.loop.stop)
                thread.join(timeout=2)
