"""What one invocation has spent, and whether it may spend more."""


class Ledger:
    """A request reserves its worst case before it is sent, so the limit holds however many are in flight."""

    def __init__(self, limit: float | None) -> None:
        self.limit = limit
        self.unconfirmed_usd = 0.0  # the worst case of requests that may have been billed without a reply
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

    def settle(self, reserved_usd: float, paid_usd: float | None) -> None:
        """Swap a reservation for the real price. Where that is unknown, the worst case stands."""
        if paid_usd is None:
            self._all_priced = False
            self.write_off(reserved_usd)
        else:
            self._reserved_usd -= reserved_usd
            self._confirmed_usd += paid_usd

    def write_off(self, reserved_usd: float) -> None:
        """No reply came, but the provider may bill the request."""
        self._reserved_usd -= reserved_usd
        self.unconfirmed_usd += reserved_usd
