"""Settings taken from a config file or an earlier run's folder, under those that the user gives."""

from pathlib import Path

from runner.errors import InputError, did_you_mean
from runner.locations import bundled
from runner.progress import log
from runner.spec.defaults import default_answer, default_screen, default_train
from runner.spec.run_spec import API, COMPOSITE, SETTINGS, flag_of
from runner.spec.settings import Settings, anchored, changed, check_names, normalised, overridden
from runner.spec.trust import check_saved, remember
from runner.store.inputs import AS_SAVED, check_inputs
from runner.store.migrations import as_meant
from runner.store.runs import Run
from runner.systems.llm.prompting.queries import DEFAULT_ROOMS
from runner.systems.part import runs_of_parts
from runner.yaml_files import read_yaml

# These describe the file to label. An earlier run's own values describe its files, and stay with its system.
FILE_SETTINGS = ("text_column", "encoding")
PART_BACKEND = "part_backend"  # the user's own backend object, where it serves a part of the system
_READING = {"task", "text_column", "label_column", "encoding", "pool_encoding"}
# The settings that each of a run folder's inputs was made with. Any other input goes with the setting of its name.
_COPY_OF = {
    "data": {"data", *_READING},
    "pool": {"pool", *_READING},
    "shots": {"shots", "select", "screen", "seed", "pool", *_READING},
    "model": {"backend", "model", "revision"},
    "trained": {"model", "revision", "pool", "seed", "train", "option", "dtype", *_READING},
    "chat_template": {"backend", "option"},
    "parts": {"sources"},
    "predictions": {"sources", *_READING},
}


def with_config(path: str | Path, overrides: Settings) -> Settings:
    path = _located(Path(path))
    saved = read_yaml(path)
    saved.pop("format_version", None)
    signed = saved.pop("signature", None) is not None
    check_names(saved, f" in {path}")
    saved = anchored(as_meant(saved) if signed else saved, path.parent)
    if "inputs" in saved:
        saved["inputs"] = _valid_inputs(saved, overrides, path.parent)
    settings = overridden(_without_stale_defaults(saved, overrides) if signed else saved, overrides)
    # Deleting the signature must not make a run folder's file pass for one that the user wrote.
    if signed or path.with_name("metrics.json").exists():
        _check_trusted(settings, path, overrides)
    return settings


def settings_from_run(run: Run, given: Settings) -> Settings:
    """Those given may restate the run's, and change only how it is run."""
    given, own_backend = {name: value for name, value in given.items() if value is not None}, {}
    if run.spec.backend == "custom":
        own_backend["backend"] = given.pop("backend", None)
    elif run.spec.backend in COMPOSITE and not isinstance(given.get("backend", ""), str):
        own_backend[PART_BACKEND] = given.pop("backend")
    measured = run.spec.settings("system", "reviews")
    for name in sorted(changed(measured | {"backend": run.spec.backend}, given)):
        raise InputError(f"{flag_of(name)} would change what {run.folder} measured: leave it out, or leave out --run.")
    _ = run.score  # an incomplete run has no calibration to reuse
    if (budget := _budget_of(run)) is not None and "budget" not in given:
        log.info("Keeping that run's --budget %g.", budget)
    own = dict.fromkeys([*FILE_SETTINGS, "limit", "margin", "split", "min_score"]) | {"budget": budget}
    how = {name: value for name, value in given.items() if name not in measured}
    settings = run.spec.settings() | own | how
    _check_trusted(settings, run.folder / "spec.yaml", given)
    return settings | {name: value for name, value in own_backend.items() if value is not None}


def _budget_of(run: Run) -> float | None:
    """That of a combination or a cascade was for its validation answers. A cascade labels within its parts'."""
    if run.spec.backend == "cascade":
        return min(
            (budget for part in runs_of_parts(run.spec) if (budget := _budget_of(part)) is not None), default=None
        )
    return run.spec.budget if run.spec.backend in API else None


def _located(path: Path) -> Path:
    """The file, or else the bundled recipe of that name."""
    if path.is_file() or path.name != str(path) or path.suffix:
        return path
    recipes = {each.stem: each for each in sorted((bundled("configs") / "recipes").glob("*.yaml"))}
    if path.name not in recipes and not path.exists():
        hint = did_you_mean(path.name, recipes) or f" The bundled recipes are {', '.join(recipes)}."
        raise InputError(f"There is no file {path}.{hint}")
    return recipes.get(path.name, path)


def _check_trusted(settings: Settings, source: Path, given: Settings) -> None:
    values = normalised(settings)
    check_saved(values, source, normalised(given, values.get("backend")))
    remember(values)


def _valid_inputs(saved: Settings, overrides: Settings, folder: Path) -> dict[str, str]:
    """The copies that neither a flag nor an edit of spec.yaml has outdated. A spec.yaml that was taken out has none."""
    if not (folder / AS_SAVED).exists() and not (folder / "metrics.json").exists():
        return {}
    original = anchored(as_meant(read_yaml(folder / AS_SAVED)), folder)
    new = changed(saved, overrides) | {name for name in SETTINGS if saved.get(name) != original.get(name)}
    new |= overrides.keys() & {"task", "prompt", "data", "pool"}  # a file that is named again is read again
    if "data" in new and not saved.get("pool"):  # with no pool, it also says what to learn from
        new.add("pool")
    inputs = normalised({"inputs": saved["inputs"]}).get("inputs", {})
    check_inputs(folder, inputs.values())
    return {name: path for name, path in inputs.items() if not new & _COPY_OF.get(name, {name})}


def _without_stale_defaults(saved: Settings, overrides: Settings) -> Settings:
    """A run's spec.yaml spells out defaults that were resolved from its other settings."""
    new, stale = changed(saved, overrides), set()
    if new & {"backend", "calibrate"} and saved.get("answer") == default_answer(
        saved.get("backend"), saved.get("calibrate")
    ):
        stale.add("answer")
    if (stale or new & {"task", "prompt", "thinking", "answer"}) and saved.get("max_tokens") in DEFAULT_ROOMS:
        stale.add("max_tokens")
    if saved.get("backend") == "baseline" and new & {"model", "task"}:
        stale |= {"option", "dtype"} if "model" in new else {"option"}
        if "model" in new and saved.get("text") in ("raw", "cleaned"):
            stale.add("text")
    if "select" in new and saved.get("screen") == default_screen(saved.get("select")):
        stale.add("screen")
    if "pool" in new and saved.get("train") == default_train(saved["pool"]):
        stale.add("train")
    option = saved.get("option")
    if new & {"train", "pool", "data", "seed"} and isinstance(option, dict) and {"c", "epochs"} & option.keys():
        saved = saved | {"option": option | {"version": 2}}  # another model is trained, so by today's recipe
    if not Path(saved.get("data_dir") or ".").is_dir():
        stale.add("data_dir")
    backend = overrides.get("backend", saved.get("backend"))
    return {name: value for name, value in saved.items() if name not in stale and backend in SETTINGS[name].backends}
