"""The change in each system's score when the reviews are respelled."""

from collections.abc import Mapping
from functools import partial

from matplotlib.figure import Figure

from runner.reports import cells
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.naming import SPELLINGS
from runner.reports.analysis.respelling import Respelling, respellings
from runner.reports.charts.lines import Line, draw_lines, lines_note
from runner.reports.charts.plotting import GREY, Chart, Size, add_key, canvas
from runner.reports.tables import Cell, Table

TITLE = "Change in macro-F1 under each respelling"
BySystem = Mapping[str, list[Respelling]]


def respelling_items(group: Group) -> list[str | Chart | Table]:
    if not (found := respellings(group)):
        return []
    note = f"Against the same system on the reviews as written. {lines_note(len(found))}"
    return [" ".join(map(_in_words, found, found.values())), Chart(TITLE, note, partial(_draw, found)), _table(found)]


def _in_words(name: str, changes: list[Respelling]) -> str:
    losses = [
        f"{-each.change.difference:.3f} {'with ' * (each.spelling == 'cyrillic')}{SPELLINGS[each.spelling]}"
        for each in changes
        if each.change.interval[1] < 0
    ]
    return f"“{name}” loses {' and '.join(losses)}." if losses else f"“{name}” shows no significant loss."


def _table(found: BySystem) -> Table:
    rows = [
        [
            Cell(name),
            Cell(SPELLINGS[each.spelling]),
            cells.count(each.n),
            cells.difference(each.change.difference),
            cells.difference_interval(each.change.interval),
        ]
        for name, changes in found.items()
        for each in changes
    ]
    return Table(TITLE, ["System", "Respelled", "Reviews", "Change in macro-F1", "95% interval"], rows)


def _draw(found: BySystem, size: Size) -> Figure:
    spellings = [text for text in SPELLINGS if any(each.spelling == text for own in found.values() for each in own)]
    lines = [
        Line(
            name,
            [spellings.index(each.spelling) for each in own],
            [each.change.difference for each in own],
            [each.change.interval for each in own],
        )
        for name, own in found.items()
    ]
    figure, axes = canvas(size, "")
    axes.axhline(0, color=GREY, lw=0.8)
    add_key(figure, axes, draw_lines(axes, lines, nudge=0.1, joined=False))
    names = ["\n".join(SPELLINGS[text].rsplit(" ", 1)) for text in spellings]
    axes.set(ylabel="Change in macro-F1", xlim=(-0.5, len(spellings) - 0.5))
    axes.set_xticks(range(len(spellings)), names)
    axes.grid(visible=False, axis="x")
    return figure
