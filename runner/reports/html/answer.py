"""The plain answer for a task: what to use, what it costs, and how it stands against the paper's model."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from runner.reports import cells
from runner.reports.analysis.cascade import Cascade
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.following import FEW_REVIEWS, TaskVerdicts
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.naming import printable, setting_phrases
from runner.reports.analysis.recommendation import Verdict
from runner.reports.paper import PaperGap, best_f1, paper_gap
from runner.reports.views import majority_warning
from runner.store.records import UNANSWERED
from runner.store.runs import Run

MUCH_CHEAPER = 0.5  # of the price
CANNOT_LABEL = {
    "file": "These predictions were imported, so label with the program that made them.",
    "custom": "Its backend is your own object, so label from Python: runner.label(file, run=..., backend=...).",
}


@dataclass(frozen=True)
class Answer:
    task: str
    lines: list[str]
    system: str = ""  # empty if there is none to use
    prompting: str = ""  # what its name leaves out
    command: str = ""
    basis: str = ""  # the reviews that it rests on

    def __str__(self) -> str:
        return " ".join([f"{self.task}:", *[f"use {self.system}."] * bool(self.system), *self.lines])


def answer_for(task: TaskVerdicts, cascades: Sequence[Cascade] = ()) -> Answer:
    group, run = task.followed.group, task.followed.recommended
    if run is None:
        unfinished = [unfinished_sentence(group, each) for each in group.incomplete[:2]]
        return Answer(group.task_title, [*unfinished, "Run the same command again to continue."])
    entry = group.entry_of(run)
    lines = [f"{_cost(entry)} {_score(task, entry)}", _cheaper_cascade(task.followed, entry, cascades)]
    lines += [*_warnings(task, entry), CANNOT_LABEL.get(run.spec.backend, "")]
    # Relative, so that a mailed page does not carry this machine's folders.
    folder = shlex.quote(printable(os.path.relpath(run.folder)))
    command = f"python -m runner label reviews.csv --run {folder} --out labelled.csv"
    basis = f"Compared on: {group.reviews_title}." if group.entries[1:] else f"Scored on: {group.reviews_title}."
    if entry.own_n > entry.n:
        basis += f" The score is on all its {entry.own_n:,}."
    elif not entry.on_shared:
        basis = f"Scored on its own {cells.counted(entry.n, 'review')}, of which the others share few."
    if task.others:
        sources = dict.fromkeys(source_of(each.group, group) for each in task.others)
        basis += f" Follow this, not the other results ({'; '.join(sources)})."
    usable = run.spec.backend not in CANNOT_LABEL
    return Answer(group.task_title, list(filter(None, lines)), entry.name, _prompting(entry), command * usable, basis)


def unfinished_sentence(group: Group, run: Run) -> str:
    summary = run.summary
    left: dict[str, int] = {status: summary.statuses.get(status, 0) for status in UNANSWERED}
    reason = printable(summary.stopped or f"Reviews: {', '.join(cells.by_status(left))}.")
    return f"“{group.name_of(run)}” answered only {summary.n - sum(left.values()):,} of {summary.n:,} reviews. {reason}"


def _prompting(entry: Entry) -> str:
    phrases = (phrase for name, phrase in setting_phrases(entry.run).items() if name in ("shots", "prompt"))
    return ", ".join(phrase for phrase in phrases if phrase not in entry.name)


def _cost(entry: Entry) -> str:
    if entry.price is not None:
        return f"A million reviews cost {cells.per_million(entry.price)}."
    if entry.speed:
        return f"Its price is unknown. A million reviews take about {cells.duration(1e6 / entry.speed)}."
    return "Its price is unknown."


def _score(task: TaskVerdicts, entry: Entry) -> str:
    """The paper's test reviews may not be those that the answer follows."""
    group, own = task.followed.group, f"Its macro-F1 is {cells.score(entry.own_macro_f1).text}."
    for verdict in (task.followed, *task.others):
        paper, same = verdict.group.paper, _namesake(entry, verdict.group)
        if paper and same and (gap := paper_gap(same.runs, paper)):
            standing = _standing(gap, same.own_n < sum(map(sum, paper.best_confusion)), verdict.tolerance)
            scores = f"macro-F1 {cells.score(gap.macro_f1).text} against {cells.score(best_f1(paper)).text}"
            return f"It {standing}: {scores}." if group.paper else f"{own} On KazSAnDRA it {standing}: {scores}."
    return own


def _standing(gap: PaperGap, is_sample: bool, tolerance: float) -> str:
    low, high = gap.interval
    if low > 0 or high < 0:
        return f"is {'better' if low > 0 else 'worse'} than the paper's model"
    if is_sample and low < -tolerance:
        return "may be as good as the paper's model, but this sample is too small to tell"
    return "is as good as the paper's model, within the noise"


def _cheaper_cascade(verdict: Verdict, entry: Entry, cascades: Sequence[Cascade]) -> str:
    """One that has been run is ranked with the rest, and needs no mention."""
    if not entry.price or any(run.spec.backend == "cascade" for run in verdict.group.ranked):
        return ""
    prices = [
        (step.usd_per_1000, cascade.cheap)
        for cascade in cascades
        # A threshold from validation is the one that a run would get, so the rest of the curve says nothing more.
        for step in ([cascade.recommendation.step] if cascade.recommendation else cascade.steps)
        if step.share and step.macro_f1 >= cascade.best_f1 - verdict.tolerance
        if step.usd_per_1000 is not None and step.usd_per_1000 <= MUCH_CHEAPER * entry.price
    ]
    if not prices:
        return ""
    usd, cheap = min(prices)
    return f"A cascade that asks “{cheap}” first may do as well for {cells.per_million(usd)}: see the section Cascade."


def _warnings(task: TaskVerdicts, entry: Entry) -> list[str]:
    group = task.followed.group
    untried = [
        f"“{best.name}” was not scored on these reviews, and leads on others ({source_of(other.group, group)})."
        for other in task.others
        for best in other.group.entries[:1]
        if not _namesake(best, group)
    ]
    reviews, what = min(entry.n, group.shared), "choice" if group.entries[1:] else "score"
    few = [f"The {what} rests on only {cells.counted(reviews, 'review')}."] * (reviews < FEW_REVIEWS)
    left_out = [f"Not ranked: {cells.counted(len(group.incomplete), 'incomplete run')}."] * bool(group.incomplete)
    return [*majority_warning(entry.run, "It"), *few, *left_out, *untried[:1]]


def _namesake(entry: Entry, group: Group) -> Entry | None:
    """The same system, on this group's reviews."""
    same = (each for each in group.entries if each.system.is_same_as(entry.system))
    return entry if entry in group.entries else next(same, None)


def source_of(group: Group, beside: Group) -> str:
    """As few words as tell its reviews from those of `beside`."""
    ours, theirs = (each.reviews_title.partition(", ")[0] for each in (group, beside))
    return group.reviews_title if ours == theirs else ours
