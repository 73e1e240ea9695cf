"""Fitting the two linear baselines: logistic regression on TF-IDF, and an ordinal SVM on naive Bayes weights."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

from runner.baselines.examples import Examples, texts_of
from runner.baselines.features import BUCKETS, ngrams
from runner.baselines.linear import Array, LinearModel, Margins, lengths
from runner.baselines.recipes import Linear, Svm
from runner.errors import InputError
from runner.spec import RunSpec
from runner.tasks import TASKS

FOLDS = 3
LINK_REVIEWS = 5000  # enough held-out margins to learn their probabilities from


@dataclass(frozen=True)
class _Table:
    """Each distinct review once, so that oversampling costs nothing and no copy is on both sides of a fold."""

    features: Any
    classes: Array
    copies: Array

    def rows(self, chosen: Array) -> "_Table":
        return _Table(self.features[chosen], self.classes[chosen], self.copies[chosen])


def fit_linear(spec: RunSpec, recipe: Linear, examples: Examples, folder: Path) -> tuple[float, dict[str, Any]]:
    started, cpu_started = time.perf_counter(), time.process_time()
    classes = [TASKS[spec.task].labels.index(each.label) for each in examples.train]
    copies = Counter(zip(texts_of(examples.train, spec.text), classes, strict=True))
    features = ngrams([text for text, _ in copies])
    columns = np.flatnonzero(features.getnnz(axis=0) >= 2)
    table = _Table(features[:, columns], np.array([code for _, code in copies]), np.array([*copies.values()], "f4"))
    # A review has about ten times as many character n-grams as word n-grams, which would drown the words.
    emphasis = np.where(columns < BUCKETS, 1, recipe.word_weight).astype(np.float32)

    fitted = _svm(table, emphasis, recipe, spec) if isinstance(recipe, Svm) else _tfidf(table, emphasis, recipe)
    LinearModel(columns, *fitted).save(folder)
    return time.perf_counter() - started, {"features": len(columns), "cpu_seconds": time.process_time() - cpu_started}


def _tfidf(table: _Table, emphasis: Array, recipe: Linear) -> tuple[Margins, Array, Array]:
    rarity = 1 + np.log((1 + len(table.classes)) / (1 + table.features.getnnz(axis=0)))
    scale = (emphasis * rarity).astype(np.float32)
    model = LogisticRegression(C=recipe.c, solver="newton-cg", tol=1e-5)
    model.fit(_weighted(table.features, scale, lengths(table.features, scale)), table.classes, table.copies)
    weights, intercepts = _logits(model)
    return Margins(scale[:, None], weights * scale[:, None], intercepts, 1), np.eye(len(intercepts)), 0 * intercepts


def _svm(table: _Table, emphasis: Array, recipe: Svm, spec: RunSpec) -> tuple[Margins, Array, Array]:
    """Margins are no probabilities, so a logistic regression learns those from the margins of held-out reviews."""
    if np.bincount(table.classes).min() < FOLDS:
        raise InputError(f"svm needs {FOLDS} different reviews of each class: add to {spec.pool}, or use tfidf-lr.")
    held: list[int] = []
    margins = []
    for rest, fold in StratifiedKFold(FOLDS, shuffle=True, random_state=spec.seed).split(table.features, table.classes):
        if len(held) < LINK_REVIEWS:
            held.extend(fold)
            margins.append(_machines(table.rows(rest), emphasis, recipe, spec.seed).of(table.features[fold]))
    link = LogisticRegression(C=10, max_iter=1000).fit(np.vstack(margins), table.classes[held], table.copies[held])
    return _machines(table, emphasis, recipe, spec.seed), *_logits(link)


def _machines(table: _Table, emphasis: Array, recipe: Svm, seed: int) -> Margins:
    """One SVM for each "is the score above this?", and one for each middle score against the rest."""
    top = table.classes.max()
    questions = [table.classes > code for code in range(top)] + [table.classes == code for code in range(1, top)]
    scales, weights, intercepts = [], [], []
    for answers in questions:
        scale = emphasis * _evidence(table, answers, recipe.smoothing)
        length = lengths(table.features, scale)
        # Rows are about one unit long whatever the power, so that `c` keeps its meaning.
        unit = length.mean() ** (1 - recipe.length_power)
        machine = LinearSVC(C=recipe.c, class_weight="balanced", dual=True, tol=0.05, random_state=seed)
        machine.fit(_weighted(table.features, scale, unit * length**recipe.length_power), answers, table.copies)
        scales.append(scale)
        weights.append(machine.coef_[0] * scale / unit)
        intercepts.append(machine.intercept_[0])
    return Margins(np.stack(scales, 1), np.stack(weights, 1, dtype="f4"), np.array(intercepts), recipe.length_power)


def _evidence(table: _Table, answers: Array, smoothing: float) -> Array:
    """How far each n-gram leans to one answer: the size of its naive Bayes log-count ratio."""
    yes, no = (smoothing + side.astype(np.float32) @ table.features for side in (answers, ~answers))
    return np.asarray(np.abs(np.log(yes / yes.sum()) - np.log(no / no.sum())))


def _weighted(features: Any, scale: Array, divisors: Array) -> Any:
    data = scale[features.indices] / np.repeat(divisors, np.diff(features.indptr))
    return type(features)((data, features.indices, features.indptr), features.shape)


def _logits(model: LogisticRegression) -> tuple[Array, Array]:
    """Weights and intercepts with a column for every class. With two, scikit-learn leaves out the first's zeros."""
    absent = len(model.classes_) - len(model.intercept_)
    return np.pad(model.coef_.T, ((0, 0), (absent, 0))), np.pad(model.intercept_, (absent, 0))
