"""The chance that a label is right, fitted on held-out reviews. It changes no label.

A logistic regression rescales the log-probabilities to the classes' real shares. A beta calibration (Kull et al., 2017)
for each predicted class then bends what that leaves.
"""

from collections.abc import Callable, Sequence

import numpy as np

from runner.scoring.metrics import Codes, Floats, encode
from runner.store.records import Confidence, Prediction
from runner.systems.calibration import softmax
from runner.tasks import Task

LEAST_EVIDENCE = -20.0  # a probability of 0 says no more than this logarithm does
WEIGHT_PENALTY, BIAS_PENALTY, BEND_PENALTY = 1.0, 0.25, 5.0  # each draws its parameters to "no change"


def fit_confidence(task: Task, held_out: Sequence[Prediction], evidence: Floats) -> Confidence | None:
    """None unless reviews of two classes have a readable label. `evidence` is as `evidence_of` gives it."""
    rows = _readable(held_out)
    gold, called = (encode(task, (getattr(held_out[row], name) for row in rows)) for name in ("gold", "prediction"))
    if len(set(gold)) < 2:
        return None
    evidence = np.maximum(evidence[rows], LEAST_EVIDENCE)
    weights, biases = _fit_scale(evidence, gold)
    bends = _fit_bends(_logs(evidence, weights, biases, called), called, called == gold, len(biases))
    return Confidence(len(rows), weights.tolist(), biases.tolist(), bends.tolist())


def give_confidence(task: Task, predictions: Sequence[Prediction], evidence: Floats, fit: Confidence | None) -> None:
    if not fit or not (rows := _readable(predictions)):
        return
    called = encode(task, (predictions[row].prediction for row in rows))
    logs = _logs(np.maximum(evidence[rows], LEAST_EVIDENCE), np.array(fit.weights), np.array(fit.biases), called)
    for row, chance in zip(rows, _bent(logs, np.array(fit.bends)[called]).tolist(), strict=True):
        predictions[row].confidence = chance


def _readable(predictions: Sequence[Prediction]) -> list[int]:
    return [row for row, each in enumerate(predictions) if each.status == "ok"]


def _fit_scale(evidence: Floats, gold: Codes) -> tuple[Floats, Floats]:
    reviews, classes, parts = evidence.shape
    # As if one more review had shown every class, so that a few reviews without an error do not give certainty.
    truth = (np.eye(classes)[gold] * reviews + 1 / classes) / (reviews + 1)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        chances = softmax(evidence @ parameters[:parts] + parameters[parts:])
        slope = np.append(np.einsum("rc,rcp->p", chances - truth, evidence), (chances - truth).sum(0))
        return -float((truth * np.log(chances + 1e-300)).sum()), slope

    start = np.append(np.full(parts, 1 / parts), np.zeros(classes))
    fitted = _minimise(loss, start, np.repeat([WEIGHT_PENALTY, BIAS_PENALTY], [parts, classes]))
    return fitted[:parts], fitted[parts:]


def _logs(evidence: Floats, weights: Floats, biases: Floats, called: Codes) -> Floats:
    """For the rescaled chance c of each label: 1, log c and -log(1 - c)."""
    chance = softmax(evidence @ weights + biases)[np.arange(len(called)), called].clip(1e-6, 1 - 1e-6)
    return np.column_stack([np.ones(len(chance)), np.log(chance), -np.log1p(-chance)])


def _bent(logs: Floats, bends: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh((logs * bends).sum(1) / 2))  # the logistic function, without overflow


def _fit_bends(logs: Floats, called: Codes, right: Floats, classes: int) -> Floats:
    truth = (right * len(right) + 0.5) / (len(right) + 1)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        bends = parameters.reshape(classes, 3)[called]
        odds, slope = (logs * bends).sum(1), np.zeros((classes, 3))
        np.add.at(slope, called, (_bent(logs, bends) - truth)[:, None] * logs)
        return float((np.logaddexp(0, odds) - truth * odds).sum()), slope.ravel()

    return _minimise(loss, np.tile([0.0, 1.0, 1.0], classes), np.array(BEND_PENALTY)).reshape(classes, 3)


def _minimise(loss: Callable[[Floats], tuple[float, Floats]], start: Floats, penalty: Floats) -> Floats:
    from scipy.optimize import minimize

    def penalised(parameters: Floats) -> tuple[float, Floats]:
        (value, slope), moved = loss(parameters), parameters - start
        return value + float((penalty * moved**2).sum()) / 2, slope + penalty * moved

    return np.asarray(minimize(penalised, start, jac=True, method="L-BFGS-B").x)
