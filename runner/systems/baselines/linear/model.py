"""The form that both linear baselines take once trained. It is stored as plain arrays, never as a pickle."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import sklearn
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from runner.atomic import replacing
from runner.backends.resident import kept_loaded, unlocked
from runner.errors import InputError, explained
from runner.systems.baselines.linear.features import BUCKETS, ngrams, signature
from runner.systems.baselines.scores import Scores

FILE = "linear.npz"
CHUNK = 2000  # reviews whose features are in memory at once

Array = NDArray[Any]


@dataclass(frozen=True)
class Margins:
    """Linear functions of weighted n-grams, each divided by a power of the review's length under its weighting."""

    scales: Array  # features x functions, or features x 1 where the functions share a weighting
    weights: Array  # features x functions
    intercepts: Array
    length_power: float

    def of(self, features: Any) -> Array:
        length = _lengths(features, self._squares)
        return np.asarray(features @ self.weights / length**self.length_power + self.intercepts)

    @cached_property
    def _squares(self) -> Array:
        return self.scales**2


@dataclass(frozen=True)
class LinearModel:
    columns: Array  # the hashed n-grams that it uses
    margins: Margins
    link: Array  # functions x classes: from margins to logits
    offsets: Array
    ordinal: bool

    def probabilities(self, texts: Sequence[str]) -> Array:
        logits = self.margins.of(self._features(texts)) @ self.link + self.offsets
        return np.asarray(softmax(logits.astype(np.float64), axis=1))

    def _features(self, texts: Sequence[str]) -> Any:
        """`ngrams(texts)[:, self.columns]`, for which SciPy would build `_places` each time."""
        found = ngrams(texts)
        places = self._places.take(found.indices)
        used = np.flatnonzero(places >= 0)
        rows = found.data[: len(used)], places.take(used), used.searchsorted(found.indptr)
        return sparse.csr_matrix(rows, shape=(len(texts), len(self.columns)))

    @cached_property
    def _places(self) -> Array:
        places = np.full(2 * BUCKETS, -1, np.int32)
        places[self.columns] = np.arange(len(self.columns))
        return places

    @property
    def inverted(self) -> bool:
        """Whether an SVM's "is the score above this?" margins favour the lowest class over the highest."""
        above = self.link[: self.link.shape[1] - 1]
        return self.ordinal and bool(above[:, -1].sum() <= above[:, 0].sum())

    def save(self, folder: Path) -> None:
        with replacing(folder / FILE) as draft:
            arrays = {"columns": self.columns, "link": self.link, "offsets": self.offsets, **asdict(self.margins)}
            np.savez(draft, signature=signature(), ordinal=self.ordinal, **arrays)

    @classmethod
    def load(cls, folder: Path) -> "LinearModel":
        try:
            with explained(f"read {folder / FILE}"), np.load(folder / FILE, allow_pickle=False) as saved:
                if not np.array_equal(saved["signature"], signature()):
                    raise InputError(f"{folder} was trained on another release's features: delete it and train again.")
                # In rows, or SciPy would copy them for each product.
                scales, weights = (np.ascontiguousarray(saved[name]) for name in ("scales", "weights"))
                margins = Margins(scales, weights, saved["intercepts"], float(saved["length_power"]))
                link = saved["link"]  # in release 0.1.0, only an SVM's was not square
                ordinal = bool(saved.get("ordinal", len(link) != len(link.T)))
                return cls(saved["columns"], margins, link, saved["offsets"], ordinal)
        except (BadZipFile, EOFError, KeyError, ValueError) as error:
            raise InputError(f"{folder / FILE} is damaged: delete the folder and train again.") from error


def lengths(features: Any, scales: Array) -> Array:
    """The Euclidean length of each row of ones once its columns are scaled; never zero."""
    return _lengths(features, scales**2)


def _lengths(features: Any, squares: Array) -> Array:
    return np.asarray(np.maximum(np.sqrt(features @ squares), 1e-6))


def classify_linear(folder: Path, texts: Sequence[str]) -> Scores:
    model = kept_loaded(folder, partial(LinearModel.load, folder))
    if model.inverted:
        raise InputError(
            f"The svm in {folder} is inverted: it calls good reviews bad, so it is not used. "
            "Run its baseline command again to train a sound one; with --config, add --option version=2."
        )
    started = time.perf_counter()
    with unlocked():
        probabilities = np.vstack([model.probabilities(texts[at : at + CHUNK]) for at in range(0, len(texts), CHUNK)])
    seconds = np.full(len(texts), (time.perf_counter() - started) / len(texts))
    return Scores(probabilities, seconds, {"device": "cpu", "scikit-learn": sklearn.__version__})
