"""What to do about a file whose labels are not the task's."""

import re
from contextlib import suppress
from math import inf
from pathlib import Path

import yaml

from runner.data.tables.labels.column import LabelCells, columns_of_labels, gold_column, gold_labels
from runner.data.tables.labels.spellings import label_key, named_labels, number_in, rating_scale, visible
from runner.data.tables.reading import other_tables
from runner.errors import InputError, did_you_mean
from runner.spec.run_spec import RunSpec
from runner.tasks import LONGEST_LABEL, MOST_LABELS, TASKS, Label, Task

_DECIMAL = re.compile(r"[+-]?\d+([.,]\d+)?")


def advice_on_labels(cells: LabelCells, spec: RunSpec) -> str:
    """Sentences to append to the error. A task file comes last, after an empty line, so that it can be copied."""
    task, table = spec.loaded_task, cells.table
    if (typo := _typo(cells, task)) is not None:
        return typo
    columns = [table.names[column] for column in columns_of_labels(table, task) if table.names[column] != cells.name]
    advice = f" The column {columns[0]!r} holds this task's labels: see --label-column." if columns else ""
    if fitting := [name for name, other in TASKS.items() if _fits(cells, other)]:
        advice += f" It can be read with --task {' or '.join(fitting)}."
    spellings = list(cells.counts)
    # The task must hold the labels of --data and --pool alike.
    with suppress(InputError):
        for other in other_tables(table, spec, spec.data, *spec.pool_files):
            spellings += filter(None, dict.fromkeys(other.texts(gold_column(other, spec))))
    if not (text := _task_file(spellings, task)):
        return advice
    name = "task.yaml" if not Path("task.yaml").exists() else f"{table.path.stem}-task.yaml"
    pool = " and your training file as --pool" * (
        not spec.pool_files and (spec.backend == "baseline" or spec.shots > 0)
    )
    return (
        f"{advice} To use the labels as they are, save these lines as {name}, and give --task {name}{pool}:\n\n{text}"
    )


def _typo(cells: LabelCells, task: Task) -> str | None:
    """Advice on a single rare spelling that is near a label, or that stands alone among many sound cells."""
    unknown = cells.counts.keys() - cells.on(task, {}).keys() - cells.on(task, rating_scale(task)).keys()
    if len(unknown) != 1 or len(cells.counts) == 1:
        return None
    text, total = unknown.pop(), cells.counts.total()
    near = "" if number_in(text) else did_you_mean(text.casefold()[:LONGEST_LABEL], map(str, task.labels))
    count = cells.counts[text]
    return near if (near and count <= max(1, total / 100)) or (count == 1 and total >= 50) else None


def _fits(cells: LabelCells, task: Task) -> bool:
    with suppress(InputError):
        return None not in gold_labels(cells, task)[0].values()
    return False


def _task_file(spellings: list[str], task: Task) -> str:
    """Empty if no task could have these labels. Spellings that are one label in the present task stay one."""
    named = named_labels(task, spellings)
    labels: dict[str, Label] = {}
    synonyms: dict[Label, dict[str, str]] = {}
    for text in spellings:
        number, spaced, known = number_in(text), visible(text), named.get(text)
        label = known if known is not None else number[0] if number and not number[1] else spaced
        label = labels.setdefault(label_key(str(label)), label)
        if label_key(text) != label_key(str(label)):
            synonyms.setdefault(label, {})[label_key(text)] = spaced
        if len(labels) > MOST_LABELS or not 0 < len(str(label)) <= LONGEST_LABEL:
            return ""
    if len(labels) < 2:
        return ""
    document: dict[str, object] = {"labels": sorted(labels.values(), key=str)}
    if all(_DECIMAL.fullmatch(str(label)) for label in labels.values()):
        in_order = sorted(labels.values(), key=lambda label: float(str(label).replace(",", ".")))
        document = {"labels": in_order, "ordered": True}
    if synonyms:
        document["synonyms"] = {label: list(words.values()) for label, words in synonyms.items()}
    return yaml.safe_dump(document, allow_unicode=True, default_flow_style=None, sort_keys=False, width=inf).rstrip()
