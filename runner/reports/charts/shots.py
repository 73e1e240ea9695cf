"""The score by number of shots."""

from collections.abc import Sequence
from functools import partial

from matplotlib.figure import Figure

from runner.reports import cells
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.naming import shots_phrase, shots_value
from runner.reports.analysis.series import Series, series_along
from runner.reports.analysis.used import shots_sent
from runner.reports.charts.lines import Line, draw_lines, lines_note
from runner.reports.charts.plotting import Chart, Size, add_key, canvas
from runner.reports.tables import UNKNOWN, Cell, Table
from runner.store.runs import Run

TITLE = "Macro-F1 by number of shots"


def shot_items(group: Group) -> list[Chart | Table]:
    series = shot_series(group)
    return [Chart(TITLE, lines_note(len(series)), partial(_draw, series)), _table(series)] if series else []


def shot_series(group: Group) -> list[Series]:
    found = series_along(group, "shots")
    return [Series(each.name, sorted(each.entries, key=lambda entry: entry.run.spec.shots)) for each in found]


def _columns(series: Sequence[Series]) -> dict[str, list[Run]]:
    """Each number of shots that was really sent, in order, with runs that sent it."""
    points = (entry.runs for each in series for entry in each.entries)
    return {shots_value(runs): runs for runs in sorted(points, key=lambda runs: shots_sent(runs)[::-1])}


def _table(series: Sequence[Series]) -> Table:
    columns, rows = _columns(series), []
    for each in series:
        means = {shots_value(entry.runs): cells.score(entry.macro_f1) for entry in each.entries}
        rows.append([Cell(each.name), *(means.get(column, UNKNOWN) for column in columns)])
    return Table(TITLE, ["System", *map(shots_phrase, columns.values())], rows)


def _draw(series: Sequence[Series], size: Size) -> Figure:
    counts = list(_columns(series))
    figure, axes = canvas(size, "Shots in the prompt")
    lines = [Line.of(each, [counts.index(shots_value(entry.runs)) for entry in each.entries]) for each in series]
    add_key(figure, axes, draw_lines(axes, lines, nudge=0.03))
    axes.set_xticks(range(len(counts)), counts)
    return figure
