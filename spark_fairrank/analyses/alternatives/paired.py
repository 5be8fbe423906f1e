"""A candidate's decisions against the first score's, on the same rows."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.grouping import Grouping
from spark_fairrank.analyses.disparity.least_squares import Memberships
from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.table import UNLABELLED, Bools, Floats, Ints, sums_by
from spark_fairrank.stats.intervals import Estimate, Rates, even_clusters
from spark_fairrank.stats.means import Ends, Means, margins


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
        kept = usable[self.stratum]
        keys = [key[kept] for key in self[:4]]
        shape = [int(key.max()) + 1 for key in keys]
        distinct, index = np.unique(np.ravel_multi_index(keys, shape), return_inverse=True)
        sums = np.array([[sums_by(index, own[kept]) for own in power] for power in self.sums])
        stratum, bucket, first_level, level = np.unravel_index(distinct, shape)
        return Crossed(stratum, bucket, first_level, level, sums)


class Change(NamedTuple):
    """Each group's change in its ratio to the reference, by one estimator."""

    values: Floats
    variances: Floats
    freedom: Floats

    def ends(self, z: float) -> Ends:
        margin = margins(z, self.variances, self.freedom)
        return self.values - margin, self.values + margin


class Paired:
    """The sums of one candidate. Decisions are given to its methods as a chance for each cell."""

    def __init__(self, crossed: Crossed, grouping: Grouping) -> None:
        self.cells = cells = crossed.merged(grouping.screened.group_of >= 0)
        self.labels = grouping.screened.label_of[cells.stratum]
        self._reference, self._groups = grouping.reference, len(grouping.groups)
        self._clustered, self._compared = grouping.settings.clustered, grouping.compared
        # An entry is a cell's sums for two groups: itself alone, or any two of its probabilities.
        if chosen := grouping.probabilities:
            width = len(grouping.settings.probability_cols) + 1
            pair = np.zeros((width, width), dtype=np.int64)
            pair[np.triu_indices(width)] = np.arange(cells.sums.shape[1])
            sums = cells.sums[:, np.maximum(pair, pair.T)[np.ix_(chosen, chosen)]]
            self._g, self._h, self._cell = np.indices(sums.shape[1:]).reshape(3, -1)
            self._sums, totals = sums.reshape(2, -1), sums.sum(axis=(1, 2))
        else:
            position = grouping.position_of[cells.stratum]
            self._cell = np.flatnonzero(position >= 0)
            self._g = self._h = position[self._cell]
            self._sums, totals = cells.sums[:, 0, self._cell], cells.sums[:, 0]
        self.weights, self._squares = totals

    @cached_property
    def memberships(self) -> Memberships:
        return Memberships.of(self._matrix(self._sums[0]), self._reference, self._compared)

    def mean(self, values: Floats, among: Bools, most: float, z: float) -> Estimate:
        """Estimate the mean of a value of up to ``most`` in size, in the marked cells."""
        weights, squares = self.weights * among, self._squares * among
        if not (total := weights.sum()):
            return Estimate()
        mean, even = weights @ values / total, total**2 / squares.sum()
        variance, draws = squares @ (values - mean) ** 2 / total**2, even
        if self._clustered:
            moved = sums_by(self.cells.bucket, weights * (values - mean)) / total
            reach = sums_by(self.cells.bucket, weights, BUCKETS)[None]
            variance, draws = moved @ moved, _even_buckets(reach)[0]
        # As if one more row differed, since a few rows can all agree by chance.
        variance = variance * _unbiased(draws) + (most / even) ** 2
        margin = float(margins(z, variance, np.asarray(draws - 1)))
        return Estimate(float(mean), float(mean - margin), float(mean + margin))

    def labelled_shares(self, parts: Floats) -> Rates:
        """Return the share with a label in each part. ``parts`` is by [part, cell]."""
        weights = parts @ self.weights
        with np.errstate(all="ignore"):
            shares = parts @ (self.weights * (self.labels != UNLABELLED)) / weights
            return Rates(shares, weights**2 / (parts @ self._squares))

    def rates(self, first: Floats, own: Floats) -> tuple[Means, list[Change]]:
        """Return each group's share under ``own``, and each estimator's changes from ``first``."""
        weighted, change = self._estimated(first, own, by_regression=False)
        if self.memberships.are_known:
            return weighted, [change]
        regression, its_change = self._estimated(first, own, by_regression=True)
        return replace(regression, even_draws=None, rival=weighted), [its_change, change]

    def _matrix(self, values: Floats) -> Floats:
        size = self._groups
        return sums_by(self._g * size + self._h, values, size**2).reshape(size, size)

    def _by_bucket(self, values: Floats) -> Floats:
        slots = self._g * BUCKETS + self.cells.bucket[self._cell]
        return sums_by(slots, values, self._groups * BUCKETS).reshape(-1, BUCKETS)

    @cached_property
    def _even_rows(self) -> Floats:
        return self.memberships.weights**2 / np.diag(self._matrix(self._sums[1]))

    @cached_property
    def _draws(self) -> tuple[Floats, Floats]:
        """The draws behind each group's variance, and the equal rows or clusters that it has."""
        rows = self._even_rows
        if not self._clustered:
            return rows, rows
        reach = self._by_bucket(self._sums[0])
        return _even_buckets(reach), np.minimum(rows, even_clusters(reach))

    def _estimated(self, first: Floats, own: Floats, by_regression: bool) -> tuple[Means, Change]:
        memberships, (weights, squares), g, h = self.memberships, self._sums, self._g, self._h

        def solved(totals: Floats) -> Floats:
            if by_regression:
                return memberships.inverse.matrix @ totals
            return totals / memberships.weights[:, None]

        both = first[self._cell], own[self._cell]
        means = solved(np.array([sums_by(g, weights * each) for each in both]).T).T

        def covariance(x: int, y: int) -> Floats:
            if self._clustered:
                at = h if by_regression else g
                a, b = (solved(self._by_bucket(weights * (both[i] - means[i][at]))) for i in (x, y))
                return a @ b.T
            # A regression's residuals need higher sums. Those from the overall rate are no smaller.
            centres = (
                [np.full(self._groups, m @ memberships.weights / weights.sum()) for m in means]
                if by_regression
                else means
            )
            meat = self._matrix(squares * (both[x] - centres[x][g]) * (both[y] - centres[y][h]))
            return solved(solved(meat).T).T

        (draws, even), at, latest = self._draws, self._reference, covariance(1, 1)
        defined = memberships.defined, memberships.comparable
        found = Means(
            means[1], latest, draws, at, *defined, clustered=self._clustered, even_draws=even
        )
        ratios = replace(found, means=means[0]).ratios, found.ratios

        def of_ratios(x: int, y: int, k: Floats) -> Floats:
            moved = np.diag(k) - ratios[y] * k[:, at] - ratios[x] * (k[at] - ratios[y] * k[at, at])
            return moved / (means[x][at] * means[y][at])

        fewer = np.minimum(draws, draws[at])
        with np.errstate(all="ignore"):
            paired = (
                of_ratios(1, 1, latest)
                + of_ratios(0, 0, covariance(0, 0))
                - 2 * of_ratios(1, 0, covariance(1, 0))
            )
            # As if one more row of each group had changed.
            rows = self._even_rows
            floor = (1 / rows**2 + (ratios[0] / rows[at]) ** 2) / means[0][at] ** 2
        variances = np.maximum(paired, 0) * _unbiased(fewer) + floor
        return found, Change(ratios[1] - ratios[0], variances, fewer - 1)


def _even_buckets(weights: Floats) -> Floats:
    """Return the number of equal buckets that a variance rests on, by Satterthwaite's formula."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    return np.sum(shares**2, axis=1) ** 2 / np.sum(shares**4, axis=1)


def _unbiased(draws: Floats) -> Floats:
    return draws / np.maximum(draws - 1, 0.5)
