"""MurmurHash3 of every character n-gram of a text at once: the values that scikit-learn computes one at a time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint32]
_TAIL_MASKS = np.array([0, 0xFF, 0xFFFF, 0xFFFFFF], np.uint32)


def character_hashes(text: str, longest: int) -> Iterator[NDArray[np.int32]]:
    """For each size from 1 to `longest`, the hash of the n-gram that starts at each character and fits in the text."""
    content = text.encode()
    padded = content + bytes(4 * longest + 4)
    blocks = np.ndarray(len(padded) - 3, "<u4", padded, strides=1).copy()  # the four bytes from each offset
    bounds = np.flatnonzero((blocks[: len(content) + 1] & 0xC0) != 0x80)  # where characters start, and the end
    starts, mixed = bounds[:-1], _mixed(blocks)
    # Row k: the state after k whole blocks, which the n-grams with one start share. A character fills at most one.
    states = np.zeros((longest + 1, len(starts)), np.uint32)
    for count in range(longest):
        states[count + 1] = _rotated(states[count] ^ mixed[4 * count :].take(starts), 13) * 5 + 0xE6546B64
    places = np.arange(len(starts))
    for size in range(1, longest + 1):
        ends = bounds[size:]
        lengths = ends - starts[: len(ends)]
        left = lengths & 3
        state = states.take((lengths >> 2) * len(starts) + places[: len(ends)])
        state ^= _mixed(blocks.take(ends - left) & _TAIL_MASKS.take(left))
        yield _finished(state ^ lengths.astype(np.uint32)).view(np.int32)


def _mixed(blocks: Hashes) -> Hashes:
    return _rotated(blocks * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)


def _rotated(values: Hashes, bits: int) -> Hashes:
    return np.asarray(values << bits | values >> 32 - bits)


def _finished(state: Hashes) -> Hashes:
    for shift, factor in (16, 0x85EBCA6B), (13, 0xC2B2AE35):
        state ^= state >> shift
        state *= np.uint32(factor)
    return np.asarray(state ^ state >> 16)
