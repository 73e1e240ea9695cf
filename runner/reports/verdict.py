"""The answer for a group of runs: the best, the cheapest that can't be told from it, and the paper's best."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from runner.baselines.published import Published
from runner.reports import cells
from runner.reports.grouping import Group
from runner.reports.tables import Cell, Table
from runner.scoring.comparison import codes_of
from runner.scoring.intervals import unpaired_interval
from runner.scoring.metrics import Counts, macro_f1
from runner.scoring.paired import Difference, holm, paired_test
from runner.scoring.score import counts_of
from runner.store.runs import Run

SIGNIFICANCE = 0.05
CHEAPEST = "Cheapest of the best"
HOW_TO_PRICE = "To get a price, repeat a run with --hourly-rate (your own hardware) or --price (an API)."


@dataclass(frozen=True)
class Standing:
    """A run against the best of its group."""

    name: str
    run: Run
    gap: Difference
    corrected_p: float

    @property
    def tied(self) -> bool:
        return self.corrected_p >= SIGNIFICANCE


@dataclass(frozen=True)
class Finding:
    heading: str
    figure: str
    unit: str
    subject: str  # the sentence's opening words, which the page sets in bold
    rest: str


def standings(group: Group) -> list[Standing]:
    """Each complete run but the best, by a paired test against it with Holm's correction."""
    if len(group.ranked) < 2:
        return []
    best, *others = group.ranked
    gold, first = codes_of(best)
    with ThreadPoolExecutor(max_workers=4) as pool:
        gaps = list(pool.map(lambda run: paired_test(gold, codes_of(run)[1], first, len(group.task.labels)), others))
    corrected = holm([gap.p_value for gap in gaps])
    return [Standing(*each) for each in zip(map(group.name_of, others), others, gaps, corrected, strict=True)]


def standings_table(group: Group, others: Sequence[Standing]) -> Table:
    rows = [
        [
            Cell(each.name),
            cells.difference(each.gap.difference),
            cells.difference_interval(each.gap.interval),
            cells.p_value(each.corrected_p),
            Cell("can't be told from it" if each.tied else "worse"),
        ]
        for each in others
    ]
    columns = ["System", "Macro-F1 minus the best's", "95% interval", "Corrected p", "Verdict"]
    best = group.name_of(group.ranked[0])
    note = f"Paired tests against {best}. Holm's correction is applied to p, not to the intervals."
    return Table("Against the best", columns, rows, note, group.title)


def findings(group: Group, others: Sequence[Standing]) -> list[Finding]:
    if not group.ranked:
        return []
    ties = [each for each in others if each.tied]
    found = [_best(group, len(ties)), _cheapest(group, ties)]
    return [*found, _against_paper(group, group.paper, ties)] if group.paper else found


def caveats(group: Group, others: Sequence[Standing]) -> list[str]:
    notes = []
    if any(each.tied for each in others):
        notes.append(
            f"The best of {len(group.ranked)} runs was picked on these same reviews, so its score is optimistic. "
            "For a figure to publish, choose on other reviews (--split valid) and score the choice once."
        )
    if assumed := price_assumptions(group.ranked):
        notes.append(assumed)
    if unfinished := list(map(group.name_of, group.incomplete)):
        notes.append(f"Incomplete, so not ranked: {'; '.join(unfinished)}. Running the same command again continues.")
    if not group.paper:
        notes.append("These are not the paper's test reviews, so its figures are not set beside them.")
    return notes


def best_counts(paper: Published) -> Counts:
    """The confusion counts of the paper's best model, which gave every review a label."""
    return np.pad(paper.best_confusion, ((0, 0), (0, 1)))


def price_assumptions(runs: Sequence[Run]) -> str:
    rates = sorted({run.spec.hourly_rate for run in runs if run.spec.hourly_rate is not None})
    listed = " or ".join(f"${cells.price(rate).text}" for rate in rates)
    return f"Local prices assume {listed} per device-hour, and leave out training." if rates else ""


