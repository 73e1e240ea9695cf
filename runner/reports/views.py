"""The tables that the terminal, the page and the export share. Each takes a group, or one run."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from runner.reports import cells
from runner.reports.analysis.effects import Effect, factor_effects
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.naming import (
    SLICE_KINDS,
    printable,
    short_value,
    shots_value,
    slice_name,
    thinking_phrase,
)
from runner.reports.remarks import leaderboard_note, remarked, score_columns
from runner.reports.tables import UNKNOWN, Cell, Table
from runner.scoring.metrics import Counts, macro_f1
from runner.scoring.score import below_majority, counts_of, is_ordinal, majority_class
from runner.store.records import Score, unanswered, unread
from runner.store.runs import Run

SCORE_COLUMNS = "Macro-F1", "95% interval", "Accuracy", "Precision", "Recall"
MATRIX_CLASSES = 12  # with more, a confusion matrix cannot be taken in at a glance
SHOWN_CONFUSIONS = 15
ESTIMATED = " The counts are estimates for the whole split."
HOW_TO_PRICE = "To get a price, repeat a run with --hourly-rate (your own hardware) or --price (an API)."


def score_cells(score: Score) -> list[Cell]:
    rest = score.accuracy, score.macro_precision, score.macro_recall
    return [cells.score(score.macro_f1), cells.interval(score.macro_f1_interval), *map(cells.score, rest)]


def leaderboard(group: Group) -> Table:
    """Complete systems, the best first, then the incomplete runs, unranked."""
    entries, ordinal = group.entries, is_ordinal(group.task)
    scores = score_columns(group)
    columns = ["#", *scores, *SCORE_COLUMNS[2:], *["MAE", "Kappa"] * ordinal]
    columns += ["Unread", "Labels used", "$ per 1,000", "Reviews/s"]
    figures = ["accuracy", "macro_precision", "macro_recall", *["mean_absolute_error", "quadratic_kappa"] * ordinal]
    rows = [
        [
            UNKNOWN if each.too_few else cells.count(rank),
            *(column[rank - 1] for column in scores.values()),
            *(cells.score(_mean([getattr(score, name) for score in each.scores])) for name in figures),
            cells.count(round(fmean(unread(run.summary.statuses) for run in each.runs))),
            cells.count(each.run.summary.labels_used),
            cells.price(each.price),
            cells.amount(each.speed),
        ]
        for rank, each in enumerate(entries, 1)
    ]
    for run in group.incomplete:
        answered = run.summary.n - unanswered(run.summary.statuses)
        label = Cell(f"{group.name_of(run)} (incomplete: {answered:,} of {run.summary.n:,} answered)")
        rows.append([UNKNOWN, label, *[UNKNOWN] * (len(columns) - 2)])
    return Table("Leaderboard", columns, rows, leaderboard_note(group), group.title)


def seeds_table(group: Group) -> Table:
    """A row for each system that was run with more than one seed."""
    rows = []
    for each in group.entries:
        if len(scores := [score.macro_f1 for score in each.scores]) > 1:
            figures = map(cells.score, (each.macro_f1, each.spread, min(scores), max(scores)))
            rows.append([Cell(remarked(each)), cells.count(len(scores)), *figures])
    columns = ["System", "Seeds", "Mean macro-F1", "Spread", "Lowest", "Highest"]
    return Table("Over seeds", columns, rows, "Spread is the standard deviation over seeds.", group.title)


def effects_table(group: Group) -> Table:
    """A row for each level of each setting that the runs vary."""
    rows = [
        [
            Cell(effect.factor),
            *map(Cell, _levels(effect)),
            Cell(effect.better(*_levels(effect))),
            cells.difference(effect.difference),
            cells.difference_interval(effect.interval),
            cells.p_value(effect.p_value),
            cells.count(effect.pairs),
        ]
        for effect in factor_effects([run for run in group.runs if run.summary.score and group.entry_of(run).on_shared])
    ]
    columns = ["Factor", "From", "To", "Better", "Change in macro-F1", "95% interval", "p", "Pairs"]
    note = "The mean change over the pairs of runs that differ in this factor alone. p has Holm's correction."
    note += " With one seed, an interval holds for that seed only."
    note += " Each row uses all the reviews that its own runs share." * group.samples_differ
    return Table("Effect of each factor", columns, rows, note, group.title)


def slice_tables(run: Run) -> list[Table]:
    """Scores by domain, length and writing form, with the paper's domain figures where they compare."""
    group = Group([run])
    tables = []
    for kind, heading in SLICE_KINDS.items():
        paper = group.paper if kind == "domain" else None
        columns = [heading, "Reviews", "Macro-F1", "95% interval", "Accuracy"]
        rows = []
        for part in run.summary.slices.get(kind, []):
            row = [Cell(slice_name(kind, part.name)), cells.count(part.n), cells.score(part.macro_f1)]
            row += [cells.interval(part.macro_f1_interval), cells.score(part.accuracy)]
            if paper:
                row.append(cells.score(paper.by_domain.get(part.name), digits=2))
            rows.append(row)
        note = ""
        if paper:
            columns.append("Paper")
            note = f"Paper: the macro-F1 of {paper.best_name} on the full test set."
            note += " This run scored a sample of it." * group.is_sample
        if rows:
            tables.append(Table(f"By {heading.lower()}", columns, rows, note))
    return tables


