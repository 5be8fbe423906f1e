"""A candidate's decisions against the first score's, on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from spark_fairrank.analyses.disparity.grouping import Grouping
from spark_fairrank.core.scores.table import Bools, Floats, Ints


class Crossed(NamedTuple):
    """Cells of rows that share a stratum, a bucket, and their level under each of two scores."""

    stratum: Ints
    bucket: Ints
    first_level: Ints
    level: Ints
    # By [weight or its square, pair of probabilities, cell]: the sum of it times both
    # probabilities. Pairs are in the order of ``np.triu_indices``. Known groups have one "pair".
    sums: Floats

    def merged(self, usable: Bools) -> "Crossed":
        """Keep the usable strata, and add up the cells that are alike."""
        from scipy.sparse import csr_matrix

        kept = np.flatnonzero(usable[self.stratum])
        keys = [key[kept] for key in self[:4]]
        shape = [int(key.max()) + 1 for key in keys]
        distinct, index = np.unique(np.ravel_multi_index(keys, shape), return_inverse=True)
        adding = csr_matrix((np.ones(len(kept)), (index, kept)), (len(distinct), len(self.stratum)))
        # Only the entries of ``adding`` are read, so a cell that is left out may hold NaN.
        sums = (adding @ self.sums.reshape(-1, len(self.stratum)).T).T
        stratum, bucket, first_level, level = np.unravel_index(distinct, shape)
        return Crossed(stratum, bucket, first_level, level, sums.reshape(2, -1, len(distinct)))

    def totals(self, grouping: Grouping) -> Floats:
        """Return each cell's weight, and the sum of its weights' squares."""
        if not grouping.probabilities:
            return self.sums[:, 0]
        return np.bincount(pairs_of(grouping).ravel(), minlength=self.sums.shape[1]) @ self.sums


def pairs_of(grouping: Grouping) -> Ints:
    """For each two groups, return the place of their probabilities' product in ``Crossed.sums``."""
    width, chosen = len(grouping.settings.probability_cols) + 1, grouping.probabilities
    pair = np.zeros((width, width), dtype=np.int64)
    pair[np.triu_indices(width)] = np.arange(width * (width + 1) // 2)
    return np.maximum(pair, pair.T)[np.ix_(chosen, chosen)]


@dataclass(frozen=True, eq=False)
class Paired:
    """One decision of each of the two scores, as a chance of selection for each cell."""

    cells: Crossed
    before: Floats
    now: Floats
    grouping: Grouping
    # For each of the listed groups, its position once some are joined.
    targets: Ints

    @classmethod
    def of(cls, cells: Crossed, grouping: Grouping, before: Floats, now: Floats) -> Self:
        """The decisions are by level. Those of one chance are joined, to keep cells few."""
        (before, first), (now, own) = (np.unique(d, return_inverse=True) for d in (before, now))
        cells = cells._replace(first_level=first[cells.first_level], level=own[cells.level])
        cells = cells.merged(grouping.screened.group_of >= 0)
        listed = np.arange(len(grouping.listed))
        return cls(cells, before[cells.first_level], now[cells.level], grouping, listed)

    def regrouped(self, targets: Sequence[int]) -> Self:
        return replace(self, targets=np.take(targets, self.targets))

    @property
    def reference(self) -> int:
        return int(self.targets[self.grouping.reference])

    @property
    def labels(self) -> Ints:
        return self.grouping.screened.label_of[self.cells.stratum]

    @cached_property
    def totals(self) -> Floats:
        return self.cells.totals(self.grouping)

    def share_of(self, chances: Floats) -> float:
        return float(np.average(chances, weights=self.totals[0]))

    def entries(self) -> tuple[Ints, Ints, Ints, Floats]:
        """List each cell's sums for two groups: its own twice, or any two of its probabilities.

        Return each entry's two groups, its cell and its two sums.
        """
        cells, grouping = self.cells, self.grouping
        if grouping.probabilities:
            sums = cells.sums[:, pairs_of(grouping)]
            g, h, cell = np.indices(sums.shape[1:]).reshape(3, -1)
            return self.targets[g], self.targets[h], cell, sums.reshape(2, -1)
        # The rows with no group are listed last.
        own = self.targets[grouping.position_of[cells.stratum]]
        return own, own, np.arange(len(own)), cells.sums[:, 0]
