"""Each group's rates under a candidate, and their paired changes from the first score."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.alternatives.paired import Paired
from spark_fairrank.analyses.disparity.least_squares import Memberships
from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.table import UNLABELLED, Bools, Floats, Ints, sums_by
from spark_fairrank.stats.intervals import Rates, even_clusters
from spark_fairrank.stats.means import Ends, Means, margins

# A variance is as if one more row or cluster had changed, and at least so many in all. With fewer,
# a table in which no change happens to show would pass a gate too often.
_FEWEST_CHANGES = 3


class Change(NamedTuple):
    """Estimates that are about normal. Each array is by [estimator, group]."""

    estimated: Floats
    variances: Floats
    freedom: Floats
    # How far a value could move, for each share of the rows that is left out.
    leverage: Floats
    # The square of what one row or cluster adds by changing. It is 0 for what is no change.
    steps: Floats

    @classmethod
    def of(cls, estimators: Sequence[Sequence[Floats]]) -> "Change":
        return cls(*np.array(estimators).swapaxes(0, 1))

    @property
    def values(self) -> Floats:
        return self.estimated[0]

    def ends(self, z: float, lost: float = 0.0) -> Ends:
        """With group probabilities there are two estimators, and an interval spans both."""
        with np.errstate(all="ignore"):
            variances = np.maximum(self.variances + self.steps, _FEWEST_CHANGES * self.steps)
            margin = margins(z, variances, self.freedom) + (lost and lost * self.leverage)
            # A larger change would vary more, so the far end reaches further, as Wilson's does.
            far = np.nan_to_num(z**2 / 2 * self.steps * self.estimated / variances)
        low, high = self.estimated - margin + far.clip(max=0), self.estimated + margin + far.clip(0)
        ends = np.fmin.reduce(low), np.fmax.reduce(high)
        low, high = np.where(np.isnan(self.values), np.nan, ends)
        return low, high

    def unknown(self) -> "Change":
        return self._replace(estimated=np.full_like(self.estimated, np.nan))


class Ratios(NamedTuple):
    """Each group's ratio to the reference group."""

    before: Change
    now: Change
    change: Change

    def evenness_change(self, others: Ints) -> float:
        """Return the change in the lowest rate over the highest, the reference group's included."""
        was, now = (np.append(own.values[others], 1) for own in (self.before, self.now))
        return float(np.nanmin(now) / np.nanmax(now) - np.nanmin(was) / np.nanmax(was))

    def pulling_away(self, others: Ints, z: float, room: float = 0.0) -> int | None:
        """Return a group that clearly rises past the reference group, and so widens the gap."""
        lowest = self.now.ends(z)[0]
        rising = others[(lowest[others] > 1) & (self.change.ends(z)[0][others] > 0)]
        if not len(rising) or self.evenness_change(others) >= -room:
            return None
        return int(rising[np.argmax(lowest[rising])])


