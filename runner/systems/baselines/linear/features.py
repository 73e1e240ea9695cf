"""Word and character n-grams that are the same whichever script or spelling a review uses."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import murmurhash3_32

from runner.data.folding import fold
from runner.systems.baselines.linear.hashing import character_hashes

# Hashing needs no stored vocabulary. Character n-grams take the first BUCKETS columns, and word n-grams the rest.
BUCKETS = 2**22
LONGEST = 6  # characters in an n-gram

# A row and a column sort quickest as one 32-bit number. Texts are hashed in blocks that stay in the CPU's cache.
_COLUMN_BITS = 23
_BLOCK_CHARACTERS = 2**14
_LEAST_CHARACTERS = _BLOCK_CHARACTERS >> (32 - _COLUMN_BITS)  # that a text counts as, which limits a block's rows

_TOKEN = regex.compile(r"[\p{L}\p{N}]+|[^\s\p{M}\p{Cf}]")  # a word, or one emoji or punctuation mark
_RUN = re.compile(r"(.)\1\1+")


def ngrams(texts: Sequence[str]) -> Any:
    """A sparse row of ones per text: its runs of 1-6 characters, across words too, and its words and word pairs."""
    blocks = [_block(each) for each in _blocks(texts)]
    columns, sizes = map(np.concatenate, zip(*blocks, strict=True))
    ends = np.append(0, np.cumsum(sizes))
    return sparse.csr_matrix((np.ones(len(columns), np.float32), columns, ends), shape=(len(texts), 2 * BUCKETS))


def signature() -> Any:
    """The n-grams of a text with every letter. If they change, a kept model's weights no longer mean anything."""
    letters = " ".join(chr(code) for code in range(0x21, 0x500))
    return np.sort(ngrams([f"{letters} Өтеее жaқсы!!! shch zh gh kh ch sh a'g'o' 👍"]).indices)


def _blocks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    ends = np.cumsum([max(len(text), _LEAST_CHARACTERS) for text in texts]) // _BLOCK_CHARACTERS
    return (texts[start:end] for start, end in pairwise([0, *np.flatnonzero(np.diff(ends)) + 1, len(texts)]))


def _block(texts: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """The columns that scikit-learn's HashingVectorizer gives these texts, row after row, and each row's count."""
    # Python takes a few control characters for spaces, and the regex module takes them for tokens.
    tokens = [" ".join(_TOKEN.findall(_RUN.sub(r"\1\1", fold(text)))).split() for text in texts]
    spaced = [" ".join(["", *each, ""]) for each in tokens]
    # Marks that no token can equal make the first and last words features of their own.
    marked = [["<s>", *each, "</s>"] for each in tokens]
    words = [[*each, *map(" ".join, pairwise(each))] for each in marked]
    rows = np.arange(len(texts), dtype=np.uint32) << _COLUMN_BITS
    hashes = np.fromiter(map(murmurhash3_32, chain.from_iterable(words)), np.int32)
    found = [rows.repeat(list(map(len, words))) | BUCKETS | _buckets(hashes)]
    owners = rows.repeat(list(map(len, spaced)))
    for last, hashes in enumerate(character_hashes("".join(spaced), LONGEST)):
        firsts = owners[: len(hashes)]
        found.append((firsts | _buckets(hashes))[firsts == owners[last:]])
    cells = np.sort(np.concatenate(found))
    cells = cells[np.diff(cells, prepend=~cells[:1]) != 0]
    return (cells & 2 * BUCKETS - 1).view(np.int32), np.diff(cells.searchsorted(rows), append=len(cells))


def _buckets(hashes: NDArray[np.int32]) -> NDArray[np.uint32]:
    return np.asarray(np.abs(hashes).view(np.uint32) & BUCKETS - 1)
