"""A cascade as a recommendation, a chart and a table."""

from collections.abc import Sequence
from functools import partial
from math import isclose

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from runner.reports import cells
from runner.reports.analysis.cascade import Cascade, Recommendation, cascades
from runner.reports.analysis.grouping import Group
from runner.reports.charts.plotting import COLOURS, Chart, Size, canvas
from runner.reports.tables import Table
from runner.scoring.tolerance import TOLERANCE
from runner.store.runs import Run


def curves(group: Group, every_run: Sequence[Run], tolerance: float) -> list[Cascade]:
    tested = {run.summary.system_digest for run in every_run if run.spec.split == "test"}
    if all(run.spec.split == "valid" and run.summary.system_digest in tested for run in group.runs):
        return []  # these runs are here to choose a threshold for others
    return cascades(group, every_run, tolerance)


def cascade_items(found: Sequence[Cascade], group: Group, tolerance: float) -> list[str | Chart | Table]:
    items: list[str | Chart | Table] = []
    for cascade in found:
        title = f"Cascade: {cascade.cheap} → {cascade.llm}"
        note = "The curve is drawn on the scored reviews, so its peak is optimistic."
        items += [advice(cascade, group, tolerance), Chart(title, note, partial(_draw, cascade))]
        items.append(_table(title, cascade))
    return items


def advice(cascade: Cascade, group: Group, tolerance: float = TOLERANCE) -> str:
    cheap, llm, chosen = f"“{cascade.cheap}”", f"“{cascade.llm}”", cascade.recommendation
    how = "`python -m runner cascade`, given the folders of those two runs,"
    if chosen is None:
        return f"{how} chooses on validation reviews how many go from {cheap} to {llm}, and scores that system."
    step, threshold, gap = chosen.step, chosen.threshold, chosen.gap
    reviews = "labelled reviews, cross-fitted" if chosen.cross_fitted else "validation reviews"
    opening = (
        f"On {chosen.validation_reviews:,} {reviews}, the cheapest rule that is shown to be within {tolerance:g} of "
        "the one that scored best is to"
    )
    best, price = group.entries[0].name, step.usd_per_1000
    standing = {"within": "within", "worse": "worse by over", "undecided": "not shown to be within"}[gap.verdict]
    against = f" Its gap to the best system, “{best}”, is {cells.difference_interval(gap.interval).text}, "
    closing = f"which is {standing} {tolerance:g}."
    if not 0 < threshold <= 1:
        alone = cascade.llm if threshold else cascade.cheap
        return f"{opening} use “{alone}” alone." + (against + closing) * (alone != best)
    closing += f" {how} makes it a system that the answer can weigh."
    if made := [each for each in group.entries if _is_run_of(each.run, chosen)]:
        against, closing = "", f" It has been run, and is “{made[0].name}”."
    elif best == cascade.cheap and gap.interval[0] <= 0:
        closing = "so it is not shown to be worth its price."
    return (
        f"{opening} ask {cheap} first, and send {llm} {cells.sent_below(threshold)}. Here that sends "
        f"{cells.share(step.share).text} and scores {cells.score(step.macro_f1).text} "
        f"({cells.interval(step.interval).text})"
        + f", and a million reviews cost {cells.per_million(price or 0)}" * (price is not None)
        + f".{against}{closing}"
    )


def _is_run_of(run: Run, chosen: Recommendation) -> bool:
    fit = run.summary.cascade
    return bool(fit and fit.threshold == chosen.threshold and isclose(run.score.macro_f1, chosen.step.macro_f1))


def _table(title: str, cascade: Cascade) -> Table:
    rows = [
        [
            cells.share(step.share),
            cells.score(step.macro_f1),
            cells.interval(step.interval),
            cells.price(step.usd_per_1000),
            cells.amount(step.seconds_per_1000),
        ]
        for step in cascade.steps[::2]
    ]
    columns = ["Sent to the LLM", "Macro-F1", "95% interval", "$ per 1,000", "Seconds per 1,000"]
    note = "Cost and time count the cheap system on every review, and the LLM on those sent."
    return Table(title, columns, rows, note)


def _draw(cascade: Cascade, size: Size) -> Figure:
    shares, scores = [step.share for step in cascade.steps], [step.macro_f1 for step in cascade.steps]
    lines = [Line2D(shares, scores, color=COLOURS[0], lw=1.6, label="Cascade, with its 95% interval")]
    if chosen := cascade.recommendation:
        mark = Line2D([chosen.step.share], [chosen.step.macro_f1], label="The fitted threshold", zorder=4)
        mark.set(ls="", marker="D", ms=7, color=COLOURS[1], mec="white", clip_on=False)
        lines.append(mark)
    priced = cascade.steps[0].usd_per_1000 is not None
    figure, axes = canvas(size, "Least certain reviews sent to the LLM", lines, headroom=40 if priced else 8)
    for line in lines:
        axes.add_line(line)
    lows, highs = zip(*(step.interval for step in cascade.steps), strict=True)
    axes.fill_between(shares, lows, highs, color=COLOURS[0], alpha=0.12, lw=0)
    ticks = cascade.steps[:: 2 if size[0] > 700 else 5 if size[0] > 400 else 10]
    axes.set(xlim=(-0.04, 1.04), xticks=[step.share for step in ticks])
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if priced:
        dollars = axes.secondary_xaxis("top")
        dollars.set_xticks(
            [step.share for step in ticks], [cells.price(1000 * (step.usd_per_1000 or 0)).text for step in ticks]
        )
        dollars.set_xlabel("US dollars for a million reviews", labelpad=8)
    return figure
