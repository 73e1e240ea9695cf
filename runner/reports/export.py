"""Tables as Markdown, CSV and LaTeX files."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from runner.atomic import write_atomically
from runner.data.tables.spreadsheet import as_text
from runner.progress import terminal_safe
from runner.reports.tables import UNKNOWN, Cell, Table

FIT_TO_LINE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def to_markdown(table: Table) -> str:
    def line(row: Iterable[Cell]) -> str:
        texts = (f"**{_markdown_text(cell.text)}**" if cell.bold else _markdown_text(cell.text) for cell in row)
        return "| " + " | ".join(texts) + " |"

    rule = "|" + "".join("---:|" if numeric else "---|" for numeric in table.numeric)
    body = "\n".join([line(map(Cell, table.columns)), rule, *map(line, table.rows)])
    return "\n\n".join(filter(None, [f"### {_markdown_text(table.title)}", body, _markdown_text(table.note)])) + "\n"


def to_csv(table: Table) -> str:
    """Numbers at full precision, an interval as two columns, and an unknown as an empty cell."""
    split = [any(isinstance(row[column].value, tuple) for row in table.rows) for column in range(len(table.columns))]

    def fields(cell: Cell, interval: bool) -> tuple[float | str, ...]:
        if interval:
            return cell.value if isinstance(cell.value, tuple) else ("", "")
        if isinstance(cell.value, int | float):
            return (cell.value,)
        return ("" if cell is UNKNOWN else as_text(cell.text),)

    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(
        as_text(name + end)
        for name, interval in zip(table.columns, split, strict=True)
        for end in ((" low", " high") if interval else ("",))
    )
    writer.writerows([each for pair in zip(row, split, strict=True) for each in fields(*pair)] for row in table.rows)
    return buffer.getvalue()


def to_latex(table: Table) -> str:
    """A float that needs the booktabs and graphicx packages, and shrinks to the line if it is wider."""

    def line(texts: Iterable[str]) -> str:
        return " & ".join(map(latex_text, texts)) + r" \\"

    alignment = "".join("r" if numeric else "l" for numeric in table.numeric)
    headings = map(_latex_heading, table.columns, alignment)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table}",
        r"\centering",
        f"{FIT_TO_LINE}{{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(headings) + r" \\",
        r"\midrule",
        *(line(cell.text for cell in row) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{latex_text(f'{table.title}. {table.note}'.strip())}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def write_tables(tables: Iterable[Table], folder: Path) -> None:
    """Each table that has rows, as .md, .csv and .tex files named after its heading, and its scope if scopes differ."""
    filled = [table for table in tables if table.rows]
    scoped = len({table.scope for table in filled} - {""}) > 1
    for table, stem in zip(filled, file_stems(each.title if scoped else each.heading for each in filled), strict=True):
        write_atomically(folder / f"{stem}.md", to_markdown(table).encode())
        # Without the byte-order mark, Excel reads Kazakh letters in a local code page.
        write_atomically(folder / f"{stem}.csv", to_csv(table).encode("utf-8-sig"))
        write_atomically(folder / f"{stem}.tex", to_latex(table).encode())


def file_stems(titles: Iterable[str]) -> list[str]:
    """A distinct name for each title that is safe in a path, a URL and LaTeX's \\input."""
    stems: list[str] = []
    for title in titles:
        base = "-".join(re.findall("[a-z0-9]+", re.sub("[,']", "", title.lower())))[:100].strip("-") or "untitled"
        numbered = (f"{base}-{number}" if number > 1 else base for number in count(1))
        stems.append(next(stem for stem in numbered if stem not in stems))
    return stems


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(terminal_safe(text).split()))


# Brackets and stars are braced because, at the start of a row, the line break before them would take them as options.
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "–": "--", "−": "$-$", "±": r"$\pm$", "→": r"$\to$"}
    | {"≤": r"$\leq$", "≥": r"$\geq$"}
)


def _latex_heading(text: str, alignment: str) -> str:
    """On several lines if it is long, so that it does not widen a column of numbers."""
    lines = map(latex_text, textwrap.wrap(text, 12, break_long_words=False, break_on_hyphens=False))
    return rf"\shortstack[{alignment}]{{\strut " + r"\\".join(lines) + r"\strut}"


def latex_text(text: str) -> str:
    return " ".join(terminal_safe(text).split()).translate(_LATEX)
