"""The one reader of users' files, and the choice of their columns."""

from collections.abc import Callable, Sequence
from pathlib import Path

from runner.data.columns import TEXT, flag_names
from runner.data.frames import read_parquet
from runner.data.table import Table, check_size
from runner.data.textual import read_delimited, read_json_lines
from runner.data.workbook import read_workbook
from runner.errors import InputError, did_you_mean, explained
from runner.spec import RunSpec

READERS: dict[str, Callable[[Path, RunSpec], Table]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".xlsx": read_workbook,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".parquet": read_parquet,
}


def read_table(path: Path, spec: RunSpec) -> Table:
    with explained(f"read {path}"):
        check_size(path, size=path.stat().st_size)
        if not path.is_file() or path.suffix.lower() not in READERS:
            raise InputError(f"Cannot read {path}: it must be a file that ends in {', '.join(READERS)}.")
        table = READERS[path.suffix.lower()](path, spec)
    if table.cells.empty:
        raise InputError(f"{path} has no rows under its header ({table.listed()}).")
    return table


def text_column(table: Table, spec: RunSpec) -> int:
    return _column(table, spec, TEXT, "review", "--text-column", spec.text_column)


def label_column(table: Table, spec: RunSpec, usual: Sequence[str], holds: str) -> int:
    return _column(table, spec, usual, holds, "--label-column", spec.label_column)


def _column(table: Table, spec: RunSpec, usual: Sequence[str], holds: str, flag: str, value: str | None) -> int:
    if value:
        if exact := [column for column, name in enumerate(table.names) if name == value]:
            return exact[0] if len(exact) == 1 else table.only(flag_names(value), holds, flag)
        for name in flag_names(value):
            if table.named([name]):
                return table.only([name], holds, flag)
        # A name that no file of the run has is a typo, and must not lead to another column.
        if not any(read_table(other, spec).named(flag_names(value)) for other in _other_files(table.path, spec)):
            raise InputError(
                f"{table.path} has no column {value!r} ({flag}): its header has {table.listed()}."
                f"{did_you_mean(value, table.names)} For files that differ, give both names with a comma between."
            )
    return table.only(usual, holds, flag)


def _other_files(path: Path, spec: RunSpec) -> list[Path]:
    files = [Path(each) for each in (spec.data, spec.pool, *spec.sources) if each]
    return [file for file in files if file != path and file.suffix and file.is_file()]
