"""The rows of the paper's table: each system's results on the tasks, brought together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from runner.data.datasets.published import PublishedResult
from runner.reports.analysis.entries import Entry
from runner.reports.paper_table.choice import KINDS, PUBLISHED, Choice, model_of
from runner.reports.paper_table.columns import Column
from runner.scoring.paired import SIGNIFICANCE

WORSE, BETTER, CHOSEN = "†", "‡", "§"


@dataclass(frozen=True)
class Result:
    settings: str
    macro_f1: float
    accuracy: float
    is_best: bool
    entry: Entry | None = None  # a published model has none
    on_validation: bool = False
    p_value: float | None = None
    mark: str = ""


@dataclass(frozen=True)
class Row:
    kind: str
    name: str
    results: list[Result | None]  # one for each column


def rows_of(columns: Sequence[Column]) -> list[Row]:
    """By kind, and within a kind the weakest model first."""
    models: dict[tuple[str, str], list[list[Choice]]] = {}
    for at, column in enumerate(columns):
        for choice in sorted(column.choices, key=_order):
            models.setdefault(model_of(choice.entry), [[] for _ in columns])[at].append(choice)

    def place(model: tuple[str, str]) -> tuple[int, float, str]:
        pairs = zip(columns, models[model], strict=True)
        gaps = [each.entry.macro_f1 - column.best.macro_f1 for column, own in pairs for each in own]
        return KINDS.index(model[0]), fmean(gaps), model[1]

    ours = (
        Row(*model, [_result(line[at], column) if at in line else None for at, column in enumerate(columns)])
        for model in sorted(models, key=place)
        for line in _lines(models[model])
    )
    return [*_published(columns), *ours]


def _lines(by_column: list[list[Choice]]) -> list[dict[int, Choice]]:
    """Equal settings share a line. So do those that were chosen for each task, or are the model's only ones."""
    lines: list[dict[int, Choice]] = []
    only_ones = all(len(each) < 2 for each in by_column)
    for at, choices in enumerate(by_column):
        equal = {each.settings: line for line in lines for each in line.values()}
        for choice in sorted(choices, key=lambda each: each.settings not in equal):
            free = (x for x in lines if at not in x and all(each.on_validation for each in (choice, *x.values())))
            line = lines[0] if only_ones and lines else equal.get(choice.settings) or next(free, None)
            if line is None or at in line:
                lines.append(line := {})
            line[at] = choice
    return sorted(lines, key=lambda line: min(map(_order, line.values())))


def _order(choice: Choice) -> tuple[int, float, str]:
    spec = choice.entry.run.spec
    return spec.shots, spec.train_size or float("inf"), choice.settings


def _result(choice: Choice, column: Column) -> Result:
    entry, best, p_value, mark = choice.entry, column.best, None, ""
    if (standing := column.standings.get(entry)) and (p_value := standing.corrected_p) < SIGNIFICANCE:
        mark = WORSE if standing.gap.difference < 0 else BETTER
    accuracy = fmean(score.accuracy for score in entry.scores)
    is_best = (entry.own_n, entry.own_macro_f1) == (best.own_n, best.own_macro_f1)
    return Result(choice.settings, entry.macro_f1, accuracy, is_best, entry, choice.on_validation, p_value, mark)


def _published(columns: Sequence[Column]) -> Iterator[Row]:
    """All from one training set, since picking each model's best would be picking on test."""
    papers = (each.group.paper for each in columns)
    figures = [{x.model: x for x in paper.results if x.train == "ib"} if paper else {} for paper in papers]

    def result(own: PublishedResult, among: dict[str, PublishedResult]) -> Result:
        return Result("fine-tuned", own.macro_f1, own.accuracy, own.macro_f1 == max(x.macro_f1 for x in among.values()))

    for model in dict.fromkeys(model for each in figures for model in each):
        yield Row(PUBLISHED, model, [result(each[model], each) if model in each else None for each in figures])
