"""Finding scored reviews that a model has already been trained on, label and all."""

from collections.abc import Collection, Sequence

from runner.data.cleaning import clean
from runner.digest import digest
from runner.errors import InputError
from runner.scoring.metrics import confusion, encode, macro_f1
from runner.spec import RunSpec
from runner.store.records import Prediction
from runner.tasks import Review, Task

FEW = 10  # so many can be stock phrases, however small the file


def fingerprint(review: Review) -> int:
    """Equal for twins with one label. Reviews of emoji alone clean to nothing, and are not all twins."""
    return int(digest([clean(review.text) or review.text, review.label])[:13], 16)


def already_seen(spec: RunSpec, source: str, reviews: Sequence[Review], seen: Collection[int]) -> list[bool]:
    """Which reviews were trained on. Common phrases recur in any data, but most of a file does not."""
    if source == spec.data == "kazsandra":
        return []  # the paper's splits are scored as published, so that the figures can be compared
    repeats = [each.label is not None and fingerprint(each) in seen for each in reviews]
    if sum(repeats) > max(len(reviews) / 2, FEW):
        raise InputError(
            f"{sum(repeats):,} of the {len(reviews):,} scored reviews are in the training data with the same label, "
            "so the score would mean nothing: score reviews that the model has not been trained on."
        )
    return repeats


def overlap_warning(task: Task, predictions: Sequence[Prediction], repeats: Sequence[bool]) -> str:
    def score(part: Sequence[Prediction]) -> float:
        gold, predicted = encode(task, [each.gold for each in part]), encode(task, [each.prediction for each in part])
        return float(macro_f1(confusion(gold, predicted, len(task.labels))))

    unseen = [each for each, repeat in zip(predictions, repeats, strict=True) if not repeat]
    return (
        f"{sum(repeats):,} of {len(repeats):,} reviews are also in the training data with the same label, which "
        f"flatters the model: its uncalibrated macro-F1 is {score(predictions):.4f} with them"
        + (f", and {score(unseen):.4f} without." if unseen else ".")
    )
