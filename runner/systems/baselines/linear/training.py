"""Fitting the two linear baselines: logistic regression on TF-IDF, and SVMs on naive Bayes weights."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

from runner.data.cleaning import twin_key
from runner.data.datasets.pools import OWN_WEIGHT, parts, to_fit_on
from runner.data.datasets.sources import training_counts
from runner.data.sampling import stratified_folds
from runner.errors import InputError
from runner.spec.run_spec import RunSpec
from runner.systems.baselines.examples import Examples, Sample, texts_of
from runner.systems.baselines.linear.features import BUCKETS, ngrams
from runner.systems.baselines.linear.model import Array, LinearModel, Margins, lengths
from runner.systems.baselines.recipes import Linear, Svm
from runner.systems.calibration import MOST_SEARCHED, fit_weights, match_shares, shrunk_shares

FOLDS = 5
FREE_LINK_FOLDS = 3
FREE_LINK_REVIEWS = 1000  # on SC's validation split, a free link loses with 300 reviews and wins with these
HELD_OUT_REVIEWS = 5000  # enough to learn probabilities and class shares from
HELD_OUT_FUNCTIONS = 100  # fitted for that, over all the folds: very many classes get fewer folds
FEW_REVIEWS = 200  # in a sample this small most words occur once, so n-grams need not recur
LEAST_SLOPE = 1.0  # of the log-odds, in an SVM's margin
HALF_TRUSTED = 50  # reviews of the user's, at which their own model gets half of its fitted weight
MOST_WEIGHTS = 2**24  # features x functions, which bounds the time and memory that many classes take


@dataclass(frozen=True)
class _Table:
    """Each distinct review once, so that oversampling costs nothing and no copy is on both sides of a fold."""

    features: Any
    classes: Array
    copies: Array
    own: Array  # which rows are the user's, or all of them

    def rows(self, chosen: Array) -> "_Table":
        return _Table(self.features[chosen], self.classes[chosen], self.copies[chosen], self.own[chosen])


def fit_linear(spec: RunSpec, recipe: Linear, examples: Examples, folder: Path) -> tuple[float, dict[str, Any]]:
    started, cpu_started = time.perf_counter(), time.process_time()
    task = spec.loaded_task
    codes = {label: code for code, label in enumerate(examples.labels(task))}
    count, svm, many = len(codes), isinstance(recipe, Svm), len(codes) > MOST_SEARCHED
    # A row for each function: the classes that its margin favours. With positive slopes, no data can invert that.
    link = _questions(count, task.ordered) if svm else np.eye(count)
    sampled = isinstance(examples, Sample)
    needs_bounds = sampled and (len(set(examples.train)) < FREE_LINK_REVIEWS or spec.train == "ib")
    free_link = svm and task.ordered and recipe.version == 1 and not needs_bounds

    classes = [codes[each.label] for each in examples.train if each.label is not None]
    copies = Counter(zip(texts_of(examples.train, spec.text), classes, strict=True))
    features = ngrams([text for text, _ in copies])
    least = 1 if sampled and len(copies) <= FEW_REVIEWS else 2
    columns = np.flatnonzero(features.getnnz(axis=0) >= least)
    if many:
        commonest = np.argsort(-features.getnnz(axis=0)[columns], kind="stable")
        columns = np.sort(columns[commonest[: MOST_WEIGHTS // len(link)]])
    texts, fitted_on = [text for text, _ in copies], set(texts_of(to_fit_on(examples.train), spec.text))
    own = np.array([text in fitted_on for text in texts])
    table = _Table(
        features[:, columns], np.array([code for _, code in copies]), np.array([*copies.values()], "f4"), own
    )
    # A review has about ten times as many character n-grams as word n-grams, which would drown the words.
    emphasis = np.where(columns < BUCKETS, 1, recipe.word_weight).astype(np.float32)

    def margins(rows: _Table, among: Array | slice = slice(None)) -> Margins:
        # A fold's model must not know n-grams through the reviews held out of it, or their margins would shrink.
        known = emphasis if free_link else emphasis[among] * (rows.features.getnnz(axis=0) >= least)
        if isinstance(recipe, Svm):
            return _machines(rows, link > 0, known, recipe, spec.seed)
        return _tfidf(rows, known, recipe)

    if svm and (free_link or (task.ratings and not sampled)) and np.bincount(table.classes).min() < FREE_LINK_FOLDS:
        raise InputError(
            f"svm needs {FREE_LINK_FOLDS} different reviews of each class to train on: "
            f"add to {spec.pool_name}, or use tfidf-lr."
        )
    slopes, offsets, final = link, np.zeros(count), margins
    if not own.all():
        final = partial(_with_own_model, margins)
        slopes, matched = _blend(table, texts, final, link, svm)
        offsets = matched if spec.train == "ib" or (sampled and svm) else offsets
    elif free_link:
        slopes, offsets = _free_link(table, margins, spec.seed)
    elif (svm or recipe.version > 1 or (sampled and spec.train == "ib")) and (folds := _twin_folds(table, texts)):
        held, outputs = _held_out(table, margins, folds[: max(1, HELD_OUT_FUNCTIONS // len(link))])
        if svm:  # many functions share one slope
            evidence = (outputs @ link)[:, :, None] if many else outputs[:, None, :] * link.T
            slopes = link * fit_weights(evidence, table.classes[held], LEAST_SLOPE)[:, None]
        # On few reviews, an SVM's own thresholds lean far to one class.
        if spec.train == "ib" or (sampled and svm and len(set(table.classes[held])) == count):
            repeats = table.copies[held].astype(int)
            if spec.train == "ib" and len(parts(examples.train)) > 1:
                repeats = _as_collected(spec, table.classes[held])
            match = shrunk_shares if many else match_shares
            offsets = match((outputs @ slopes).repeat(repeats, 0), table.classes[held].repeat(repeats))
    LinearModel(columns, final(table), slopes, offsets, svm and task.ordered).save(folder)
    return time.perf_counter() - started, {"features": len(columns), "cpu_seconds": time.process_time() - cpu_started}


def _with_own_model(fit: Callable[..., Margins], table: _Table) -> Margins:
    """The functions fitted on all the rows, then those fitted on the user's alone.

    No weight on the user's rows can outvote the public ones where the two are labelled by different rules.
    """
    own = table.rows(table.own)
    among = np.flatnonzero(own.features.getnnz(axis=0) >= 2)  # smoothing the others too would swamp the counts
    every, alone = fit(table), fit(replace(own, features=own.features[:, among], copies=own.copies / OWN_WEIGHT), among)
    functions = len(every.intercepts)
    scales, weights = np.zeros((2, len(every.weights), 2 * functions), np.float32)
    scales[:, :functions], weights[:, :functions] = every.scales, every.weights
    scales[among, functions:], weights[among, functions:] = alone.scales, alone.weights
    return Margins(scales, weights, np.append(every.intercepts, alone.intercepts), every.length_power)


def _blend(
    table: _Table, texts: list[str], fit: Callable[[_Table], Margins], link: Array, svm: bool
) -> tuple[Array, Array]:
    """Slopes that weigh those two models as the user's held-out rows bear them out, and offsets for their shares."""
    own, public = (
        [rows[fold] for fold in _twin_folds(table.rows(rows), [texts[row] for row in rows])]
        for rows in (np.flatnonzero(table.own), np.flatnonzero(~table.own))
    )
    # A fold of public rows is held out as well, since each class needs many for its slopes.
    folds = [np.concatenate([own[0], *public[:1]]), *own[1:]]
    held, outputs = _held_out(table, fit, folds[::-1])
    models, classes, mine = np.hsplit(outputs, 2), table.classes[held], table.own[held]
    slopes = link * fit_weights(models[0][:, None, :] * link.T, classes, LEAST_SLOPE)[:, None] if svm else link
    evidence = np.stack([each[mine] @ slopes for each in models], axis=-1)
    weights = fit_weights(evidence, classes[mine])
    share = weights[1] / weights.sum() * mine.sum() / (mine.sum() + HALF_TRUSTED)
    repeats = table.copies[held][mine].astype(int)
    offsets = match_shares((evidence @ [1 - share, share]).repeat(repeats, 0), classes[mine].repeat(repeats))
    return np.vstack([slopes * (1 - share), slopes * share]), offsets


