"""Several pools as one. The user's reviews are few beside the public ones, so the two stay told apart."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from runner.data.cleaning import twin_key
from runner.progress import log
from runner.tasks import Label, Review

OWN_WEIGHT = 3  # of 1, 3, 10 and 30, the safest on validation reviews: more overfits the few
FEWEST_TO_FIT_ON = 50


class Public(Review, frozen=True):
    """A built-in review in a pool that has the user's too."""

    public: bool = True  # so that a digest tells it from the same review in a file


@lru_cache(maxsize=4)  # every cell of a sweep asks
def joined(earlier: tuple[Review, ...], later: tuple[Review, ...]) -> tuple[Review, ...]:
    """A review that is in both counts once, with its later label. Twins within one pool stay."""
    labels: dict[str, set[Label | None]] = {}
    for each in later:
        labels.setdefault(twin_key(each.text), set()).add(each.label)
    found = [(each, labels.get(twin_key(each.text))) for each in earlier]
    if differs := [each.label not in others for each, others in found if others]:
        counts = f"{len(differs):,}, of which {sum(differs):,} had another label"
        log.info("Reviews left out of one pool for being in another: %s.", counts)
    return (*(each for each, others in found if not others), *later)


def own_part(reviews: Sequence[Review]) -> list[Review]:
    return [each for each in reviews if not isinstance(each, Public)]


def parts(reviews: Sequence[Review]) -> list[list[Review]]:
    """The user's reviews, then the public ones; or one part, if they are all of one kind."""
    public: list[Review] = [each for each in reviews if isinstance(each, Public)]
    return [part for part in (own_part(reviews), public) if part]


def weighted(reviews: Sequence[Review]) -> list[Review]:
    """For training. Copies serve every kind of model, as they do in an oversampled set."""
    own, *public = parts(reviews)
    return own * OWN_WEIGHT + public[0] if public else own


def to_fit_on(reviews: Sequence[Review]) -> list[Review]:
    """Those that a model is adjusted to, as to their class shares: the user's, unless they are too few."""
    if len(own := own_part(reviews)) == len(reviews):
        return own
    sizes = Counter(label for label, _ in {(each.label, twin_key(each.text)) for each in own})
    # With two of a class, one can be held out.
    enough = sizes.total() >= FEWEST_TO_FIT_ON and all(sizes[each.label] >= 2 for each in reviews)
    return own if enough else list(reviews)