def class_table(run: Run) -> Table:
    score = run.score
    rows = [
        [
            cells.label(each.label),
            *map(cells.score, (each.precision, each.recall, each.f1)),
            *map(cells.share, (each.true_share, each.predicted_share)),
        ]
        for each in score.per_class
    ]
    note = ""
    if score.mean_absolute_error is not None:
        error, kappa = cells.score(score.mean_absolute_error), cells.score(score.quadratic_kappa)
        note = f"Mean absolute error {error.text}, quadratic weighted kappa {kappa.text}."
    return Table("By class", ["Class", "Precision", "Recall", "F1", "True share", "Predicted share"], rows, note)


def confusion_table(run: Run) -> Table:
    labels = list(map(cells.label, [*run.task.labels, *[None] * any(run.score.unread)]))
    rows = [
        [gold, *(Cell(f"{count:,}", count, count / total) for count in counts[: len(labels)])]
        for gold, counts in zip(labels, _whole_counts(run).tolist(), strict=False)
        for total in [sum(counts) or 1]
    ]
    columns = ["Gold", *(label.text for label in labels)]
    note = "Rows are gold labels and columns are predictions." + ESTIMATED * run.summary.is_weighted
    return Table("Confusion matrix", columns, rows, note)


def commonest_confusions(run: Run) -> list[Table]:
    """A table, if the task has so many labels that these are hard to find in the matrix."""
    if len(run.task.labels) <= MATRIX_CLASSES:
        return []
    labels, errors = list(map(cells.label, [*run.task.labels, None])), _whole_counts(run)
    sizes = errors.sum(1)
    np.fill_diagonal(errors, 0)
    pairs = sorted(np.argwhere(errors).tolist(), key=lambda pair: -errors[*pair])
    rows = []
    for gold, said in pairs[:SHOWN_CONFUSIONS]:
        count = int(errors[gold, said])
        rows.append([labels[gold], labels[said], cells.count(count), cells.share(count / sizes[gold])])
    note = f"{len(rows)} of the {len(pairs):,} confusions that occur." + ESTIMATED * run.summary.is_weighted
    return [Table("Commonest confusions", ["Gold", "Predicted", "Reviews", "Of that class"], rows, note)]


def price_assumptions(runs: Sequence[Run]) -> str:
    rates = sorted({run.spec.hourly_rate for run in runs if run.spec.hourly_rate is not None})
    listed = " or ".join(map(cells.dollars, rates))
    return f"Local prices assume {listed} per device-hour, and leave out training." if rates else ""


def majority_warning(run: Run, subject: str = "This run") -> list[str]:
    """A sentence, if the run scores below the majority class of its reviews."""
    if not (run.summary.score and below_majority(run.score)):
        return []
    label, counts = majority_class(run.score)
    return [
        f"{subject} scores below the majority class: {cells.score(run.score.macro_f1).text}, where always answering "
        f"“{label}” scores {cells.score(macro_f1(counts)).text}."
    ]


def _mean(figures: list[float | None]) -> float | None:
    known = [each for each in figures if each is not None]
    return fmean(known) if len(known) == len(figures) else None


def _whole_counts(run: Run) -> Counts:
    return counts_of(run.score).round().astype(int)


def _levels(effect: Effect) -> list[str]:
    """The two levels, as they were used."""
    sides = list(zip(*effect.runs, strict=True))
    if effect.factor == "shots":
        return list(map(shots_value, sides))
    if effect.factor == "thinking":
        return [thinking_phrase(runs) or "no thinking" for runs in sides]
    unset = "all" if effect.factor == "train_size" else "default"
    levels = effect.reference, effect.level
    return [unset if level is None else printable(short_value(effect.factor, level)) for level in levels]
