"""The groups that `--by` makes of a table's rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from runner.data.tables.cells import tidy_text
from runner.data.tables.columns import name_key
from runner.data.tables.months import months_of
from runner.data.tables.table import FileTable
from runner.errors import InputError, did_you_mean

MAX_GROUPS = 10_000
Value = str | int | float  # "" for a blank


@dataclass(frozen=True)
class Groups:
    columns: list[str]
    keys: list[tuple[Value, ...]]  # sorted; with no columns, one empty key
    of_row: list[int]  # each row's place in `keys`
    notes: list[str]


def group_rows(table: FileTable, by: Sequence[str]) -> Groups:
    """By each column's values, or its months if it holds dates."""
    columns = list(dict.fromkeys(_column(table, name) for name in by))
    names, read = [table.names[column] for column in columns], [_values(table, column) for column in columns]
    rows = list(zip(*(values for values, _ in read), strict=True)) or [()] * len(table.cells)
    if len(keys := dict.fromkeys(rows)) > MAX_GROUPS:
        raise InputError(
            f"--by {', '.join(names)} makes {len(keys):,} groups, and the limit is {MAX_GROUPS:,}. "
            "Name a column with fewer values."
        )
    places = {key: place for place, key in enumerate(sorted(keys, key=lambda key: list(map(_order, key))))}
    return Groups(names, list(places), [places[row] for row in rows], [note for _, notes in read for note in notes])


def _column(table: FileTable, name: str) -> int:
    if table.names.count(name) == 1:
        return table.names.index(name)
    if found := table.named([name_key(name)]):
        return table.only(found, "--by", "--by")
    hint = " Give --by once for each column." if "," in name else did_you_mean(name, table.names)
    raise InputError(f"{table.path} has no column {name!r} (--by): its header has {table.listed()}.{hint}")


def _values(table: FileTable, column: int) -> tuple[list[Value], list[str]]:
    cells = table.values(column)
    texts = list(map(tidy_text, cells))
    distinct = list(filter(None, dict.fromkeys(texts)))
    if dates := months_of(table.names[column], distinct, lambda text: table.at(texts.index(text))):
        months, notes = dates
        return [months.get(text, "") for text in texts], notes
    if all(type(cell) in (int, float) for cell, text in zip(cells, texts, strict=True) if text):
        return [text and cell for cell, text in zip(cells, texts, strict=True)], []
    return list(texts), []


def _order(value: Value) -> tuple[bool, Any]:
    """Shop 2 comes before shop 10, and blanks come last."""
    if not isinstance(value, str):
        return False, value
    return not value, re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold())
