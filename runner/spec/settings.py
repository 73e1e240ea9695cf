"""From flags, YAML or keywords to a checked RunSpec."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import msgspec

from runner.errors import InputError, check_utf8, did_you_mean
from runner.spec.aliases import aliases
from runner.spec.pools import checked_pools, in_order
from runner.spec.run_spec import API, BUILT_IN, KINDS, LOCAL, MODELS, SETTINGS, RunSpec, choices_of, flag_of

Settings = dict[str, Any]

_SECRET = re.compile(r"api[-_]?key|authorization|password|secret|^(hf_|auth_|access_)?token$", re.IGNORECASE)
_SHORT_DECIMAL = re.compile(r"[-+]?(\.\d+|\d+\.)([eE][-+]?\d+)?")  # which JSON lacks: .5 and 5.
_TEMPLATE_SUFFIXES = (".j2", ".jinja", ".jinja2", ".txt")
# Settings that belong to the value of another, and go stale when that is overridden.
_BELONG_TO = {
    "revision": {"model", "backend"},
    "price": {"model", "base_url"},
    "api_key_env": {"base_url"},
}


def make_spec(given: Mapping[str, Any]) -> RunSpec:
    values = normalised(given)
    if "backend" not in values:
        raise InputError("--backend is required: vllm, transformers or openai.")
    if (backend := values["backend"]) not in KINDS:
        raise InputError(f"backend cannot be {backend!r}: one of {', '.join(KINDS)}.{did_you_mean(backend, KINDS)}")
    if backend in MODELS and not values.get("model"):
        raise InputError("--model is required. `python -m runner models` lists the aliases.")
    defaults = RunSpec()
    for name, value in values.items():
        if backend not in SETTINGS[name].backends and value != getattr(defaults, name):
            raise InputError(f"{flag_of(name)} does not apply to the {backend} backend.")
    _refuse_secrets(values)
    for value in values.values():
        check_utf8(value)
    spec = checked_pools(RunSpec(**values))
    _ = spec.loaded_task  # refuses a bad one
    return spec


def check_names(names: Mapping[str, Any], where: str = "") -> None:
    for name in names:
        if name not in SETTINGS:
            raise InputError(f"Unknown setting {name!r}{where}.{did_you_mean(str(name), SETTINGS)}")


def normalised(given: Mapping[str, Any], backend: str | None = None) -> Settings:
    """Each value as a spec holds it, so that two ways to write one value are equal. `backend` is the default."""
    check_names(given)
    values = {name: _convert(name, value) for name, value in given.items() if value is not None}
    backend = values.get("backend", backend)
    values = {
        name: value for name, value in anchored(values | {"backend": backend}, Path.cwd()).items() if name in values
    }
    if "pool" in values:
        values["pool"] = in_order(values["pool"])
    if backend in MODELS and backend != "custom" and (alias := aliases().get(values.get("model", ""))):
        if backend not in API and "/" not in alias.model:
            advice = "use --backend openai" if backend in LOCAL else "it has no weights to fine-tune"
            raise InputError(f"{values['model']} is an API model: {advice}.")
        values["model"] = alias.model
    return values


def changed(settings: Settings, overrides: Settings) -> set[str]:
    """The names of the settings that the overrides do more than restate."""
    touched = {name: settings[name] for name in overrides if name in settings}
    before = normalised(touched, settings.get("backend"))
    after = normalised(merged(touched, overrides), settings.get("backend"))
    for values in (before, after):
        values["base_url"] = values.get("base_url", "").rstrip("/")
    return {name for name in touched if before.get(name) != after.get(name)}


def overridden(settings: Settings, overrides: Settings) -> Settings:
    """One model's price is not carried over to another, nor one server's key."""
    new = changed(settings, overrides)
    kept = {name: value for name, value in settings.items() if not new & _BELONG_TO.get(name, set())}
    return merged(kept, overrides)


def merged(under: Settings, over: Settings) -> Settings:
    options = under.get("option"), over.get("option")
    both = {"option": options[0] | options[1]} if isinstance(options[0], dict) and isinstance(options[1], dict) else {}
    return under | over | both


def anchored(settings: Settings, folder: Path) -> Settings:
    """With paths made absolute from `folder`, so that they mean the same wherever they are read."""

    def absolute(value: Any) -> Any:
        return str((folder / Path(value).expanduser()).resolve()) if isinstance(value, str | Path) else value

    def is_path(name: str, value: str) -> bool:
        if name in ("data", "pool"):
            return value not in BUILT_IN
        if name == "task":
            return value.endswith((".yaml", ".yml")) or len(Path(value).parts) > 1
        if name == "prompt":
            return value.endswith(_TEMPLATE_SUFFIXES) or len(Path(value).parts) > 1
        if name == "model":
            has_weights = (Path(absolute(value)) / "config.json").is_file() or value.startswith((".", "~"))
            return has_weights and value not in aliases() and settings.get("backend") not in ("openai", "custom")
        return name == "data_dir"

    paths = {name: absolute(value) for name, value in settings.items() if type(value) is str and is_path(name, value)}
    if isinstance(settings.get("pool"), list | tuple):
        paths["pool"] = tuple(each if each in BUILT_IN else absolute(each) for each in settings["pool"])
    if isinstance(settings.get("sources"), list | tuple):
        paths["sources"] = tuple(map(absolute, settings["sources"]))
    if isinstance(settings.get("inputs"), dict):
        paths["inputs"] = {name: absolute(value) for name, value in settings["inputs"].items()}
    option = settings.get("option")
    template = option.get("chat_template") if isinstance(option, dict) and settings.get("backend") in LOCAL else None
    if option and isinstance(template, str | Path) and template != "none" and "{{" not in str(template):
        paths["option"] = option | {"chat_template": absolute(template)}
    return settings | paths


def parse_option(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise InputError(f"--option takes KEY=VALUE, not {text!r}.")
    try:
        return key, msgspec.json.decode(value.lower() if value in ("True", "False") else value)
    except msgspec.DecodeError:
        return key, float(value) if _SHORT_DECIMAL.fullmatch(value) else value


def _convert(name: str, value: Any) -> Any:
    kind, about = RunSpec.__annotations__[name], SETTINGS[name]
    if hasattr(value, "__fspath__"):
        value = str(Path(value).absolute())
    elif type(value).__module__ == "numpy":
        value = value.item()
    elif name == "pool" and isinstance(value, list | tuple):
        value = [str(Path(each).absolute()) if hasattr(each, "__fspath__") else each for each in value]
    elif name == "price" and isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    elif type(value) is int and str in (kind, *get_args(kind)):
        value = str(value)
    elif isinstance(value, str) and float in (kind, *get_args(kind)):
        with suppress(ValueError):
            value = float(value)
    try:
        check_utf8(value)
        converted = msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        choices = choices_of(name)
        wanted = f"one of {', '.join(choices)}.{did_you_mean(str(value), choices)}" if choices else f"{error}."
        raise InputError(f"{name} cannot be {value!r}: {wanted.replace('Expected', 'expected')}") from error
    if about.minimum is not None and converted is not None and not about.minimum <= converted < math.inf:
        raise InputError(f"{flag_of(name)} must be at least {about.minimum:g}, not {value}.")
    if about.maximum is not None and converted is not None and converted > about.maximum:
        raise InputError(f"{flag_of(name)} must be from {about.minimum:g} to {about.maximum:g}, not {value}.")
    return converted


def _refuse_secrets(values: Settings) -> None:
    """Settings are written into the run folder, which people publish."""
    if not re.fullmatch(r"[A-Za-z_]\w*", values.get("api_key_env", "unset")):
        raise InputError("--api-key-env takes the name of an environment variable, not the key.")
    pending = [values.get("option", {})]
    while pending:
        for key, value in pending.pop().items():
            if _SECRET.search(str(key)):
                raise InputError(f"--option {key} would be saved with the run. Use --api-key-env, or set HF_TOKEN.")
            if isinstance(value, dict):
                pending.append(value)
