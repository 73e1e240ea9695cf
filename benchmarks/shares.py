"""Do the intervals of `label`'s shares cover the truth? A seeded simulation on the predictions of real runs.

python -m benchmarks.shares RUN...

Each trial draws the measured reviews and the labelled rows independently, with replacement, from a run's predictions.
The truth is the share of the drawn rows' gold labels. A run of five ratings is also tried as three classes.
"""

from collections.abc import Callable
from functools import partial
from itertools import product

import click
import numpy as np

from runner.scoring.metrics import Counts, Floats, confusion, encode
from runner.scoring.score import counts_of
from runner.scoring.shares import CROSS_FITTED_WEIGHT, estimate_shares
from runner.store.runs import Run, load_run
from runner.systems.calibration import evidence_of, fit
from runner.systems.cross_fitting import FOLDS

MEASURED = 200, 2000, 10_000
EVENLY = 1000  # as with --margin, which takes more of the rare classes
CASES = list(product((100, 200_000), (False, True)))  # rows, and whether their mix is shifted
THREE = np.eye(4)[[0, 0, 1, 2, 2, 3]]  # ratings 1-2, 3 and 4-5, and no label


def measure(counts: Counts, reviews: int, trials: int, evenly: bool = False) -> Counts:
    generator, sizes = np.random.default_rng(reviews), counts.sum(1)
    mix = np.ones(len(sizes)) / len(sizes) if evenly else sizes / sizes.sum()
    return generator.multinomial(generator.multinomial(reviews, mix, trials), counts / sizes[:, None])


def simulate(counts: Counts, measured: Counts, rows: int, shifted: bool) -> tuple[Floats, Floats]:
    """Each class's coverage and mean width. A shifted mix is drawn evenly from all mixes, anew in each trial."""
    generator, counts = np.random.default_rng([rows, shifted]), np.broadcast_to(counts, measured.shape)
    sizes = counts.sum(2)
    mixes = generator.dirichlet(np.ones(sizes.shape[1]), len(sizes)) if shifted else sizes / sizes[0].sum()
    gold = generator.multinomial(rows, mixes)
    _, low, high, _ = estimate_shares(measured, generator.multinomial(gold, counts / sizes[..., None]).sum(1))
    return ((low <= gold / rows) & (gold / rows <= high)).mean(0), (high - low).mean(0)


def calibrate(run: Run, reviews: int, seed: int) -> list[Counts]:
    """Confusion counts of biases fitted on a sample: on the whole run, on that sample, and cross-fitted on it."""
    evidence, gold = evidence_of(run.task, [run.predictions]), encode(run.task, (each.gold for each in run.predictions))
    drawn = np.random.default_rng(seed).integers(len(gold), size=reviews)
    drawn = drawn[gold[drawn].argsort(kind="stable")]

    def counts(fitted: Counts, *scored: Counts) -> list[Counts]:
        labels = fit(evidence[fitted], gold[fitted]).probabilities(evidence).argmax(1)
        return [confusion(gold[each], labels[each], evidence.shape[1]) for each in scored]

    folds = [counts(np.delete(drawn, np.s_[fold::FOLDS]), drawn[fold::FOLDS])[0] for fold in range(FOLDS)]
    return [*counts(drawn, np.arange(len(gold)), drawn), np.sum(folds, axis=0)]


def report(name: str, measured: str, case: Callable[[int, bool], tuple[Floats, Floats]]) -> None:
    covered, widths = np.array([case(*each) for each in CASES]).swapaxes(0, 1)
    cells = (f"{coverage:.1%}, {width:.2f}" for coverage, width in zip(covered.mean(1), widths.mean(1), strict=True))
    print(f"| {name} | {measured} | {' | '.join(cells)} | {covered.min():.1%} |", flush=True)


@click.command(help=__doc__)
@click.argument("runs", nargs=-1, required=True)
@click.option("--trials", default=1000, help="For each figure.")
@click.option("--calibrate", "fitted", default=0, help="Instead, fit biases on this many measured reviews.")
def main(runs: tuple[str, ...], trials: int, fitted: int) -> None:
    cases = [f"{rows:,} rows, {'shifted' if shifted else 'same'} mix" for rows, shifted in CASES]
    print("Coverage and width, as means over the classes.\n")
    print(f"| System | Measured | {' | '.join(cases)} | Worst class |\n|---|{'--:|' * (len(cases) + 2)}")
    for run in map(load_run, runs):
        name, counts = f"{run.summary.name}, {run.task.name}", counts_of(run.score)
        if fitted:
            true, final, crossed = np.stack([calibrate(run, fitted, seed) for seed in range(trials)], axis=1)
            ways = {"final fit": final, "cross-fitted": crossed, "discounted": CROSS_FITTED_WEIGHT * crossed}
            for way, measured in ways.items():
                report(name, f"{fitted:,}, {way}", partial(simulate, true, measured))
            continue
        tasks = {name: counts}
        if run.task.labels == (1, 2, 3, 4, 5):
            tasks[f"{name} as pc3"] = THREE[:5, :3].T @ counts @ THREE
        for (name, counts), reviews in product(tasks.items(), (*MEASURED, EVENLY)):
            measured = measure(counts, reviews, trials, evenly := reviews == EVENLY)
            report(name, f"{reviews:,}{', evenly' * evenly}", partial(simulate, counts, measured))


if __name__ == "__main__":
    main()
