"""`Result.predict` with an svm on KazSAnDRA, beside a plain scikit-learn pipeline with n-grams of the same sizes.

python -m benchmarks.predict [--task sc] [--run FOLDER ...]
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import runner
from runner.data.datasets.kazsandra import published_reviews

Predict = Callable[[list[str]], object]
ROUNDS, SINGLES = 3, 200  # the systems take turns, and each round has reviews that none has met


def pipeline(task: str) -> Predict:
    train = published_reviews(task, "train_rus")
    characters = TfidfVectorizer(analyzer="char", ngram_range=(1, 6), min_df=2)
    model = make_pipeline(make_union(characters, TfidfVectorizer(ngram_range=(1, 2), min_df=2)), LinearSVC(C=0.3))
    predict: Predict = model.fit([each.text for each in train], [each.label for each in train]).predict
    return predict


def seconds(predict: Predict, texts: Sequence[str]) -> float:
    """Of all this process's threads, so that other programs do not count."""
    started = time.process_time()
    predict(list(texts))
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.predict", description=__doc__)
    parser.add_argument("--task", default="pc", choices=["pc", "sc"])
    parser.add_argument("--run", action="append", metavar="FOLDER", help="time these runs, and train no svm")
    arguments = parser.parse_args()
    task = arguments.task

    with TemporaryDirectory() as folder:
        runs = {each: runner.load(each) for each in arguments.run or ()} or {
            name: runner.baseline("svm", task=task, calibrate=count, out=Path(folder, str(count)))
            for name, count in (("svm", 0), ("svm, calibrated", 5000))
        }
        systems = {**{name: run.predict for name, run in runs.items()}, "scikit-learn": pipeline(task)}
        texts = [review.text for part in ("valid", "test") for review in published_reviews(task, part)]
        for predict in systems.values():
            predict(["Өте жақсы"])
        singles, batches = ({name: list[float]() for name in systems} for _ in range(2))
        for turn in range(ROUNDS):
            batch = texts[turn::ROUNDS]
            for name, predict in systems.items():
                singles[name] += (1000 * seconds(predict, [text]) for text in batch[:SINGLES])
                batches[name].append(len(batch) / seconds(predict, batch))

    print("| System | One review, ms | Slowest 1%, ms | Reviews/s in a batch |\n|---|---|---|---|")
    for name, times in singles.items():
        print(f"| {name} | {median(times):.2f} | {quantiles(times, n=100)[-1]:.2f} | {median(batches[name]):,.0f} |")


if __name__ == "__main__":
    main()
