"""The system that --reference names."""

from collections.abc import Sequence
from pathlib import Path

from runner.errors import InputError
from runner.reports.analysis.entries import Entry
from runner.reports.analysis.grouping import Group
from runner.store.runs import run_folders


def references(groups: Sequence[Group], reference: str | None) -> list[Entry | None]:
    """For each group, the system with that folder or name, if it has one."""
    if reference is None:
        return [None] * len(groups)
    folders = {folder.resolve() for folder in run_folders(Path(reference))} if reference else set()
    found = [_matches(group, reference, folders) for group in groups]
    if several := next((each for each in found if len(each) > 1), None):
        raise InputError(f"--reference {reference} fits {len(several)} systems. Name one of: {_listed(several)}.")
    if not any(found):
        known = _listed([entry for group in groups for entry in group.entries]) or "none"
        raise InputError(f"--reference {reference} is no complete run's folder or name. The systems are: {known}.")
    return [next(iter(each), None) for each in found]


def _matches(group: Group, name: str, folders: set[Path]) -> list[Entry]:
    """By the first of these that fits any: its folder, its name as shown, its model's or its folder's name."""
    entries = group.entries
    return (
        [each for each in entries if any(run.folder.resolve() in folders for run in each.system.given)]
        or [each for each in entries if each.name == name]
        or [each for each in entries if any(name in (run.summary.name, run.folder.name) for run in each.system.given)]
    )


def _listed(entries: Sequence[Entry]) -> str:
    return "; ".join(dict.fromkeys(f"“{each.name}”" for each in entries))
