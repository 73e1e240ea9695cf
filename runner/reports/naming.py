"""Short names that tell runs apart, and the names of slices."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import PurePath
from urllib.parse import urlsplit

from runner.data.forms import FORMS
from runner.spec import LLM
from runner.store.runs import Run

# What a sweep usually varies. Other settings are named only where these leave two runs with one name.
USUAL = ("shots", "select", "prompt", "train", "thinking", "calibrate", "seed")
SECRET = re.compile(r"(key|token|secret|password|authorization)$", re.IGNORECASE)
SLICE_KINDS = {"domain": "Domain", "length": "Length in characters", "form": "Writing form"}


def names(runs: Sequence[Run], without: Sequence[str] = ()) -> list[str]:
    """A distinct name for each run: its system, and the settings in which it differs from its namesakes."""
    phrases = [{key: phrase for key, phrase in setting_phrases(run).items() if key not in without} for run in runs]
    unset = {key: "" for own in phrases for key in own if key.startswith("option ")}
    phrases = [unset | own for own in phrases]
    labels = [printable(run.summary.name) for run in runs]
    # Shots and calibration change a score so much that they are named across models too.
    shots_vary = len({run.spec.shots for run in runs if run.spec.backend in LLM}) > 1
    always = {"calibrate", "shots"} if shots_vary else {"calibrate"}

    def extended(wanted: Callable[[str], bool], always: set[str]) -> list[str]:
        result = []
        for label, own in zip(labels, phrases, strict=True):
            namesakes = [other for name, other in zip(labels, phrases, strict=True) if name == label]
            differing = (
                phrase
                for key, phrase in own.items()
                if wanted(key) and (key in always or any(other.get(key, phrase) != phrase for other in namesakes))
            )
            result.append(", ".join([label, *filter(None, differing)]))
        return result

    labels = extended(lambda key: key in USUAL, always)
    labels = extended(lambda key: key not in USUAL, set())
    labels = _where_repeated(labels, [printable(run.folder.name) for run in runs])
    return _where_repeated(labels, [str(number) for number in range(1, len(runs) + 1)])


def setting_phrases(run: Run) -> dict[str, str]:
    """Each setting that can change the run's score, in a few words; empty for one that is off."""
    settings = run.spec.settings("system", "reviews")
    if run.spec.backend in LLM and not run.spec.shots:
        del settings["select"]
    options = {
        f"option {key}": short_value("option", {key: value}) for key, value in settings.pop("option", {}).items()
    }
    phrases = {key: _phrase(key, value) for key, value in settings.items()}
    ordered = {key: phrases[key] for key in USUAL if key in phrases} | phrases | options
    return {key: printable(phrase) for key, phrase in ordered.items()}


def short_value(setting: str, value: object) -> str:
    """A setting's value without the folders and credentials that a mailed report should not carry."""
    if isinstance(value, dict):
        return ", ".join(f"{key}={short_value(str(key), each)}" for key, each in value.items()) or "none"
    if SECRET.search(setting):
        return "(hidden)"
    if isinstance(value, tuple | list):
        return " + ".join(short_value(setting, each) for each in value)
    if isinstance(value, str) and setting == "base_url":
        return urlsplit(value).netloc.rpartition("@")[2] or value
    if isinstance(value, str) and PurePath(value).is_absolute():
        return re.sub(r"^frame-(\w{6})\w{10}\.parquet$", r"DataFrame \1", PurePath(value).name)
    return str(value)


def slice_name(kind: str, name: str) -> str:
    return FORMS.get(name, name) if kind == "form" else printable(name)


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _phrase(setting: str, value: object) -> str:
    if setting == "shots":
        return f"{value}-shot"
    if setting == "calibrate":
        return f"calibrated on {value:,}" if value else ""
    if value is None or value is False:
        return ""
    text = short_value(setting, value)
    special = {"select": text, "train": text.upper(), "thinking": "thinking", "text": f"{text} text"}
    return special.get(setting, f"{setting.replace('_', ' ')} {text}")


def _where_repeated(labels: list[str], suffixes: list[str]) -> list[str]:
    uses = Counter(labels)
    return [f"{label} ({suffix})" if uses[label] > 1 else label for label, suffix in zip(labels, suffixes, strict=True)]
