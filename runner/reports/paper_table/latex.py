"""The paper's table as a LaTeX float, in ASCII, so that any document compiles it."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import wrap

from runner.data.spelling.typed import to_latin
from runner.reports.export import FIT_TO_LINE, latex_text
from runner.reports.paper_table.columns import Column
from runner.reports.paper_table.formats import TITLE, caption, cost, score_parts, settings_lines
from runner.reports.paper_table.rows import BETTER, CHOSEN, WORSE, Result, Row
from runner.reports.tables import UNKNOWN

NAME_WIDTH, SETTINGS_WIDTH = 24, 34  # characters
FIT_TO_PAGE = r"\resizebox*{!}{\ifdim\totalheight>.7\textheight.7\textheight\else\totalheight\fi}"
_SIGNS = {WORSE: r"$^\dagger$", BETTER: r"$^\ddagger$", CHOSEN: r"$^\S$", "“": "``", "”": "''"}


def as_latex(columns: Sequence[Column], rows: Sequence[Row]) -> str:
    alignment = "ll" + "".join("lr" if each.is_priced else "l" for each in columns)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}[tp]",
        r"\centering\small",
        f"{FIT_TO_PAGE}{{%",
        f"{FIT_TO_LINE}{{%",
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"\toprule",
        *_head(columns),
    ]
    for kind, members in groupby(rows, lambda row: row.kind):
        lines += [r"\midrule", rf"\multicolumn{{{len(alignment)}}}{{@{{}}l}}{{\textit{{{kind}}}}} \\"]
        lines += [_line(row, columns) for row in members]
    lines += [
        r"\bottomrule",
        r"\end{tabular}}}",
        rf"\caption[{TITLE}]{{{_text(f'{TITLE}. {caption(columns, rows)}')}}}",
    ]
    return "\n".join([*lines, r"\label{tab:main-results}", r"\end{table*}", ""])


def _head(columns: Sequence[Column]) -> Iterator[str]:
    tasks, rules, figures, first = [], [], [], 3
    for column in columns:
        width = 1 + column.is_priced
        tasks.append(rf"\multicolumn{{{width}}}{{c}}{{{_wrapped([column.heading], NAME_WIDTH)}}}")
        rules.append(rf"\cmidrule({'l' if column is columns[-1] else 'lr'}){{{first}-{first + width - 1}}}")
        figures += ["Macro-F1", "Cost"][:width]
        first += width
    yield " & ".join(["", "", *tasks]) + r" \\"
    yield " ".join(rules)
    yield " & ".join(["System", "Settings", *figures]) + r" \\"


def _line(row: Row, columns: Sequence[Column]) -> str:
    fields = [_wrapped([row.name], NAME_WIDTH), _wrapped(settings_lines(row, columns), SETTINGS_WIDTH)]
    for column, result in zip(columns, row.results, strict=True):
        fields += [_score(result), *[_text(cost(result).text)] * column.is_priced]
    return " & ".join(fields) + r" \\"


def _score(result: Result | None) -> str:
    if not result:
        return _text(UNKNOWN.text)
    mean, rest = score_parts(result)
    return (rf"\textbf{{{mean}}}" if result.is_best else mean) + " " * rest.startswith(" ") + _text(rest)


def _wrapped(texts: Sequence[str], width: int) -> str:
    """Broken between settings where they are short enough. A line that goes on is indented."""
    lines = []
    for text in texts:
        joined = ", ".join(part.replace(" ", "\0") if len(part) < width else part for part in text.split(", "))
        parts = wrap(joined, width, break_on_hyphens=any(len(word) > width for word in joined.split()))
        lines += [r"\quad " * (at > 0) + _text(part.replace("\0", " ")) for at, part in enumerate(parts)]
    if len(lines) < 2:
        return "".join(lines)
    return r"\begin{tabular}[t]{@{}l@{}}" + r" \\ ".join(lines) + r"\end{tabular}"


def _text(text: str) -> str:
    """Cyrillic goes into Latin letters and accents are dropped. Any other character is given by its number."""
    bare = unicodedata.normalize("NFKD", to_latin(unicodedata.normalize("NFC", text)))
    escaped = latex_text("".join(each for each in bare if not unicodedata.combining(each)))
    return "".join(each if each.isascii() else _SIGNS.get(each, f"(U+{ord(each):04X})") for each in escaped)
