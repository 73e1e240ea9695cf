import csv
import random

import pytest

from runner.spec import RunSpec
from runner.tasks import TASKS, Review

MOODS = ("жаман", "нашар", "орташа", "жақсы", "керемет")
FILLERS = ("бұл", "ойын", "тауар", "кітап", "маған", "өте", "екен", "қосымша", "дүкен", "бүгін", "тағы", "осы")


def spec_of(model, **settings):
    return RunSpec(backend="baseline", model=str(model), **settings)


def made_up_reviews(task, per_class, seed=0):
    """Each has one word that gives its label away, among words that do not."""
    labels = TASKS[task].labels
    moods = MOODS if task == "sc" else (MOODS[0], MOODS[-1])
    counts = [per_class] * len(labels) if isinstance(per_class, int) else per_class
    draw = random.Random(seed)
    reviews = []
    for label, mood, count in zip(labels, moods, counts, strict=True):
        for _ in range(count):
            words = [mood, *draw.choices(FILLERS, k=draw.randint(4, 7))]
            draw.shuffle(words)
            reviews.append(Review(f"{seed}-{len(reviews)}", " ".join(words), label))
    return reviews


def accuracy(outcome):
    return sum(each.prediction == each.gold for each in outcome.predictions) / len(outcome.predictions)


@pytest.fixture
def write_reviews(tmp_path):
    def write(reviews, name="train.csv"):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "text", "label"), *((r.id, r.text, r.label) for r in reviews)])
        return str(tmp_path / name)

    return write
