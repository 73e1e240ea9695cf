"""The reviews that a run scores, calibrates on and learns from, wherever they come from."""

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from runner.data.datasets.kazsandra import published_reviews, source_task
from runner.data.datasets.own import own_reviews
from runner.data.datasets.pools import Public, joined
from runner.data.datasets.published import published
from runner.data.datasets.reviewset import ReviewSet
from runner.data.sampling import FEWEST, margin_order, resampled, stratified_order, stratified_sample
from runner.digest import digest
from runner.errors import InputError
from runner.spec.defaults import default_train
from runner.spec.run_spec import BUILT_IN, RunSpec, files_in
from runner.tasks import Label, Review, Task


def scored_reviews(spec: RunSpec) -> ReviewSet:
    """With --margin, the whole split: how much of it is scored depends on the answers."""
    if spec.split == "valid" and not has_splits(spec):
        raise InputError(f"{spec.data} has no splits: leave out --split valid, or pass your validation file as --data.")
    whole = _split(spec, spec.split)
    limit = spec.limit if spec.margin is None else None
    return replace(whole, reviews=stratified_sample(whole.reviews, limit, spec.sample_seed))


def sample_order(spec: RunSpec) -> list[Review]:
    """The whole split, in the order in which a growing sample takes it."""
    reviews, seed = _split(spec, spec.split).reviews, spec.sample_seed
    if spec.margin is None:
        return [reviews[place] for place in stratified_order(reviews, seed)]
    fewest = FEWEST if spec.margin else 0  # with --margin 0, no interval is looked at
    return [reviews[place] for place in margin_order(reviews, spec.loaded_task.labels, seed, fewest)]


def class_sizes(spec: RunSpec) -> list[int] | None:
    """Of the split, in the task's order, where --margin weights a sample back to it."""
    if spec.margin is None:
        return None
    sizes = Counter(each.label for each in scored_reviews(spec).reviews)
    return [sizes[label] for label in spec.loaded_task.labels]


def validation_reviews(spec: RunSpec, count: int | None = None) -> list[Review]:
    """A sample of the valid split, or of the whole of a user's file."""
    return stratified_sample(_split(spec, "valid").reviews, count, spec.sample_seed)


def training_reviews(spec: RunSpec) -> list[Review]:
    """A baseline's training set, or the pool that an LLM's shots come from."""
    way = spec.train or default_train(spec.pool)
    if spec.pool_files:
        reviews = own_reviews(spec, "pool").reviews
        if spec.public_pool:
            reviews = list(joined(_public_part(spec), tuple(reviews)))
    elif spec.public_pool == "sample":
        reviews = _built_in(spec, "sample", "train", "--pool").reviews
    else:
        reviews = _built_in(spec, "kazsandra", f"train_{way}", "--pool").reviews
        # Where a task joins ratings, the published set's equal classes are no longer equal.
        return resampled(reviews, way, 0) if _is_derived(spec.loaded_task) else reviews
    return resampled(reviews, way if spec.backend == "baseline" else "ib", spec.seed)


def training_counts(spec: RunSpec) -> list[int]:
    """Each class's reviews in the training data as collected, before resampling. The user's, if there are any."""
    task, counts = spec.loaded_task, Counter[Label | None]()
    if spec.pool_files:
        counts.update(each.label for each in own_reviews(spec, "pool").reviews)
    elif spec.public_pool == "sample":
        counts.update(each.label for each in training_reviews(replace(spec, train="ib")))
    elif not _is_derived(task):
        return published(task.name).training_counts
    else:
        _require_ratings(task, "--pool")
        for rating, count in enumerate(published(source_task(task)).training_counts, 1):
            counts[task.ratings.get(rating)] += count
    return [counts[label] for label in task.labels]


def majority_label(spec: RunSpec) -> Label:
    """Of the training data, never of the reviews being scored. The last label wins a tie."""
    counts, labels = training_counts(spec), spec.loaded_task.labels
    return max(labels, key=lambda label: (counts[labels.index(label)], label == labels[-1]))


def save_reviews(spec: RunSpec, setting: str, folder: Path) -> dict[str, Path]:
    """A copy of the reviews in the user's --data or --pool, without the file's other columns."""
    if not files_in(getattr(spec, setting)):
        return {}
    (folder / f"{setting}.json").write_bytes(msgspec.json.encode(own_reviews(spec, setting)))
    return {setting: folder / f"{setting}.json"}


def has_splits(spec: RunSpec) -> bool:
    return spec.data in BUILT_IN


def reviews_digest(spec: RunSpec, reviews: Sequence[Review]) -> str:
    return digest([spec.loaded_task.key, [(each.id, each.text, each.label) for each in reviews]])


def _split(spec: RunSpec, split: str) -> ReviewSet:
    return _built_in(spec, spec.data, split, "--data") if has_splits(spec) else own_reviews(spec, "data")


def _public_part(spec: RunSpec) -> tuple[Review, ...]:
    """Of KazSAnDRA, the undersampled set whatever --train says: its class shares would not be the user's anyway."""
    alone = replace(spec, pool=spec.public_pool, train="rus" if spec.public_pool == "kazsandra" else "ib")
    return tuple(Public(each.id, each.text, each.label, each.domain) for each in training_reviews(alone))


def _built_in(spec: RunSpec, source: str, part: str, flag: str) -> ReviewSet:
    task = spec.loaded_task
    _require_ratings(task, flag)
    if source == "sample":
        with (Path(__file__).parent / "sample" / f"{part}.csv").open(encoding="utf-8", newline="") as file:
            rows = csv.DictReader(file)
            return _by_rating(task, (Review(row["id"], row["text"], int(row["label"]), row["domain"]) for row in rows))
    reviews = published_reviews(source_task(task), part, spec.data_dir)
    return _by_rating(task, reviews) if _is_derived(task) else ReviewSet(reviews)


def _by_rating(task: Task, rated: Iterable[Review]) -> ReviewSet:
    reviews = (Review(each.id, each.text, task.ratings.get(int(each.label or 0)), each.domain) for each in rated)
    return ReviewSet.of(list(reviews))


def _is_derived(task: Task) -> bool:
    return source_task(task) != task.name


def _require_ratings(task: Task, flag: str) -> None:
    if not task.ratings:
        needed = "reviews to score" if flag == "--data" else "reviews for shots, training or a majority class"
        raise InputError(
            f"The task {task.name} has no built-in {needed}: give your own labelled file with {flag}. "
            "KazSAnDRA and the sample serve only tasks that have `ratings`."
        )
