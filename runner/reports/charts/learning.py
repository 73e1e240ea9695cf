"""The score against the number of labels, and where a trained baseline overtakes an LLM."""

from collections.abc import Sequence
from functools import partial

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from runner.reports import cells
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.learning import Overtaking, labels_used, learning_curves, overtaking, prompted
from runner.reports.analysis.series import Series
from runner.reports.charts.lines import Line, draw_lines, lines_note
from runner.reports.charts.log_axis import log_axis
from runner.reports.charts.plotting import DASHES, INK, Chart, Size, add_key, canvas
from runner.reports.tables import Cell, Table

TITLE = "Macro-F1 by number of labels"


def learning_items(group: Group) -> list[str | Chart | Table]:
    if not (curves := learning_curves(group)):
        return []
    every_llm = prompted(group)
    llms = every_llm[: len(DASHES)]
    found = [overtaking(group, curve, llm) for llm in llms for curve in curves]
    note = lines_note(len(curves)) + f" The best {len(llms)} of {len(every_llm)} LLMs are drawn." * (llms != every_llm)
    items: list[str | Chart | Table] = [Chart(TITLE, note, partial(_draw, curves, llms, found)), _scores(curves)]
    if not found:
        return items
    soonest = min(found[: len(curves)], key=lambda each: each.ahead_from or float("inf"))
    return [_in_words(soonest), *items, _overtakings(found)]


def _in_words(found: Overtaking) -> str:
    baseline, llm = f"“{found.baseline.name}”", f"the best LLM, “{found.llm.name}”"
    if found.ahead_from is None:
        return f"No baseline overtakes {llm}: {baseline} is still not ahead with {found.behind_at:,} labels."
    if found.behind_at is None:
        opening = f"{baseline} is ahead of {llm}, already with {found.ahead_from:,} labels, the fewest tried."
    else:
        opening = f"{baseline} overtakes {llm}, between {found.behind_at:,} and {found.ahead_from:,} labels."
    clear = f"significant from {found.significant_from:,} labels on" if found.significant_from else "not significant"
    return f"{opening} Its lead is {clear}."


def _scores(curves: Sequence[Series]) -> Table:
    rows = [
        [Cell(curve.name), cells.count(labels_used(each)), cells.score(each.macro_f1), cells.interval(each.interval)]
        for curve in curves
        for each in curve.entries
    ]
    return Table(TITLE, ["System", "Labels", "Macro-F1", "95% interval"], rows)


def _overtakings(found: Sequence[Overtaking]) -> Table:
    rows = [
        [
            Cell(each.llm.name),
            cells.count(labels_used(each.llm)),
            Cell(each.baseline.name),
            *map(cells.count, (each.behind_at, each.ahead_from, each.significant_from)),
        ]
        for each in found
    ]
    columns = ["System", "Labels it used", "Baseline", "Not ahead at", "Ahead from", "Significantly from"]
    note = "In the baseline's labels, among the sizes tried. A dash means at none of them."
    return Table("Where a baseline overtakes an LLM", columns, rows, note)


def _draw(curves: Sequence[Series], llms: Sequence[Entry], found: Sequence[Overtaking], size: Size) -> Figure:
    figure, axes = canvas(size, "Labelled reviews that the baseline used (log scale)")
    lines = [Line.of(curve, list(map(labels_used, curve.entries))) for curve in curves]
    key = draw_lines(axes, lines)
    for llm, dashes in zip(llms, DASHES, strict=False):
        key.append(axes.axhline(llm.macro_f1, color=INK, lw=0.9, ls=(0, dashes), label=llm.name))
    if crossings := [_crossing(each) for each in found if each.behind_at and each.ahead_from]:
        rings = Line2D(*zip(*crossings, strict=True), label="A baseline overtakes an LLM", zorder=5)
        rings.set(ls="", marker="o", ms=9, mfc="none", mec=INK)
        key.append(axes.add_line(rings))
    log_axis(axes, [x for line in lines for x in line.xs])
    add_key(figure, axes, key)
    return figure


def _crossing(found: Overtaking) -> tuple[float, float]:
    """Where the line, as it is drawn on a log scale, meets the LLM's."""
    scores = {labels_used(each): each.macro_f1 for each in found.baseline.entries}
    (fewer, low), (more, high) = (pair for pair in scores.items() if pair[0] in (found.behind_at, found.ahead_from))
    return fewer * (more / fewer) ** ((found.llm.macro_f1 - low) / (high - low)), found.llm.macro_f1
