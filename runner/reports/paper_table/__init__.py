"""The main table of a paper: a row for each system, and the tasks side by side."""

from collections.abc import Sequence
from pathlib import Path

from runner.atomic import write_atomically
from runner.reports.analysis.recommendation import Verdict
from runner.reports.export import to_csv, to_markdown
from runner.reports.paper_table.columns import columns_of
from runner.reports.paper_table.formats import as_shown, in_full
from runner.reports.paper_table.latex import as_latex
from runner.reports.paper_table.rows import rows_of


def write_paper_table(verdicts: Sequence[Verdict], folder: Path) -> None:
    """paper-table.tex, .md and .csv, if any run is complete."""
    if columns := columns_of(verdicts):
        rows = rows_of(columns)
        write_atomically(folder / "paper-table.tex", as_latex(columns, rows).encode())
        write_atomically(folder / "paper-table.md", to_markdown(as_shown(columns, rows)).encode())
        write_atomically(folder / "paper-table.csv", to_csv(in_full(columns, rows)).encode("utf-8-sig"))
