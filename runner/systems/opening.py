"""The system that a spec describes, or that made a run."""

from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from runner.backends.resources import Resources
from runner.errors import InputError
from runner.spec.run_spec import KINDS, RunSpec
from runner.spec.trust import check_saved, remember
from runner.store.runs import Run
from runner.systems.calibrated import Calibrated, Fit
from runner.systems.confident import Confident
from runner.systems.protocol import System


def open_system(spec: RunSpec, resources: Resources) -> System:
    remember(spec.settings())
    system = _open_kind(spec, resources)
    return Calibrated(system) if system.spec.calibrate and not system.fits_itself else system


def open_labeller(spec: RunSpec, resources: Resources, fit: bool = True) -> System:
    """For reviews with no gold labels. A baseline's confidence is fitted unasked, since that costs no request."""
    system = open_system(spec, resources)
    return Confident(system) if fit and spec.backend == "baseline" and not system.has_confidence else system


def reopen(run: Run, resources: Resources, *, calibrated: bool = True, **how: Any) -> System:
    """The very system that made a run. `how` may change how it is run."""
    changes = {name: value for name, value in how.items() if name in run.spec.settings("how")}
    spec = replace(run.spec, **changes)
    check_saved(spec.settings(), run.folder / "spec.yaml")
    system = _open_kind(spec, resources)
    if not system.made(run):
        raise InputError(
            f"The system behind {run.folder} has changed since that run (its weights, template or training data), "
            "so its score and calibration no longer hold: run it again."
        )
    system.keep_to(run)
    calibration = run.summary.calibration if calibrated else None
    return Calibrated(system, Fit.saved(run, calibration)) if calibration else system


def check_confidence(system: System, minimum: float | None) -> None:
    if minimum is not None and not system.has_confidence:
        raise InputError(f"--min-confidence needs a fitted confidence: run {system.name} with --calibrate N.")


def _open_kind(spec: RunSpec, resources: Resources) -> System:
    system: System = resolve_name(KINDS[spec.backend])(spec, resources)
    return system
