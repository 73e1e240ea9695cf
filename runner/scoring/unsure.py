"""The labels that a minimum confidence leaves for a person to read."""

from collections.abc import Sequence

from runner.scoring.totals import weight_of
from runner.store.records import Prediction, Unsure


def is_unsure(prediction: Prediction, minimum: float | None) -> bool:
    """A row without a readable label has a status of its own."""
    return minimum is not None and prediction.status == "ok" and (prediction.confidence or 0) < minimum


def unsure_of(predictions: Sequence[Prediction], minimum: float | None) -> Unsure | None:
    """Of reviews with gold labels. None without a minimum or a confidence."""
    if minimum is None or all(each.confidence is None for each in predictions):
        return None
    unsure = sum(weight_of(each) for each in predictions if is_unsure(each, minimum))
    rest = [each for each in predictions if each.status == "ok" and not is_unsure(each, minimum)]
    right = sum(weight_of(each) for each in rest if each.prediction == each.gold)
    accuracy = right / sum(map(weight_of, rest)) if rest else None
    return Unsure(minimum, unsure / sum(map(weight_of, predictions)), accuracy)
