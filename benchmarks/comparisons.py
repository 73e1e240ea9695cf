"""How often do equal systems seem to differ, and does a bad change pass the gate? A seeded simulation.

Systems are drawn as in benchmarks.coverage, and err on the same reviews more often than by chance.
"""

from collections.abc import Sequence
from itertools import product

import click
import numpy as np
from scipy.optimize import brentq

from benchmarks.coverage import AGREEMENT, shares_of, true_f1
from runner.scoring.jackknife import Jackknife
from runner.scoring.means import corrected_p_values, means_test
from runner.scoring.metrics import Codes, Floats
from runner.scoring.paired import SIGNIFICANCE, Difference, paired_test
from runner.scoring.tolerance import TOLERANCE, judge, with_unseen_errors

DRAWS = 1000
SKILL = 0.35  # the share of reviews whose gold label a run gives outright
System = tuple[int, float]  # its seeds, and the standard deviation that a seed adds to that share
FIELDS: dict[str, list[System]] = {
    "2 with one seed": [(1, 0)] * 2,
    "8 with one seed": [(1, 0)] * 8,
    "2 with 2 seeds": [(2, 0.05)] * 2,
    "2 with 3 seeds": [(3, 0.05)] * 2,
    "2 with 3 seeds that matter little": [(3, 0)] * 2,
    "3 seeds against 5": [(3, 0.1), (5, 0.02)],
    "3 seeds against one": [(3, 0.1), (1, 0)],
    "4 with 2 seeds": [(2, 0.1)] * 4,
    "4 with 3 seeds": [(3, 0.1)] * 4,
    "12 with 2 seeds": [(2, 0.1)] * 12,
    "12 with 3 seeds": [(3, 0.1)] * 12,
    "12 with 3 seeds, one of them unsteady": [(3, 0.12), *[(3, 0.02)] * 11],
    "2 seeds against 5 with one": [(2, 0.12), *[(1, 0)] * 5],
}
SAMPLES: list[tuple[str | int, int]] = [("pc", 300), ("sc", 2000)]
GATED: tuple[str | int, ...] = "pc", "sc", 7


def answers(shares: Floats, gold: Codes, draws: Floats) -> Codes:
    limits = (shares / shares.sum(1, keepdims=True)).cumsum(1)[:, :-1]
    return np.asarray((draws[:, None] > limits[gold]).sum(1))


def difference(gold: Codes, a: Sequence[Jackknife], b: Sequence[Jackknife], classes: int) -> Difference:
    if len(a) == len(b) == 1:
        return paired_test(gold, a[0].predicted, b[0].predicted, classes, DRAWS)
    return means_test(a, b, same_seeds=len(a) == len(b))


def alarms(task: str | int, reviews: int, systems: Sequence[System], trials: int, handicap: float = 0) -> float:
    """How often any system is found worse than the best. They are equal, unless the last has a handicap."""
    shares, generator = shares_of(task), np.random.default_rng(0)

    def alike(draws: Floats, agreement: float) -> Floats:
        return np.where(generator.random(reviews) < agreement, draws, generator.random(draws.shape))

    def seeds(gold: Codes, draws: Floats, skills: Floats) -> list[Jackknife]:
        runs = ((*alike(draws, 0.8), skill) for skill in skills)
        labels = (np.where(knows < skill, gold, answers(shares, gold, guesses)) for guesses, knows, skill in runs)
        return [Jackknife.of(gold, each, len(shares)) for each in labels]

    found = 0
    for _ in range(trials):
        gold, common = generator.choice(len(shares), reviews, p=shares.sum(1)), generator.random((2, reviews))
        skills = [generator.normal(SKILL, swing, count) for count, swing in systems]
        skills[-1] -= handicap
        field = [seeds(gold, alike(common, AGREEMENT), each) for each in skills]
        best = max(field, key=lambda runs: float(np.mean([run.macro_f1 for run in runs])))
        tests = [difference(gold, each, best, len(shares)) for each in field if each is not best]
        found += min(corrected_p_values(tests, against_the_best=True)) < SIGNIFICANCE
    return found / trials


def passes(task: str | int, reviews: int, loss: float, redrawn: float, trials: int) -> float:
    """How often the gate passes a system that answers some reviews anew, and spoils enough to lose this much."""
    shares, generator = shares_of(task), np.random.default_rng(0)
    classes, right = len(shares), np.diag(shares.diagonal())
    spoiled = brentq(lambda x: true_f1(shares + x * (np.roll(right, 1, 1) - right)) - true_f1(shares) + loss, 0, 1)
    passed = 0
    for _ in range(trials):
        gold = generator.choice(classes, reviews, p=shares.sum(1))
        old, again = (answers(shares, gold, generator.random(reviews)) for _ in range(2))
        new = np.where(generator.random(reviews) < redrawn, again, old)
        new = np.where((new == gold) & (generator.random(reviews) < spoiled), (gold + 1) % classes, new)
        change = with_unseen_errors(paired_test(gold, new, old, classes, DRAWS), Jackknife.of(gold, old, classes))
        passed += judge([change], reviews, TOLERANCE)[0].verdict == "within"
    return passed / trials


@click.command(help=__doc__)
@click.option("--trials", default=1000, show_default=True)
def main(trials: int) -> None:
    columns = " | ".join(f"False alarms, {str(task).upper()}, {reviews:,} reviews" for task, reviews in SAMPLES)
    print(f"| Equal systems | {columns} |\n|---|---:|---:|")
    for name, systems in FIELDS.items():
        print(f"| {name} | {' | '.join(f'{alarms(*each, systems, trials):.1%}' for each in SAMPLES)} |", flush=True)
    columns = f"Passed: {TOLERANCE} worse | {TOLERANCE} worse, a tenth answered anew | As good, a tenth answered anew"
    print(f"\n| Task or classes | Reviews | {columns} |\n|---|---:|---:|---:|---:|")
    for task, reviews in product(GATED, (1000, 5000)):
        changes = (TOLERANCE, 0.0), (TOLERANCE, 0.1), (0.0, 0.1)
        rates = (passes(task, reviews, loss, redrawn, trials) for loss, redrawn in changes)
        print(f"| {str(task).upper()} | {reviews:,} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main()
