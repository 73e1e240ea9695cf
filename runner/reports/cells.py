"""How each kind of number is shown, the same in every table and sentence."""

from collections.abc import Mapping
from decimal import Decimal

from runner.reports.tables import UNKNOWN, Cell
from runner.tasks import Label

NO_LABEL = "no label"


def label(value: Label | None) -> Cell:
    """A task may have a label that reads like the lack of one."""
    return Cell(NO_LABEL if value is None else f"“{value}”" if value == NO_LABEL else str(value))


def score(value: float | None, digits: int = 3) -> Cell:
    return UNKNOWN if value is None else Cell(f"{value:.{digits}f}".replace("-", "−"), value)


def interval(bounds: tuple[float, float]) -> Cell:
    low, high = bounds
    return Cell(f"{low:.3f}–{high:.3f}", (low, high))


def difference(value: float) -> Cell:
    return Cell(f"{value:+z.3f}".replace("-", "−"), value)


def difference_interval(bounds: tuple[float, float]) -> Cell:
    """An end that rounds to zero keeps its sign, which says whether the interval holds zero."""
    low, high = bounds
    return Cell(" to ".join(f"{round(end, 9) + 0.0:+.3f}" for end in bounds).replace("-", "−"), (low, high))


def p_value(value: float) -> Cell:
    return Cell("<0.001" if value < 0.001 else f"{value:.3f}", value)


def count(value: int | None) -> Cell:
    return UNKNOWN if value is None else Cell(f"{value:,}", value)


def share(value: float) -> Cell:
    return Cell(f"{value:.1%}", value)


def amount(value: float | None) -> Cell:
    """Three significant digits with no exponent, so that a tiny price never reads as zero."""
    return UNKNOWN if value is None else Cell(f"{Decimal(f'{value:.3g}'):,f}", value)


def price(usd: float | None) -> Cell:
    """As `amount`, and never with a single decimal."""
    return Cell(f"{usd:,.2f}", usd) if usd and (usd >= 1 or float(f"{usd:.3g}") == round(usd, 2)) else amount(usd)


def dollars(usd: float | None) -> str:
    return f"${price(usd).text}"


def per_million(usd_per_1000: float) -> str:
    """What a million reviews cost, as one would say it."""
    usd = usd_per_1000 * 1000
    if usd < 0.01:
        return "less than a cent" if usd else "nothing"
    return f"about ${usd:.2f}" if usd < 10 else f"about ${float(f'{usd:.3g}'):,.0f}"


def duration(seconds: float) -> str:
    units = {"day": 86_400, "hour": 3600, "minute": 60}
    unit = next((name for name, length in units.items() if seconds >= 2 * length), "second")
    return counted(max(1, round(seconds / units.get(unit, 1))), unit)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def by_status(statuses: Mapping[str, int]) -> list[str]:
    return [f"{number:,} {status.replace('_', ' ')}" for status, number in statuses.items() if number]


def sent_below(threshold: float) -> str:
    """The reviews that a cascade's dear system gets."""
    if not 0 < threshold <= 1:
        return "every review" if threshold else "no review"
    digits = 3 if threshold < 0.99 else 8  # an LLM's probabilities crowd near 1
    return f"a review when the cheap system's top probability is below {threshold:.{digits}g}"
