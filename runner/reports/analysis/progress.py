"""The races that runs took part in, and how each went."""

from collections.abc import Sequence

from runner.store.races import WINNERS, Candidate, RaceRecord, load_races
from runner.store.runs import Run


def races_of(runs: Sequence[Run]) -> list[RaceRecord]:
    """Those of the sweeps that hold these runs, as cells or as winners, that had a round with a choice to make."""
    parents = (run.folder.resolve().parent for run in runs)
    sweeps = dict.fromkeys(folder.parent if folder.name == WINNERS else folder for folder in parents)
    races = (race for sweep in sweeps for race in load_races(sweep).values())
    return sorted((race for race in races if len(by_lasting(race)) > 1), key=lambda race: race.title)


def by_lasting(race: RaceRecord) -> list[Candidate]:
    """The candidates that were scored in a round: those that lasted longest first, and of them the best."""
    scored = (each for each in race.candidates if each.rounds)
    return sorted(scored, key=lambda each: (-each.rounds[-1].round, -each.rounds[-1].gap))


def round_sizes(race: RaceRecord) -> dict[int, int]:
    """The reviews in each round."""
    return dict(sorted((standing.round, standing.reviews) for each in race.candidates for standing in each.rounds))
