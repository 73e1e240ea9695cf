"""Reading the formats that are text: CSV with any usual separator, and JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from runner.data.cells import examples
from runner.data.cleaning import without_surrogates
from runner.data.columns import HEADER_ROWS, find_header
from runner.data.table import MAX_BYTES, MAX_ROWS, Table, check_size, grid_table
from runner.errors import InputError
from runner.spec import RunSpec

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # for one column, where a comma is part of the review
_MOST_ROWS = MAX_ROWS + HEADER_ROWS + 1  # enough to know that a file is over the limit
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_delimited(path: Path, spec: RunSpec) -> Table:
    # pandas.read_csv lets a stray quote swallow rows and cuts a cell at a NUL, so csv splits the cells.
    csv.field_size_limit(MAX_BYTES)
    source = io.StringIO(_decoded(path, spec.encoding), newline="")
    separator = max(NO_SEPARATOR + SEPARATORS, key=lambda each: _merit(_top(source, each), spec))
    header, _ = find_header(_top(source, separator), spec)
    spaced = any(name.startswith(" ") for row in _top(source, separator, False)[header:][:1] for name in row[1:])
    rows = _split(path, source, separator, spaced)
    width = len(rows[header])
    for number, row in enumerate(rows[header:], header + 1):
        if len(row) > width:
            if "".join(row[width:]).strip():
                raise InputError(
                    f"{path}, row {number}: {len(row)} cells, but the header has {width} "
                    f"({examples(rows[header])}). Put quotes around a cell that holds {separator!r}."
                )
            del row[width:]
    return grid_table(path, rows, header, separator=separator if separator in SEPARATORS else None)


def _top(source: io.StringIO, separator: str, spaced: bool = True) -> list[list[str]]:
    source.seek(0)
    return list(islice(csv.reader(source, delimiter=separator, skipinitialspace=spaced), HEADER_ROWS))


def _merit(top: list[list[str]], spec: RunSpec) -> tuple[int, ...]:
    """The right separator gives the best header, and splits most of the rows under it too."""
    header, (kinds, width) = find_header(top, spec)
    split = [len(row) > 1 for row in top[header + 1 :] if row]
    return kinds, len(top[header]) == 1 or 2 * sum(split) >= len(split), width, len(top[header])


def _split(path: Path, source: io.StringIO, separator: str, spaced: bool) -> list[list[str]]:
    source.seek(0)
    rows: list[list[str]] = []
    try:
        for row in islice(csv.reader(source, delimiter=separator, skipinitialspace=spaced, strict=True), _MOST_ROWS):
            rows.append(row)  # one at a time, so that an error knows its row
    except csv.Error as error:
        # TSV proper, as Google Sheets saves it, has no quoting.
        source.seek(0)
        plain = list(islice(csv.reader(source, delimiter="\t", quoting=csv.QUOTE_NONE), _MOST_ROWS))
        if separator != "\t" or len(set(map(len, plain)) - {0}) > 1:
            raise InputError(
                f"{path}, row {len(rows) + 1}: a cell opens with a quotation mark but does not end with one. "
                "Put the whole cell in quotes and double those inside it, or save the file as XLSX."
            ) from error
        rows = plain
    check_size(path, rows=len(rows) - HEADER_ROWS)
    return rows


def read_json_lines(path: Path, spec: RunSpec) -> Table:
    # pandas.read_json rounds long numbers and cannot tell a missing key from a null.
    lines = list(islice(io.StringIO(_decoded(path, spec.encoding), newline=None), _MOST_ROWS))
    check_size(path, rows=len(lines))
    records = dict(_records(path, lines))
    check_size(path, columns=len(set().union(*records.values())))
    return Table(path, pd.DataFrame(list(records.values()), index=list(records), dtype=object))


def _records(path: Path, lines: list[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        record = None
        with suppress(ValueError, RecursionError):
            record = json.loads(line)
        if not isinstance(record, dict):
            raise InputError(
                f"{path}, row {number}: {examples([line.strip()])} is not a JSON object. "
                'JSON Lines has one whole object on each line, such as {"text": "...", "label": 5}.'
            )
        if _ESCAPED_SURROGATE.search(line):
            record = json.loads(without_surrogates(json.dumps(record, ensure_ascii=False)))
        yield number, record


def _decoded(path: Path, encoding: str) -> str:
    content = path.read_bytes()
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is not known. Usual ones: utf-8, utf-16, cp1251, kz1048.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8 or XLSX, or name its encoding with --encoding: "
            "cp1251 or kz1048 for Excel's plain CSV, utf-16 for its Unicode text."
        ) from error
    # --encoding applies to all of a run's files, and an 8-bit one would garble a UTF-8 file without any error.
    with suppress(UnicodeDecodeError):
        if not content.isascii() and content.decode("utf-8-sig") != text.removeprefix("\ufeff"):
            raise InputError(f"{path} is UTF-8, not {encoding}. Save all your files as UTF-8 and leave out --encoding.")
    if not (text := text.removeprefix("\ufeff")).strip():
        raise InputError(f"{path} is empty.")
    return text
