"""Rows that depend on each other, such as one person's, hashed into buckets for a jackknife."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BUCKETS = 32
# A cluster also sets one of its bucket's 64 bits in each of this many masks, so as to be counted.
MASKS = 3
BUCKET_BITS, MASK_BITS = 5, 6


class Members(NamedTuple):
    """One group's rows, or bins of rows, each with a score in its cell, a label and a bucket."""

    score: NDArray[np.float64]
    label: NDArray[np.int64]
    bucket: NDArray[np.int64]
    weight: NDArray[np.float64]
    squares: NDArray[np.float64]
    # By [mask, member].
    masks: NDArray[np.int64]

    @classmethod
    def union(cls, parts: Iterable["Members"]) -> "Members":
        return cls(*map(np.hstack, zip(*parts, strict=True)))

    def clusters(self, labels: Sequence[int]) -> float:
        """About how many clusters have rows with these labels. It stops growing near 15,000."""
        chosen, bits = np.isin(self.label, labels), np.zeros((MASKS, BUCKETS), dtype=np.int64)
        for own, mask in zip(bits, self.masks, strict=True):
            np.bitwise_or.at(own, self.bucket[chosen], mask[chosen])
        # Two clusters can share a bit, so the fullest mask is the nearest: linear counting.
        size, taken = 64 * BUCKETS, np.unpackbits(bits.view(np.uint8), axis=1).sum(axis=1).max()
        return float(-size * np.log(max(size - int(taken), 1) / size))


def split_hashes(hashes: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each cluster's bucket, and its bit in each mask."""
    shifts = BUCKET_BITS + MASK_BITS * np.arange(MASKS)[:, None]
    return hashes & (BUCKETS - 1), np.int64(1) << ((hashes >> shifts) & 63)
