"""The words of the paper's table, and its Markdown and CSV forms."""

from collections.abc import Iterator, Sequence

from runner.reports import cells
from runner.reports.analysis.naming import span
from runner.reports.paper_table.choice import PUBLISHED
from runner.reports.paper_table.columns import Column
from runner.reports.paper_table.rows import BETTER, CHOSEN, WORSE, Result, Row
from runner.reports.tables import UNKNOWN, Cell, Table
from runner.reports.views import price_assumptions
from runner.scoring.paired import SIGNIFICANCE

TITLE = "Macro-F1 of each system"
_IN_FULL = (
    *("settings", "chosen on validation", "macro-F1", "spread", "seeds", "95% interval", "accuracy"),
    *("best", "p", "significantly", "$ per million", "reviews", "own reviews", "macro-F1 on those"),
)


def settings_lines(row: Row, columns: Sequence[Column]) -> list[str]:
    """One, or one for each task if they differ."""
    pairs = zip(columns, row.results, strict=True)
    own = {column.heading: (each.settings, CHOSEN * each.on_validation) for column, each in pairs if each}
    if len(set(own.values())) > 1:
        return [f"{task}: {settings or 'defaults'}{mark}" for task, (settings, mark) in own.items()]
    settings, mark = next(iter(own.values()))
    return [(settings or "defaults" * bool(mark)) + mark]


def score_parts(result: Result) -> tuple[str, str]:
    """The mean, and what follows it."""
    if not (entry := result.entry):
        return cells.score(result.macro_f1, 2).text, ""
    mean, own = cells.score(entry.macro_f1).text, f"({cells.score(entry.own_macro_f1).text})"
    rest = ("" if entry.spread is None else f" ± {cells.score(entry.spread).text}") + result.mark
    return mean if entry.on_shared else own, rest + f" {own}" * (entry.own_n > entry.n)


def cost(result: Result | None) -> Cell:
    usd = result.entry.price if result and result.entry else None
    return UNKNOWN if usd is None else cells.price(usd * 1000)


def caption(columns: Sequence[Column], rows: Sequence[Row]) -> str:
    """It explains only the marks that occur."""
    results = [each for row in rows for each in row.results if each]
    runs = [run for each in columns for run in each.group.runs]
    said = [f"{each.group.task_title}{each.suffix}: {each.group.reviews_title}." for each in columns]
    if seeds := [len(each.entry.runs) for each in results if each.entry and each.entry.spread is not None]:
        said.append(f"With ±: the mean and standard deviation over {span((min(seeds), max(seeds)))} seeds.")
    said += _own_reviews(columns)
    published = any(row.kind == PUBLISHED for row in rows)
    said.append(f"Bold: the best {'published model, and the best of the others' if published else 'for each task'}.")
    said += _tests(columns, {each.mark for each in results})
    if any(each.on_validation for each in results):
        said.append(f"{CHOSEN} Chosen on the validation set.")
    if any(each.is_priced for each in columns):
        said += ["Cost: US dollars for a million reviews.", price_assumptions(runs)]
    if published:
        said.append("Published: Yeshpanov and Varol (2024), trained on the classes as collected")
        sampled = " and ".join(each.heading for each in columns if each.group.paper and each.group.is_sample)
        said.append(f"and scored on the full test set{sampled and f', so not on the same reviews for {sampled}'}.")
    return " ".join(filter(None, said))


def as_shown(columns: Sequence[Column], rows: Sequence[Row]) -> Table:
    headings = ["Kind", "System", "Settings"]
    body = [[Cell(row.kind), Cell(row.name), Cell("; ".join(settings_lines(row, columns)))] for row in rows]
    for at, column in enumerate(columns):
        headings += [f"{column.heading} macro-F1", *[f"{column.heading} cost"] * column.is_priced]
        for line, result in zip(body, (row.results[at] for row in rows), strict=True):
            line.append(Cell("".join(score_parts(result)), result.macro_f1, bold=result.is_best) if result else UNKNOWN)
            line += [cost(result)] * column.is_priced
    return Table(TITLE, headings, body, caption(columns, rows))


def in_full(columns: Sequence[Column], rows: Sequence[Row]) -> Table:
    """A figure or a mark to a cell."""
    headings = ["Kind", "System", *(f"{column.heading} {name}" for column in columns for name in _IN_FULL)]
    body = [[Cell(row.kind), Cell(row.name), *(x for each in row.results for x in _figures(each))] for row in rows]
    return Table(TITLE, headings, body)


def _figures(result: Result | None) -> list[Cell]:
    if not result:
        return [UNKNOWN] * len(_IN_FULL)
    entry = result.entry
    return [
        Cell(result.settings),
        Cell("yes" if result.on_validation else "no") if entry else UNKNOWN,
        cells.score(result.macro_f1),
        cells.score(entry.spread if entry else None),
        cells.count(len(entry.runs) if entry else None),
        cells.interval(entry.interval) if entry else UNKNOWN,
        cells.score(result.accuracy),
        Cell("yes" if result.is_best else "no"),
        cells.score(result.p_value),
        Cell({WORSE: "worse", BETTER: "better"}.get(result.mark, "")),
        cost(result),
        cells.count(entry.n if entry else None),
        cells.count(entry.own_n if entry else None),
        cells.score(entry.own_macro_f1 if entry else None),
    ]


def _own_reviews(columns: Sequence[Column]) -> Iterator[str]:
    sizes = {
        column.heading: " or ".join(f"{n:,}" for n in sorted(own))
        for column in columns
        if (own := {each.own_n for each in column.group.entries if each.own_n > each.n or not each.on_shared})
    }
    if sizes:
        listed = "; ".join(f"{task}: {n}" for task, n in sizes.items())
        yield f"In parentheses: on all the reviews that the system scored ({listed})."
        yield "The best and the tests are decided on all the reviews that two systems share."


def _tests(columns: Sequence[Column], marks: set[str]) -> Iterator[str]:
    if not (tested := [each for each in columns if each.standings]):
        return
    best = "the best that was run" if any(each.group.paper for each in columns) else "the best"
    references = {each.heading: each.named.name if each.named else best for each in tested}
    than = " and ".join(f"{name} on {task}" for task, name in references.items())
    than = than if len(set(references.values())) > 1 else references[tested[0].heading]
    seeded = any(len(choice.entry.runs) > 1 for each in tested for choice in each.choices)
    how = f"(paired test{' over reviews and seeds' * seeded}, p < {SIGNIFICANCE} after Holm's correction)"
    found = [f"{mark} {word}" for mark, word in ((WORSE, "Worse"), (BETTER, "Better")) if mark in marks]
    yield f"{' or '.join(found)} than {than} {how}." if found else f"None is shown to differ from {than} {how}."
