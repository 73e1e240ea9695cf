"""How far `confidence` is from the share of labels that are right, on KazSAnDRA's test sets.

python -m benchmarks.confidence [RUN ...]
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from runner.backends.resources import Resources
from runner.data.datasets.sources import scored_reviews
from runner.spec.settings import make_spec
from runner.store.records import Prediction
from runner.store.runs import find_runs
from runner.systems.opening import open_labeller

BINS, FEWEST = 10, 1000


def calibration_error(confidence: Sequence[float], right: Sequence[bool]) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum(np.multiply(confidence, BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, np.subtract(confidence, right))).sum() / len(bins))


def measured() -> Iterator[tuple[str, list[Prediction]]]:
    for run in find_runs(sys.argv[1:]):
        yield str(run.folder), run.predictions
    for task in () if sys.argv[1:] else ("pc", "pc3", "sc"):
        for model in ("svm", "tfidf-lr"):
            spec = make_spec({"backend": "baseline", "model": model, "task": task})
            with Resources() as resources:
                for name, each in (("as `label` fits it", spec), ("--calibrate 2000", replace(spec, calibrate=2000))):
                    system = open_labeller(each, resources)
                    yield f"{task}, {model}, {name}", system.predict(scored_reviews(spec).reviews).predictions


def main() -> None:
    print(f"Calibration error for each label given to {FEWEST:,} reviews or more (the label's probability has)")
    for name, predictions in measured():
        cells = []
        for label in sorted({each.prediction for each in predictions if each.confidence is not None}, key=str):
            given = [each for each in predictions if each.prediction == label and each.confidence is not None]
            if len(given) >= FEWEST:
                right = [each.gold == label for each in given]
                fitted = calibration_error([each.confidence or 0 for each in given], right)
                plain = calibration_error([(each.probabilities or {}).get(str(label), 1) for each in given], right)
                cells.append(f"{label}: {fitted:.3f} ({plain:.3f}) of {len(given):,}")
        print(f"{name:36}", "; ".join(cells), flush=True)


if __name__ == "__main__":
    main()
