"""A cascade's threshold and confidence, from its two parts' answers for labelled reviews."""

from collections.abc import Sequence
from itertools import compress

from runner.scoring.metrics import Floats
from runner.scoring.tolerance import TOLERANCE
from runner.scoring.totals import total_usd
from runner.spec.run_spec import RunSpec
from runner.store.records import UNANSWERED, CascadeFit, Prediction
from runner.systems.calibration import evidence_of
from runner.systems.confidence import fit_confidence, give_confidence
from runner.systems.routing import Routing, certainty_of
from runner.tasks import Task

Answers = tuple[Prediction, Prediction | None]  # the cheap part's, and the dear one's if it was asked


def fit_cascade(spec: RunSpec, answers: Sequence[Answers], cheap_usd_per_1000: float) -> CascadeFit:
    task, cheap = spec.loaded_task, [ours for ours, _ in answers]
    routing = Routing.of(task, cheap, [theirs or ours for ours, theirs in answers])
    if spec.share is not None:
        threshold = routing.for_share(spec.share)
    elif spec.usd_per_1000 is not None:
        threshold = routing.for_price(spec.usd_per_1000 - cheap_usd_per_1000)
    else:
        threshold = routing.within(TOLERANCE if spec.tolerance is None else spec.tolerance)
    both = [(ours, theirs) for ours, theirs in answers if theirs and theirs.status == "ok"]
    return CascadeFit(
        threshold,
        len(answers),
        kept=fit_confidence(task, cheap, _evidence(task, cheap)),
        sent=fit_confidence(task, [theirs for _, theirs in both], _evidence_of_both(task, both)),
    )


def sent_by(fit: CascadeFit, cheap: Sequence[Prediction]) -> list[bool]:
    """A review that the cheap part has not answered yet waits for it."""
    below = certainty_of(cheap) < fit.threshold
    return [unsure and each.status not in UNANSWERED for each, unsure in zip(cheap, below.tolist(), strict=True)]


def joined(task: Task, fit: CascadeFit, answers: Sequence[Answers]) -> list[Prediction]:
    predictions = [_joined(*each) for each in answers]
    by_dear = [bool(theirs and theirs.status == "ok") for _, theirs in answers]
    kept = [each for each, replaced in zip(predictions, by_dear, strict=True) if not replaced]
    give_confidence(task, kept, _evidence(task, kept), fit.kept)
    both = [(ours, theirs) for ours, theirs in compress(answers, by_dear) if theirs]
    give_confidence(task, list(compress(predictions, by_dear)), _evidence_of_both(task, both), fit.sent)
    return predictions


def _joined(ours: Prediction, theirs: Prediction | None) -> Prediction:
    """The cheap label stands if the dear reply came and has none."""
    given = theirs if theirs and theirs.status in ("ok", *UNANSWERED) else ours
    return Prediction(
        ours.id,
        ours.gold,
        given.prediction,
        given.status,
        answer=(theirs or ours).answer,
        probabilities=given.probabilities,
        escalated=theirs is not None,
        shortened=given.shortened,
        cost_usd=total_usd([ours.cost_usd, theirs.cost_usd]) if theirs else ours.cost_usd,
        seconds=ours.seconds + (theirs.seconds if theirs else 0),
    )


def _evidence(task: Task, *parts: Sequence[Prediction]) -> Floats:
    """As each part's run gave them, biases included. A label without probabilities has them all."""
    return evidence_of(task, parts, lambda each: each.probabilities or {str(each.prediction): 1.0})


def _evidence_of_both(task: Task, both: Sequence[tuple[Prediction, Prediction]]) -> Floats:
    return _evidence(task, [ours for ours, _ in both], [theirs for _, theirs in both])
