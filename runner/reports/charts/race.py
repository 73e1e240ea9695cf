"""A race, round by round: how far each candidate was behind the leader, and when it was dropped."""

from functools import partial
from math import ceil

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from runner.reports import cells
from runner.reports.analysis.progress import by_lasting, round_sizes
from runner.reports.charts.plotting import COLOURS, GREY, MARKERS, Chart, Size, add_key, canvas
from runner.reports.tables import Table
from runner.reports.terminal.sweep import race_table
from runner.store.races import RaceRecord

NAMED = 6  # more colours could not be followed across each other


def race_items(race: RaceRecord) -> list[str | Chart | Table]:
    table = race_table(race)
    note = "Each line is a candidate, and zero is that round's leader."
    charts = [Chart(table.heading, note, partial(_draw, race))] if len(round_sizes(race)) > 1 else []
    return [_in_words(race), *charts, table]


def _in_words(race: RaceRecord) -> str:
    rounds, entered = cells.counted(len(round_sizes(race)), "round"), len(race.candidates)
    if race.winner:
        return f"“{race.winner.name}” won, of {entered} candidates, after {rounds}."
    left = sum(each.status != "dropped" for each in race.candidates)
    return f"There is no winner yet: {left} of {entered} candidates are left after {rounds}. Run the sweep again."


def _draw(race: RaceRecord, size: Size) -> Figure:
    figure, axes = canvas(size, "Reviews in each round")
    candidates, key = by_lasting(race), []
    for index, each in enumerate(candidates):
        line = Line2D([one.round for one in each.rounds], [one.gap for one in each.rounds])
        if index < NAMED:
            line.set(color=COLOURS[index], marker=MARKERS[index], ms=5, mec="white", mew=0.6, zorder=9 - index)
            line.set(lw=2.2 if each.status == "won" else 1.2, label=each.name + " (won)" * (each.status == "won"))
        else:
            line.set(color=GREY, lw=0.7, alpha=0.45, label=cells.counted(len(candidates) - NAMED, "other"))
        key.append(axes.add_line(line))
    del key[NAMED + 1 :]
    if ends := [(each.rounds[-1].round, each.rounds[-1].gap) for each in candidates if each.status == "dropped"]:
        crosses = Line2D(*zip(*ends, strict=True), label="Dropped", zorder=10)
        crosses.set(ls="", marker="x", ms=7, color=GREY)
        key.append(axes.add_line(crosses))
    sizes = round_sizes(race)
    shown = sorted(list(sizes)[:: -ceil(40 * len(sizes) / axes.bbox.width)])  # always with the last
    axes.autoscale_view()
    axes.set(ylabel="Macro-F1 minus the leader's", xlim=(min(sizes) - 0.4, max(sizes) + 0.4))
    axes.set_xticks(shown, [f"{sizes[each]:,}" for each in shown])
    add_key(figure, axes, key)
    return figure
