"""Whether runs differ by more than noise, in what settings, and on which reviews."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from runner.errors import InputError
from runner.scoring.metrics import Codes, encode
from runner.scoring.paired import holm, paired_test
from runner.store.runs import Run


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    difference: float  # in macro-F1, a - b
    interval: tuple[float, float]
    p_value: float  # corrected for the number of pairs
    p_value_uncorrected: float
    settings: dict[str, tuple[Any, Any]]
    only_a_right: int
    only_b_right: int
    disagreements: list[str]  # review ids


def compare_runs(runs: Sequence[Run]) -> list[Comparison]:
    if len(runs) < 2:
        raise InputError("compare needs at least two runs.")
    check_comparable(runs)
    ids = [each.id for each in runs[0].predictions]
    gold = codes_of(runs[0])[0]
    pairs = list(combinations([(run, codes_of(run)[1]) for run in runs], 2))
    tests = [paired_test(gold, a, b, len(runs[0].task.labels)) for (_, a), (_, b) in pairs]
    return [
        Comparison(
            str(run_a.folder),
            str(run_b.folder),
            test.difference,
            test.interval,
            corrected,
            test.p_value,
            _differences(run_a, run_b),
            only_a_right=int(((a == gold) & (b != gold)).sum()),
            only_b_right=int(((b == gold) & (a != gold)).sum()),
            disagreements=[ids[index] for index in (a != b).nonzero()[0].tolist()],
        )
        for ((run_a, a), (run_b, b)), test, corrected in zip(
            pairs, tests, holm([t.p_value for t in tests]), strict=True
        )
    ]


def check_comparable(runs: Sequence[Run]) -> None:
    first = runs[0]
    for run in runs:
        _ = run.score  # an incomplete run has none, and says so
        if run.summary.reviews_digest == first.summary.reviews_digest:
            continue
        ours, theirs = first.spec.settings("reviews"), run.spec.settings("reviews")
        named = [f"{name} is {ours[name]} and {theirs[name]}" for name in ours if ours[name] != theirs[name]]
        cause = "; ".join(named) or f"the contents of {run.spec.data} changed between them"
        raise InputError(f"{first.folder} and {run.folder} did not score the same reviews: {cause}.")


def codes_of(run: Run) -> tuple[Codes, Codes]:
    """The gold labels and the predictions."""
    gold = encode(run.task, [each.gold for each in run.predictions])
    return gold, encode(run.task, [each.prediction for each in run.predictions])


def differing_settings(a: Run, b: Run) -> dict[str, tuple[Any, Any]]:
    of_a, of_b = a.spec.settings("system"), b.spec.settings("system")
    return {name: (of_a.get(name), of_b.get(name)) for name in of_a | of_b if of_a.get(name) != of_b.get(name)}


def _differences(a: Run, b: Run) -> dict[str, tuple[Any, Any]]:
    digests = a.summary.system_digest[:8], b.summary.system_digest[:8]
    return differing_settings(a, b) or ({"contents of files": digests} if digests[0] != digests[1] else {})
