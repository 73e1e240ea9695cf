"""Retrieval of similar shots on KazSAnDRA.

python -m benchmarks.retrieval speed   time and memory against scikit-learn's brute-force neighbours
python -m benchmarks.retrieval vote    whether folding finds better neighbours, by their vote on validation

Both sides' times include vectorising. The vote's intervals are not corrected for the number of rows.
"""

import multiprocessing
import random
import resource
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import click
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

from runner.data.datasets.kazsandra import published_reviews
from runner.data.folding import fold
from runner.data.forms import FORMS, writing_form
from runner.scoring.metrics import confusion, encode, macro_f1
from runner.scoring.paired import paired_test
from runner.systems.llm.prompting.shots.neighbours import NGRAM_RANGE, Neighbours, distinct_texts
from runner.tasks import TASKS

SHOTS = 5
IB_ROWS = 140_126
PEER_SHARE_OF_LARGE = 8  # on the large pool the peer searches for one query in this many

# Given a pool, queries and a stride, a system returns the seconds that it spent on the queries it could skip.
System = Callable[[list[str], list[str], int], float]


def ours(pool: list[str], queries: list[str], stride: int) -> float:
    Neighbours(pool).nearest(queries, SHOTS)
    return 0


def peer(pool: list[str], queries: list[str], stride: int, jobs: int) -> float:
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=NGRAM_RANGE, preprocessor=fold, dtype=np.float32)
    index = NearestNeighbors(metric="cosine", algorithm="brute", n_jobs=jobs).fit(vectorizer.fit_transform(pool))
    vectors = vectorizer.transform(queries)
    started = time.perf_counter()
    index.kneighbors(vectors[::stride], SHOTS + 1)  # one to spare, in case of a twin
    return time.perf_counter() - started


SYSTEMS: dict[str, System] = {
    "`nearest`": ours,
    "scikit-learn": partial(peer, jobs=1),
    "scikit-learn, `n_jobs=-1`": partial(peer, jobs=-1),
}


def large_pool() -> list[str]:
    """As many distinct texts as the IB file has rows: real reviews, topped up with halves of two reviews joined."""
    parts = [("sc", "train_rus"), ("sc", "valid"), ("pc", "train_rus"), ("pc", "valid"), ("pc", "test")]
    real = sorted({review.text for task, part in parts for review in published_reviews(task, part)})
    generator = random.Random(0)
    texts = list(real)
    while len(distinct := distinct_texts(texts)) < IB_ROWS:
        for _ in range(IB_ROWS - len(distinct) + 1000):
            first, second = (text.split() for text in generator.sample(real, 2))
            texts.append(" ".join(first[: -(-len(first) // 2)] + second[len(second) // 2 :]))
    return [texts[index] for index in distinct.values()][:IB_ROWS]


def measure(name: str, pool: list[str], queries: list[str], stride: int) -> tuple[float, float]:
    """Seconds, scaled up to all the queries, and this process's peak memory in GiB."""
    started = time.perf_counter()
    searching = SYSTEMS[name](pool, queries, stride)
    seconds = time.perf_counter() - started + searching * (stride - 1)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


@click.group()
def main() -> None:
    pass


@main.command()
def speed() -> None:
    queries = [review.text for review in published_reviews("sc", "test")]
    rus = [review.text for review in published_reviews("sc", "train_rus")]
    print("| Pool | System | Seconds | Times `nearest` | Peak GiB |\n|--:|---|--:|--:|--:|")
    for pool, stride in [(rus, 1), (large_pool(), PEER_SHARE_OF_LARGE)]:
        times = []
        for name in SYSTEMS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                seconds, memory = process.submit(measure, name, pool, queries, stride).result()
            times.append(seconds)
            print(f"| {len(pool):,} | {name} | {seconds:.1f} | {seconds / times[0]:.1f} | {memory:.2f} |", flush=True)
    print(f"\n{len(queries):,} queries. On the large pool, scikit-learn's search is timed on one query in {stride}.")


@main.command()
@click.option("--neighbours", default=15, show_default=True)
def vote(neighbours: int) -> None:
    print("| Task | Form | Reviews | Lower case | Folded | Gain (95% interval) |\n|---|---|--:|--:|--:|---|")
    for task in TASKS.values():
        pool, valid = (published_reviews(task.name, part) for part in ("train_rus", "valid"))
        pool_labels, gold = (encode(task, (review.label for review in reviews)) for reviews in (pool, valid))
        known, queries = ([review.text for review in reviews] for reviews in (pool, valid))
        searches = (Neighbours(known, spelling=spelling).nearest(queries, neighbours) for spelling in (str.lower, fold))
        plain, folded = (np.array([_majority(pool_labels[found].tolist()) for found in search]) for search in searches)
        forms = np.array([writing_form(review.text) for review in valid])
        slices = {"All": forms != ""} | {title: forms == form for form, title in FORMS.items() if form != "other"}
        for title, chosen in slices.items():
            classes = len(task.labels)
            before, after = (macro_f1(confusion(gold[chosen], votes[chosen], classes)) for votes in (plain, folded))
            low, high = paired_test(gold[chosen], folded[chosen], plain[chosen], classes).interval
            print(
                f"| {task.name.upper()} | {title} | {chosen.sum():,} | {before:.3f} | {after:.3f} "
                f"| {after - before:+.3f} ({low:+.3f} to {high:+.3f}) |"
            )


def _majority(labels: Sequence[int]) -> int:
    """A tie goes to the label of the nearer neighbour."""
    return Counter(labels).most_common(1)[0][0]


if __name__ == "__main__":
    main()
