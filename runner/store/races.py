"""A race's progress, round by round: a file for each race, beside the run folders of its cells."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from runner.atomic import write_atomically
from runner.errors import InputError, explained

FOLDER = "races"
WINNERS, TABLES = "winner", "tables"  # the other folders of a sweep that are not cells


class Standing(Struct):
    """A candidate in one round, against that round's leader on the same reviews."""

    round: int
    reviews: int
    macro_f1: float  # the mean over its seeds
    leader: int  # its place among the race's candidates
    gap: float  # its macro-F1 minus the leader's
    error: float  # the gap's standard error


class RacedCell(Struct):
    signature: str  # of its run on all the race's reviews
    folder: str = ""  # the name of its run folder, once it has one
    reviews: int = 0  # in that folder


class Candidate(Struct):
    name: str
    cells: list[RacedCell]  # one for each seed
    status: Literal["racing", "dropped", "failed", "won"] = "racing"
    rounds: list[Standing] = []


class RaceRecord(Struct, kw_only=True):
    format_version: Literal[1] = 1
    title: str
    reviews: int  # the most that a cell may be scored on
    candidates: list[Candidate]

    @property
    def winner(self) -> Candidate | None:
        return next((each for each in self.candidates if each.status == "won"), None)


def is_sweep(folder: Path) -> bool:
    return any((folder / name).is_dir() for name in (TABLES, WINNERS, FOLDER))


def save_race(race: RaceRecord, sweep: Path, name: str) -> None:
    write_atomically(sweep / FOLDER / f"{name}.json", msgspec.json.format(msgspec.json.encode(race)) + b"\n")


def load_races(sweep: Path) -> dict[str, RaceRecord]:
    races = {}
    for path in sorted((sweep / FOLDER).glob("race-*.json")):
        try:
            with explained(f"read {path}"):
                races[path.stem] = msgspec.json.decode(path.read_bytes(), type=RaceRecord)
        except (msgspec.MsgspecError, UnicodeError) as error:
            raise InputError(f"{path} is damaged, or of a later release: delete it and run the sweep again.") from error
    return races