def _as_collected(spec: RunSpec, classes: Array) -> Array:
    """Copies of each row that give the public reviews' shares before undersampling, where the user's are too few."""
    counts = np.array(training_counts(replace(spec, pool=spec.public_pool)))
    copies = counts[classes] / np.bincount(classes)[classes]
    return np.asarray(np.rint(2 * copies / copies.min()), int)


def _twin_folds(table: _Table, texts: list[str]) -> list[Array]:
    """The rows of each fold, less the last twins of any class, which stay in training."""
    keys = [twin_key(text) for text in texts]
    dealt = stratified_folds(zip(table.classes.tolist(), keys, keys, strict=True), FOLDS)
    folds, groups = np.array([dealt[key] for key in keys]), np.unique(np.array(keys, object), return_inverse=True)[1]
    spare = []
    for inside in (folds == fold for fold in range(FOLDS)):
        last = ~np.isin(table.classes, table.classes[~inside])
        spare.append(np.flatnonzero(inside & ~np.isin(groups, groups[last])))
    return [rows for rows in spare if len(rows)]


def _held_out(table: _Table, fit: Callable[[_Table], Margins], folds: Iterable[Array]) -> tuple[list[int], Array]:
    """Some rows, and their margins under models that were trained without them."""
    held: list[int] = []
    margins = []
    for fold in folds:
        if len(held) < HELD_OUT_REVIEWS:
            held.extend(fold)
            rest = np.setdiff1d(np.arange(len(table.classes)), fold)
            margins.append(fit(table.rows(rest)).of(table.features[fold]))
    return held, np.vstack(margins)


