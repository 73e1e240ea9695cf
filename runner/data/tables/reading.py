"""The one reader of users' files, and the choice of their columns."""

from collections.abc import Callable, Iterator
from pathlib import Path

from runner.data.tables.columns import OTHER_TEXT, TEXT, flag_names
from runner.data.tables.formats.delimited import read_delimited
from runner.data.tables.formats.parquet import read_parquet
from runner.data.tables.formats.records import read_json, read_json_lines
from runner.data.tables.formats.xlsx.reading import read_workbook
from runner.data.tables.limits import check_size
from runner.data.tables.table import FileTable
from runner.errors import InputError, did_you_mean, explained
from runner.spec.run_spec import RunSpec

READERS: dict[str, Callable[[Path, RunSpec], FileTable]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".xlsx": read_workbook,
    ".json": read_json,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".parquet": read_parquet,
}


def read_table(path: Path, spec: RunSpec) -> FileTable:
    with explained(f"read {path}"):
        check_size(path, size=path.stat().st_size)
        if not path.is_file() or path.suffix.lower() not in READERS:
            raise InputError(f"Cannot read {path}: it must be a file that ends in {', '.join(READERS)}.")
        try:
            table = READERS[path.suffix.lower()](path, spec)
        except MemoryError:
            raise InputError(f"{path} does not fit in memory. Split it.") from None
    if table.cells.empty:
        raise InputError(f"{path} has no rows under its header ({table.listed()}).")
    return table


def review_texts(table: FileTable, spec: RunSpec) -> tuple[int, list[str]]:
    """The review column, and its cells."""
    if (column := flagged_column(table, spec, "review")) is None:
        column = table.only(table.named(TEXT) or table.named(OTHER_TEXT), "review", "--text-column")
    if not any(texts := table.texts(column)):
        raise InputError(
            f"{table.path}: the column {table.names[column]!r} has no text. Name another with --text-column."
        )
    return column, texts


def flagged_column(table: FileTable, spec: RunSpec, holds: str) -> int | None:
    """None if the flag is not given, or is meant for another file of the run."""
    flag, value = ("--text-column", spec.text_column) if holds == "review" else ("--label-column", spec.label_column)
    if not value:
        return None
    if table.names.count(value) == 1:
        return table.names.index(value)
    for name in flag_names(value):
        if found := table.named([name]):
            return table.only(found, holds, flag)
    # A name that no file of the run has is a typo, and must not lead to another column.
    if not any(
        other.named(flag_names(value))
        for other in other_tables(table, spec, spec.data, *spec.pool_files, *spec.sources)
    ):
        raise InputError(
            f"{table.path} has no column {value!r} ({flag}): its header has {table.listed()}."
            f"{did_you_mean(value, table.names)} For files that differ, give both names with a comma between."
        )
    return None


def other_tables(table: FileTable, spec: RunSpec, *names: str | None) -> Iterator[FileTable]:
    files = map(Path, filter(None, names))
    return (read_table(file, spec) for file in files if file != table.path and file.suffix and file.is_file())
