"""One bias per class, fitted for macro-F1 or to the shares of many classes; and for joined runs, one weight per run."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from runner.scoring.metrics import Codes, Floats, ratio
from runner.store.records import Calibration, Prediction
from runner.tasks import Task

# The best biases of one sample chase its noise. Their mean over reweighted copies of it carries over better.
REWEIGHTINGS = 16
ROUNDS = 4
UNSEEN_LABEL = 1e-6
MOST_SEARCHED = 5  # classes; with more, a search is slow and each has too few reviews for it
SHRINKAGE = 2  # a bias is halved where its square is this many times its variance


@dataclass(frozen=True)
class Adjustment:
    weights: Floats
    biases: Floats

    @classmethod
    def saved(cls, calibration: Calibration) -> Self:
        return cls(np.array(calibration.weights), np.array(calibration.biases))

    def probabilities(self, evidence: Floats) -> Floats:
        return softmax(evidence @ self.weights + self.biases)

    def relabelled(self, task: Task, predictions: Sequence[Prediction]) -> list[Prediction]:
        """Copies of a single system's predictions, as these biases label them."""
        copies = list(map(copy, predictions))
        relabel(task, copies, self.probabilities(evidence_of(task, [copies])))
        return copies


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(odds / odds.sum(-1, keepdims=True))


def _uncalibrated(prediction: Prediction) -> dict[str, float]:
    return prediction.raw_probabilities or prediction.probabilities or {}


def evidence_of(
    task: Task, parts: Sequence[Sequence[Prediction]], read: Callable[[Prediction], dict[str, float]] = _uncalibrated
) -> Floats:
    """Log-probabilities, as (review, class, part). A part with none for a review favours no class."""
    keys = [str(label) for label in task.labels]

    def row(prediction: Prediction) -> list[float]:
        known = read(prediction)
        # A label outside an API's top few is less likely than any inside them.
        unseen = min([UNSEEN_LABEL, *known.values()]) / 2 if len(known) < len(keys) else 0.0
        return [known.get(key, unseen) for key in keys]

    table = np.array([list(map(row, part)) for part in parts]).reshape(len(parts), len(parts[0]), len(keys))
    return np.asarray(np.log(np.maximum(table, 1e-30)).transpose(1, 2, 0))


def relabel(task: Task, predictions: Sequence[Prediction], probabilities: Floats) -> None:
    keys = [str(label) for label in task.labels]
    for each, row, best in zip(predictions, probabilities.tolist(), probabilities.argmax(1).tolist(), strict=True):
        if each.status == "ok":
            each.raw_probabilities = each.raw_probabilities or each.probabilities
            each.probabilities, each.prediction = dict(zip(keys, row, strict=True)), task.labels[best]


def fit(evidence: Floats, gold: Codes) -> Adjustment:
    weights = fit_weights(evidence, gold) if evidence.shape[-1] > 1 else np.ones(1)
    scores = evidence @ weights
    if scores.shape[1] > MOST_SEARCHED:
        return Adjustment(weights, shrunk_shares(scores, gold))
    start = match_shares(scores, gold, "linear")
    generator = np.random.default_rng(0)
    fits = [_climb(scores, gold, generator.exponential(size=len(gold)), start) for _ in range(REWEIGHTINGS)]
    return Adjustment(weights, np.mean(fits, axis=0))


def fit_weights(evidence: Floats, gold: Codes, least: float = 1e-4) -> Floats:
    """Logistic regression with a weight per part and a bias per class, in which every class counts the same.

    Every weight is positive: on a few reviews, the best fit can be the one that reverses a part.
    """
    from scipy.optimize import minimize

    _, classes, parts = evidence.shape
    importance = 1 / np.bincount(gold)[gold] / classes
    truth = np.eye(classes)[gold]

    def loss(parameters: Floats) -> tuple[float, Floats]:
        probabilities = Adjustment(parameters[:parts], parameters[parts:]).probabilities(evidence)
        error = (probabilities - truth) * importance[:, None]
        value = -importance @ np.log((probabilities * truth).sum(1) + 1e-300)
        return float(value), np.append(np.einsum("rc,rcp->p", error, evidence), error.sum(0))

    start = np.append(np.full(parts, 1 / parts), np.zeros(classes))
    bounds = [(least, 20.0)] * parts + [(-50.0, 50.0)] * classes
    return np.asarray(minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x[:parts])


def _thresholds(scores: Floats, biases: Floats, label: int) -> tuple[Floats, Codes]:
    """Per review, the bias above which `label` wins, and the class that wins below it."""
    others = scores + biases
    others[:, label] = -np.inf
    rival = others.argmax(1)
    return others[np.arange(len(rival)), rival] - scores[:, label], rival


def match_shares(scores: Floats, gold: Codes, quantile: Literal["hazen", "linear"] = "hazen") -> Floats:
    """Biases under which each class is predicted as often as it occurs: near the best, at any scale of scores.

    Hazen's quantile puts each threshold midway between two reviews.
    """
    biases = -scores.mean(0)
    shares = np.bincount(gold, minlength=len(biases)) / len(gold)
    for _ in range(3 * ROUNDS):
        for label, share in enumerate(shares):
            biases[label] = np.quantile(_thresholds(scores, biases, label)[0], share, method=quantile)
    return np.asarray(biases)


def shrunk_shares(scores: Floats, gold: Codes) -> Floats:
    """Biases that match the shares, each shrunk as far as it could be noise. A class with no review is never raised."""

    def matched(rows: Codes) -> Floats:
        biases = match_shares(scores[rows], gold[rows])
        return np.asarray(biases - np.median(biases[counts > 0]))

    counts, order = np.bincount(gold, minlength=scores.shape[1]), gold.argsort(kind="stable")
    biases, half, other = (matched(rows) for rows in (order, order[::2], order[1::2]))
    # The halves' disagreement gives the variance of one review. A class's falls with its count.
    variance = np.mean((half - other) ** 2 / 4 * (counts + 1)) / (counts + 1)
    biases = np.where(counts > 0, biases, np.minimum(biases, 0))
    return np.asarray(biases * ratio(biases**2, biases**2 + SHRINKAGE * variance))


def _climb(scores: Floats, gold: Codes, importance: Floats, start: Floats) -> Floats:
    """Coordinate ascent, trying every value of one bias at once."""
    biases, classes = start.copy(), len(start)
    true = np.bincount(gold, importance, classes)
    for label in [*range(classes)] * (ROUNDS if classes > 2 else 1):
        thresholds, rival = _thresholds(scores, biases, label)
        order = thresholds.argsort()
        thresholds, rival, truth, weight = thresholds[order], rival[order], gold[order], importance[order]
        # Entry i: the first i reviews have gone over to `label`.
        f1 = np.zeros(len(gold) + 1)
        for each in range(classes):
            called = weight if each == label else weight * (rival == each)
            running = np.cumsum(np.pad([called, called * (truth == each)], ((0, 0), (1, 0))), axis=1)
            predicted, hits = running if each == label else running[:, -1:] - running
            f1 += ratio(2 * hits, true[each] + predicted)
        # A bias far outside an unsure model's narrow scores would outweigh all the others in their mean.
        spread = thresholds.std()
        beyond = spread if 1e-6 < spread < 1 else 1
        edges = np.concatenate([[thresholds[0] - beyond], thresholds, [thresholds[-1] + beyond]])
        f1[np.diff(edges) < 1e-9] = -1  # no bias separates reviews with equal thresholds
        best = f1.argmax()
        biases[label] = (edges[best] + edges[best + 1]) / 2
    return np.asarray(biases - biases.mean())
