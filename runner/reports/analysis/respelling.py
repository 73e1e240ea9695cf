"""What a system loses when the same reviews are spelled in another way."""

from dataclasses import dataclass

from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group
from runner.reports.analysis.naming import SPELLINGS
from runner.reports.analysis.series import series_along
from runner.scoring.paired import Difference


@dataclass(frozen=True)
class Respelling:
    spelling: str  # the value of --text
    entry: Entry
    change: Difference  # its macro-F1 minus that on the text as written
    n: int


def respellings(group: Group) -> dict[str, list[Respelling]]:
    """For each system that read the reviews both as written and respelled, by its name."""
    found = {}
    for series in series_along(group, "text"):
        by_text = {str(each.run.spec.text): each for each in series.entries}
        plain = by_text.get("raw") or next((each for text, each in by_text.items() if text not in SPELLINGS), None)
        if plain and (spellings := [text for text in SPELLINGS if text in by_text]):
            found[series.name] = [
                Respelling(text, by_text[text], *group.test(by_text[text].system, plain.system)) for text in spellings
            ]
    return found
