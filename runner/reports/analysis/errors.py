"""A run's errors, in the order in which to read them."""

from runner.store.records import UNANSWERED, Prediction
from runner.store.runs import Run
from runner.tasks import Label

UNREAD_SHARE = 4  # unread answers keep one place in so many, or confident errors would hide them all


def is_unread(each: Prediction) -> bool:
    """Even where the majority fallback then gave the right label."""
    return each.status not in UNANSWERED and (each.status != "ok" or each.prediction is None)


def is_wrong(each: Prediction) -> bool:
    return each.status == "ok" and each.prediction not in (each.gold, None)


def certainty(each: Prediction) -> float | None:
    """Its confidence, or else its top probability."""
    return max((each.probabilities or {}).values(), default=None) if each.confidence is None else each.confidence


def certainty_name(each: Prediction) -> str:
    return "probability" if each.confidence is None else "confidence"


def label_before_calibration(each: Prediction) -> str | None:
    """If calibration changed it."""
    raw = each.raw_probabilities or {}
    before = max(raw, key=raw.__getitem__, default=None)
    return None if each.prediction is None or before == str(each.prediction) else before


def worst_errors(run: Run, limit: int) -> list[Prediction]:
    """Wrong labels, the most certain first and then the furthest from gold, followed by the unread answers."""
    place: dict[Label | None, int] = {label: index * run.task.ordered for index, label in enumerate(run.task.labels)}

    def badness(each: Prediction) -> tuple[float, int]:
        return certainty(each) or 0.0, abs(place[each.gold] - place[each.prediction])

    wrong = sorted(filter(is_wrong, run.predictions), key=badness, reverse=True)
    unread = list(filter(is_unread, run.predictions))
    unread = unread[: max(limit - len(wrong), limit // UNREAD_SHARE, limit > 1)]
    return wrong[: limit - len(unread)] + unread
