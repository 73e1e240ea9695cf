"""Resources that outlive a call: every model stays in memory, and threads take turns with them."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from threading import Condition
from typing import Any, TypeVar

from runner.backends.engine import Engine
from runner.backends.resources import Resources
from runner.backends.session import Session
from runner.errors import OutOfMemory
from runner.exchange import Backend
from runner.progress import log
from runner.spec.run_spec import RunSpec

T = TypeVar("T")
_call: ContextVar["tuple[Resident, Session] | None"] = ContextVar("call", default=None)


class Resident(Resources):
    """A call holds one lock, so no system, engine or user's backend has to be thread-safe. See `unlocked`."""

    stays_open = True

    def __init__(self, budget: float | None, custom_backend: Backend | None, *, batch: bool) -> None:
        super().__init__(budget, custom_backend)
        self._batch = batch
        self.lock = Condition()
        self.loaded: dict[Hashable, Any] = {}
        self.after_unloading = ExitStack()
        self.one_at_a_time = False  # its models do not fit in memory together
        self._calls = 0

    @property
    def session(self) -> Session:
        call = _call.get()
        return call[1] if call and call[0] is self else super().session

    @contextmanager
    def call(self) -> Iterator[None]:
        self.lock.acquire()
        try:
            self._calls += 1
            with Session() as session, ExitStack() as stack:
                stack.callback(_call.reset, _call.set((self, session)))
                yield
        finally:
            with self.lock:  # Ctrl-C may have come while `unlocked` waited for it
                self._calls -= 1
                self.lock.notify_all()
            with suppress(RuntimeError):
                self.lock.release()

    def engine_for(self, spec: RunSpec) -> Engine:
        """That a run, or a part of it, used the Batch API is no reason to keep a caller waiting for a day."""
        return super().engine_for(replace(spec, batch=self._batch) if spec.batch else spec)

    def activate(self, engine: Engine | None) -> None:
        if self.one_at_a_time and engine in (None, *self._local.values()):
            super().activate(engine)

    def making_room(self, work: Callable[[], T]) -> T:
        """Models that do not fit together are loaded in turn from then on, as in a command."""
        try:
            return work()
        except OutOfMemory:
            if self.one_at_a_time or not (self.loaded or len({*self._local.values()}) > 1):
                raise
        self._free()
        self.one_at_a_time = True
        try:
            done = work()
        except OutOfMemory:
            self.one_at_a_time = False
            raise
        log.warning("This run's models do not fit in memory together, so each call loads them in turn.")
        return done

    def wait_for_calls(self) -> None:
        with self.lock:
            self.lock.wait_for(lambda: not self._calls)

    def unload(self) -> None:
        self._free()
        self._local.clear()
        self.planned.clear()
        self.one_at_a_time = False

    def _free(self) -> None:
        self.loaded.clear()
        self.after_unloading.close()
        for engine in self._local.values():
            engine.close()


def kept_loaded(key: Hashable, load: Callable[[], T], after: Callable[[], None] = lambda: None) -> T:
    """Loaded once for all the calls of a `Resident`, which runs `after` once it has let go of it.

    A command keeps nothing, since it may go through many models.
    """
    if (call := _call.get()) is None or call[0].one_at_a_time:
        return load()
    loaded: dict[Hashable, T] = call[0].loaded
    if key not in loaded:
        loaded[key] = load()
        call[0].after_unloading.callback(after)
    return loaded[key]


@contextmanager
def unlocked() -> Iterator[None]:
    """Lets other calls run meanwhile. It is for slow work that changes nothing outside the session."""
    with ExitStack() as stack:
        if call := _call.get():
            stack.callback(call[0].lock.acquire)
            call[0].lock.release()
        yield
