"""An axis for prices, speeds and numbers of labels, which span many powers of ten."""

from collections.abc import Sequence
from math import log10

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from runner.reports import cells
from runner.reports.charts.plotting import text_width


def log_axis(axes: Axes, values: Sequence[float]) -> None:
    """A log scale. A price that was given as zero gets a place of its own at the left."""
    positive = [value for value in values if value > 0] or [1.0]
    margin = max(2, (max(positive) / min(positive)) ** 0.1)
    low, high = min(positive) / margin, max(positive) * margin
    decades = log10(high / low)
    locator = LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,), numticks=99)
    ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
    axes.set_xlim(low, high)  # or points that all share one place would set limits of no width
    if 0 in values:
        axes.set_xscale("symlog", linthresh=low, linscale=max(0.5, decades / 5))
        low, ticks = -low / 3, [0, *ticks] if any(values) else [0]
    else:
        axes.set_xscale("log")
    room = max(text_width(cells.amount(tick).text) for tick in ticks) + 16
    axes.set_xticks(ticks[:: 1 + int(room * len(ticks) // axes.bbox.width)])
    axes.set_xlim(low, high)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: cells.amount(value).text))
    axes.xaxis.set_minor_locator(NullLocator())
