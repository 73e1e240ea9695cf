"""Do the intervals cover the truth, and does the paired test keep its level? A seeded simulation.

Systems are drawn from the paper's RemBERT confusion matrices, which have KazSAnDRA's class shares.
"""

import click
import numpy as np
from scipy.optimize import brentq

from runner.baselines.published import published
from runner.scoring.intervals import macro_f1_interval
from runner.scoring.metrics import Floats, confusion, macro_f1
from runner.scoring.paired import paired_test

AGREEMENT = 0.6  # how often the second system simply repeats the first
DRAWS = 2000


def true_f1(shares: Floats) -> float:
    return float(macro_f1(np.pad(shares, ((0, 0), (0, 1)))))


def equal_but_unlike(shares: Floats) -> Floats:
    """A system with the same macro-F1 that errs otherwise: it calls far more reviews the lowest class."""
    leaning = 0.85 * shares
    leaning[:, 0] += 0.15 * shares.sum(1)

    def improved(amount: float) -> Floats:
        return np.asarray((1 - amount) * leaning + amount * np.diag(shares.sum(1)))

    return improved(brentq(lambda amount: true_f1(improved(amount)) - true_f1(shares), 0, 1))


def simulate(task: str, reviews: int, trials: int, seed: int = 0) -> dict[str, float]:
    first = np.array(published(task).best_confusion, dtype=float)
    first /= first.sum()
    classes, gold_shares = len(first), first.sum(1)[:, None, None]
    alike = first[:, :, None] * (AGREEMENT * np.eye(classes) + (1 - AGREEMENT) * first[:, None, :] / gold_shares)
    unlike = first[:, :, None] * equal_but_unlike(first)[:, None, :] / gold_shares
    generator = np.random.default_rng(seed)
    outcomes = []
    for _ in range(trials):
        samples = [
            np.unravel_index(generator.choice(joint.size, reviews, p=joint.ravel()), joint.shape)
            for joint in (alike, unlike)
        ]
        low, high = macro_f1_interval(confusion(samples[0][0], samples[0][1], classes), DRAWS)
        same, other = (paired_test(gold, a, b, classes, DRAWS) for gold, a, b in samples)
        covered = low <= true_f1(first) <= high, same.interval[0] <= 0 <= same.interval[1]
        outcomes.append([*covered, same.p_value < 0.05, other.p_value < 0.05])
    names = "Score covered", "Difference covered", "Rejected, alike", "Rejected, unlike"
    return dict(zip(names, np.mean(outcomes, axis=0).tolist(), strict=True))


@click.command(help=__doc__)
@click.option("--trials", default=2000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(trials: int, seed: int) -> None:
    rates = {(task, size): simulate(task, size, trials, seed) for task in ("pc", "sc") for size in (500, 17516)}
    print(f"| Task | Reviews | {' | '.join(rates['pc', 500])} |\n|---|{'---:|' * 5}")
    for (task, size), found in rates.items():
        print(f"| {task.upper()} | {size:,} | {' | '.join(f'{rate:.1%}' for rate in found.values())} |")


if __name__ == "__main__":
    main()
