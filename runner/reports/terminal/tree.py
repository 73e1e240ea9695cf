"""Past runs as a tree: each sweep with its cells beneath it, and its winners' test runs last."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import wrap

from runner.reports import cells
from runner.reports.analysis.naming import names, printable, short_value
from runner.reports.terminal import Block, Heading
from runner.spec.run_spec import BUILT_IN
from runner.store.races import WINNERS, is_sweep
from runner.store.runs import Run

_BY_SIGNATURE = re.compile(r"-[0-9a-f]{8}(-\d+)?$")  # a folder's name that says little of its settings
Line = tuple[Run | None, str, str]  # a run, its place in the tree, and what its name leaves unsaid


def tree_blocks(runs: Sequence[Run], width: int) -> list[Block]:
    """The newest last. A folder's name is never split, so that it can be copied."""
    by_age = sorted(runs, key=lambda run: run.summary.created)
    branches: dict[Path, list[Run]] = {}
    for run in by_age:
        key = _sweep_of(run) or run.folder
        branches[key] = [*branches.pop(key, []), run]
    alone = [run for run in by_age if run.folder in branches]
    systems = {run.folder: name + _on_data([run]) for run, name in zip(alone, names(alone), strict=True)}
    lines: list[Line] = []
    for folder, members in branches.items():
        lines += [(members[0], str(folder), systems[folder])] if folder in systems else _sweep_lines(folder, members)
    figures = [["Macro-F1", "Task", "Reviews", ""], *(_figures(run) for run, _, _ in lines)]
    score, task, reviews, split = (max(map(len, column)) for column in zip(*figures, strict=True))
    head, *margins = (f"{a:>{score}}  {b:<{task}}  {c:>{reviews}}{d:<{split}}  " for a, b, c, d in figures)
    blocks: list[Block] = [Heading(f"{head}Folder")]
    for margin, (_, place, about) in zip(margins, lines, strict=True):
        line = margin + printable(place)
        if len(line) + len(about) + 2 <= width or not about:
            blocks.append(f"{line}  {about}".rstrip())
        else:
            indent = " " * len(margin) + ("│    " if place.startswith("├") else "     ")
            blocks += [
                line,
                *wrap(about, max(width, len(indent) + 20), initial_indent=indent, subsequent_indent=indent),
            ]
    if any(run.folder.parent.name == WINNERS for run in runs):
        blocks.append(f"* won on validation. Its test run is under {WINNERS}/.")
    return blocks


def _sweep_of(run: Run) -> Path | None:
    parent = run.folder.parent
    if parent.name == WINNERS:
        return parent.parent
    return parent if is_sweep(parent) else None


def _sweep_lines(sweep: Path, runs: list[Run]) -> Iterator[Line]:
    models = list(dict.fromkeys(printable(run.summary.name) for run in runs))
    yield None, f"{sweep}/", (", ".join(models) if len(models) < 4 else f"{len(models)} models") + _on_data(runs)
    won = {run.summary.system_digest for run in runs if run.folder.parent != sweep}
    grid, tested = ([run for run in runs if (run.folder.parent == sweep) == inside] for inside in (True, False))
    rows = [*_described(grid, len(models) > 1), *_described(tested, len(models) > 1)]
    for run, about in rows:
        branch = ("└" if run is rows[-1][0] else "├") + (" *" if run.summary.system_digest in won else "──")
        yield run, f"{branch} {run.folder.relative_to(sweep)}", about


def _described(runs: list[Run], with_model: bool) -> list[tuple[Run, str]]:
    """In the order of their names, each with its settings if an earlier release named its folder."""
    unnamed = [run for run in runs if _BY_SIGNATURE.search(run.folder.name)]
    about = {}
    for run, name in zip(unnamed, names(unnamed), strict=True):
        settings = name.removesuffix(f" ({run.folder.name})")
        about[run.folder] = settings if with_model else settings.removeprefix(f"{run.summary.name}, ")
    rows = [(run, about.get(run.folder, "")) for run in runs]
    return sorted(rows, key=lambda row: (row[0].task.name, _in_natural_order(row[1] or row[0].folder.name)))


def _figures(run: Run | None) -> list[str]:
    if run is None:
        return [""] * 4
    score = cells.score(run.score.macro_f1).text if run.summary.score else "incomplete"
    task = printable(run.task.name)
    split = f" {run.spec.split}" * (run.spec.data in BUILT_IN)
    return [score, task if len(task) <= 12 else f"{task[:11]}…", f"{run.summary.n:,}", split]


def _on_data(runs: Sequence[Run]) -> str:
    sources = list(dict.fromkeys(printable(short_value("data", run.spec.data)) for run in runs))
    return f", data {' and '.join(sources)}" * (sources != ["kazsandra"])


def _in_natural_order(name: str) -> list[tuple[str, int]]:
    return [(text, int(number or 0)) for text, number in re.findall(r"(\D*)(\d*)", name)]
