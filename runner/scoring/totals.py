"""Totals and means over predictions. One unknown part makes a cost unknown."""

from collections.abc import Iterable, Sequence
from itertools import compress
from operator import mul
from statistics import fmean

from msgspec import structs

from runner.exchange import Usage
from runner.store.records import UNANSWERED, Cost, Prediction, WeightedPrediction


def total_usd(amounts: Iterable[float | None]) -> float | None:
    listed = list(amounts)
    return None if None in listed else sum(filter(None, listed), 0.0)


def total_usage(usages: Iterable[Usage | None]) -> Usage | None:
    counted = [structs.astuple(usage) for usage in usages if usage is not None]
    return Usage(*map(sum, zip(*counted, strict=True))) if counted else None


def mean_label_mass(predictions: Sequence[Prediction]) -> float | None:
    masses = [(each.label_mass, weight_of(each)) for each in predictions if each.label_mass is not None]
    return fmean(*zip(*masses, strict=True)) if masses else None


def escalated_share(predictions: Sequence[Prediction]) -> float:
    return fmean([each.escalated for each in predictions], list(map(weight_of, predictions)))


def cost_of(predictions: Sequence[Prediction], devices: float, tokens: Usage | None) -> Cost:
    """The totals are those of the predictions. The rates of weighted ones are those of their split."""
    usd = total_usd(each.cost_usd for each in predictions)
    seconds = sum(each.seconds for each in predictions)
    weights = list(map(weight_of, predictions))
    answered = sum(compress(weights, (each.status not in UNANSWERED for each in predictions)))
    all_usd = sum(map(mul, weights, (each.cost_usd or 0.0 for each in predictions)))
    all_seconds = sum(map(mul, weights, (each.seconds for each in predictions)))
    return Cost(
        usd=usd,
        usd_per_1000=1000 * all_usd / answered if usd is not None and answered else None,
        tokens=tokens,
        seconds=seconds or None,
        device_seconds=seconds * devices or None,
        reviews_per_second=answered / all_seconds if seconds else None,
        prefix_cache_share=tokens.cached / tokens.input if tokens and tokens.input else None,
    )


def weight_of(prediction: Prediction) -> float:
    return prediction.weight if isinstance(prediction, WeightedPrediction) else 1.0
