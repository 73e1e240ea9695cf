"""What a baseline learns from: its training reviews and, for early stopping, reviews that it does not train on."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace

from runner.data.cleaning import clean, twin_key
from runner.data.datasets.pools import Public, parts, weighted
from runner.data.datasets.sources import training_reviews, validation_reviews
from runner.data.sampling import resampled, stratified_sample
from runner.data.spelling import as_learnt
from runner.digest import digest
from runner.errors import InputError
from runner.spec.defaults import default_train
from runner.spec.run_spec import RunSpec, Text
from runner.tasks import Label, Review, Task

HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Examples:
    train: list[Review]
    stopping: list[Review] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.train) + len(self.stopping)

    def exceeds(self, size: int) -> bool:
        """An oversampled set's copies count once."""
        return len({*self.train, *self.stopping}) > size

    def labels(self, task: Task) -> list[Label]:
        """Those that a model can learn, in the task's order."""
        present = {each.label for each in self.train}
        return [label for label in task.labels if label in present]

    def without(self, twins: Container[str]) -> "Examples":
        parts = self.train, self.stopping
        return Examples(*([each for each in part if twin_key(each.text) not in twins] for part in parts))


@dataclass(frozen=True, kw_only=True)
class Sample(Examples):
    """What --train-size leaves of a larger pool."""

    labelled: int  # its size before any review was resampled or held out


def training_source(spec: RunSpec) -> str:
    """Where the training reviews come from: "file" if any do, or else "sample" or "kazsandra"."""
    return "file" if spec.pool_files else str(spec.public_pool)


def collected(spec: RunSpec) -> Examples:
    """The rows before any are resampled or held out. KazSAnDRA's sets come resampled."""
    return Examples(training_reviews(spec if training_source(spec) == "kazsandra" else replace(spec, train="ib")))


def collected_with_stopping(spec: RunSpec, count: int | None) -> Examples:
    """With the training data's own validation split, if it has one. Never with the scored file."""
    source = training_source(spec)
    return Examples(collected(spec).train, [] if source == "file" else stopping_reviews(spec, source, count))


def for_training(spec: RunSpec, rows: Examples) -> Examples:
    task = spec.loaded_task
    present = rows.labels(task)
    # Of many topics, a file may lack some. One that lacks a part of a rating scale is more likely on another scale.
    if len(present) < (len(task.labels) if task.ratings else 2):
        missing = " or ".join([str(label) for label in task.labels if label not in present][:5])
        needed = "every class" if task.ratings else "two classes"
        raise InputError(f"{spec.pool_name} has no review labelled {missing}: training needs {needed}.")
    way = spec.train or default_train(spec.pool)
    if spec.train_size and rows.exceeds(spec.train_size):
        drawn = _drawn(list(dict.fromkeys(rows.train)), spec.train_size, spec.seed)
        rows = Sample(drawn, labelled=len(drawn))
    # A sample of the published RUS set has equal classes, and one of the ROS set has lost its copies.
    if training_source(spec) == "kazsandra" and not (isinstance(rows, Sample) and way == "ros"):
        return rows
    return replace(rows, train=weighted(resampled(rows.train, way, spec.seed)))


def _drawn(reviews: Sequence[Review], count: int, seed: int) -> list[Review]:
    """One of each class, then in proportion, and public ones after the user's. A larger sample contains a smaller one.

    A review's turn does not depend on the others, so leaving twins out of a pool only replaces them in its sample.
    """
    classes: defaultdict[tuple[bool, Label | None], list[tuple[str, int]]] = defaultdict(list)
    for index, each in enumerate(reviews):
        classes[isinstance(each, Public), each.label].append((digest([seed, each.id, each.text]), index))
    turns = sorted(
        (rank > 0 or (public and (False, label) in classes), public, (rank + 0.5) / len(members), draw, index)
        for (public, label), members in classes.items()
        for rank, (draw, index) in enumerate(sorted(members)[:count])
    )
    return [reviews[index] for index in sorted(index for *_, index in turns[:count])]


def with_early_stopping(spec: RunSpec, rows: Examples, count: int | None) -> Examples:
    """A part is held out of a user's file, which has no validation split, and of a sample, which may not grow."""
    examples = for_training(spec, rows)
    if training_source(spec) != "file" and not isinstance(examples, Sample):
        return examples

    train = examples.train
    # Whole groups of twins are held out, since oversampling repeats reviews.
    *own, distinct = parts(list({clean(each.text): each for each in train}.values()))
    held = stratified_sample(distinct, count or max(1, round(HELD_OUT_SHARE * len(distinct))), spec.seed)
    for few in own:  # beside public ones
        held += stratified_sample(few, int(HELD_OUT_SHARE * len(few)), spec.seed)
    held_texts = {clean(each.text) for each in held}
    rest = [each for each in train if clean(each.text) not in held_texts]
    if {each.label for each in rest} != {each.label for each in train}:
        source = f"--train-size {spec.train_size}" if isinstance(examples, Sample) else spec.pool_name
        raise InputError(
            f"{source} has too few reviews to hold out {len(held):,} for early stopping and train on every class: "
            "add reviews, or lower --option early_stopping_reviews."
        )
    return replace(examples, train=rest, stopping=held)


def stopping_reviews(spec: RunSpec, source: str, count: int | None) -> list[Review]:
    """With a fixed seed, because the choice of reviews to score must not change the model."""
    return validation_reviews(replace(spec, data=source, sample_seed=0), count)


def texts_of(reviews: Sequence[Review], text: Text | None) -> list[str]:
    """As a model learns from them."""
    return [as_learnt(each.text, text) for each in reviews]
