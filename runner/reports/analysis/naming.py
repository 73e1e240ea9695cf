"""Short names that tell runs apart, and the names of slices."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import add
from pathlib import PurePath
from statistics import fmean
from urllib.parse import urlsplit

from runner.data.forms import FORMS
from runner.reports.analysis.seeds import SeedGroup, each_alone, used_settings
from runner.reports.analysis.used import shots_sent, thought_share
from runner.spec.defaults import default_train
from runner.spec.settings import Settings
from runner.store.runs import Run

# What a sweep usually varies. Other settings are named only where these leave two runs with one name.
USUAL = ("shots", "select", "screen", "prompt", "text", "train", "train_size", "thinking", "calibrate")
SECRET = re.compile(r"(key|token|secret|password|authorization)$", re.IGNORECASE)
SPELLINGS = {"latin": "in Latin script", "russian-letters": "in Russian letters", "cyrillic": "Latin made Cyrillic"}
SLICE_KINDS = {"domain": "Domain", "length": "Length in characters", "form": "Writing form"}


def names(runs: Sequence[Run]) -> list[str]:
    """Each run's system, and the settings in which it differs from its namesakes. Distinct on the same reviews."""
    return system_names(each_alone(runs))


def system_names(systems: Sequence[SeedGroup], without: Sequence[str] = ()) -> list[str]:
    phrases = [{key: phrase for key, phrase in _phrases(each).items() if key not in without} for each in systems]
    unset = {key: "" for own in phrases for key in own if key.startswith("option ")}
    phrases = [unset | own for own in phrases]
    runs = [system.runs[0] for system in systems]
    phrases = [_for_a_name(own, run, _varies(phrases, "pool")) for own, run in zip(phrases, runs, strict=True)]
    labels = [printable(system.runs[0].summary.name + _version(system, "model")) for system in systems]
    # These change a score so much that they are named across models too.
    always = {"task", "calibrate", "thinking", "train_size", "spelling"}
    if _varies(phrases, "shots") or any(map(_lost_shots, runs)):
        always.add("shots")
    always |= {key for key in ("screen", "pool") if _varies(phrases, key)}
    if any(own.get("select") == "guided" for own in phrases):  # an svm has a part in its score
        always.add("select")
    always |= {key for key in ("prompt", "pool") if any(_version(system, key) for system in systems)}

    def differing(labels: list[str], wanted: Callable[[str], bool]) -> Iterator[str]:
        for label, own in zip(labels, phrases, strict=True):
            namesakes = [other for name, other in zip(labels, phrases, strict=True) if name == label]
            yield "".join(
                f", {phrase}"
                for key, phrase in own.items()
                if phrase and wanted(key) and (key in always or any(x.get(key, phrase) != phrase for x in namesakes))
            )

    # The seed comes last, or it would tell apart two systems that differ in more, and they would pass for seeds.
    usual, seeds = {*USUAL, *always}, list(differing(labels, lambda key: key == "seed"))
    labels = list(map(add, labels, differing(labels, lambda key: key in usual)))
    labels = list(map(add, labels, differing(labels, lambda key: key not in usual and key != "seed")))
    labels = list(map(add, labels, seeds))
    labels = _where_repeated(labels, runs, [printable(run.folder.name) for run in runs])
    return _where_repeated(labels, runs, [str(number) for number in range(1, len(runs) + 1)])


def told_apart(labels: Sequence[str], runs: Sequence[Run]) -> list[str]:
    """Names that are distinct among runs on different reviews too."""
    for suffixes in ([f"{run.summary.n:,} reviews" for run in runs], range(1, len(runs) + 1)):
        uses = Counter(labels)
        labels = [label + f" ({suffix})" * (uses[label] > 1) for label, suffix in zip(labels, suffixes, strict=True)]
    return list(labels)


def setting_phrases(run: Run) -> dict[str, str]:
    """Each setting that can change the run's score, in a few words; empty for one that is off."""
    return _phrases(SeedGroup(used_settings(run.spec), [run]))


def span(ends: tuple[int, int]) -> str:
    return "–".join(map(str, dict.fromkeys(ends)))


