"""How few reviews make a run only a smoke test beside larger ones."""

from collections.abc import Sequence

from runner.store.runs import Run

# A run is one if it has under that many reviews, and under that share of the largest run's, or of the next size's.
LIMITS = (100, 0.2), (300, 0.1)


def fewest_reviews(runs: Sequence[Run]) -> int:
    """How many it takes to rank a system among these runs."""
    sizes = sorted({run.summary.n for run in runs}, reverse=True)
    return max([1, *(min(most, round(share * size)) for (most, share), size in zip(LIMITS, sizes, strict=False))])
