"""No review is scored by a model that has seen it or its twin, whatever their labels."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from runner.data.cleaning import twin_key
from runner.data.datasets.pools import own_part
from runner.data.datasets.sources import scored_reviews, validation_reviews
from runner.data.sampling import stratified_folds
from runner.digest import digest
from runner.errors import InputError
from runner.spec.run_spec import RunSpec
from runner.systems.baselines.examples import Examples
from runner.tasks import Label, Review

FOLDS = 5
# The overlap is simply left out if each class keeps this share of its reviews, and this many.
LEAST_SHARE = 1 / 3
LEAST_REVIEWS = 3


def fingerprint(twin: str, label: Label | None) -> int:
    return int(digest([twin, label])[:13], 16)


def is_scoring(spec: RunSpec, source: str, reviews: Sequence[Review]) -> bool:
    """Labelling scores nothing, and built-in splits are scored as published so that figures can be compared."""
    return source != spec.data and any(each.label is not None for each in reviews)


def scored_twins(spec: RunSpec, reviews: Sequence[Review]) -> set[str]:
    scored = list(reviews)
    # A run's calibration reviews, and any sample of its scored ones, must meet the same models.
    if spec.limit or spec.margin or spec.calibrate:
        scored += scored_reviews(replace(spec, limit=None)).reviews
    if spec.calibrate:
        scored += validation_reviews(spec, spec.calibrate)
    return {twin_key(each.text) for each in scored}


def held_out_twins(spec: RunSpec, rows: Examples, keys: set[str]) -> list[set[str]]:
    """The twin keys that each model must not see: no set, one to leave out, or one for each fold."""
    overlap = [(each.label, key, key) for each in (*rows.train, *rows.stopping) if (key := twin_key(each.text)) in keys]
    if not overlap:
        return []
    rest = rows.without(keys)
    # Public reviews cannot make up for the user's, or the score would be of a model that had none of them.
    own = own_part(rest.train), own_part(rows.train)
    if _enough(rest.train, rows.train) and _enough(*own) and _enough(rest.stopping, rows.stopping):
        return [{key for _, _, key in overlap}]

    dealt = stratified_folds(overlap, FOLDS)
    folds = [{key for key in dealt if dealt[key] == fold} for fold in range(FOLDS)]
    classes = [{each.label for each in rows.without(fold).train} for fold in folds]
    for label in rows.labels(spec.loaded_task):
        # Of many topics, one with a single review is simply missed.
        if any(label not in left and (spec.loaded_task.ratings or len(left) < 2) for left in classes):
            raise InputError(
                f"The scored reviews overlap {spec.pool_name}, which has too few different reviews "
                f"labelled {label} to cross-validate: add some."
            )
    return folds


def refuse_seen(spec: RunSpec, reviews: Sequence[Review], seen: Collection[int]) -> None:
    labels, twins = spec.loaded_task.labels, {each.id: twin_key(each.text) for each in reviews}
    if ids := [id_ for id_, twin in twins.items() if any(fingerprint(twin, label) in seen for label in labels)]:
        raise InputError(
            f"{spec.model} was trained on {len(ids):,} of these {len(reviews):,} reviews or their twins "
            f"(id {', '.join(ids[:10])}{', ...' * (len(ids) > 10)}), and a kept model cannot be trained without them. "
            "Give the baseline's name as --model and its training file as --pool, or remove those reviews."
        )


def _enough(rest: Sequence[Review], whole: Sequence[Review]) -> bool:
    left, had = Counter(each.label for each in rest), Counter(each.label for each in whole)
    return all(left[label] >= max(LEAST_SHARE * count, min(count, LEAST_REVIEWS)) for label, count in had.items())
