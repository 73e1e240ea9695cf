"""What every way of picking shots needs of a pool."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, zip_longest

from runner.data.cleaning import clean
from runner.data.folding import fold
from runner.errors import InputError
from runner.spec.run_spec import RunSpec
from runner.tasks import Review

Shots = tuple[Review, ...]
TwinKey = Callable[[str], str]

FEWEST_FOR_HALF = 200  # with fewer, the user's nearest reviews are seldom near, and get a quarter of the shots


def in_any_spelling(text: str) -> str:
    return clean(fold(text))


def twin_key(screen: bool | None) -> TwinKey:
    """Equal for twins. The plain protocol knows only those that are equal after the paper's cleaning."""
    return in_any_spelling if screen else clean


def distinct(reviews: Iterable[Review], key: TwinKey, seen: set[str] | None = None) -> Iterator[Review]:
    seen = set() if seen is None else seen
    for review in reviews:
        if (text := key(review.text)) not in seen:
            seen.add(text)
            yield review


def in_turn(queues: Iterable[Iterable[Review]]) -> Iterator[Review]:
    return (review for turn in zip_longest(*queues) for review in turn if review is not None)


def merged(nearest: Sequence[Sequence[Review]], own_rows: int, key: TwinKey) -> Iterator[Review]:
    """From the neighbours in each part of a pool. By nearness alone, the user's few would hardly ever be shots."""
    if len(nearest) == 1:
        return iter(nearest[0])
    own, public = nearest[0], iter(nearest[1])
    return distinct(in_turn([own, *[public] * (1 if own_rows >= FEWEST_FOR_HALF else 3)]), key)


def check_pool(pool: Sequence[Review], spec: RunSpec) -> None:
    if pool and all(review.label == pool[0].label for review in pool):
        raise InputError(
            f"Every review in {spec.pool_name} is labelled {pool[0].label}, so every shot would be: "
            "give a --pool with other classes too."
        )
    require(count_distinct(pool, spec), spec.shots)


def count_distinct(pool: Sequence[Review], spec: RunSpec) -> int:
    """No further than the number of shots."""
    return len(list(islice(distinct(pool, twin_key(spec.screen)), spec.shots)))


def require(available: int, wanted: int) -> None:
    if available < wanted:
        raise InputError(
            f"The pool has only {available} distinct reviews that can be shots: lower --shots {wanted} or add to it."
        )
