"""A sweep file: shared settings, a grid over others, and how a winner is chosen."""

from dataclasses import dataclass, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import msgspec

from runner.errors import InputError, did_you_mean
from runner.locations import bundled
from runner.spec.run_spec import SETTINGS, RunSpec
from runner.spec.settings import Settings, anchored, check_names, make_spec, merged, overridden
from runner.yaml_files import read_yaml

MOST_CELLS = 2000
_OF_THE_MODEL = ("backend", "model", "revision", "dtype", "option")
_SIZES = {"limit", "margin"}


class _SweepFile(msgspec.Struct):
    base: Settings = {}
    grid: dict[str, Any] = {}
    cases: list[Settings] = []  # settings that go together, such as a model and its backend
    choose_on: str | None = None
    winner: Settings = {}
    race: bool = False
    winner_for: list[str] | str = []
    best_seed: bool = False


@dataclass(frozen=True)
class Choice:
    """How winners are chosen on validation."""

    race: bool
    winner_for: list[str]  # settings, each of whose values has a winner of its own
    best_seed: bool  # seeds compete, and are not averaged


@dataclass(frozen=True)
class GridCell:
    name: str
    varied: Settings  # what the grid and its case set
    spec: RunSpec
    on_test: RunSpec | None  # what runs if this cell wins


@dataclass(frozen=True)
class Grid:
    name: str
    cells: list[GridCell]
    budget: float | None
    choice: Choice


def bundled_sweeps() -> dict[str, Path]:
    return {path.stem: path for path in sorted((bundled("configs") / "sweeps").glob("*.yaml"))}


def read_grid(source: str | Path, overrides: Settings) -> Grid:
    """`overrides` hold in every cell, whatever the file says. Those that name an LLM leave its baselines alone."""
    path = _locate(source)
    file = _parsed(path)
    check_names(overrides)
    # The winner's size replaces the cells', whichever way each is given.
    resized = dict.fromkeys(_SIZES) if file.winner.keys() & _SIZES else {}
    file.winner = {name: value for name, value in (resized | file.winner).items() if name not in overrides}
    for_baselines = _for_baselines(file, overrides)
    axes = {name: values for name, values in file.grid.items() if name not in for_baselines}
    if prod(map(len, axes.values())) * len(file.cases or [0]) > MOST_CELLS:
        raise InputError(f"{path} has more than {MOST_CELLS:,} cells: split it.")
    varied = [
        merged(case, dict(zip(axes, row, strict=True)))
        for case in file.cases or [{}]
        for row in product(*axes.values())
    ]
    written = [anchored(merged(file.base, each), path.parent) for each in varied]
    flags = [for_baselines if settings.get("backend") == "baseline" else overrides for settings in written]
    everything = list(map(overridden, written, flags))
    backends = {str(settings.get("backend")) for settings in everything}
    cells = []
    for each, given, settings in zip(varied, flags, everything, strict=True):
        # A setting may be meant for only some of the backends. One that is for none of them is a mistake.
        for_others = {key for key in settings if backends.intersection(SETTINGS[key].backends)}
        own = {
            k: v for k, v in settings.items() if k not in for_others or settings.get("backend") in SETTINGS[k].backends
        }
        shown = {key: value for key, value in each.items() if key in own and key not in given}
        name = ", ".join(f"{key}={_written(key, value)}" for key, value in shown.items()) or path.stem
        try:
            cells.append(GridCell(name, shown, *_specs(own, file)))
        except InputError as error:
            raise InputError(f"{path}, cell {name}: {error}") from error
    budgets = [cell.spec.budget for cell in cells if cell.spec.budget is not None]
    return Grid(path.stem, cells, min(budgets, default=None), _choice(file, path))


def _written(name: str, value: object) -> object:
    return "+".join(map(str, value)) if name == "pool" and isinstance(value, list) else value


def _for_baselines(file: _SweepFile, overrides: Settings) -> Settings:
    backends = file.grid.get("backend") or [(file.base | case).get("backend") for case in file.cases or [{}]]
    beside_llms = "baseline" in backends and any(backend != "baseline" for backend in backends)
    if not beside_llms or overrides.get("backend") == "baseline":
        return overrides
    return {name: value for name, value in overrides.items() if name not in _OF_THE_MODEL}


def _choice(file: _SweepFile, path: Path) -> Choice:
    names = [file.winner_for] if isinstance(file.winner_for, str) else file.winner_for
    check_names(dict.fromkeys(names), f" under `winner_for` in {path}")
    choice = Choice(file.race, names, file.best_seed)
    if (used := [name for name, value in vars(choice).items() if value]) and not file.choose_on:
        raise InputError(f"{path}: `{used[0]}` is about choosing a winner, so it needs `choose_on: valid`.")
    return choice


def _specs(settings: Settings, file: _SweepFile) -> tuple[RunSpec, RunSpec | None]:
    if not file.choose_on:
        return make_spec(settings), None
    if "split" in settings:
        raise InputError("choose_on sets the splits, so leave out `split`.")
    # A race decides for itself how many reviews are enough, so any other margin is for its winner's test run.
    on_valid = make_spec(settings | {"split": "valid"})
    return replace(on_valid, margin=0.0) if file.race else on_valid, make_spec(settings | file.winner)


def _locate(source: str | Path) -> Path:
    ready = bundled_sweeps()
    if Path(source).is_file():
        return Path(source)
    if str(source) in ready:
        return ready[str(source)]
    raise InputError(f"There is no file {source}. The bundled sweeps are {', '.join(ready)}.")


def _parsed(path: Path) -> _SweepFile:
    document, sections = read_yaml(path), _SweepFile.__struct_fields__
    for key in document:
        if key not in sections:
            hint = did_you_mean(str(key), sections) or " Settings go under `base` or `grid`."
            raise InputError(f"{path}: unknown section {key!r}.{hint}")
    try:
        file = msgspec.convert({key: value for key, value in document.items() if value is not None}, _SweepFile)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {error}.") from error
    for settings in (file.base, file.grid, file.winner, *file.cases):
        check_names(settings, f" in {path}")
    for name, values in file.grid.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"{path}: under `grid`, {name} needs a list of values, such as [0, 5].")
    if any("budget" in settings for settings in (file.grid, *file.cases)):
        raise InputError(f"{path}: one budget covers the whole sweep, so put it under `base`.")
    if file.choose_on not in (None, "valid"):
        raise InputError(f"{path}: choose_on must be `valid`. A winner is never chosen on the test split.")
    if file.winner and not (file.choose_on and set(file.winner) <= {*_SIZES, "sample_seed"}):
        raise InputError(
            f"{path}: `winner` goes with `choose_on: valid`, and may set only limit, margin and sample_seed."
        )
    return file
