"""The arguments and the table of `Result.predict`."""

from collections.abc import Iterable, Mapping, Set
from numbers import Number
from typing import Any

import pandas as pd

from runner.api.arguments import plain
from runner.backends.resident import Resident
from runner.data.cleaning import without_surrogates
from runner.data.tables.cells import tidy_text
from runner.data.tables.limits import MAX_REVIEW
from runner.data.tables.unlabelled import ADDED
from runner.errors import InputError
from runner.progress import show_notices
from runner.spec.settings import Settings, make_spec, normalised
from runner.store.runs import Run
from runner.tasks import Review
from runner.workflows.label import row_of
from runner.workflows.predict import Predictor
from runner.workflows.saved_settings import settings_from_run

Texts = str | Iterable[Any]


def predictor_for(run: Run, given: Settings) -> Predictor:
    show_notices()
    settings, custom = plain(settings_from_run(run, given))
    spec = make_spec(settings)
    return Predictor(run, spec, Resident(spec.budget, custom, batch=bool(given.get("batch"))))


def predicted(predictor: Predictor, texts: Texts, domain: Texts | None, minimum: float | None) -> pd.DataFrame:
    minimum = normalised({"min_confidence": minimum}).get("min_confidence", predictor.spec.min_confidence)
    cells = _cells(texts, "texts")
    domains = (
        _cells(domain or "", "domain") * len(cells) if isinstance(domain, str | None) else _cells(domain, "domain")
    )
    if len(domains) != len(cells):
        raise InputError(f"`domain` has {len(domains):,} values for {len(cells):,} texts.")
    pairs = enumerate(zip(cells, domains, strict=True), 1)
    reviews = [Review(str(number), text, domain=its) for number, (text, its) in pairs if text]
    found = iter(predictor.predict(reviews, minimum) if reviews else ())
    rows = [row_of(next(found), minimum) if text else (None, None, "no_text") for text in cells]
    # One missing label would otherwise turn every rating into a float.
    kinds = "Int64" if isinstance(predictor.spec.loaded_task.labels[0], int) else object, float, object
    index = texts.index if isinstance(texts, pd.Series) else pd.RangeIndex(len(rows))
    columns = zip(ADDED, kinds, zip(*rows, strict=True) if rows else [()] * len(ADDED), strict=True)
    return pd.DataFrame({name: pd.Series(list(values), index, kind) for name, kind, values in columns}, copy=False)


def _cells(values: Texts, name: str) -> list[str]:
    """As `label` reads a column."""
    if not isinstance(values, Iterable) or isinstance(values, pd.DataFrame | Mapping | Set | bytes):
        raise InputError(f"`{name}` must be a list or a Series of strings, not {type(values).__name__}.")
    cells = []
    for position, value in enumerate([values] if isinstance(values, str) else values):
        if not isinstance(value, str):
            if pd.api.types.is_scalar(value) and pd.isna(value):
                value = ""
            elif not isinstance(value, Number):  # a review that is only "5" may have been read as one
                raise InputError(f"{name}[{position}] must be a string, not {type(value).__name__}.")
        if len(text := without_surrogates(tidy_text(value))) > MAX_REVIEW:
            raise InputError(f"{name}[{position}] is over the limit of {MAX_REVIEW:,} characters.")
        cells.append(text)
    return cells
