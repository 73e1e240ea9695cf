"""Exact nearest neighbours by the cosine of character n-gram TF-IDF vectors.

A few hundred n-grams occur in so many texts that they make up most of a sparse product's work. They go through a
dense product instead, and the rest are added from an inverted index. That float32 pass only shortlists: the
shortlist is ranked in float64, pair by pair, so the result never depends on how BLAS split a batch.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import sgemm
from scipy.sparse import csr_array

from runner.data.cleaning import clean
from runner.data.folding import fold

NGRAM_SIZES = range(2, 5)
_DENSE_SHARE = 0.04  # of the pool: an n-gram in more texts than this is cheaper in the dense product
_DENSE_AT_MOST = 512
_BATCH = 128
_GROUP = 32  # texts that share one maximum when the shortlist is drawn
_FLOAT32_ERROR = 1e-4

Indices = NDArray[np.intp]


def nearest(
    pool: Sequence[str], queries: Sequence[str], count: int, *, spelling: Callable[[str], str] = fold
) -> Iterator[list[int]]:
    """For each query, the indices of its `count` nearest pool texts: nearest first, with no twin of the query."""
    distinct = distinct_texts(pool)
    kept = list(distinct.values())
    if not kept or not count:
        yield from ([] for _ in queries)
        return
    vectors = _tfidf([spelling(text) for text in chain((pool[index] for index in kept), queries)], len(kept))
    search = _Search(vectors[: len(kept)])
    for start in range(0, len(queries), _BATCH):
        batch = vectors[len(kept) + start : len(kept) + start + _BATCH]
        for query, found in zip(queries[start : start + _BATCH], search.top(batch, count + 1), strict=True):
            twin = distinct.get(clean(query))
            unrelated = (place for place in range(len(kept)) if place not in found)
            ranked = (kept[place] for place in chain(found, unrelated))
            yield list(islice((index for index in ranked if index != twin), count))


def distinct_texts(pool: Sequence[str]) -> dict[str, int]:
    """The index of one text from each set of twins, by its cleaned text, in the order that settles ties.

    That order is a fixed shuffle. KazSAnDRA's files are sorted by label, so their own would favour the lowest.
    """
    shuffled = random.Random(0).sample(range(len(pool)), len(pool))
    return {clean(pool[index]): index for index in shuffled}


def _tfidf(texts: Sequence[str], fitted: int) -> csr_array:
    """Unit rows, weighted by the first `fitted` texts alone: what scikit-learn's `char_wb` analyzer gives."""
    vocabulary: dict[str, int] = {}
    words = [[vocabulary.setdefault(word, len(vocabulary)) for word in text.split()] for text in texts]
    rows = np.repeat(np.arange(len(texts)), list(map(len, words)))
    word_counts = _counts(rows, np.fromiter(chain.from_iterable(words), np.intp), (len(texts), len(vocabulary)))
    vectors = word_counts @ _ngram_counts(list(vocabulary))
    frequency = np.bincount(vectors.indices[: vectors.indptr[fitted]], minlength=vectors.shape[1])
    vectors.data *= np.where(frequency, np.log((1 + fitted) / (1 + frequency)) + 1, 0)[vectors.indices]
    vectors.eliminate_zeros()
    vectors.sort_indices()
    vectors.data /= np.repeat(np.sqrt(vectors.power(2).sum(axis=1)), np.diff(vectors.indptr))
    return vectors


def _ngram_counts(words: list[str]) -> csr_array:
    """Words by n-grams. Each n-gram is numbered from the number of its beginning and its last character."""
    padded = "".join(f" {word} " for word in words)
    characters = np.frombuffer(padded.encode("utf-32-le", "surrogatepass"), np.uint32)
    owners = np.repeat(np.arange(len(words)), np.fromiter(map(len, words), np.intp) + 2)
    starts, codes = np.arange(len(characters)), characters.astype(np.intp)
    rows, columns, width = [], [], 0
    for size in range(2, NGRAM_SIZES.stop):
        fits = owners[starts] == np.append(owners, [-1] * size)[starts + size - 1]
        starts = starts[fits]
        distinct, codes = np.unique(codes[fits] << 21 | characters[starts + size - 1], return_inverse=True)
        if size in NGRAM_SIZES:
            rows.append(owners[starts])
            columns.append(codes + width)
            width += len(distinct)
    return _counts(np.concatenate(rows), np.concatenate(columns), (len(words), width))


def _counts(rows: Indices, columns: Indices, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows)), (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


class _Search:
    def __init__(self, pool: csr_array) -> None:
        self.pool = pool
        postings = pool.astype(np.float32).T.tocsr()
        postings.resize((pool.shape[1], -(-pool.shape[0] // _GROUP) * _GROUP))
        frequency = np.diff(postings.indptr)
        commonest = np.argsort(-frequency)[:_DENSE_AT_MOST]
        self.common = commonest[frequency[commonest] > _DENSE_SHARE * pool.shape[0]]
        self.rare = np.setdiff1d(np.flatnonzero(frequency), self.common)
        self.dense = postings[self.common].toarray()
        self.postings = postings[self.rare]
        self.scores = np.empty((_BATCH, postings.shape[1]), np.float32)

    def top(self, queries: csr_array, count: int) -> Iterator[list[int]]:
        """For each query, up to `count` texts that share an n-gram with it, nearest first."""
        rows, texts = _shortlist(self._rough_scores(queries.astype(np.float32)), count)
        exact = queries[rows].multiply(self.pool[texts]).sum(axis=1)
        ranked = texts[np.lexsort((texts, -exact.round(12), rows))].tolist()
        ends = np.cumsum(np.bincount(rows, minlength=queries.shape[0])).tolist()
        return (ranked[start:end][:count] for start, end in zip([0, *ends], ends, strict=False))

    def _rough_scores(self, queries: csr_array) -> NDArray[np.float32]:
        scores = self.scores[: queries.shape[0]]
        rare = queries[:, self.rare]
        hits = self.postings[rare.indices]
        hits.data *= np.repeat(rare.data, np.diff(hits.indptr))
        # Laid end to end, a query's postings are one row with repeated columns, which toarray adds up.
        csr_array((hits.data, hits.indices, hits.indptr[rare.indptr]), shape=scores.shape).toarray(out=scores)
        if len(self.common):
            sgemm(1, self.dense.T, queries[:, self.common].toarray().T, beta=1, c=scores.T, overwrite_c=True)
        return scores


def _shortlist(scores: NDArray[np.float32], count: int) -> tuple[Indices, Indices]:
    """Rows and columns of every positive score that could be among its row's `count` best.

    One pass takes the maximum of each group of columns. The `count`-th best maximum is a floor under the `count`-th
    best score, and only the few groups that reach it are read again.
    """
    grouped = scores.reshape(len(scores), _GROUP, -1)
    maxima = grouped.max(axis=1)
    groups = maxima.shape[1]
    floor = np.partition(maxima, -count)[:, -count] if count <= groups else np.zeros(len(scores), np.float32)
    floor = np.maximum(floor - _FLOAT32_ERROR, 0)[:, None]
    rows, group = np.nonzero(maxima > floor)
    pair, member = np.nonzero(grouped[rows, :, group] > floor[rows])
    return rows[pair], member * groups + group[pair]