def _free_link(table: _Table, fit: Callable[[_Table], Margins], seed: int) -> tuple[Array, Array]:
    """A logistic regression from every margin to every class, which takes many reviews to get right."""
    splits = StratifiedKFold(FREE_LINK_FOLDS, shuffle=True, random_state=seed).split(table.features, table.classes)
    held, margins = _held_out(table, fit, (fold for _, fold in splits))
    return _logits(LogisticRegression(C=10, max_iter=1000).fit(margins, table.classes[held], table.copies[held]))


def _tfidf(table: _Table, emphasis: Array, recipe: Linear) -> Margins:
    rarity = 1 + np.log((1 + len(table.classes)) / (1 + table.features.getnnz(axis=0)))
    scale = (emphasis * rarity).astype(np.float32)
    # With dozens of classes, the last digits take most of the time.
    model = LogisticRegression(C=recipe.c, solver="newton-cg", tol=1e-5 if table.classes.max() < 20 else 1e-4)
    model.fit(_weighted(table.features, scale, lengths(table.features, scale)), table.classes, table.copies)
    weights, intercepts = _logits(model)
    return Margins(scale[:, None], weights * scale[:, None], intercepts, 1)


def _questions(count: int, ordered: bool) -> Array:
    """Each class against the rest; if ordered, each "is it above this?", then each middle class against the rest."""
    alone = np.eye(count)
    return np.vstack([1 - np.tri(count)[:-1], alone[1:-1]]) if ordered or count == 2 else alone


def _machines(table: _Table, questions: Array, emphasis: Array, recipe: Svm, seed: int) -> Margins:
    scales, weights, intercepts = [], [], []
    for answers in questions[:, table.classes]:
        scale = emphasis * _evidence(table, answers, recipe.smoothing)
        length = lengths(table.features, scale)
        # Rows are about one unit long whatever the power, so that `c` keeps its meaning.
        unit = length.mean() ** (1 - recipe.length_power)
        machine = LinearSVC(C=recipe.c, class_weight="balanced", dual=True, tol=0.05, random_state=seed)
        machine.fit(_weighted(table.features, scale, unit * length**recipe.length_power), answers, table.copies)
        scales.append(scale)
        weights.append((machine.coef_[0] * scale / unit).astype("f4"))
        intercepts.append(machine.intercept_[0])
    return Margins(np.stack(scales, 1), np.stack(weights, 1), np.array(intercepts), recipe.length_power)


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
