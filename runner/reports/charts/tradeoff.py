"""Macro-F1 against cost and against speed, with the Pareto front and the paper's models."""

from collections.abc import Sequence
from functools import partial

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from runner.data.datasets.published import Published
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group
from runner.reports.charts.log_axis import log_axis
from runner.reports.charts.plotting import COLOURS, DASHES, GREY, MARKERS, Chart, Size, add_key, canvas
from runner.reports.charts.point_labels import FEW_POINTS, Point, full_label, label_points
from runner.reports.paper import best_f1, best_of_each_model
from runner.reports.views import price_assumptions
from runner.spec.run_spec import LLM

KINDS = ("Prompted LLM", "Baseline", "Cascade", "Combined or imported")
COST_NOTE = "Cost is what the predictions cost to produce, even where they were read from the cache."
SPEED_NOTE = "Each speed is that of the run's own hardware or server."


def tradeoffs(group: Group) -> list[Chart]:
    """Each chart that has two points to set side by side."""
    cost_note = f"{COST_NOTE} {price_assumptions(group.ranked)}".strip()
    ranked = [(rank, entry) for rank, entry in enumerate(group.entries, 1) if entry.on_shared]
    charts = []
    for name, quantity, scale, better, unit, caveat in [
        ("Cost", "price", 1000, -1, "US dollars for a million reviews", cost_note),
        ("Speed", "speed", 1, 1, "Reviews per second", SPEED_NOTE),
    ]:
        known = [(rank, entry, x) for rank, entry in ranked if (x := getattr(entry, quantity)) is not None]
        points = {Point(rank, entry.name, x * scale, entry.macro_f1): entry for rank, entry, x in known}
        if len(points) > 1:
            note = f"Bars are 95% intervals, and numbers are ranks in the leaderboard. {caveat}"
            if group.paper and group.is_sample:
                note += " The points are scores on a sample, and the paper's lines are for the full test set."
            if unknown := [entry.name for _, entry in ranked if getattr(entry, quantity) is None]:
                note += f" Not drawn, with no known {quantity}: {'; '.join(unknown)}."
            front = pareto_front(list(points), better)
            if len(front) > 1:
                note += " The wide line is the Pareto front."
            draw = partial(_draw, points, front, f"{unit} (log scale)", group.paper)
            charts.append(Chart(f"{name} against macro-F1", note, draw))
    return charts


def pareto_front(points: Sequence[Point], better: int) -> list[Point]:
    """The points that no other beats on both counts, from the cheapest or fastest on. `better` is -1 if less is."""
    front: list[Point] = []
    for point in sorted(points, key=lambda point: (-better * point.x, -point.y)):
        if not front or point.y > front[-1].y:
            front.append(point)
    return front


def _draw(points: dict[Point, Entry], front: list[Point], x_title: str, paper: Published | None, size: Size) -> Figure:
    figure, axes = canvas(size, x_title)
    kinds = {point: _kind(entry) for point, entry in points.items()}
    key = [
        axes.add_line(_dots([point for point in points if kinds[point] == kind], kind, KINDS[kind]))
        for kind in sorted(set(kinds.values()))
    ]
    if len(front) > 1:
        steps = Line2D([each.x for each in front], [each.y for each in front], label="Pareto front")
        steps.set(drawstyle="steps-post", color=GREY, alpha=0.25, lw=3, solid_capstyle="butt")
        key.append(axes.add_line(steps))
    for line in _references(paper) if paper else []:
        line.set_transform(axes.get_yaxis_transform())
        key.append(axes.add_line(line))
    barred = list(points) if len(points) <= FEW_POINTS else front  # many bars would leave no room for a label
    lows, highs = zip(*(points[point].interval for point in barred), strict=True)
    colours = [COLOURS[kinds[point]] for point in barred]
    axes.vlines([point.x for point in barred], lows, highs, colors=colours, linewidth=1.2, alpha=0.55, zorder=3)
    axes.margins(y=0.12)
    axes.autoscale_view()
    log_axis(axes, [point.x for point in points])
    unnamed = label_points(axes, list(points), prominent={point.rank for point in front})
    add_key(figure, axes, [*(_dots([], kinds[point], full_label(point)) for point in unnamed), *key])
    return figure


def _dots(points: Sequence[Point], kind: int, label: str) -> Line2D:
    dots = Line2D([each.x for each in points], [each.y for each in points], label=label, zorder=4)
    dots.set(ls="", marker=MARKERS[kind], color=COLOURS[kind], ms=6, mec="white", mew=0.6)
    return dots


def _kind(entry: Entry) -> int:
    backend = entry.run.spec.backend
    return 0 if backend in LLM else {"baseline": 1, "cascade": 2}.get(backend, 3)


def _references(paper: Published) -> list[Line2D]:
    """A line for each published model at its best. Models with the same figure share one."""
    best = {result.model: result.macro_f1 for result in best_of_each_model(paper)}
    best[paper.best_name.rpartition(" ")[0]] = round(best_f1(paper), 3)
    lines = []
    for level, dashes in zip(sorted(set(best.values()), reverse=True), DASHES, strict=False):
        models = ", ".join(model for model, score in best.items() if score == level)
        label = f"Paper, {f'{level:.3f}'.removesuffix('0')}: {models}"
        lines.append(Line2D([0, 1], [level, level], color=GREY, lw=0.8, ls=(0, dashes), label=label))
    return lines