class Estimator:
    """Each group's mean of a value that is given for each cell. It is large, and is not kept."""

    def __init__(self, paired: Paired, reference: int | None = None) -> None:
        self._reference = paired.reference if reference is None else reference
        self._paired, self._groups = paired, int(paired.targets.max()) + 1
        self._g, self._h, self._cell, self._sums = paired.entries()
        self._clustered = paired.grouping.settings.clustered
        # The rows with no group have estimates too, for the checks.
        compared = np.append(paired.grouping.compared, True)[: len(paired.targets)]
        self.memberships = Memberships.of(
            self._matrix(self._sums[0]), self._reference, sums_by(paired.targets, compared) > 0
        )
        self._by_regression = [False] if self.memberships.are_known else [True, False]

    def total(self, values: Floats) -> Floats:
        """Return each group's weighted sum."""
        return sums_by(self._g, self._sums[0] * values[self._cell], self._groups)

    def _rows(self, among: Floats) -> Floats:
        """Return the number of equal rows that each group has among these."""
        squares = self._sums[1] * among[self._cell] * (self._g == self._h)
        return self.total(among) ** 2 / sums_by(self._g, squares, self._groups)

    def _draws(self, among: Floats) -> tuple[Floats, Floats]:
        """Return the draws behind each variance, and the equal rows or clusters of each group."""
        rows = self._rows(among)
        if not self._clustered:
            return rows, rows
        reach = self._by_bucket(self._sums[0] * among[self._cell])
        return _even_buckets(reach), np.minimum(rows, even_clusters(reach))

    @cached_property
    def _all_draws(self) -> tuple[Floats, Floats]:
        return self._draws(np.ones(len(self._paired.now)))

    def labelled_shares(self, parts: Floats) -> Rates:
        """Return the share with a label, by [part, group]. ``parts`` is by [part, cell]."""
        labelled = self._paired.labels != UNLABELLED
        with np.errstate(all="ignore"):
            shares = [self.total(part * labelled) / self.total(part) for part in parts]
            return Rates(np.array(shares), np.array(list(map(self._rows, parts))))

    def _matrix(self, values: Floats) -> Floats:
        size = self._groups
        return sums_by(self._g * size + self._h, values, size**2).reshape(size, size)

    def _by_bucket(self, values: Floats) -> Floats:
        slots = self._g * BUCKETS + self._paired.cells.bucket[self._cell]
        return sums_by(slots, values, self._groups * BUCKETS).reshape(-1, BUCKETS)

    def _moments(
        self, values: Sequence[Floats], by_regression: bool
    ) -> tuple[Floats, Floats, Floats]:
        """For two values, return their means and two parts of each of their covariances.

        The covariances are of the first with itself, of the two, and of the second with itself.
        One part has each group with itself, and the other each with the reference group, both ways.
        """
        memberships, (weights, squares), g, h = self.memberships, self._sums, self._g, self._h
        solver = memberships.inverse.matrix if by_regression else None

        def solved(totals: Floats) -> Floats:
            return totals / memberships.weights[:, None] if solver is None else solver @ totals

        means = centres = solved(np.transpose(list(map(self.total, values)))).T
        both, pairs = [each[self._cell] for each in values], ((0, 0), (0, 1), (1, 1))
        at = self._reference
        if self._clustered:
            own = h if by_regression else g
            moved = [solved(self._by_bucket(weights * (both[i] - means[i][own]))) for i in (0, 1)]
            diagonals = [np.sum(moved[x] * moved[y], axis=1) for x, y in pairs]
            sides = [(moved[x] @ moved[y][at], moved[y] @ moved[x][at]) for x, y in pairs]
            return means, np.array(diagonals), np.array(sides)
        if by_regression:
            # A regression's residuals need higher sums. Those from the overall rate are no smaller.
            centres = np.outer(means @ memberships.weights / weights.sum(), np.ones(self._groups))
        meats = [squares * (both[x] - centres[x][g]) * (both[y] - centres[y][h]) for x, y in pairs]
        if memberships.are_known:
            apart = np.array([sums_by(g, meat, self._groups) for meat in meats])
            apart /= memberships.weights**2
            return means, apart, np.stack([apart * (np.arange(self._groups) == at)] * 2, axis=1)
        full = [solved(solved(self._matrix(meat)).T).T for meat in meats]
        return (
            means,
            np.array(list(map(np.diag, full))),
            np.array([(k[:, at], k[at]) for k in full]),
        )

    def ratios(self, before: Floats, now: Floats) -> tuple[Means, Ratios]:
        """Return each group's share under ``now``, and its ratios."""
        with np.errstate(all="ignore"):
            means, changes = zip(
                *(self._ratios(before, now, way) for way in self._by_regression), strict=True
            )
        found = replace(means[0], even_draws=None, rival=means[1]) if means[1:] else means[0]
        return found, Ratios(*map(Change.of, zip(*changes, strict=True)))

    def _ratios(
        self, before: Floats, now: Floats, by_regression: bool
    ) -> tuple[Means, list[list[Floats]]]:
        (draws, even), at, memberships = self._all_draws, self._reference, self.memberships
        means, own, with_reference = self._moments((before, now), by_regression)
        # Only each group's own variance, and its covariance with the reference group, are read.
        covariance = np.diag(own[2])
        covariance[at] = covariance[:, at] = with_reference[2, 0]
        defined = memberships.defined, memberships.comparable
        found = Means(
            means[1], covariance, draws, at, *defined, clustered=self._clustered, even_draws=even
        )
        ratios, bases = (replace(found, means=means[0]).ratios, found.ratios), means[:, at]

        def of_ratios(x: int, y: int) -> Floats:
            (to_y, to_x), itself = with_reference[x + y], own[x + y]
            moved = itself - ratios[y] * to_y - ratios[x] * (to_x - ratios[y] * itself[at])
            return moved / (bases[x] * bases[y])

        fewer, base = np.minimum(draws, draws[at]), np.min(bases)
        steps = np.outer([0, 0, 1], (1 / even**2 + (ratios[0] / even[at]) ** 2) / base**2)
        first, last = of_ratios(0, 0), of_ratios(1, 1)
        values = (*ratios, ratios[1] - ratios[0])
        variances = np.maximum([first, last, first + last - 2 * of_ratios(0, 1)], 0)
        variances = variances * _unbiased(fewer)
        # A rate of 0 or 1 has no spread of its own.
        variances[:2] += _FEWEST_CHANGES * steps[2]
        leverage = (1 + np.fmax(*ratios)) / base
        return found, [
            [value, variance, fewer - 1, leverage, step]
            for value, variance, step in zip(values, variances, steps, strict=True)
        ]

    def change_among(self, among: Floats) -> Change:
        """Estimate the change in the share selected, among the cells that are marked with 1."""
        change, found = (self._paired.now - self._paired.before) * among, []
        with np.errstate(all="ignore"):
            draws, even = self._draws(among)
            for by_regression in self._by_regression:
                (moved, share), own, _ = self._moments((change, among), by_regression)
                value = np.where(self.memberships.defined & (share > 1e-12), moved / share, np.nan)
                variance = np.maximum(own[0] - 2 * value * own[1] + value**2 * own[2], 0) / share**2
                found.append([value, variance * _unbiased(draws), draws - 1, 1 / share, even**-2])
        return Change.of(found)


def overall_mean(paired: Paired, values: Floats, among: Bools, most: float) -> Change:
    """Estimate the mean of a value of up to ``most`` in size, in the marked cells of all groups."""
    weights, squares = paired.totals * among
    with np.errstate(all="ignore"):
        total = weights.sum()
        mean, even = weights @ values / total, total**2 / squares.sum()
        variance, draws = squares @ (values - mean) ** 2 / total**2, even
        if paired.grouping.settings.clustered:
            moved = sums_by(paired.cells.bucket, weights * (values - mean)) / total
            reach = sums_by(paired.cells.bucket, weights, BUCKETS)[None]
            variance, draws = moved @ moved, _even_buckets(reach)[0]
            even = min(even, even_clusters(reach)[0])
        variance, step = variance * _unbiased(draws), (most / even) ** 2
        leverage = most * paired.totals[0].sum() / total
    return Change(*np.reshape([mean, variance, draws - 1, leverage, step], (-1, 1, 1)))


def _even_buckets(weights: Floats) -> Floats:
    """Return the number of equal buckets that a variance rests on, by Satterthwaite's formula."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    return np.sum(shares**2, axis=1) ** 2 / np.sum(shares**4, axis=1)


def _unbiased(draws: Floats) -> Floats:
    return draws / np.maximum(draws - 1, 0.5)
