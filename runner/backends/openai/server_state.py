"""What an engine has learned of its server and spent there, kept from one `respond` to the next."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from runner.backends.openai.budget import Budget, Quote
from runner.backends.openai.dialect import Dialect, first_dialect, thinking_identity
from runner.backends.openai.endpoint import endpoint_of
from runner.backends.openai.ledger import Ledger
from runner.backends.openai.prompt_cache import Prefix
from runner.digest import digest
from runner.errors import InputError
from runner.exchange import Request, RequestMode
from runner.locations import cache_folder
from runner.progress import log
from runner.scoring.cost import pricing_for
from runner.spec.run_spec import RunSpec

if TYPE_CHECKING:
    from runner.backends.openai.replies import Completion
    from runner.backends.openai.timeouts import AdaptiveTimeout

TEMPLATE_TOKENS = 64  # a default system prompt and the like


class ServerState:
    def __init__(self, spec: RunSpec, ledger: Ledger) -> None:
        self.spec, self.endpoint, self.ledger = spec, endpoint_of(spec), ledger
        self.dialect = first_dialect(spec, self.endpoint)
        self.working_modes: set[RequestMode] = set()
        self.batch_only = False
        self.shared_prefix: Prefix = ()
        url, pricing = self.endpoint.url, pricing_for(spec)
        if pricing is None and ledger.limit is not None:
            raise InputError(f"--budget needs a price, and none is known for {spec.model} at {url}: give --price.")
        self.budget = Budget(ledger, pricing, keeps_limits=self.endpoint.provider == "openai")
        named = {"endpoint": url, "model": spec.model, "revision": spec.revision, "option": spec.option}
        self.identity = named | thinking_identity(spec, self.dialect)

    @cached_property
    def timeout(self) -> "AdaptiveTimeout":
        from runner.backends.openai.timeouts import AdaptiveTimeout  # asyncio is slow to import for a fully cached run

        return AdaptiveTimeout(self.spec.timeout)

    @property
    def batch_folder(self) -> Path:
        return cache_folder() / "batches" / digest(self.identity)

    def adopt(self, new: Dialect, instead_of: Dialect) -> None:
        """Of many requests that failed alike, only the first changes the dialect."""
        if self.dialect == instead_of:
            if self.dialect.temperature and not new.temperature:
                log.warning(f"{self.spec.model} takes no temperature, so it samples: its answers may vary.")
            if new.room > self.dialect.room:
                log.warning(f"{self.spec.model} reasons before it answers, and gets {new.room:,} tokens for that.")
                self.budget.forget_bills()
            self.dialect = new

    def prepare(self, request: Request, dialect: Dialect, *, batch: bool) -> tuple[bytes, Quote]:
        """The request's body, and the most that it can cost."""
        payload = msgspec.json.encode(dialect.body(request, self.spec, self.shared_prefix))
        # No tokenizer makes more than a token of a byte, and the JSON around a message outweighs its markers.
        return payload, self.budget.quote(len(payload) + TEMPLATE_TOKENS, dialect.cap(request), batch=batch)

    def settle(self, quote: Quote, completion: "Completion") -> None:
        usage = completion.tokens()
        written = () if usage or not completion.choices else msgspec.structs.astuple(completion.choices[0].message)
        self.budget.settle(quote, usage, sum(len(str(part).encode(errors="replace")) for part in written if part))
