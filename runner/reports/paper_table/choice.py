"""Which of a model's settings get a row, and how they are worded. No test score has a part in it."""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.reports.analysis.effects import FOLLOWERS
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.naming import USUAL, printable, setting_phrases
from runner.spec.run_spec import LLM, RunSpec

PUBLISHED, BASELINES, IMPORTED, LLMS, JOINED = KINDS = "Published", "Baselines", "Imported", "LLMs", "Combined"
_TRAINED_ON = {"RUS": "undersampled", "ROS": "oversampled", "IB": "classes as collected"}
_SAID_ELSEWHERE = {"split", "sample_seed", "seed"}


@dataclass(frozen=True)
class Choice:
    entry: Entry
    settings: str
    on_validation: bool  # whether they were chosen there


def model_of(entry: Entry) -> tuple[str, str]:
    """Its kind and its name."""
    backend = entry.run.spec.backend
    kind = LLMS if backend in LLM else {"baseline": BASELINES, "file": IMPORTED}.get(backend, JOINED)
    return kind, printable(entry.run.summary.name)


def choices(tested: Sequence[Entry], validation: Sequence[Group], reference: Entry | None) -> list[Choice]:
    """Each entry, unless another of its model did better on validation."""
    found = []
    for model in dict.fromkeys(map(model_of, tested)):
        own = [each for each in tested if model_of(each) == model]
        tried = (
            [each for each in group.entries if model_of(each) == model and not each.too_few] for group in validation
        )
        ranking: list[Entry] = max(tried, key=len, default=[])
        kept = [a for a in own if a is reference or not any(_loses(a, b, ranking) for b in own)]
        varied = _varied([*own, *ranking])
        worded = [_settings(each, varied, ranking) for each in kept]
        for entry, settings in zip(kept, worded, strict=True):
            leads = len(ranking) > 1 and _place(entry, ranking) == 0
            # Two versions of one template have the same settings, but never the same name.
            distinct = entry.name.removeprefix(model[1]).lstrip(", ") if worded.count(settings) > 1 else settings
            found.append(Choice(entry, distinct, leads or entry.chosen_on_validation))
    return found


def _place(entry: Entry, ranking: Sequence[Entry]) -> int | None:
    return next((place for place, each in enumerate(ranking) if each.system.is_same_as(entry.system)), None)


def _loses(a: Entry, b: Entry, ranking: Sequence[Entry]) -> bool:
    """A sweep has several winners for one model only where `winner_for` asked for them."""
    ours, theirs = _place(a, ranking), _place(b, ranking)
    if ours is None or theirs is None or ours <= theirs or a.run.spec.model != b.run.spec.model:
        return False
    return not (a.chosen_on_validation and b.chosen_on_validation and a.run.folder.parent == b.run.folder.parent)


def _varied(entries: Sequence[Entry]) -> set[str]:
    phrases = [setting_phrases(each.run) for each in entries]
    keys = {key for each in phrases for key in each} - _SAID_ELSEWHERE
    varied = {key for key in keys if len({each[key] for each in phrases if key in each}) > 1}
    return varied.difference(*(FOLLOWERS.get(key, ()) for key in varied))


def _settings(entry: Entry, varied: set[str], ranking: Sequence[Entry]) -> str:
    """Those that a reader expects, those away from their defaults, and those that the runs vary."""
    spec, defaults = entry.run.spec, RunSpec()
    shown = (
        {*USUAL, "shot_order", "per_request", "pool"} - {"text"} - ({"train"} if spec.model == "majority" else set())
    )
    shown |= varied | {key for key in ("temperature", "fallback") if getattr(spec, key) != getattr(defaults, key)}
    if spec.text != "raw":
        shown.add("text")
    if len(entry.runs) == 1 and (place := _place(entry, ranking)) is not None and len(ranking[place].runs) > 1:
        shown.add("seed")
    phrases = (phrase for key, phrase in setting_phrases(entry.run).items() if phrase and key in shown)
    return ", ".join(_TRAINED_ON.get(phrase, phrase) for phrase in phrases)
