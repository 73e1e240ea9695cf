"""What a baseline learns from: its training reviews and, for early stopping, reviews that it does not train on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from runner.data.cleaning import clean
from runner.data.sources import stratified_sample, training_reviews, validation_reviews
from runner.errors import InputError
from runner.spec import RunSpec
from runner.tasks import TASKS, Review

HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Examples:
    train: list[Review]
    stopping: list[Review] = field(default_factory=list)


def training_source(spec: RunSpec) -> str:
    """Where the training reviews come from: "file", "sample" or "kazsandra"."""
    if spec.pool:
        return "file"
    return "sample" if spec.data == "sample" else "kazsandra"


def training_examples(spec: RunSpec) -> Examples:
    train = training_reviews(spec)
    missing = [str(label) for label in TASKS[spec.task].labels if all(each.label != label for each in train)]
    if missing:
        raise InputError(f"{spec.pool} has no review labelled {' or '.join(missing)}: training needs every class.")
    return Examples(train)


def with_early_stopping(spec: RunSpec, count: int | None) -> Examples:
    """The training data's own validation split, or a held-out part of a user's file. Never the scored file."""
    train = training_examples(spec).train
    source = training_source(spec)
    if source != "file":
        return Examples(train, stopping_reviews(spec, source, count))

    # Whole groups of twins are held out, since oversampling repeats reviews.
    distinct = list({clean(each.text): each for each in train}.values())
    held = stratified_sample(distinct, count or max(1, round(HELD_OUT_SHARE * len(distinct))), spec.seed)
    held_texts = {clean(each.text) for each in held}
    rest = [each for each in train if clean(each.text) not in held_texts]
    if {each.label for each in rest} != set(TASKS[spec.task].labels):
        raise InputError(
            f"{spec.pool} has too few reviews to hold out {len(held):,} for early stopping and train on every class: "
            "add reviews, or lower --option early_stopping_reviews."
        )
    return Examples(rest, held)


def stopping_reviews(spec: RunSpec, source: str, count: int | None) -> list[Review]:
    """With a fixed seed, because the choice of reviews to score must not change the model."""
    return validation_reviews(replace(spec, data=source, sample_seed=0), count)


def texts_of(reviews: Sequence[Review], text: str | None) -> list[str]:
    return [clean(each.text) if text == "cleaned" else each.text for each in reviews]
