"""Fitting on labelled reviews that are also scored: each gets a fit that left its fold out."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from runner.data.cleaning import clean
from runner.data.datasets.sources import has_splits
from runner.data.sampling import stratified_folds
from runner.spec.run_spec import RunSpec
from runner.store.records import Prediction

FOLDS = 5
Mask = NDArray[np.bool_]


def fits_on_scored(spec: RunSpec) -> bool:
    """Validation reviews come from the scored ones, unless a test split is being scored."""
    return spec.split == "valid" or not has_splits(spec)


def splits(validation: Sequence[Prediction], scored: Sequence[Prediction]) -> Iterator[tuple[Mask, Mask]]:
    """The validation reviews to fit on, and the scored ones that get that fit. Twins share a fold."""
    twins = [clean(each.text) for each in validation]
    folds = stratified_folds(((each.gold, each.id, twin) for each, twin in zip(validation, twins, strict=True)), FOLDS)
    of_validation = np.array([folds[twin] for twin in twins])
    of_scored = np.array([folds.get(clean(each.text), FOLDS) for each in scored])
    for fold in np.unique(of_scored):
        yield of_validation != fold, of_scored == fold
