"""The month of each cell of a date column."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from runner.data.tables.cells import examples
from runner.errors import InputError

_TIME = r"(?:\s?[гж]\.?)?(?:(?:T|,?\s+(?:в |at |- )?)\d\d?(?:[:.]?\d\d|\s?[AaPp][Mm]).{0,40})?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})([-/.])(\d\d?)\2(\d\d?)\.?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|\d\d){_TIME}")
_SHORT_WITH_WORD = re.compile(rf"\d\d?([-. ])([^\W\d]+)\.?\1(\d\d){_TIME}")  # Excel's 5-Jan-27
_YEAR = re.compile(r"(?<![\d+-])(19|20)\d\d(?!\d)|(?<=[^\W\d]-)20\d\d\b")  # not a time zone's offset
_NUMBER = re.compile(r"(\d{5}|\d{8}|\d{10}|\d{13})(?:[.,]\d+)?")
_DATE_NAME = re.compile(
    r"(?i:^date|date$|time(stamp)?$|epoch|created|updated|published|posted|дата|күн|^(day|when|ts|время|уақыты?)$"
    r"|[_ ]at$)|At$"
)
_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
    "қаңтар ақпан наурыз сәуір мамыр маусым шілде тамыз қыркүйек қазан қараша желтоқсан",
)
_MONTH_OF_WORD = {
    name[:length]: month
    for names in _MONTH_NAMES
    for month, name in enumerate(names.split(), 1)
    for length in range(3, len(name) + 1)
}
_ADVICE = "Write dates as 2027-01-31."
_LONGEST = 70
_YEARS = range(1995, 2060)  # in which a bare number can be a date


class _Readings(NamedTuple):
    """A date's month if its day comes first, and if its month does. None where that is no date."""

    day_first: str | None
    month_first: str | None


def months_of(
    name: str, values: Sequence[str], place_of: Callable[[str], str]
) -> tuple[dict[str, str], list[str]] | None:
    """The month of each of a column's distinct values, such as 2027-01, and notes. None unless most are dates."""
    named = bool(_DATE_NAME.search(name))
    wordy = [value for value in values if not re.search(r"\d", value)]
    readings = {value: _read(value, named) for value in values if re.search(r"\d", value)}
    dates = sum(map(any, readings.values()))
    if not dates or 2 * dates < len(readings if named else values):
        return None

    def refusal(value: str, problem: str) -> InputError:
        return InputError(f"{place_of(value)}: {value[:_LONGEST]!r} in column {name!r} {problem}")

    for value, each in readings.items():
        if named and (found := _YEAR_LAST.fullmatch(value)) and (found[2], len(found[4])) == ("-", 2):
            raise refusal(value, f"could have its year first or last. {_ADVICE}")
        if not any(each):
            raise refusal(value, "is not a date, as the others are. Correct it, or empty the cell.")
    day_first = next((value for value, each in readings.items() if not each.month_first), None)
    month_first = next((value for value, each in readings.items() if not each.day_first), None)
    if day_first and month_first:
        raise refusal(month_first, f"has its month first, and {day_first!r} its day. {_ADVICE}")
    notes = [f"Cells of column {name!r} that hold no date count as blank: {examples(wordy)}."] * bool(wordy)
    if not (day_first or month_first) and (
        open_ := [value for value, (one, other) in readings.items() if one != other]
    ):
        # Dates with dots have their day first wherever they are written, and the others go by country.
        for value in open_:
            if "." not in value[:3]:
                raise refusal(value, f"could have its day or its month first. {_ADVICE}")
        notes.append(f"Dates such as {open_[0]} in column {name!r} were read as day.month.year.")
    return {value: str(each[bool(month_first)]) for value, each in readings.items()}, notes


def _read(text: str, named: bool) -> _Readings:
    """Bare numbers and short years count only in a column `named` as dates: they could be ids or versions."""
    month = None
    if found := _YEAR_FIRST.fullmatch(text):
        month = _month(found[1], found[3], found[4])
    elif found := _YEAR_LAST.fullmatch(text):
        first, _, second, year = found.groups()
        if len(year) == 4 or named:
            return _Readings(_month(f"20{year}"[-4:], second, first), _month(f"20{year}"[-4:], first, second))
    elif named and (found := _NUMBER.fullmatch(text)):
        month = _month_of_number(found[1])
        month = month if month and int(month[:4]) in _YEARS else None
    elif (found := _SHORT_WITH_WORD.fullmatch(text)) and found[2].lower() in _MONTH_OF_WORD:
        month = _month(f"20{found[3]}", _MONTH_OF_WORD[found[2].lower()], 1)
    elif len(text) <= _LONGEST and (year := _YEAR.search(text)):
        words = re.findall(r"[^\W\d]{3,}", text.lower())
        months = [_MONTH_OF_WORD[word] for word in words if word in _MONTH_OF_WORD]
        # `May 2027 sale` is a name.
        if len(months) == 1 and (len(words) == 1 or named or re.search(r"\b\d\d?(?!\d)", text)):
            month = _month(year[0], months[0], 1)
    return _Readings(month, month)


def _month_of_number(digits: str) -> str | None:
    """A spreadsheet's day number, YYYYMMDD, or Unix time in seconds or milliseconds."""
    if len(digits) == 8:
        return _month(digits[:4], digits[4:6], digits[6:])
    days = int(digits) - 25_569 if len(digits) == 5 else int(digits[:10]) // 86_400
    return (date(1970, 1, 1) + timedelta(days)).isoformat()[:7]


@lru_cache(10_000)
def _month(year: str, month: str | int, day: str | int) -> str | None:
    with suppress(ValueError):
        return date(int(year), int(month), int(day)).isoformat()[:7]
    return None
