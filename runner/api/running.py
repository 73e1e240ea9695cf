"""The functions that score systems."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from runner.api.arguments import Location, as_file, as_path, configured, opened, optional_path, plain
from runner.api.result import Forecast, Result, SweepResult, own_backend
from runner.backends.resources import Resources
from runner.progress import log, show_notices
from runner.spec.run_spec import RunSpec
from runner.spec.settings import Settings
from runner.store.runs import find_runs, load_run
from runner.workflows.evaluate import Evaluation
from runner.workflows.saved_settings import PART_BACKEND

if TYPE_CHECKING:
    from pandas import DataFrame


def evaluate(*, out: Location | None = None, config: Location | None = None, **settings: Any) -> Result:
    """Score a system and save a run folder.

    `data` and `pool` may be DataFrames, and `backend` may be any object with a `respond` method.
    `config` is a YAML file of settings, which the keywords override.
    """
    with opened(config, settings) as (spec, resources):
        return Result(_checked(spec, resources, out).run(), own_backend(settings))


def estimate(*, out: Location | None = None, config: Location | None = None, **settings: Any) -> Forecast:
    """The requests, tokens and dollars that `evaluate` would take with these arguments. No prompt is sent."""
    with opened(config, settings) as (spec, resources):
        job = _checked(spec, resources, out)
        return Forecast(job.forecast(set()))


def baseline(model: str | None = None, **settings: Any) -> Result:
    """Train a baseline, or reuse the one trained before, and score it."""
    return evaluate(**settings, backend="baseline", model=model)


def score(predictions: "Location | DataFrame", **settings: Any) -> Result:
    """Score another system's predictions, which have the columns `id` and `prediction`."""
    return evaluate(**settings, backend="file", sources=[str(as_file(predictions))])


def combine(*runs: Location, **settings: Any) -> Result:
    """Join runs that have probabilities, with weights and biases fitted on validation reviews."""
    return evaluate(**_made_of("combine", runs, [run.folder for run in find_runs(map(as_path, runs))], settings))


@overload
def cascade(cheap: Location, dear: Location, *, dry_run: Literal[True], **settings: Any) -> Forecast: ...
@overload
def cascade(cheap: Location, dear: Location, *, dry_run: Literal[False] = ..., **settings: Any) -> Result: ...
def cascade(cheap: Location, dear: Location, *, dry_run: bool = False, **settings: Any) -> Result | Forecast:
    """Score the system that sends only the cheap run's least certain reviews on to the dear one.

    It sends the fewest that are shown to score within `tolerance` of the best threshold, or else a `share`, or what
    `usd_per_1000` pays for.
    """
    folders = [load_run(as_path(run)).folder for run in (cheap, dear)]
    return (estimate if dry_run else evaluate)(**_made_of("cascade", (cheap, dear), folders, settings))


@overload
def sweep(file: Location, *, out: Location | None = ..., dry_run: Literal[True], **settings: Any) -> Forecast: ...
@overload
def sweep(
    file: Location, *, out: Location | None = ..., dry_run: Literal[False] = ..., **settings: Any
) -> SweepResult: ...
def sweep(
    file: Location, *, out: Location | None = None, dry_run: bool = False, **settings: Any
) -> SweepResult | Forecast:
    """Run the grid of a YAML file, or of a bundled sweep by its name. `settings` hold in every cell."""
    from runner.workflows.grid import read_grid
    from runner.workflows.sweep import Sweep

    show_notices()
    given, custom = plain(settings)
    grid = read_grid(as_path(file), given)
    with Resources(grid.budget, custom) as resources:
        checked = Sweep(grid, resources, optional_path(out))
        if dry_run:
            return Forecast(*checked.forecast())
        done = checked.run()
        results, winners = ([Result(run, own_backend(settings)) for run in runs] for runs in (done.runs, done.winners))
        return SweepResult(done.folder, results, winners, done.failures, resources.ledger.paid_usd, done.races)


def prompt(
    review: str | None = None, *, review_id: str | None = None, config: Location | None = None, **settings: Any
) -> str:
    """The prompt for a text, for a review's id, or for the first review. No weights are loaded."""
    from runner.workflows.preview import preview

    return preview(review, review_id, configured(config, plain(settings)[0]))


def _made_of(kind: str, runs: Sequence[Location], folders: Sequence[Path], settings: Settings) -> Settings:
    """A part that ran on the user's own backend needs that object again: as `backend`, or from its result."""
    known = [settings, *(run.settings for run in runs if isinstance(run, Result))]
    custom = [{PART_BACKEND: each["backend"]} for each in map(own_backend, known) if each]
    return settings | next(iter(custom), {}) | {"backend": kind, "sources": list(map(str, folders))}


def _checked(spec: RunSpec, resources: Resources, out: Location | None) -> Evaluation:
    evaluation = Evaluation(spec, resources, optional_path(out))
    for note in evaluation.notes:
        log.info("%s", note)
    return evaluation
