"""Systems that differ in one setting alone, which a chart joins with a line."""

from dataclasses import dataclass

from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.naming import system_names
from runner.reports.analysis.seeds import differing


@dataclass(frozen=True)
class Series:
    name: str  # without the setting
    entries: list[Entry]  # one for each of its values


def series_along(group: Group, setting: str) -> list[Series]:
    """Those with more than one value, in the order of their best systems."""
    entries = [each for each in group.entries if each.on_shared and setting in each.system.settings]

    def on_line(entry: Entry, model: Entry) -> bool:
        return set(differing(entry.system.settings, model.system.settings)) <= {setting}

    # With no shots there is nothing to select, so one zero-shot run starts the line of every way to select.
    models: list[Entry] = []
    for entry in sorted(entries, key=lambda each: -len(each.system.settings)):
        if not any(on_line(entry, model) for model in models):
            models.append(entry)
    found = []
    for model, name in zip(models, system_names([each.system for each in models], without=[setting]), strict=True):
        line = {each.system.settings[setting]: each for each in entries[::-1] if on_line(each, model)}
        if len(line) > 1:
            found.append(Series(name, list(line.values())))
    return sorted(found, key=lambda series: -max(each.macro_f1 for each in series.entries))
