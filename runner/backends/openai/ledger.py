"""What one invocation has spent, and whether it may spend more."""

from dataclasses import dataclass


@dataclass
class Excesses:
    """The bills that went past their request's worst case, and by how many tokens."""

    count: int = 0
    total: float = 0.0
    largest: float = 0.0

    def add(self, tokens: float) -> None:
        self.count, self.total, self.largest = self.count + 1, self.total + tokens, max(self.largest, tokens)

    @property
    def mean(self) -> float:
        return self.total / max(self.count, 1)


class Ledger:
    """A request reserves its worst case before it is sent, so the limit holds however many are in flight."""

    def __init__(self, limit: float | None) -> None:
        self.limit = limit
        self.unconfirmed_usd = 0.0  # the worst case of requests that may have been billed without a reply
        self.excesses = Excesses()  # kept here, so that a sweep's next cell does not have to pay to learn of them
        self.in_flight = 0  # live requests, of all the calls that overlap
        self._confirmed_usd = 0.0
        self._reserved_usd = 0.0
        self._all_priced = True

    @property
    def paid_usd(self) -> float | None:
        """The price of the replies received; None once one of them had no known price."""
        return self._confirmed_usd if self._all_priced else None

    def affords(self, worst_usd: float) -> bool:
        committed = self._confirmed_usd + self.unconfirmed_usd + self._reserved_usd
        return self.limit is None or committed + worst_usd <= self.limit

    def reserve(self, worst_usd: float) -> None:
        self._reserved_usd += worst_usd

    def settle(self, reserved_usd: float, paid_usd: float | None, unconfirmed_usd: float = 0.0) -> None:
        """Swap a reservation for the real price, and for what may have been billed besides."""
        self._all_priced &= paid_usd is not None
        self._reserved_usd -= reserved_usd
        self._confirmed_usd += paid_usd or 0.0
        self.unconfirmed_usd += unconfirmed_usd

    def overrun(self) -> str | None:
        """By how much the budget was passed, if it was."""
        paid, at_most = self._confirmed_usd, self._confirmed_usd + self.unconfirmed_usd
        if self.limit is None or not self.excesses.count or at_most <= self.limit:
            return None
        how = f"was passed by {_usd(paid - self.limit)}" if paid > self.limit else ""
        if self.unconfirmed_usd:
            how += f"{', and' if how else ''} may have been passed by up to {_usd(at_most - self.limit)}"
        return f"The budget of ${self.limit:g} {how.strip()}: the server billed more tokens than were asked for."


def _usd(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 else f"${max(amount, 1e-6):.6f}".rstrip("0")
