"""The class shares of a labelled file."""

from typing import TYPE_CHECKING, Any

from runner.reports import cells
from runner.reports.tables import UNKNOWN, Cell, Table
from runner.reports.terminal import Block

if TYPE_CHECKING:
    from pandas import DataFrame

MOST_ROWS = 24
MOST_COLUMNS = 5  # classes, beside each group
LONGEST_NAME = 40
ALL = "--shares FILE saves them all."


def shares_blocks(overall: "DataFrame", grouped: "DataFrame", measured: int) -> list[Block]:
    if overall.share.isna().all():
        return []
    by = list(grouped.columns[: -len(overall.columns)])
    return [_overall(overall, measured), *([_grouped(grouped, by, overall)] if by else [])]


def _overall(overall: "DataFrame", measured: int) -> Table:
    shown = overall.nlargest(MOST_ROWS, "share").sort_index().to_dict("records")
    if measured:
        columns = ["Label", "Share", "95% interval", "Counted"]
        rows = [
            [
                cells.label(row["label"]),
                _share(row["share"]),
                Cell(f"{_bounds(row)}%", (row["low"], row["high"])),
                _share(row["counted"]),
            ]
            for row in shown
        ]
        note = (
            f"Corrected for the errors on {cells.counted(measured, 'measured review')}, "
            "assuming that each class gets the same mistakes, as often, in these rows."
        )
    else:
        columns, rows = ["Label", "Counted"], [[cells.label(row["label"]), _share(row["counted"])] for row in shown]
        note = "The system's errors were not measured, so these are plain counts with no interval. --run corrects them."
    note += f" These are the {len(shown)} largest of {len(overall)} classes: {ALL}" * (len(shown) < len(overall))
    return Table(f"Shares of the {cells.counted(int(overall.rows[0]), 'answered row')}", columns, rows, note)


def _grouped(grouped: "DataFrame", by: list[str], overall: "DataFrame") -> Table:
    classes = overall.nlargest(MOST_COLUMNS, "share").sort_index().index
    firsts = grouped.rows.iloc[:: len(overall)]
    rows = []
    for first in firsts.nlargest(MOST_ROWS).sort_index().index:
        group = grouped.loc[first + classes].to_dict("records")
        names = [Cell(" ".join(str(group[0][name]).split())[:LONGEST_NAME] or "(blank)") for name in by]
        rows.append([*names, cells.count(group[0]["rows"]), *map(_share_with_bounds, group)])
    cut = [f"the {len(rows)} largest of {len(firsts):,} groups"] * (len(rows) < len(firsts))
    cut += [f"the {len(classes)} largest of {len(overall)} classes"] * (len(classes) < len(overall))
    note = f"These are {' and '.join(cut)}: {ALL}" if cut else ""
    return Table(f"Shares by {' and '.join(by)}", [*by, "Rows", *map(str, overall.label[classes])], rows, note)


def _share(value: float) -> Cell:
    return cells.share(value) if value == value else UNKNOWN


def _bounds(row: dict[Any, Any]) -> str:
    return f"{100 * row['low']:.1f}–{100 * row['high']:.1f}"


def _share_with_bounds(row: dict[Any, Any]) -> Cell:
    """As text, which a narrow terminal may wrap."""
    return Cell(_share(row["share"]).text + f" ({_bounds(row)})" * (row["low"] == row["low"]))
