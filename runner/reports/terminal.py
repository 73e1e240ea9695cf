"""Sentences and tables, drawn for a terminal or a notebook. Their text is never read as markup."""

import io
from collections.abc import Sequence
from html import escape

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from runner.progress import terminal_safe
from runner.reports import cells
from runner.reports.tables import Table

CONTINUE = "Run the same command again to continue; the replies so far are saved."
UNWRAPPED = 200


class Heading(str):
    style = "bold"


class Alert(str):
    style = "yellow"


Block = str | Table


def dollars(amount: float) -> str:
    return f"${cells.price(amount).text}"


def draw(blocks: Sequence[Block], console: Console | None = None) -> None:
    console = console or Console()
    if not console.is_terminal:
        console.width = UNWRAPPED
    for previous, block in zip([None, *blocks], blocks, strict=False):
        if previous is not None and (isinstance(block, Table | Heading) or isinstance(previous, Table)):
            console.print()
        if isinstance(block, Table):
            _draw_table(block, console)
        else:
            console.print(Text(terminal_safe(block), getattr(block, "style", "")), soft_wrap=True)


def as_text(blocks: Sequence[Block]) -> str:
    buffer = io.StringIO()
    draw(blocks, Console(file=buffer, force_terminal=False, force_jupyter=False))
    return buffer.getvalue().rstrip()


def as_html(blocks: Sequence[Block]) -> str:
    def paragraph(text: str) -> str:
        return f"<p><b>{escape(text)}</b></p>" if isinstance(text, Heading | Alert) else f"<p>{escape(text)}</p>"

    def table(each: Table) -> str:
        head = "".join(f"<th>{escape(column)}</th>" for column in each.columns)
        rows = "".join(f"<tr>{''.join(f'<td>{escape(cell.text)}</td>' for cell in row)}</tr>" for row in each.rows)
        return f"{paragraph(Heading(each.title))}<table><tr>{head}</tr>{rows}</table>{paragraph(each.note)}"

    body = "".join(table(block) if isinstance(block, Table) else paragraph(block) for block in blocks)
    # Jupyter would typeset whatever stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _draw_table(table: Table, console: Console) -> None:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, (name, numeric) in enumerate(zip(table.columns, table.numeric, strict=True)):
        # In a narrow terminal the words wrap, and no digit is ever cut.
        widest = max(len(row[index].text) for row in table.rows) if numeric and table.rows else None
        grid.add_column(Text(name), justify="right" if numeric else "left", overflow="fold", min_width=widest)
    for row in table.rows:
        grid.add_row(*(Text(terminal_safe(cell.text)) for cell in row))
    console.print(Text(terminal_safe(table.title), "bold"), soft_wrap=True)
    console.print(grid, crop=False)
    if table.note:
        console.print(Text(table.note, "dim"), soft_wrap=True)
