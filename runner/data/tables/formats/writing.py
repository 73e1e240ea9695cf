"""Writing a table in each format, so that text stays text and no value is lost."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import clear_frames
from typing import Any

from runner.data.tables.cells import cell_text, is_missing
from runner.data.tables.frames import parquet_bytes
from runner.data.tables.spreadsheet import as_text
from runner.data.tables.table import FileTable

MAX_XLSX_CELL = 32_767
_XLSX_TIMES = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def free_name(name: str, taken: Callable[[str], object]) -> str:
    return next(each for number in count(1) if not taken(each := name if number == 1 else f"{name}_{number}"))


def _rows(table: FileTable) -> Iterator[tuple[Any, ...]]:
    return zip(*map(table.values, range(len(table.names))), strict=True)


def _distinct_names(table: FileTable) -> list[str]:
    """For the formats that find a value by its column's name."""
    names: list[str] = []
    for name in table.names:
        names.append(free_name(name, lambda each: each in names or each in table.names) if name in names else name)
    return names


def _write_csv(table: FileTable, path: Path) -> None:
    usual = table.separator if table.separator in (";", "|") else ","
    separator = "\t" if path.suffix.lower() == ".tsv" else usual
    # Excel reads a file as UTF-8 only if it has a byte-order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(map(as_text, table.names))
        writer.writerows([as_text(cell_text(cell)) for cell in row] for row in _rows(table))


def _write_json_lines(table: FileTable, path: Path) -> None:
    names = _distinct_names(table)
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in _rows(table):
            record = {name: None if is_missing(cell) else cell for name, cell in zip(names, row, strict=True)}
            file.write(f"{encode(record)}\n")


def _write_parquet(table: FileTable, path: Path) -> None:
    path.write_bytes(parquet_bytes(table.cells.set_axis(_distinct_names(table), axis=1)))


def _write_xlsx(table: FileTable, path: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()
    # XlsxWriter leaves its scratch files, which hold the text, behind when it fails.
    with TemporaryDirectory(dir=path.parent, prefix=".", ignore_cleanup_errors=True) as scratch:
        book = Workbook(packed, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch})
        _fill_sheet(table, book)
        try:
            book.close()
        except FileCreateError as error:
            cause = error.args[0]
            clear_frames(cause.__traceback__)  # its open zip would otherwise fail later, with a traceback
            raise cause from None
    path.write_bytes(packed.getvalue())


def _fill_sheet(table: FileTable, book: Any) -> None:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(table.names) - 1, 20)
    formats = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _XLSX_TIMES.items()}
    for row, cells in enumerate([table.names, *_rows(table)]):
        for column, cell in enumerate(cells):
            if isinstance(cell, str) and cell:
                sheet.write_string(row, column, cell)
            elif isinstance(cell, bool):
                sheet.write_boolean(row, column, cell)
            elif _is_xlsx_number(cell):
                sheet.write_number(row, column, cell)
            elif kind := _xlsx_time(cell):
                sheet.write_datetime(row, column, cell, formats[kind])
            elif text := cell_text(cell):
                sheet.write_string(row, column, text)


def _is_xlsx_number(cell: Any) -> bool:
    """A spreadsheet would round a longer whole number, such as an id."""
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int | Decimal) and -(10**15) < cell < 10**15


def _xlsx_time(cell: Any) -> type | None:
    """A spreadsheet has no time zones, and no reliable dates before 1901."""
    if is_missing(cell) or getattr(cell, "tzinfo", None) or getattr(cell, "year", 1901) <= 1900:
        return None
    return next((kind for kind in _XLSX_TIMES if isinstance(cell, kind)), None)


WRITERS: dict[str, Callable[[FileTable, Path], None]] = {
    ".csv": _write_csv,
    ".tsv": _write_csv,
    ".xlsx": _write_xlsx,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
}


def write_table(table: FileTable, path: Path) -> None:
    WRITERS[path.suffix.lower()](table, path)
