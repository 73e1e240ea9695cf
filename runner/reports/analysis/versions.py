"""Where one name stood for different contents: an edited template, pool or task, or other weights."""

from collections.abc import Sequence
from dataclasses import replace

from runner.digest import digest
from runner.reports.analysis.used import same_template
from runner.spec.run_spec import LLM
from runner.spec.settings import Settings
from runner.store.runs import Run
from runner.tasks import Task

ENGINE = ("backend", "model", "revision", "dtype", "option", "base_url")


def with_versions(runs: Sequence[Run], settings: Sequence[Settings]) -> list[Settings]:
    """Each run's settings, with a mark after each value that has several versions among them."""
    described = [each | task for each, task in zip(settings, _reworded_tasks(runs), strict=True)]
    for setting in ("prompt", "pool", "model"):
        namesakes: dict[str, list[list[int]]] = {}
        for index in in_order_made(runs):
            if described[index].get(setting):
                versions = namesakes.setdefault(digest(_name_of(runs[index], setting)), [])
                fits = (each for each in versions[::-1] if all(_same(runs[index], runs[i], setting) for i in each))
                if (version := next(fits, None)) is None:
                    versions.append(version := [])
                version.append(index)
        for versions in namesakes.values():
            if len(versions) > 1:
                for version, mark in zip(versions, _marks([runs[each[0]] for each in versions], setting), strict=True):
                    for index in version:
                        described[index][setting] = _marked(described[index][setting], f" ({mark})")
    return described


def _marked(value: str | tuple[str, ...], mark: str) -> str | tuple[str, ...]:
    return value + mark if isinstance(value, str) else (*value[:-1], value[-1] + mark)


def _reworded_tasks(runs: Sequence[Run]) -> list[Settings]:
    """Where LLMs were given one task in different words, its name is a setting of theirs."""
    first: dict[str, Task] = {}
    for run in runs:
        first.setdefault(_wording(run), run.task)
    first.pop("", None)
    names: dict[str, Settings] = {}
    for wording, task in first.items():
        if others := [other.name for other in first.values() if other is not task and other.key == task.key]:
            names[wording] = {"task": task.name + f" (version {wording[:6]})" * (task.name in others)}
    return [names.get(_wording(run), {}) for run in runs]


def _wording(run: Run) -> str:
    return digest(repr(replace(run.task, name="", title=""))) if run.spec.backend in LLM else ""


def in_order_made(runs: Sequence[Run]) -> list[int]:
    return sorted(range(len(runs)), key=lambda index: runs[index].summary.created)


def _name_of(run: Run, setting: str) -> object:
    """The settings that stay the same when these contents change."""
    spec = run.spec
    if setting != "model":
        return run.task.key, _wording(run) if setting == "prompt" else spec.backend in LLM, getattr(spec, setting)
    settings = spec.settings("system") | {"seed": None}
    return [settings.get(name) for name in ENGINE] if spec.backend in LLM else [run.task.key, settings]


def _contents(run: Run, setting: str) -> dict[str, str]:
    owners = {"template": "prompt", "pool": "pool"}
    return {part: value for part, value in run.summary.contents.items() if owners.get(part, "model") == setting}


def _served(run: Run) -> str | None:
    return str(run.summary.engine.get("served_model") or "") or None


def _same(a: Run, b: Run, setting: str) -> bool:
    ours, theirs = _contents(a, setting), _contents(b, setting)
    if setting == "model" and len({_served(a), _served(b)} - {None}) > 1:
        return False
    if ours and theirs:
        return all(ours[part] == theirs[part] for part in ours.keys() & theirs.keys())
    # Folders of the first release have no digests of contents.
    if setting == "prompt":
        return same_template(a, b)
    if setting == "pool" and a.spec.settings("system") | {"seed": 0} == b.spec.settings("system") | {"seed": 0}:
        edited = a.spec.seed == b.spec.seed and a.summary.system_digest != b.summary.system_digest
        return a.summary.labels_used == b.summary.labels_used and not (edited and _only_the_pool_can_differ(a, b))
    return True


def _only_the_pool_can_differ(a: Run, b: Run) -> bool:
    return bool(a.summary.contents) == bool(b.summary.contents) and (a.spec.backend not in LLM or same_template(a, b))


def _marks(runs: Sequence[Run], setting: str) -> list[str]:
    """A few characters that tell each version from the others."""
    served = [_served(run) for run in runs]
    if setting == "model" and len(set(served) - {None}) == len(runs):
        return [f"served as {name}".replace("/", " ") for name in served]
    digests = (digest(_contents(run, setting) or [run.summary.system_digest, run.summary.created]) for run in runs)
    return [f"version {each[:6]}" for each in digests]
