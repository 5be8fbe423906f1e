"""Rows that depend on each other, such as one person's, hashed into buckets for a jackknife."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spark_fairrank.core.scores.sorting import sort

BUCKETS = 32
# A cluster also sets one of its bucket's 64 bits in each of this many masks, so as to be counted.
MASKS = 3
BUCKET_BITS, MASK_BITS = 5, 6
# As core.scores.table has them.
_LABELS = 3


class Members(NamedTuple):
    """One group's rows, or bins of rows, in the order of their scores, which lie in its cells."""

    score: NDArray[np.float64]
    label: NDArray[np.int64]
    bucket: NDArray[np.int64]
    weight: NDArray[np.float64]
    squares: NDArray[np.float64]
    # The bits that their clusters have set, by [label, mask, bucket].
    marks: NDArray[np.int64]

    @classmethod
    def union(cls, parts: Sequence["Members"]) -> "Members":
        *columns, marks = zip(*parts, strict=True)
        order, score = sort(np.hstack(columns[0]))
        rest = (np.hstack(column).take(order) for column in columns[1:])
        return cls._make([score, *rest, np.bitwise_or.reduce(marks)])

    def clusters(self, labels: Sequence[int]) -> float:
        return clusters_among([self], labels)


def clusters_among(parts: Iterable[Members], labels: Sequence[int]) -> float:
    """About how many clusters have rows with these labels. It stops growing near 15,000."""
    bits = np.zeros((MASKS, BUCKETS), dtype=np.int64)
    for part in parts:
        bits |= np.bitwise_or.reduce(part.marks[list(labels)])
    # Two clusters can share a bit, so the fullest mask is the nearest: linear counting.
    size, taken = 64 * BUCKETS, np.unpackbits(bits.view(np.uint8), axis=1).sum(axis=1).max()
    return float(-size * np.log(max(size - int(taken), 1) / size))


def marks_of_rows(label: NDArray[np.int64], hashes: NDArray[np.int64]) -> NDArray[np.int64]:
    is_set, slot = np.zeros((MASKS, _LABELS * BUCKETS * 64), bool), bucket_of(hashes) * 64
    slot += np.multiply(label, BUCKETS * 64, dtype=np.int64)
    for mask, own in enumerate(is_set):
        own[slot + _bit_in(mask, hashes)] = True
    marks = np.packbits(is_set, bitorder="little").view("<i8")
    return marks.reshape(MASKS, _LABELS, BUCKETS).swapaxes(0, 1)


def marks_of_bins(
    label: NDArray[np.int64], bucket: NDArray[np.int64], masks: NDArray[np.int64]
) -> NDArray[np.int64]:
    """``masks`` are by [mask, bin]."""
    marks = np.zeros((_LABELS, MASKS, BUCKETS), dtype=np.int64)
    for mask, bits in enumerate(masks):
        np.bitwise_or.at(marks[:, mask], (label, bucket), bits)
    return marks


def bucket_of(hashes: NDArray[np.int64]) -> NDArray[np.int64]:
    return hashes & (BUCKETS - 1)


def _bit_in(mask: Any, hashes: NDArray[np.int64]) -> NDArray[np.int64]:
    return (hashes >> (BUCKET_BITS + MASK_BITS * mask)) & 63


def split_hashes(hashes: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each cluster's bucket, and its bit in each mask."""
    return bucket_of(hashes), np.int64(1) << _bit_in(np.arange(MASKS)[:, None], hashes)
