"""Shots picked for each review: its nearest neighbours in the pool, the nearest last."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from runner.backends.resident import kept_loaded
from runner.data.datasets.pools import own_part, parts
from runner.data.datasets.sources import save_reviews
from runner.data.spelling import respelled
from runner.digest import digest
from runner.errors import InputError
from runner.spec.defaults import default_neighbours
from runner.spec.run_spec import RunSpec
from runner.systems.llm.prompting.shots.folds import FOLDS, fingerprint, without_fold
from runner.systems.llm.prompting.shots.pool import Shots, check_pool, merged, require, twin_key
from runner.systems.llm.prompting.shots.screening import RETRIEVED, screened
from runner.tasks import Label, Review

if TYPE_CHECKING:
    from runner.systems.llm.prompting.shots.guided import Guide

SHORTLIST = 10  # neighbours for each guided shot


class RetrievedShots:
    def __init__(self, pool: Sequence[Review], spec: RunSpec) -> None:
        check_pool(pool, spec)
        if (spec.neighbours or 0) > spec.shots:
            raise InputError(f"--neighbours {spec.neighbours} is more than --shots {spec.shots}.")
        self._spec = spec
        self._retrievers: dict[int | None, _Retriever] = {}
        self.drawn_from = pool
        self.labels_used = len(pool)
        self.pool_digest = digest(pool) if spec.pool_files else ""

    def for_reviews(self, reviews: Sequence[Review], spec: RunSpec) -> Iterator[Shots]:
        seen = self._seen
        folds = [mark % FOLDS if seen and (mark := fingerprint(each, spec)) in seen else None for each in reviews]
        found = {
            fold: self._retriever(fold).shots([each for each, its in zip(reviews, folds, strict=True) if its == fold])
            for fold in set(folds)
        }
        return (next(found[fold]) for fold in folds)

    @cached_property
    def _fingerprints(self) -> list[int]:
        spec = self._spec
        needs_folds = spec.pool_files and (spec.screen or spec.select == "guided")
        return [fingerprint(each, spec) for each in self.drawn_from] if needs_folds else []

    @cached_property
    def _seen(self) -> set[int]:
        return set(self._fingerprints)

    def _retriever(self, fold: int | None) -> "_Retriever":
        if fold not in self._retrievers:
            pool = self.drawn_from
            rest = pool if fold is None else without_fold(pool, self._fingerprints, fold, self._spec)
            self._retrievers[fold] = _Retriever(rest or pool, self._spec, reads_labels=bool(rest))
        return self._retrievers[fold]

    def warnings(self, spec: RunSpec) -> list[str]:
        return []

    def save(self, folder: Path) -> dict[str, Path]:
        return save_reviews(self._spec, "pool", folder)


class _Retriever:
    def __init__(self, pool: Sequence[Review], spec: RunSpec, reads_labels: bool) -> None:
        self._spec, self._key, self._pool = spec, twin_key(spec.screen), pool
        self._is_guided = reads_labels and spec.select == "guided"
        self._candidates = screened(pool, RETRIEVED, spec.shots + 1) if spec.screen and reads_labels else pool
        self._parts, self._own_rows = parts(self._candidates), len(own_part(pool))
        self._key_of = cache(self._key)

    def shots(self, reviews: Sequence[Review]) -> Iterator[Shots]:
        spec = self._spec
        own = spec.neighbours or default_neighbours(spec.shots, spec.screen)
        for review, found in zip(reviews, self._found(reviews), strict=True):
            require(len(found), spec.shots)
            near, far = found[:own], Counter(each.label for each in found[own:])
            # Far neighbours tell mostly by their labels. The same few reviews stand for them, so prompts begin alike.
            votes = Counter(each.label for each in found)
            stand_ins = sorted(self._stock_for(review, near, far) if far else (), key=lambda each: votes[each.label])
            yield (*stand_ins, *reversed(near))

    def _found(self, reviews: Sequence[Review]) -> Iterator[list[Review]]:
        """Each review's shots, the nearest first."""
        from runner.systems.llm.prompting.shots.neighbours import Neighbours

        spec, texts = self._spec, [review.text for review in reviews]
        typed = [respelled(text, spec.text) for text in texts]
        count = spec.shots * (SHORTLIST if self._is_guided else 1)
        indices = kept_loaded(
            self, lambda: [Neighbours([each.text for each in part], self._key) for part in self._parts]
        )
        nearest = (
            [[part[place] for place in places] for places in index.nearest(typed, count, twins_of=texts)]
            for part, index in zip(self._parts, indices, strict=True)
        )
        found = (list(islice(merged(each, self._own_rows, self._key_of), count)) for each in zip(*nearest, strict=True))
        if not self._is_guided:
            yield from found
            return
        every_class = dict.fromkeys(self._stock, spec.shots)
        for review, near, shares in zip(reviews, found, self._guide.shares(typed), strict=True):
            yield self._guide.apportioned([*near, *self._stock_for(review, near, every_class)], shares)

    @cached_property
    def _guide(self) -> "Guide":
        from runner.systems.llm.prompting.shots.guided import Guide  # scikit-learn is slow to import

        return Guide(self._pool, self._spec)

    def _stock_for(self, review: Review, taken: list[Review], counts: Mapping[Label | None, int]) -> Iterator[Review]:
        """The first of each class that are no twins of the review or of those taken."""
        twins = {self._key(review.text), *(self._key_of(each.text) for each in taken)}
        for label, stock in self._stock.items():
            yield from islice((each for key, each in stock if key not in twins), counts.get(label, 0))

    @cached_property
    def _stock(self) -> dict[Label | None, list[tuple[str, Review]]]:
        """Each class's candidates, in a fixed shuffle."""
        from runner.systems.llm.prompting.shots.neighbours import distinct_texts

        stock: dict[Label | None, list[tuple[str, Review]]] = {label: [] for label in self._spec.loaded_task.labels}
        for key, index in distinct_texts([each.text for each in self._candidates], self._key_of).items():
            stock[self._candidates[index].label].append((key, self._candidates[index]))
        return stock
