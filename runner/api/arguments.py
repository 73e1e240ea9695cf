"""From the API's arguments to settings, paths and a command's resources."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from runner.backends.resources import Resources
from runner.errors import InputError
from runner.exchange import Backend
from runner.progress import show_notices
from runner.spec.run_spec import RunSpec
from runner.spec.settings import Settings, make_spec
from runner.workflows.saved_settings import PART_BACKEND, with_config

if TYPE_CHECKING:
    from pandas import DataFrame

Location = str | PathLike[str]  # a Result is one too


@contextmanager
def opened(
    config: Location | None, settings: Settings, last: Settings | None = None
) -> Iterator[tuple[RunSpec, Resources]]:
    """`last` says nothing of the files that a config names."""
    show_notices()
    given, custom = plain(settings)
    spec = make_spec(configured(config, given) | (last or {}))
    with Resources(spec.budget, custom) as resources:
        yield spec, resources


def configured(config: Location | None, given: Settings) -> Settings:
    return given if config is None else with_config(as_path(config), given)


def plain(settings: Settings) -> tuple[Settings, Backend | None]:
    """The settings as YAML could hold them, and apart from them the user's own backend."""
    given = {name: value for name, value in settings.items() if value is not None}
    if "data" in given:
        given["data"] = _source(given["data"])
    if (pool := given.get("pool")) is not None:
        given["pool"] = list(map(_source, pool)) if isinstance(pool, list | tuple) else _source(pool)
    backend, of_a_part = given.get("backend", ""), given.pop(PART_BACKEND, None)
    if isinstance(backend, str):
        return given, of_a_part
    if not callable(getattr(backend, "respond", None)):
        raise InputError("`backend` must be vllm, transformers, openai, or an object with a `respond` method.")
    return {"model": type(backend).__name__, **given, "backend": "custom"}, backend


def _source(reviews: "Location | DataFrame") -> str | Path:
    """Text stays text, since it may name a built-in set."""
    return reviews if isinstance(reviews, str) else as_file(reviews)


def as_file(table: "Location | DataFrame") -> Path:
    if isinstance(table, str | PathLike):
        return as_path(table)

    from pandas import DataFrame

    from runner.data.tables.frames import save_frame

    if not isinstance(table, DataFrame):
        raise InputError(f"Reviews come as a path or a pandas DataFrame, not as a {type(table).__name__}.")
    return save_frame(table)


def as_path(location: Location) -> Path:
    if not isinstance(location, str | PathLike):
        raise InputError(f"Expected the path of a file or a folder, not {type(location).__name__}.")
    return Path(location).expanduser()


def optional_path(location: Location | None) -> Path | None:
    return None if location is None else as_path(location)
