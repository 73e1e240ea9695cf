"""Lines of points with their intervals, one colour and marker for each system."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from runner.reports.analysis.series import Series
from runner.reports.charts.plotting import COLOURS, MARKERS


@dataclass(frozen=True)
class Line:
    name: str
    xs: Sequence[float]
    ys: Sequence[float]
    intervals: Sequence[tuple[float, float]]

    @classmethod
    def of(cls, series: Series, xs: Sequence[float]) -> "Line":
        entries = series.entries
        return cls(series.name, xs, [each.macro_f1 for each in entries], [each.interval for each in entries])


def draw_lines(axes: Axes, lines: Sequence[Line], nudge: float = 0.0, joined: bool = True) -> list[Line2D]:
    """Returns their key. They are moved `nudge` apart, or the bars at one place would hide each other."""
    key = []
    for index, (line, colour, marker) in enumerate(zip(lines, COLOURS, MARKERS, strict=False)):
        xs = [x + (index - (min(len(lines), len(COLOURS)) - 1) / 2) * nudge for x in line.xs]
        drawn = Line2D(xs, line.ys, label=line.name, color=colour, marker=marker, zorder=4)
        drawn.set(ms=6, mec="white", mew=0.6, lw=1.4, ls="-" if joined else "")
        key.append(axes.add_line(drawn))
        axes.vlines(xs, *zip(*line.intervals, strict=True), color=colour, linewidth=1.2, alpha=0.55)
    return key


def lines_note(count: int) -> str:
    return "Bars are 95% intervals." + f" The best {len(COLOURS)} of {count} are drawn." * (count > len(COLOURS))
