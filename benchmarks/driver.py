"""Our own share of the work, with no model: feeding Ray replicas, and tokenising, as the reviews grow tenfold.

A 9B model needs about 1.2 TFLOP for the 65 tokens of a review that are not shared, so a GPU that sustains 400 TFLOPS
would score some 330 reviews a second. The driver's rate over that is the estimate of how many GPUs it can feed.

python -m benchmarks.driver
"""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from msgspec import structs

from benchmarks.driver_engine import ScriptedEngine
from benchmarks.engines_work import markdown
from runner.backends.cached.engine import CachedEngine
from runner.backends.engine import Engine
from runner.backends.local.engines import open_local
from runner.backends.local.jobs import Job
from runner.backends.local.ray.replicas import ReplicatedEngine
from runner.backends.resources import Resources
from runner.data.datasets.sources import scored_reviews
from runner.exchange import Request
from runner.spec.settings import make_spec
from runner.systems.llm.system import requests_for


class _InstantRuntime:
    def run(self, jobs: Iterable[Job]) -> Iterator[list[Job]]:
        for job in jobs:
            assert job.labels
            job.scores = {fork: dict.fromkeys(tokens, -1.6) for fork, tokens in job.labels.forks.items()}
            yield [job]

    def details(self) -> dict[str, Any]:
        return {}

    def close(self) -> None:
        pass


def rows(copies: Sequence[int] = (1, 10)) -> list[dict[str, str]]:
    """Each row is the 1-5 test set at five shots, `copies` times over, with every reply written to a fresh cache."""
    spec = make_spec({"backend": "transformers", "model": "smol", "task": "sc", "shots": 5})
    reviews = scored_reviews(spec).reviews
    single = open_local(spec, list)
    engines = {
        "One driver, two scripted Ray replicas": ReplicatedEngine(
            replace(single.spec, replicas=2), list, ScriptedEngine
        ),
        "One process that also tokenises": single,
    }
    table = []
    with patch("runner.backends.local.transformers.loading.load_runtime", lambda *_: _InstantRuntime()):
        for name, engine in engines.items():
            for count in copies:
                many = [structs.replace(each, text=f"{each.text} {n}") for n in range(count) for each in reviews]
                table.append({"Path": name, **_measure(engine, requests_for(spec, many))})
    return table


def _measure(engine: Engine, requests: list[Request]) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, RUNNER_CACHE=cache), Resources() as resources:
        list(engine.respond(requests[:1]))  # starts the engine
        started = time.perf_counter()
        CachedEngine(engine, resources).ask(requests)
        seconds = time.perf_counter() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return {
            "Reviews": f"{len(requests):,}",
            "Reviews/s": f"{resources.requests / seconds:,.0f}",
            "Peak memory so far, GiB": f"{peak / 2**30:.2f}",
        }


if __name__ == "__main__":
    print(markdown(rows()))
