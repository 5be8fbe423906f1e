"""XXH64 of many texts at once, in numpy. The xxhash package takes them one call at a time.

The steps are those of the xxHash specification, and the tests hold them to that package.
"""

from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from spark_fairrank.core.scores.queries import members_of

Words = NDArray[np.uint64]

_P1, _P2, _P3, _P4, _P5 = np.array(
    [
        0x9E3779B185EBCA87,
        0xC2B2AE3D27D4EB4F,
        0x165667B19E3779F9,
        0x85EBCA77C2B2AE63,
        0x27D4EB2F165667C5,
    ],
    dtype=np.uint64,
)
# What each of the four lanes of a long text adds to the seed, and how far it turns at the end.
_LANES = ((int(_P1) + int(_P2), 1), (int(_P2), 7), (0, 12), (-int(_P1), 18))
# So many rows stay in the cache through all the steps.
_BLOCK = 32_768
# With fewer texts of one length, the package is quicker.
_FEW = 200


class Texts(NamedTuple):
    """Texts end to end, as Arrow holds them: text i is ``data[offsets[i]:offsets[i + 1]]``."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]


def xxh64(texts: Texts, seeds: Words) -> Words:
    """Hash each text with its own seed."""
    (data, offsets), hashes = texts, np.empty(len(seeds), dtype=np.uint64)
    for first in range(0, len(seeds), _BLOCK):
        for rows in members_of(np.diff(offsets[first : first + _BLOCK + 1])):
            rows += first
            starts, length = offsets.take(rows), int(offsets[rows[0] + 1] - offsets[rows[0]])
            if len(rows) < _FEW:
                pairs = zip(starts.tolist(), seeds[rows].tolist(), strict=True)
                own = [xxhash.xxh64_intdigest(data.data[i : i + length], seed) for i, seed in pairs]
                hashes[rows] = np.array(own, dtype=np.uint64)
            else:
                hashes[rows] = _of_one_length(data, starts, length, seeds.take(rows))
    return hashes


def _of_one_length(data: NDArray[np.uint8], starts: np.ndarray, length: int, seeds: Words) -> Words:
    def read(place: int, size: int) -> Words:
        from_any_byte = np.ndarray(len(data) - place - size + 1, f"<u{size}", data, place, (1,))
        return from_any_byte[starts].astype(np.uint64, copy=False)

    state, done = seeds + _P5, length - length % 32
    if done:
        lanes = [seeds + np.uint64(offset % 2**64) for offset, _ in _LANES]
        for place in range(0, done, 32):
            lanes = [_round(lane, read(place + 8 * i, 8)) for i, lane in enumerate(lanes)]
        state = np.sum([_turned(a, n) for a, (_, n) in zip(lanes, _LANES, strict=True)], axis=0)
        for lane in lanes:
            state = (state ^ _round(np.uint64(0), lane)) * _P1 + _P4
    state += np.uint64(length)
    while length - done >= 8:
        state, done = _turned(state ^ _round(np.uint64(0), read(done, 8)), 27) * _P1 + _P4, done + 8
    if length - done >= 4:
        state, done = _turned(state ^ read(done, 4) * _P1, 23) * _P2 + _P3, done + 4
    for place in range(done, length):
        state = _turned(state ^ read(place, 1) * _P5, 11) * _P1
    for shift, prime in ((33, _P2), (29, _P3)):
        state = (state ^ state >> np.uint64(shift)) * prime
    return state ^ state >> np.uint64(32)


def _round(state: Words | np.uint64, word: Words) -> Words:
    return _turned(state + word * _P2, 31) * _P1


def _turned(words: Words, bits: int) -> Words:
    return words << np.uint64(bits) | words >> np.uint64(64 - bits)
