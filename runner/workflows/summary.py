"""A system's outcome becomes a run's metrics."""

import os
import platform
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any, get_args

from msgspec import structs

from runner.scoring.metrics import macro_f1
from runner.scoring.score import count, score, slices
from runner.scoring.strata import Strata, weighted
from runner.scoring.totals import cost_of, escalated_share, mean_label_mass
from runner.scoring.unsure import unsure_of
from runner.spec.run_spec import LLM, RunSpec
from runner.store.records import Fallback, Sample, Status, Summary
from runner.systems.protocol import Outcome
from runner.version import __version__


def summarise(spec: RunSpec, outcome: Outcome, sample: Sample | None = None, **known: Any) -> Summary:
    task, predictions = spec.loaded_task, outcome.predictions
    complete = outcome.stopped is None
    gold = [each.gold for each in predictions]
    statuses = Counter(each.status for each in predictions)
    strata = Strata.saved(sample) if complete else None
    unaided = [None if each.fallback else each.prediction for each in predictions]
    without = float(macro_f1(weighted(count(task, gold, unaided), strata))) if complete else None
    return Summary(
        task=task.name,
        score=score(task, gold, [each.prediction for each in predictions], strata) if complete else None,
        n=len(predictions),
        statuses={status: statuses[status] for status in get_args(Status)},
        stopped=outcome.stopped,
        sample=sample,
        cost=cost_of(predictions, outcome.devices, outcome.tokens),
        labels_used=outcome.labels_used,
        shortened=sum(each.shortened for each in predictions),
        shots_sent=outcome.shots_sent,
        replies_with_thought=outcome.replies_with_thought,
        label_mass=mean_label_mass(predictions),
        fallback=Fallback(spec.fallback, sum(each.fallback for each in predictions), without)
        if spec.backend in LLM
        else None,
        calibration=outcome.calibration,
        confidence=outcome.confidence,
        cascade=outcome.cascade and structs.replace(outcome.cascade, share=escalated_share(predictions)),
        unsure=unsure_of(predictions, spec.min_confidence) if complete else None,
        training=outcome.training,
        slices=slices(task, predictions, strata) if complete else {},
        warnings=outcome.warnings,
        engine=outcome.engine,
        versions=_versions(),
        hardware={"system": platform.system(), "machine": platform.machine(), "cpus": os.cpu_count()},
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        **known,
    )


def _versions() -> dict[str, str]:
    versions = {"kazsandra-runner": __version__, "python": platform.python_version()}
    for package in ("numpy", "jinja2", "scikit-learn", "genai-prices"):
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return versions