def _best(group: Group, ties: int) -> Finding:
    score, others = group.ranked[0].score, len(group.ranked) - 1
    interval = f"95% interval {cells.interval(score.macro_f1_interval).text}"
    if not others:
        rest = f"is the only complete run ({interval})."
    else:
        rest = f"scores highest of {others + 1} runs ({interval}). "
        rest += f"{cells.counted(ties, 'other run')} can't be told from it." if ties else "Its lead is significant."
    return Finding("Best", cells.score(score.macro_f1).text, "macro-F1", group.name_of(group.ranked[0]), rest)


def _price(run: Run) -> float | None:
    return run.summary.cost.usd_per_1000


def _cheapest(group: Group, ties: Sequence[Standing]) -> Finding:
    best, contenders = group.ranked[0], _contenders(group, ties)
    run = _cheapest_of(contenders)
    if run is None:
        return _unpriced(group, contenders)
    if run is not best:
        gap = next(tie.gap for tie in ties if tie.run is run)
        rest = (
            f"is the cheapest that can't be told from the best. It scores {cells.score(run.score.macro_f1).text}, "
            f"and the 95% interval of its gap is {cells.difference_interval(gap.interval).text}."
        )
    elif ties:
        rest = "is also the cheapest of the runs that can't be told from it."
    elif len(group.ranked) > 1:
        rest = "stands alone: every other run is significantly worse."
    else:
        rest = "has no other run to compare with."
    rest += f" A million reviews would cost {_per_million(run)}"
    rest += "." if run is best or _price(best) is None else f", against {_per_million(best)} with the best."
    if unpriced := sum(_price(each) is None for each in contenders):
        rest += f" Among the best, {unpriced} with no known price might be cheaper."
    return Finding(CHEAPEST, f"${cells.price(_price(run)).text}", "per 1,000 reviews", group.name_of(run), rest)


def _contenders(group: Group, ties: Sequence[Standing]) -> list[Run]:
    return [group.ranked[0], *(tie.run for tie in ties)]


def _cheapest_of(runs: Sequence[Run]) -> Run | None:
    return min((run for run in runs if _price(run) is not None), key=lambda run: _price(run) or 0, default=None)


def _per_million(run: Run) -> str:
    return f"${cells.price((_price(run) or 0) * 1000).text}"


def _unpriced(group: Group, contenders: Sequence[Run]) -> Finding:
    tied = len(contenders) > 1
    rest = "for the best run" + " or for those that can't be told from it" * tied + "."
    fastest = max(contenders, key=lambda run: run.summary.cost.reviews_per_second or 0)
    if speed := fastest.summary.cost.reviews_per_second:
        subject = f"The fastest of them, “{group.name_of(fastest)}”," if tied else "It"
        rest += f" {subject} labels {cells.amount(speed).text} reviews a second."
    return Finding(CHEAPEST, "–", "price unknown", "No price is known", f"{rest} {HOW_TO_PRICE}")


def gap_to_paper(run: Run, paper: Published) -> str:
    ours, theirs = counts_of(run.score), best_counts(paper)
    if not ours.sum(1).all():
        return "not comparable with it, because the sample lacks a class"
    # The paper's predictions are not published, so the test is unpaired, which errs towards "within the noise".
    gap, bounds = run.score.macro_f1 - macro_f1(theirs), unpaired_interval(ours, theirs)
    weight = "within the noise" if bounds[0] <= 0 <= bounds[1] else "more than the noise"
    interval = cells.difference_interval(bounds).text
    return f"{abs(gap):.3f} {'above' if gap > 0 else 'below'} it, which is {weight} (95% interval {interval})"


def _against_paper(group: Group, paper: Published, ties: Sequence[Standing]) -> Finding:
    theirs = float(macro_f1(best_counts(paper)))
    rest = f"is the paper's best model. The best run here is {gap_to_paper(group.ranked[0], paper)}"
    if (cheapest := _cheapest_of(_contenders(group, ties))) and cheapest is not group.ranked[0]:
        rest += f"; the cheapest of the best is {gap_to_paper(cheapest, paper)}"
    rest += "." + " These runs scored a sample, and the paper the full test set." * group.is_sample
    return Finding("The paper", cells.score(theirs).text, "macro-F1", paper.best_name, rest)
