"""What the runs of one command share: the cache, the budget, and the one model in memory."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from uuid import uuid4

from runner.backends.custom import CustomEngine
from runner.backends.engine import Engine, Planned
from runner.backends.openai.ledger import Ledger
from runner.backends.session import Session
from runner.digest import digest
from runner.exchange import Backend, Request
from runner.progress import log
from runner.spec.run_spec import LOCAL, RunSpec
from runner.store.cache import ResponseCache


def engine_key(spec: RunSpec) -> str:
    """Equal for specs that one loaded model can serve."""
    model = spec.backend, spec.model, spec.revision, spec.dtype, spec.option, spec.inputs.get("chat_template")
    return digest([model, spec.replicas, spec.ray_address])


class Resources(AbstractContextManager["Resources"]):
    stays_open = False  # for reviews that are not known yet

    def __init__(self, budget: float | None = None, custom_backend: Backend | None = None) -> None:
        self.ledger = Ledger(budget)
        self.requests = 0
        self.from_cache = 0
        self.planned: dict[str, list[Planned]] = defaultdict(list)
        self._custom_backend = custom_backend
        self._local: dict[str, Engine] = {}
        self._active: Engine | None = None
        self._session = Session()

    def __exit__(self, failure: object, *_: object) -> None:
        if failure and (overrun := self.ledger.overrun()):  # otherwise the result says so
            log.warning(overrun)
        with self._session:
            self.activate(None)

    @property
    def session(self) -> Session:
        return self._session

    @property
    def cache(self) -> ResponseCache:
        return self.session.cache

    @cached_property
    def _new_revision(self) -> str:
        """Nothing shows that a user's object was edited, so its replies are reused only under a name they give."""
        revision = uuid4().hex[:8]
        log.info("Replies are cached under revision=%r: pass that to reuse them.", revision)
        return revision

    def engine_for(self, spec: RunSpec) -> Engine:
        if spec.backend == "custom":
            return CustomEngine(replace(spec, revision=spec.revision or self._new_revision), self._custom_backend)
        if spec.backend not in LOCAL:
            from runner.backends.openai.engine import ApiEngine

            return ApiEngine(spec, self.ledger)

        from runner.backends.local.engines import open_local

        def planned() -> Iterator[Request]:
            return (request for plan in self.planned[resolved] for request in plan())

        if engine_key(spec) not in self._local:
            engine = open_local(spec, planned)
            resolved = engine_key(engine.spec)
            self._local[engine_key(spec)] = self._local.setdefault(resolved, engine)
        return self._local[engine_key(spec)]

    def activate(self, engine: Engine | None) -> None:
        """Free the last engine's memory before another one loads."""
        if self._active is not None and self._active is not engine:
            self._active.close()
        self._active = engine
