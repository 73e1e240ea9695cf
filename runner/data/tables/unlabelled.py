"""The files of `label`: reviews with no gold labels in, the same rows with three more columns out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from runner.data.tables.cells import cell_text
from runner.data.tables.columns import DOMAIN, name_key
from runner.data.tables.formats.writing import MAX_XLSX_CELL, free_name, write_table
from runner.data.tables.reading import read_table, review_texts
from runner.data.tables.table import FileTable
from runner.errors import InputError
from runner.spec.run_spec import RunSpec
from runner.tasks import Label, Review

ADDED = ("label", "confidence", "status")


@dataclass(frozen=True)
class Unlabelled:
    reviews: list[Review]  # the rows that have text; an id is the row's place in the table
    notes: list[str]
    table: FileTable
    added: list[str]  # the names of the new columns


def read_unlabelled(path: Path, spec: RunSpec, out: Path) -> Unlabelled:
    """Also checks that the table can be written in the format of `out`."""
    table = read_table(path, spec)
    column, texts = review_texts(table, spec)
    rows = zip(table.row_order(), texts, table.texts(table.first(DOMAIN)), strict=True)
    reviews = [Review(id_, text, domain=domain) for id_, text, domain in rows if text]
    _check_cells(table, for_xlsx=out.suffix.lower() == ".xlsx")

    def taken(name: str) -> list[int]:
        return table.named([name_key(name)])

    added = [free_name(f"predicted_{name}", taken) if taken(name) else name for name in ADDED]
    notes = [table.used(text=column, domain=table.first(DOMAIN))]
    notes += [
        f"{path.name} has a column {old!r}, so the new one is {new!r}."
        for old, new in zip(ADDED, added, strict=True)
        if old != new
    ]
    if textless := len(table.cells) - len(reviews):
        notes.append(f"{path.name}: rows that have no text, and get no label: {textless:,}.")
    return Unlabelled(reviews, notes, table, added)


def write_labelled(
    unlabelled: Unlabelled, out: Path, results: Mapping[str, tuple[Label | None, float | None, str]]
) -> None:
    """`results` holds a label, a confidence and a status for each review's id."""
    table = unlabelled.table
    sent = {review.id for review in unlabelled.reviews}
    rows = [results.get(id_) or (None, None, "not_run" if id_ in sent else "no_text") for id_ in table.row_order()]
    rounded = [(label, confidence and round(float(confidence), 4), status) for label, confidence, status in rows]
    added = pd.DataFrame(rounded, index=table.cells.index, columns=unlabelled.added, dtype=object)
    write_table(replace(table, cells=pd.concat([table.cells, added], axis=1)), out)


def _check_cells(table: FileTable, *, for_xlsx: bool) -> None:
    """Meets every cell as the writer will, so that a fault shows before any model work."""
    for column, name in enumerate(table.names):
        lengths = [len(cell_text(cell)) for cell in table.values(column)]
        if for_xlsx and (longest := max(lengths)) > MAX_XLSX_CELL:
            raise InputError(
                f"{table.at(lengths.index(longest))}: the cell in column {name!r} has {longest:,} characters, "
                f"and XLSX holds {MAX_XLSX_CELL:,}. Shorten it, or write another format."
            )
