"""Whether two runs can make a cascade, and on how many validation reviews."""

from collections.abc import Sequence
from itertools import compress

from runner.data.datasets.sources import has_splits
from runner.errors import InputError
from runner.scoring.totals import total_usd
from runner.spec.run_spec import RunSpec, flag_of
from runner.store.runs import Run
from runner.systems.baselines.base import HELD_OUT
from runner.systems.composite import smallest
from runner.systems.cross_fitting import fits_on_scored
from runner.systems.routing import has_certainty, is_nearly_free, usd_per_1000_in_cascade

VALIDATION_REVIEWS = 2000
RULES = ("share", "usd_per_1000", "tolerance")


def validation_count(runs: Sequence[Run]) -> int:
    """By default, the reviews that the parts have answered, or can answer for nothing."""
    if fits_on_scored(runs[0].spec):
        return smallest(runs).summary.n
    counts = [run.spec.calibrate for run in runs if not is_nearly_free(run)]
    return min(filter(None, counts), default=VALIDATION_REVIEWS if counts else HELD_OUT)


def check_parts(spec: RunSpec, runs: Sequence[Run]) -> None:
    if len(runs) != 2 or runs[0].summary.system_digest == runs[1].summary.system_digest:
        raise InputError("cascade needs the runs of two different systems: the cheap one, then the dear one.")
    if len(given := [flag_of(name) for name in RULES if getattr(spec, name) is not None]) > 1:
        raise InputError(f"{' and '.join(given)} each set the threshold: give one.")
    cheap, dear = runs
    _ = cheap.score, dear.score  # an incomplete run has none, and says so
    for run in filter(lambda run: run.is_flattered, runs):
        raise InputError(f"{run.folder} was scored on its own training reviews: run it again.")
    if cheap.task.key != dear.task.key:
        raise not_alike(runs, "are of different tasks")
    if len({(run.spec.data if has_splits(run.spec) else None, run.spec.split) for run in runs}) > 1:
        raise not_alike(runs, "were made on different data or splits")
    if "parts" not in spec.inputs and not has_certainty(cheap):
        raise InputError(
            f"{cheap.folder} has no probabilities that tell which reviews it is unsure of. The cheap run comes first, "
            "and an LLM gives them with --answer logprobs."
        )
    prices = list(map(usd_per_1000_in_cascade, runs))
    if total_usd(prices) is not None and (prices[0] or 0) > (prices[1] or 0) and cheap.spec.backend != "baseline":
        raise InputError(f"{cheap.folder} costs more than {dear.folder}: give the cheap run first.")
    if spec.usd_per_1000 is not None:
        for run in compress(runs, [price is None for price in prices]):
            raise InputError(
                f"--usd-per-1000 needs a price, and {run.folder} has none: run it with --price or --hourly-rate."
            )
        if spec.usd_per_1000 < (prices[0] or 0):
            raise InputError(f"{cheap.folder} alone costs ${prices[0]:.3g} per 1,000 reviews: raise --usd-per-1000.")


def not_alike(runs: Sequence[Run], how: str) -> InputError:
    return InputError(f"{runs[0].folder} and {runs[1].folder} {how}, so they cannot make a cascade.")
