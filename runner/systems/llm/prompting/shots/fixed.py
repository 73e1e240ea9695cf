"""One set of shots for all reviews."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Self

import msgspec

from runner.data.datasets.pools import own_part, parts
from runner.data.datasets.sources import training_counts, training_reviews
from runner.digest import digest
from runner.errors import InputError, explained
from runner.spec.run_spec import RunSpec
from runner.systems.llm.prompting.shots.folds import FOLDS, fingerprint, without_fold
from runner.systems.llm.prompting.shots.pool import Shots, TwinKey, check_pool, distinct, in_turn, require, twin_key
from runner.systems.llm.prompting.shots.screening import FIXED, screened
from runner.tasks import Label, Review

_MOST_LISTED = 10


class FixedShots(msgspec.Struct):
    """One seeded set for all reviews, so that their prompts share a prefix. A run folder keeps it as it is here."""

    select: str
    seed: int
    shots: Shots
    spares: Shots  # a twin gives way to the spare of its class, or failing that to the first
    pool_digest: str  # of a user's own pool
    screened_from: int = 0  # the reviews whose labels the screen read
    fingerprints: tuple[int, ...] = ()  # of a user's screened pool
    folds: "tuple[FixedShots, ...]" = ()  # the sets for scored reviews that are in it, once there are any

    @classmethod
    def drawn(cls, pool: Sequence[Review], spec: RunSpec) -> Self:
        check_pool(pool, spec)
        drawn = cls(
            spec.select, spec.seed, *_draw(pool, spec, bool(spec.screen)), digest(pool) if spec.pool_files else ""
        )
        if spec.screen:
            drawn.screened_from = len(pool)
            drawn.fingerprints = tuple(fingerprint(review, spec) for review in pool) if spec.pool_files else ()
        return drawn

    @property
    def drawn_from(self) -> Sequence[Review]:
        return self.shots + self.spares

    @property
    def labels_used(self) -> int:
        return self.screened_from or len(self.shots)

    def for_reviews(self, reviews: Sequence[Review], spec: RunSpec) -> Iterator[Shots]:
        key, seen = twin_key(spec.screen), set(self.fingerprints)
        twins = {key(shot.text): position for position, shot in enumerate(self.shots)}
        for review in reviews:
            if seen and review.label is not None and (mark := fingerprint(review, spec)) in seen:
                self.folds = self.folds or self._drawn_for_folds(spec)
                yield from self.folds[mark % FOLDS].for_reviews([review], spec)
            elif (position := twins.get(key(review.text))) is None:
                yield self.shots
            else:
                require(len(self.shots) - (not self.spares), len(self.shots))
                label = self.shots[position].label
                spare = next((each for each in self.spares if each.label == label), self.spares[0])
                yield (*self.shots[:position], spare, *self.shots[position + 1 :])

    def _drawn_for_folds(self, spec: RunSpec) -> "tuple[FixedShots, ...]":
        # A run folder has no copy of the pool, unless it needs one for something else.
        files = [spec.inputs["pool"]] if "pool" in spec.inputs else spec.pool_files
        pool = training_reviews(spec) if all(Path(file).is_file() for file in files) else []
        if digest(pool) != self.pool_digest:
            raise InputError(
                f"Some of these reviews were in {spec.pool_name}, so their shots must be screened without them, "
                "but that file has changed or is gone: name it again with --pool."
            )
        rests = (without_fold(pool, self.fingerprints, fold, spec) for fold in range(FOLDS))
        return tuple(FixedShots(self.select, self.seed, *_draw(rest or pool, spec, bool(rest)), "") for rest in rests)

    def warnings(self, spec: RunSpec) -> list[str]:
        found = Counter(shot.label for shot in self.shots)
        counts = {label: found[label] for label in spec.loaded_task.labels}
        fewest, most = min(counts.values()), max(counts.values())
        if self.select != "balanced" or most - fewest < 2:
            return []
        shown = counts if len(counts) <= _MOST_LISTED else sorted(counts, key=counts.__getitem__)[:_MOST_LISTED]
        listed = ", ".join(f"{counts[label]} labelled {label}" for label in shown)
        rest = f", and up to {most} of the other classes" if len(shown) < len(counts) else ""
        return [f"The pool has too few reviews of some classes to balance the shots: {listed}{rest}."]

    def save(self, folder: Path) -> dict[str, Path]:
        (folder / "shots.json").write_bytes(msgspec.json.encode(self))
        return {"shots": folder / "shots.json"}


def saved_shots(spec: RunSpec) -> FixedShots | None:
    """None also where spec.yaml was edited to ask for others."""
    if not (path := spec.inputs.get("shots")):
        return None
    try:
        with explained(f"read {path}"):
            saved = msgspec.json.decode(Path(path).read_bytes(), type=FixedShots)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise InputError(f"{path} is damaged: {error}.") from error
    if len(saved.folds) not in (0, FOLDS):
        raise InputError(f"{path} is damaged: it must have {FOLDS} folds, or none.")
    if any(shot.label not in spec.loaded_task.labels for each in (saved, *saved.folds) for shot in each.drawn_from):
        raise InputError(f"{path} has a label that the task {spec.loaded_task.name} lacks.")
    made_with = len(saved.shots), saved.select, saved.seed, bool(saved.screened_from)
    return saved if made_with == (spec.shots, spec.select, spec.seed, bool(spec.screen)) else None


def _draw(pool: Sequence[Review], spec: RunSpec, screens: bool) -> tuple[Shots, Shots]:
    """The shots and their spares."""
    generator, key = random.Random(spec.seed), twin_key(spec.screen)
    eligible = _screened(pool, spec) if screens else pool
    if (
        screens and spec.pool_files
    ):  # a review's turn does not depend on the others, so the folds' sets come out much alike
        shuffled = sorted(eligible, key=lambda review: digest([spec.seed, review.text]))
    else:
        shuffled = generator.sample(eligible, len(eligible))
    extra = 0
    if spec.select == "random":
        candidates = distinct(in_turn(parts(shuffled)), key)
    elif screens:
        # A model leans to the classes that have a shot more than the others, so those should be the likeliest.
        counts = _class_counts(pool, spec)
        candidates = _classes_in_turn(sorted(shuffled, key=lambda review: -counts[review.label]), key)
        extra = spec.shots % len({review.label for review in eligible})
    else:
        candidates = _classes_in_turn(shuffled, key)
    picked = list(islice(candidates, spec.shots))
    if extra:  # it leans to the last shots too, so the extra ones go first
        picked = picked[-extra:] + picked[:-extra]
    else:
        generator.shuffle(picked)
    texts, classes = {key(shot.text) for shot in picked}, {shot.label for shot in picked}
    spares: dict[Label | None, Review] = {}
    for review in (review for review in chain(shuffled, pool) if key(review.text) not in texts):
        spares.setdefault(review.label, review)
        if classes <= spares.keys():
            break
    return _plain(picked), _plain(spares.values())


def _plain(reviews: Iterable[Review]) -> Shots:
    """As a run folder gives them back, with no mark on the public ones."""
    return tuple(Review(each.id, each.text, each.label, each.domain) for each in reviews)


def _screened(pool: Sequence[Review], spec: RunSpec) -> list[Review]:
    """With the fewest of each class that fill the shots."""
    classes = len({review.label for review in pool})
    for needed in range(-(-spec.shots // classes), spec.shots + 1):
        if len(kept := screened(pool, FIXED, needed)) >= spec.shots:
            break
    return kept


def _classes_in_turn(reviews: Sequence[Review], key: TwinKey) -> Iterator[Review]:
    by_class = defaultdict(list)
    for review in reviews:
        by_class[review.label].append(review)
    # Twins are dropped before turns are taken, or a class full of them would lose its turns.
    seen: set[str] = set()
    # Within a class, the user's reviews and the public ones take turns too.
    return in_turn(distinct(in_turn(parts(members)), key, seen) for members in by_class.values())


def _class_counts(pool: Sequence[Review], spec: RunSpec) -> dict[Label | None, int]:
    """KazSAnDRA's pool has equal classes, so its counts are those from before it was resampled."""
    if spec.pool_files:
        return Counter(review.label for review in own_part(pool))
    return dict(zip(spec.loaded_task.labels, training_counts(spec), strict=True))
