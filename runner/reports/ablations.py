"""What a sweep shows: the score by number of shots, each factor's effect, and the spread over seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from runner.reports import cells
from runner.reports.grouping import Group
from runner.reports.naming import names
from runner.reports.plotting import COLOURS, MARKERS, Chart, Size, canvas
from runner.reports.tables import UNKNOWN, Cell, Table
from runner.reports.views import effects_table, seeds_table
from runner.spec import LLM
from runner.store.runs import Run


@dataclass(frozen=True)
class Series:
    """One system at several numbers of shots, each with one run or several seeds."""

    name: str
    by_shots: dict[int, list[Run]]

    def mean(self, shots: int) -> float:
        return fmean(run.score.macro_f1 for run in self.by_shots[shots])

    def extent(self, shots: int) -> tuple[float, float]:
        lows, highs = zip(*(run.score.macro_f1_interval for run in self.by_shots[shots]), strict=True)
        return min(lows), max(highs)


def ablations(group: Group) -> list[Chart | Table]:
    if len(group.ranked) < 2:
        return []
    items: list[Chart | Table] = []
    if series := shot_series(group.ranked):
        title = "Macro-F1 by number of shots"
        note = "Points are means over seeds, and bars span their runs' 95% intervals."
        note += f" The best {len(COLOURS)} of {len(series)} systems are drawn." * (len(series) > len(COLOURS))
        items += [Chart(title, note, partial(_draw, series[: len(COLOURS)])), _table(title, series)]
    return [*items, *(table for table in (effects_table(group.runs), seeds_table(group.runs)) if table.rows)]


def shot_series(runs: Sequence[Run]) -> list[Series]:
    """The systems that were run at more than one number of shots, in the order of their first run."""

    def same_system(run: Run, model: Run) -> bool:
        # With no shots there is nothing to select, so one zero-shot run starts the line of every way to select.
        free = dict.fromkeys(["shots", "seed"] if run.spec.shots else ["shots", "seed", "select", "pool"])
        return run.spec.settings("system") | free == model.spec.settings("system") | free

    prompted = [run for run in runs if run.spec.backend in LLM]
    models: list[Run] = []
    for run in prompted:
        if run.spec.shots and not any(same_system(run, model) for model in models):
            models.append(run)
    found = []
    for model, name in zip(models, names(models, without=["shots", "seed"]), strict=True):
        by_shots: dict[int, list[Run]] = {}
        for run in sorted(prompted, key=lambda run: run.spec.shots):
            if same_system(run, model):
                by_shots.setdefault(run.spec.shots, []).append(run)
        if len(by_shots) > 1:
            found.append(Series(name, by_shots))
    return found


def _shot_counts(series: Sequence[Series]) -> list[int]:
    return sorted({shots for each in series for shots in each.by_shots})


def _table(title: str, series: Sequence[Series]) -> Table:
    counts = _shot_counts(series)
    rows = [
        [Cell(each.name), *(cells.score(each.mean(shots)) if shots in each.by_shots else UNKNOWN for shots in counts)]
        for each in series
    ]
    return Table(title, ["System", *(f"{shots}-shot" for shots in counts)], rows, "Means over seeds.")


def _draw(series: Sequence[Series], size: Size) -> Figure:
    counts = _shot_counts(series)
    lines, bars = [], []
    for index, each in enumerate(series):
        # Nudged apart, or the bars of one number of shots would hide each other.
        places = [counts.index(shots) + (index - (len(series) - 1) / 2) * 0.03 for shots in each.by_shots]
        line = Line2D(places, [each.mean(shots) for shots in each.by_shots], label=each.name, zorder=4)
        line.set(color=COLOURS[index], marker=MARKERS[index], ms=6, mec="white", mew=0.6, lw=1.4)
        lines.append(line)
        bars.append((places, *zip(*map(each.extent, each.by_shots), strict=True)))
    figure, axes = canvas(size, "Shots in the prompt", lines)
    for line, (positions, lows, highs) in zip(lines, bars, strict=True):
        axes.add_line(line)
        axes.vlines(positions, lows, highs, color=line.get_color(), linewidth=1.2, alpha=0.55)
    axes.set_xticks(range(len(counts)), map(str, counts))
    return figure
