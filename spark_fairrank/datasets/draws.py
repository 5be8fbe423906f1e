"""The numbers that Spark's ``rand(seed)`` and ``randn(seed)`` give on two equal partitions.

The demo's released figures come from those numbers, so the tables keep to them.
"""

import math
from collections.abc import Callable, Iterator
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ROWS = 40_000
_PARTITIONS = 2
_32_BITS, _64_BITS = 2**32 - 1, 2**64 - 1
# Scala's seed for the hash of an array.
_HASH_SEED = 0x3C074A61


def rand(seed: int) -> Floats:
    return _column(_uniforms, seed)


def randn(seed: int) -> Floats:
    return _column(_normals, seed)


def logistic(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-log_odds))


def _column(stream: Callable[[int], Iterator[float]], seed: int) -> Floats:
    """Each partition has a stream of its own, seeded with the seed plus its index."""
    parts = (islice(stream(seed + index), ROWS // _PARTITIONS) for index in range(_PARTITIONS))
    return np.fromiter(chain.from_iterable(parts), np.float64)


def _uniforms(seed: int) -> Iterator[float]:
    """Two steps of a xorshift generator give the 26 high and 27 low bits of each number."""
    key = seed.to_bytes(8, "big")
    low = _murmur3(key, _HASH_SEED)
    state = _murmur3(key, low) << 32 | low
    while True:
        first = _xorshift(state)
        state = _xorshift(first)
        yield (first % 2**26 * 2**27 + state % 2**27) / 2**53


def _normals(seed: int) -> Iterator[float]:
    """Marsaglia's polar method: each point inside the unit circle gives two numbers."""
    uniforms = _uniforms(seed)
    while True:
        x, y = 2 * next(uniforms) - 1, 2 * next(uniforms) - 1
        square = x * x + y * y
        if 0 < square < 1:
            scale = math.sqrt(-2 * math.log(square) / square)
            yield x * scale
            yield y * scale


def _xorshift(state: int) -> int:
    state ^= state << 21 & _64_BITS
    state ^= state >> 35
    return state ^ (state << 4 & _64_BITS)


def _murmur3(key: bytes, seed: int) -> int:
    """The 32-bit MurmurHash3 of a key whose length is a multiple of 4."""
    state = seed
    for start in range(0, len(key), 4):
        word = int.from_bytes(key[start : start + 4], "little")
        state ^= _rotate(word * 0xCC9E2D51 & _32_BITS, 15) * 0x1B873593 & _32_BITS
        state = (_rotate(state, 13) * 5 + 0xE6546B64) & _32_BITS
    state ^= len(key)
    state = (state ^ state >> 16) * 0x85EBCA6B & _32_BITS
    state = (state ^ state >> 13) * 0xC2B2AE35 & _32_BITS
    return state ^ state >> 16


def _rotate(word: int, bits: int) -> int:
    return (word << bits | word >> (32 - bits)) & _32_BITS