def shots_value(runs: Sequence[Run]) -> str:
    """The number that was sent, and where that is not all of them, the number that was asked for."""
    sent = span(shots_sent(runs))
    return f"{sent} of {runs[0].spec.shots}" if any(map(_lost_shots, runs)) else sent


def shots_phrase(runs: Sequence[Run]) -> str:
    return shots_value(runs) + (" shots" if any(map(_lost_shots, runs)) else "-shot")


def thinking_phrase(runs: Sequence[Run]) -> str:
    """What the replies show, whatever was asked for. Empty for runs that neither asked for thought nor had any."""
    asked = runs[0].spec.thinking
    share = fmean(float(asked) if (seen := thought_share(run)) is None else seen for run in runs)
    if not share:
        return "thinking asked for but not seen" * asked
    how_often = f" in {min(max(share, 0.01), 0.99):.0%} of replies" * (share < 1)
    return f"thinking{how_often}" + " (not asked for)" * (not asked)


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


def _phrases(system: SeedGroup) -> dict[str, str]:
    # The task, the data and their number stand beside a name wherever it is shown.
    spec = system.runs[0].spec
    settings: Settings = system.settings | {"split": spec.split, "sample_seed": spec.sample_seed}
    options = {f"option {key}": short_value("option", {key: each}) for key, each in settings.pop("option", {}).items()}
    phrases = {key: _phrase(key, value) for key, value in settings.items()}
    if "shots" in settings:
        phrases |= {"shots": shots_phrase(system.runs), "thinking": thinking_phrase(system.runs)}
    if fit := system.runs[0].summary.cascade:  # its validation reviews set this, and no biases
        phrases["calibrate"] = f"{fit.share:.0%} sent"
    ordered = {key: phrases[key] for key in USUAL if key in phrases} | phrases | options
    return {key: printable(phrase) for key, phrase in ordered.items()}


def _varies(phrases: Sequence[dict[str, str]], key: str) -> bool:
    return len({own[key] for own in phrases if key in own}) > 1


def _for_a_name(own: dict[str, str], run: Run, pools_vary: bool) -> dict[str, str]:
    """Under keys that say when a phrase is needed, and without those that only follow from another."""
    spec = run.spec
    keys = {"text": "spelling"} if spec.text in SPELLINGS else {}  # no other run needs to say that it has none
    implied = {"train": ""} if pools_vary and spec.train == default_train(spec.pool) else {}
    return {keys.get(key, key): implied.get(key, phrase) for key, phrase in own.items()}


def _version(system: SeedGroup, setting: str) -> str:
    """What `describe` added to the setting's value."""
    values = system.settings.get(setting), getattr(system.runs[0].spec, setting)
    described, given = ("".join(value or "") for value in values)  # several pools are a tuple
    return described.removeprefix(given)


def _lost_shots(run: Run) -> bool:
    return shots_sent([run])[0] < run.spec.shots


def _phrase(setting: str, value: object) -> str:
    if setting == "calibrate":
        return f"calibrated on {value:,}" if value else ""
    if setting == "screen" and value is not None:
        return "screened" if value else "unscreened"
    if value is None or value is False or (setting, value) in (("per_request", 1), ("shot_order", "picked")):
        return ""
    if setting == "train_size":
        return f"{value:,} labels"
    text = short_value(setting, value)
    special = {"select": text, "train": text.upper(), "text": SPELLINGS.get(text, f"{text} text")}
    special |= {"per_request": f"{text} per request", "neighbours": f"{text} neighbours"}
    special |= {"usd_per_1000": f"within ${text} per 1,000", "sources": f"from {text}"}
    return special.get(setting, f"{setting.replace('_', ' ')} {text}")


def _where_repeated(labels: list[str], runs: list[Run], suffixes: list[str]) -> list[str]:
    keys = [(label, run.summary.reviews_digest) for label, run in zip(labels, runs, strict=True)]
    uses = Counter(keys)
    return [key[0] + f" ({suffix})" * (uses[key] > 1) for key, suffix in zip(keys, suffixes, strict=True)]
