"""Exact nearest neighbours by the cosine of character n-gram TF-IDF vectors.

A hundred or so n-grams occur in so many texts that they are most of a sparse product's work. They go through a dense
product instead, and the rest are added from an inverted index. That float32 pass only shortlists: the shortlist is
ranked in float64, pair by pair, so the result never depends on how BLAS split a batch.
"""

import os
import random
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice, pairwise, repeat

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from runner.data.cleaning import clean
from runner.data.folding import fold

NGRAM_RANGE = (3, 4)
_DENSE_NGRAMS = 112
_BATCH = 256  # queries in one dense product
_STRIP_SCORES = 1 << 18  # scores in one pass over the index, few enough to stay in the CPU's cache
_MOST_THREADS = 4  # each holds a batch's scores
_GROUP = 32  # texts that share one maximum when the shortlist is drawn
_FLOAT32_SLACK = 0.9999

Indices = NDArray[np.intp]
Codes = dict[int, Indices]  # by size, the sorted codes of the n-grams that have a column


class Neighbours:
    def __init__(
        self, pool: Sequence[str], key: Callable[[str], str] = clean, spelling: Callable[[str], str] = fold
    ) -> None:
        self._key, self._spelling = key, spelling
        self._distinct = distinct_texts(pool, key)
        self._kept = list(self._distinct.values())
        self._codes: Codes = {}
        texts = [spelling(pool[index]) for index in self._kept]
        self._search = _Search(ngram_counts(texts, self._codes)) if texts else None

    def nearest(self, queries: Sequence[str], count: int, twins_of: Sequence[str] | None = None) -> list[list[int]]:
        """For each query, the indices of its `count` nearest pool texts, nearest first.

        None has the key of the query, or of its text in `twins_of`.
        """
        kept, search = self._kept, self._search
        if not search or not queries:
            return [[] for _ in queries]
        counts = ngram_counts(list(map(self._spelling, queries)), self._codes)

        def complete(query: str, found: list[int]) -> list[int]:
            twin = self._distinct.get(self._key(query))
            unrelated = (place for place in range(len(kept)) if place not in found)
            ranked = (kept[place] for place in chain(found, unrelated))
            return list(islice((index for index in ranked if index != twin), count))

        return list(map(complete, twins_of or queries, search.top(counts, count + 1)))


def distinct_texts(pool: Sequence[str], key: Callable[[str], str] = clean) -> dict[str, int]:
    """The index of one text from each set of twins, by its key, in the order that settles ties.

    That order is a fixed shuffle. KazSAnDRA's files are sorted by label, so their own would favour the lowest.
    """
    shuffled = random.Random(0).sample(range(len(pool)), len(pool))
    return {key(pool[index]): index for index in shuffled}


def ngram_counts(texts: Sequence[str], known: Codes | None = None) -> csr_array:
    """What scikit-learn's `char_wb` analyzer counts, with each distinct word cut up only once.

    An empty `known` is filled in, and one that is filled gives the columns.
    """
    vocabulary: dict[str, int] = {}
    words = [[vocabulary.setdefault(word, len(vocabulary)) for word in text.split()] for text in texts]
    rows = np.repeat(np.arange(len(texts)), list(map(len, words)))
    word_counts = _tally(rows, np.fromiter(chain.from_iterable(words), np.intp), (len(texts), len(vocabulary)))
    ngrams = _ngrams_of_words(list(vocabulary), {} if known is None else known)
    return (word_counts @ ngrams).tocsc().tocsr()  # the quickest way to sort each row


def _ngrams_of_words(words: list[str], known: Codes) -> csr_array:
    """Each n-gram is numbered from the number of its beginning and its last character."""
    padded = "".join(f" {word} " for word in words)
    characters = np.frombuffer(padded.encode("utf-32-le", "surrogatepass"), np.uint32)
    owners = np.repeat(np.arange(len(words)), np.fromiter(map(len, words), np.intp) + 2)
    starts, codes = np.arange(len(characters)), characters.astype(np.intp)
    shortest, longest = NGRAM_RANGE
    rows, columns, width = [], [], 0
    for size in range(2, longest + 1):
        fits = owners[starts] == np.append(owners, [-1] * size)[starts + size - 1]
        starts = starts[fits]
        codes = codes[fits] << 21 | characters[starts + size - 1]
        if size >= shortest:
            if size in known:
                places = known[size].searchsorted(codes)
                found = known[size].searchsorted(codes, "right") > places
                starts, codes = starts[found], places[found]
            else:
                known[size], codes = np.unique(codes, return_inverse=True)
            rows.append(owners[starts])
            columns.append(codes + width)
            width += len(known[size])
    return _tally(np.concatenate(rows), np.concatenate(columns), (len(words), width))


