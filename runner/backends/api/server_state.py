"""What an engine has learned of its server and spent there, kept from one `respond` to the next."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from runner.backends.api.dialect import Dialect
from runner.backends.api.endpoint import Endpoint
from runner.backends.api.ledger import Ledger
from runner.digest import digest
from runner.errors import RunStopped
from runner.exchange import AnswerMode, Request, Response, Usage
from runner.locations import cache_folder
from runner.progress import log
from runner.scoring.cost import Pricing, pricing_for
from runner.spec import RunSpec

if TYPE_CHECKING:
    from runner.backends.api.patience import Patience

TEMPLATE_TOKENS = 64  # a default system prompt and the like


@dataclass
class ServerState:
    spec: RunSpec
    endpoint: Endpoint
    ledger: Ledger
    dialect: Dialect
    working_modes: set[AnswerMode] = field(default_factory=set)
    served_model: str | None = None
    _excess_usd: float = 0.0

    @cached_property
    def pricing(self) -> Pricing | None:
        return pricing_for(self.spec)

    @cached_property
    def patience(self) -> "Patience":
        from runner.backends.api.patience import Patience  # asyncio is slow to import for a fully cached run

        return Patience(self.spec.timeout)

    @property
    def identity(self) -> dict[str, object]:
        spec, url = self.spec, self.endpoint.url
        return {"endpoint": url, "model": spec.model, "revision": spec.revision, "option": spec.option}

    @property
    def batch_folder(self) -> Path:
        return cache_folder() / "batches" / digest(self.identity)

    def payload(self, request: Request, dialect: Dialect) -> bytes:
        return msgspec.json.encode(dialect.body(request, self.spec))

    def adopt(self, new: Dialect, instead_of: Dialect) -> None:
        """Of many requests that failed alike, only the first changes the dialect."""
        if self.dialect == instead_of:
            if self.dialect.temperature and not new.temperature:
                log.warning(f"{self.spec.model} takes no temperature, so it samples: its answers may vary.")
            if new.room > self.dialect.room:
                log.warning(f"{self.spec.model} reasons before it answers, and gets {new.room:,} tokens for that.")
            self.dialect = new

    def worst_usd(self, payload: bytes, cap: int, *, batch: bool) -> float:
        """No tokenizer makes more than a token of a byte, and the JSON around a message outweighs its markers."""
        if self.pricing is None:
            return 0.0
        return self.pricing.usd_range(len(payload) + TEMPLATE_TOKENS, cap, batch)[1] + self._excess_usd

    def settle(self, reserved_usd: float, usage: Usage | None, *, batch: bool) -> None:
        paid = self.pricing.usd(Response(usage=usage, batch=batch)) if self.pricing else None
        if paid is not None and paid > reserved_usd:
            # The server adds a long prompt of its own, or ignores the cap. Later requests allow for as much again.
            self._excess_usd = max(self._excess_usd, 2 * paid)
        self.ledger.settle(reserved_usd, paid)

    def out_of_budget(self) -> RunStopped:
        return RunStopped(f"The budget of ${self.ledger.limit:g} does not cover another request at its worst case.")
