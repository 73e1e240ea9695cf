"""What lasts for one command, or for one call of `Result.predict`: no failure that it records outlives it."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from runner.backends.cached.serving import Serving
from runner.backends.engine import Engine
from runner.locations import cache_folder
from runner.store.cache import ResponseCache
from runner.store.served import UNKNOWN, ServedModel


@dataclass
class Progress:
    """Of one system's requests."""

    stopped: str | None = None
    answered_by: ServedModel = UNKNOWN  # the model behind its replies so far


class Session(ExitStack):
    """One thread uses it, as SQLite requires. Sessions share the cache as separate commands do."""

    def __init__(self) -> None:
        super().__init__()
        self.progress: dict[object, Progress] = defaultdict(Progress)
        self._by_identity: dict[str, Serving] = {}
        self._by_engine: dict[Engine, Serving] = {}

    @cached_property
    def cache(self) -> ResponseCache:
        return self.enter_context(ResponseCache(cache_folder()))

    def serving(self, engine: Engine) -> Serving:
        if engine not in self._by_engine:
            serving = Serving(engine, self.cache)
            self._by_engine[engine] = self._by_identity.setdefault(serving.key, serving)
        return self._by_engine[engine]