def _tally(rows: Indices, columns: Indices, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), np.int32), (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


class _Search:
    """A query's length does not change its ranking, and its IDF is kept on the pool's side, so it is plain counts."""

    def __init__(self, counts: csr_array) -> None:
        texts, ngrams = counts.shape
        frequency = np.bincount(counts.indices, minlength=ngrams)
        idf = (np.log((1 + texts) / (1 + frequency)) + 1)[counts.indices]
        self.weights = csr_array((counts.data * idf, counts.indices, counts.indptr), shape=counts.shape)
        self.weights.data *= idf / np.repeat(np.sqrt(self.weights.power(2).sum(axis=1)), np.diff(counts.indptr))
        self.postings = self.weights.astype(np.float32).T.tocsr()
        self.postings.resize((ngrams, -(-texts // _GROUP) * _GROUP))
        self.common = np.argsort(-frequency)[:_DENSE_NGRAMS]
        self.is_rare = np.isin(np.arange(ngrams), self.common, invert=True)
        self.dense = self.postings[self.common].toarray()

    def top(self, queries: csr_array, count: int) -> list[list[int]]:
        """For each query, up to `count` texts that share an n-gram with it, nearest first."""
        if queries.shape[0] <= _BATCH:
            return self._top(queries, count)
        batches = (queries[start : start + _BATCH] for start in range(0, queries.shape[0], _BATCH))
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
            return list(chain.from_iterable(threads.map(self._top, batches, repeat(count))))

    def _top(self, queries: csr_array, count: int) -> list[list[int]]:
        rows, texts = map(np.concatenate, zip(*self._shortlists(queries, count), strict=True))
        exact = queries[rows].multiply(self.weights[texts]).sum(axis=1)
        ranked = texts[np.lexsort((texts, -exact, rows))].tolist()
        bounds = np.searchsorted(rows, np.arange(queries.shape[0] + 1)).tolist()
        return [ranked[start:end][:count] for start, end in pairwise(bounds)]

    def _shortlists(self, queries: csr_array, count: int) -> Iterator[tuple[Indices, Indices]]:
        common_scores = queries[:, self.common].toarray().astype(np.float32) @ self.dense
        repeats = queries.data * self.is_rare[queries.indices]
        rare = np.repeat(queries.indices, repeats)
        rare_bounds = np.append(0, np.cumsum(repeats))[queries.indptr]
        strip = np.empty_like(common_scores[: 1 + _STRIP_SCORES // self.dense.shape[1]])
        for start in range(0, queries.shape[0], len(strip)):
            bounds = rare_bounds[start : start + len(strip) + 1]
            scores = strip[: len(bounds) - 1]
            hits = self.postings[rare[bounds[0] : bounds[-1]]]
            # Laid end to end, a query's postings are one row with repeated columns, which toarray adds up.
            csr_array((hits.data, hits.indices, hits.indptr[bounds - bounds[0]]), scores.shape).toarray(out=scores)
            scores += common_scores[start : start + len(strip)]
            rows, texts = _shortlist(scores, count)
            yield rows + start, texts


def _shortlist(scores: NDArray[np.float32], count: int) -> tuple[Indices, Indices]:
    """Rows and columns of every positive score that could be among its row's `count` best.

    One pass takes the maximum of each group of columns. The `count`-th best maximum is a floor under the `count`-th
    best score, and only the few groups that reach it are read again.
    """
    grouped = scores.reshape(len(scores), _GROUP, -1)
    maxima = grouped.max(axis=1)
    groups = maxima.shape[1]
    floor = np.partition(maxima, -count)[:, -count] if count <= groups else np.zeros(len(scores), np.float32)
    floor = floor[:, None] * _FLOAT32_SLACK
    rows, group = np.nonzero(maxima > floor)
    pair, member = np.nonzero(grouped[rows, :, group] > floor[rows])
    return rows[pair], member * groups + group[pair]
