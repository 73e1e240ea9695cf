"""What a team's reviews and KazSAnDRA's are worth to a linear baseline, alone and together.

python -m benchmarks.pools [--task pc] [--model svm] [--rows 500] [--seed 0] [--team market]

Each team's labelled rows are drawn from the validation split, and the rest of its reviews there are scored.
"""

import random
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd

import runner
from runner.data.datasets.sources import validation_reviews
from runner.spec.run_spec import RunSpec
from runner.tasks import TASKS, Label, Review

_ASKS = re.compile("бірақ|бирак|керек", re.IGNORECASE)  # "but", "needs"

# Each gives a review's label, or None if the review is not the team's. The second argument is the lowest label.
TEAMS: dict[str, Callable[[Review, Label], Label | None]] = {
    "alike": lambda review, _: review.label,
    "market": lambda review, _: review.label if review.domain == "market" else None,
    "relabelled": lambda review, lowest: lowest if _ASKS.search(review.text) else review.label,
}


@click.command()
@click.option("--task", default="pc")
@click.option("--model", default="svm")
@click.option("--rows", default=500)
@click.option("--seed", default=0)
@click.option("--team", "teams", type=click.Choice([*TEAMS]), multiple=True, default=[*TEAMS])
def main(task: str, model: str, rows: int, seed: int, teams: list[str]) -> None:
    print("| Team | Scored | Own | Public | Both |\n|---|--:|--:|--:|--:|")
    for team in teams:
        found = (
            (each.text, TEAMS[team](each, TASKS[task].labels[0])) for each in validation_reviews(RunSpec(task=task))
        )
        reviews = [(text, label) for text, label in found if label is not None]
        random.Random(seed).shuffle(reviews)
        own, scored = (pd.DataFrame(part, columns=["text", "label"]) for part in (reviews[:rows], reviews[rows:]))
        scores = [_score(model, task, scored, pool) for pool in ([own], ["kazsandra"], [own, "kazsandra"])]
        print(f"| {team} | {len(scored):,} | {' | '.join(scores)} |", flush=True)


def _score(model: str, task: str, scored: pd.DataFrame, pool: object) -> str:
    with TemporaryDirectory() as folder:
        try:
            result = runner.baseline(model, task=task, data=scored, pool=pool, out=Path(folder, "run"))
        except runner.InputError as error:  # a few rows may lack a class
            click.echo(error, err=True)
            return "–"
        return f"{result.metrics['macro_f1']:.3f}"


if __name__ == "__main__":
    main()
