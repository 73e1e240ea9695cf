"""What a cascade of two finished runs would score and cost, for each share of the reviews that it sends on."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from runner.reports.analysis.grouping import Group
from runner.scoring.intervals import macro_f1_interval
from runner.scoring.metrics import Floats
from runner.scoring.pairing import pair, split_sizes
from runner.scoring.tolerance import TOLERANCE, Gap, judge
from runner.spec.run_spec import LLM
from runner.store.records import UNANSWERED, Cost, Prediction
from runner.store.runs import Run
from runner.systems.cross_fitting import Mask, fits_on_scored, splits
from runner.systems.part import calibrated_validation
from runner.systems.routing import FEWEST_REVIEWS, SHARES, Routing, has_certainty, usd_per_1000_in_cascade


@dataclass(frozen=True)
class Step:
    share: float
    macro_f1: float
    interval: tuple[float, float]
    usd_per_1000: float | None
    seconds_per_1000: float | None


@dataclass(frozen=True)
class Recommendation:
    threshold: float
    validation_reviews: int
    step: Step  # what the threshold does on the scored reviews
    gap: Gap  # there, to the best run
    cross_fitted: bool


@dataclass(frozen=True)
class Cascade:
    cheap: str
    llm: str
    steps: list[Step]
    recommendation: Recommendation | None
    best_f1: float  # of the best run, on the same reviews


def cascades(group: Group, every_run: Sequence[Run], tolerance: float = TOLERANCE) -> list[Cascade]:
    """The cascade of the best pair of runs and, if that has no threshold, of the best pair that can have one."""
    ranked = [entry.run for entry in group.entries if not entry.too_few]
    best = _best_cascade(group, ranked, every_run, tolerance)
    if best is None or best.recommendation:
        return [best] if best else []
    validated = [run for run in ranked if run.summary.calibration or _validation_run(run, every_run)]
    other = _best_cascade(group, validated, every_run, tolerance)
    return [best, other] if other and other.recommendation else [best]


def _best_cascade(group: Group, ranked: Sequence[Run], every_run: Sequence[Run], tolerance: float) -> Cascade | None:
    """The best cheap run, with the best LLM that costs more. An LLM takes the cheap place only if nothing else can."""
    llms = [run for run in ranked if run.spec.backend in LLM]
    for cheap in sorted(ranked, key=lambda run: run.spec.backend in LLM):
        dearer = [llm for llm in llms if _is_cheaper(cheap, llm)]
        if dearer and cheap.spec.backend != "cascade" and has_certainty(copy(cheap)):
            return _cascade(group, cheap, dearer[0], every_run, tolerance)
    return None


def _is_cheaper(cheap: Run, llm: Run) -> bool:
    """A baseline or an imported system is taken to be, unless prices say not. Any other must cost under half."""
    ours, theirs = cheap.summary.cost, llm.summary.cost
    priced = ours.usd is not None and theirs.usd is not None
    paid, against = (cost.usd_per_1000 if priced else _seconds_per_1000(cost) for cost in (ours, theirs))
    if cheap.spec.backend in ("baseline", "file"):
        return not priced or (paid or 0) <= (against or 0)
    return paid is not None and against is not None and paid * 2 < against


def _seconds_per_1000(cost: Cost) -> float | None:
    return 1000 / cost.reviews_per_second if cost.reviews_per_second else None


def _cascade(group: Group, cheap: Run, llm: Run, every_run: Sequence[Run], tolerance: float) -> Cascade:
    pairing = pair([cheap, llm, group.entries[0].run])
    ours, answers = pairing.predictions(0), pairing.predictions(1)
    routing = Routing.of(group.task, ours, answers, split_sizes(pairing.runs))
    usd, seconds = usd_per_1000_in_cascade(cheap), _seconds_per_1000(cheap.summary.cost)
    answer_seconds = np.array([each.seconds for each in answers])

    def per_1000(fixed: float | None, total: float | None, each: Floats) -> float | None:
        return None if fixed is None or total is None else fixed + 1000 * float(routing.weights @ each)

    def step(sent: Mask) -> Step:
        return Step(
            float(routing.weights @ sent),
            routing.score(sent),
            macro_f1_interval(routing.counts(sent), strata=routing.strata),
            per_1000(usd, llm.summary.cost.usd, routing.usd * sent),
            per_1000(seconds, llm.summary.cost.seconds, answer_seconds * sent),
        )

    def recommend(fitted_on: Routing, thresholds: Floats | None = None) -> Recommendation:
        threshold = fitted_on.within(tolerance)
        sent = routing.certainty < (threshold if thresholds is None else thresholds)
        (gap,) = judge([routing.against(sent, pairing.predicted[2])], len(sent), tolerance)
        return Recommendation(threshold, len(fitted_on.gold), step(sent), gap, thresholds is not None)

    recommendation = None
    if fits_on_scored(llm.spec) and len(ours) >= FEWEST_REVIEWS:
        thresholds = np.empty(len(ours))
        for fitted, given in splits(ours, ours):
            thresholds[given] = routing.only(fitted).within(tolerance)
        recommendation = recommend(routing, thresholds)
    elif validation := _validation_routing(cheap, llm, every_run):
        recommendation = recommend(validation)
    steps = [step(routing.certainty < routing.for_share(share)) for share in SHARES]
    return Cascade(group.name_of(cheap), group.name_of(llm), steps, recommendation, pairing.scores()[2])


def _validation_routing(cheap: Run, llm: Run, every_run: Sequence[Run]) -> Routing | None:
    ours, theirs = (_validation(run, every_run) for run in (cheap, llm))
    scored = {each.text for each in copy(llm).predictions}
    if len(shared := [key for key, each in ours.items() if key in theirs and each.text not in scored]) < FEWEST_REVIEWS:
        return None
    sizes = split_sizes([other for run in (cheap, llm) if (other := _validation_run(run, every_run))])
    return Routing.of(cheap.task, [ours[key] for key in shared], [theirs[key] for key in shared], sizes)


def _validation_run(run: Run, every_run: Sequence[Run]) -> Run | None:
    same = [
        other
        for other in every_run
        if other.spec.split == "valid"
        and other.summary.score
        and other.summary.split_digest != run.summary.split_digest
        and (other.summary.system_digest, other.spec.data) == (run.summary.system_digest, run.spec.data)
    ]
    return max(same, key=lambda other: other.summary.n, default=None)


def _validation(run: Run, every_run: Sequence[Run]) -> dict[tuple[str, str], Prediction]:
    """What the system says of validation reviews: those it was calibrated on, and those of a run on that split."""
    predictions = calibrated_validation(copy(run))
    if other := _validation_run(run, every_run):
        predictions += copy(other).predictions
    return {(each.id, each.text): each for each in predictions if each.status not in UNANSWERED}
