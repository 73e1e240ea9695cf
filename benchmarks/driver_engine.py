"""An engine with no model. It is apart from `benchmarks.driver` because each replica imports it."""

from collections.abc import Iterator, Sequence
from typing import Any

from runner.backends.local.single import SingleEngine
from runner.exchange import Request, Response, Usage


class ScriptedEngine(SingleEngine):
    """Answers at once."""

    def load(self, requests: Sequence[Request] = ()) -> Any:
        pass

    def respond(self, requests: Sequence[Request]) -> Iterator[tuple[int, Response]]:
        for index, request in enumerate(requests):
            logprobs = dict.fromkeys(request.choices, -1.6)
            yield index, Response(request.choices[0], logprobs=logprobs, usage=Usage(input=430, cached=364, output=1))
