"""Which reviews of a pool make good shots: their text bears out their label, and they are of a useful length.

Stars often disagree with the words beside them. The judge is naive Bayes on character n-grams, fitted for each review
on all the others. It needs no folds or solver, so it serves any pool and gives the same shots on every machine.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from runner.atomic import write_atomically
from runner.data.datasets.pools import parts
from runner.data.folding import fold
from runner.digest import digest
from runner.errors import InputError
from runner.locations import cache_folder
from runner.systems.llm.prompting.shots.pool import in_any_spelling
from runner.tasks import Review

VERSION = 1  # of the judge, for the cache
SMOOTHING = 0.3
SHORTEST, LONGEST = 0.25, 5.0  # times the median length; a review outside these is a last resort
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Screen:
    lengths: tuple[float, float]  # the quantiles of the pool's lengths that are preferred
    share: float  # of a class's reviews of such a length, the clearest are kept
    least: int  # of a class, as far as their labels are borne out
    doubted: float  # or beyond that, to all but this share of the class


# Fixed shots are few and are computed once, so they are the clearest, and long enough to show something.
FIXED = Screen((0.35, 0.9), 0.3, 8, 1.0)
# Retrieved ones must cover many subjects, and every review pays for its own. On a small pool the judge is wrong more
# often than the labels are, and what it cannot place is often the only review on its subject.
RETRIEVED = Screen((0.03, 0.65), 0.5, 200, 0.2)


def screened(pool: Sequence[Review], screen: Screen, needed: int) -> list[Review]:
    """In the pool's order, and with no twins. Each class keeps its `needed` best, whatever they are like.

    The user's reviews are judged apart from public ones, which would vote down whatever the user labels otherwise.
    """
    return [review for part in parts(pool) for review in _screened(part, screen, needed)]


def _screened(pool: Sequence[Review], screen: Screen, needed: int) -> list[Review]:
    margins, classes = _cached_margins(pool), _classes(pool)
    lengths = np.fromiter((len(review.text) for review in pool), np.intp)
    low, median, high = np.quantile(lengths, [screen.lengths[0], 0.5, screen.lengths[1]])
    tolerable = (lengths >= SHORTEST * median) & (lengths <= LONGEST * median)
    preferred, borne_out = tolerable & (lengths >= low) & (lengths <= high), margins > 0
    tiers = np.select([borne_out & preferred, borne_out & tolerable, borne_out], [0, 1, 2], 3)
    order = np.lexsort((-margins, tiers))
    order = order[~np.isnan(margins[order])]
    kept = set[int]()
    for members in (order[classes[order] == code] for code in range(classes.max() + 1)):
        clearest = min(int(screen.share * preferred[members].sum()), (tiers[members] == 0).sum())
        usable = members[tolerable[members]]
        trusted = max(borne_out[usable].sum(), int((1 - screen.doubted) * len(usable)))
        kept.update(members[: max(clearest, needed)].tolist(), usable[: min(screen.least, trusted)].tolist())
    return [pool[index] for index in sorted(kept)]


def _classes(pool: Sequence[Review]) -> NDArray[np.intp]:
    codes: dict[object, int] = {}
    return np.fromiter((codes.setdefault(review.label, len(codes)) for review in pool), np.intp)


def _cached_margins(pool: Sequence[Review]) -> Floats:
    path = cache_folder() / "shots" / f"screen-{digest([VERSION, pool])}"
    with suppress(OSError):
        if len(saved := path.read_bytes()) == 8 * len(pool):
            return np.frombuffer(saved, "<f8")
    margins = _margins(pool)
    with suppress(InputError):  # a cache that cannot be written only costs time
        write_atomically(path, margins.astype("<f8").tobytes())
    return margins


def _margins(pool: Sequence[Review]) -> Floats:
    """How far each review's own label leads the next. NaN for all but the best of a set of twins."""
    keys, classes = [in_any_spelling(review.text) for review in pool], _classes(pool)
    # Copies would bear one another out.
    rows = np.array(sorted({pair: row for row, pair in enumerate(zip(keys, classes.tolist(), strict=True))}.values()))
    found = _leave_one_out([fold(pool[row].text) for row in rows], classes[rows])
    best = {keys[rows[place]]: place for place in found.argsort(kind="stable")}
    margins, places = np.full(len(pool), np.nan), list(best.values())
    margins[rows[places]] = found[places]
    return margins


def _leave_one_out(texts: Sequence[str], classes: NDArray[np.intp]) -> Floats:
    from scipy.sparse import csr_array  # slow to import, and a rerun has no need of it

    from runner.systems.llm.prompting.shots.neighbours import ngram_counts

    counts, sizes = ngram_counts(texts), np.bincount(classes)
    rows, columns = np.repeat(np.arange(len(texts)), np.diff(counts.indptr)), counts.indices
    frequency = np.bincount(columns, minlength=counts.shape[1])
    weights = (1 + np.log(counts.data)) * (1 + np.log((1 + len(texts)) / (1 + frequency)))[columns]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    weights *= frequency[columns] > 1  # an n-gram of one review says nothing of it
    vectors = csr_array((weights, columns, counts.indptr), shape=counts.shape)
    masses, unseen = vectors.sum(axis=1), SMOOTHING * max((frequency > 1).sum(), 1)
    class_mass = masses.sum() / len(sizes)

    def log_chances(totals: Floats, mass: Floats) -> Floats:
        """Every class is scaled to the same mass, or the smoothing would drown the rare ones."""
        scaled = totals * (class_mass / np.maximum(mass, 1e-9))
        return np.asarray(np.log((scaled + SMOOTHING) / (class_mass + unseen)))

    own, best_other = np.empty(len(texts)), np.full(len(texts), -np.inf)
    for code in range(len(sizes)):
        inside = classes == code
        members = vectors[inside].tocoo()
        totals = members.sum(axis=0)
        np.maximum(best_other, vectors @ log_chances(totals, totals.sum()), out=best_other, where=~inside)
        # Only its own class has to be counted without the review.
        others = np.maximum(totals[members.col] - members.data, 0), (totals.sum() - masses[inside])[members.row]
        own[inside] = np.bincount(members.row, members.data * log_chances(*others), sizes[code])
    return np.asarray((own - best_other).round(6))
