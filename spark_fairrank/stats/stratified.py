"""Compares rates inside each segment, and averages the comparisons by Mantel and Haenszel.

A cell is one group's rows in one segment. docs/method.md has the formulas.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.counts import without_each_bucket
from spark_fairrank.core.scores.table import Bools, Floats, Ints
from spark_fairrank.stats.intervals import (
    FEW_EVENTS,
    RatePairs,
    Rates,
    jackknife_variance,
    rates,
)
from spark_fairrank.stats.selection import WD, WW, WWD, W

# From so many rows a side, a segment's own comparison is close enough to normal for Cochran's Q.
_ROWS_FOR_Q = 20


class Meetings(NamedTuple):
    """Every two cells that share a segment, and the position of their groups among all pairs."""

    first: Ints
    second: Ints
    pair: Ints
    pairs: int

    @classmethod
    def of(cls, segment: Ints, group: Ints, compared: Bools) -> "Meetings":
        """``segment`` and ``group`` are by cell. Only the groups that are ``compared`` meet."""
        cells = np.flatnonzero(compared[group])
        cells = cells[np.lexsort((group[cells], segment[cells]))]
        places = np.arange(len(cells))
        later = np.searchsorted(segment[cells], segment[cells], "right") - places - 1
        first = np.repeat(places, later)
        second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
        count, rank = int(compared.sum()), np.cumsum(compared) - 1
        a, b = rank[group[cells[first]]], rank[group[cells[second]]]
        pair = a * count - a * (a + 1) // 2 + b - a - 1
        return cls(cells[first], cells[second], pair, count * (count - 1) // 2)

    def total(self, values: Floats | Bools) -> Floats:
        """Add up a value of each meeting, for each pair of groups."""
        return np.bincount(self.pair, values, self.pairs).astype(float)

    def sides(self, by_cell: Floats) -> Floats:
        return np.array([by_cell[self.first], by_cell[self.second]])

    def weights(self, cell_weights: Floats) -> Floats:
        """Return Mantel and Haenszel's weight of each meeting."""
        a, b = self.sides(cell_weights)
        return a * b / np.where(a + b > 0, a + b, 1)

    def average(self, cell_weights: Floats, values: Floats) -> Floats:
        """Average a value of each cell over each pair's meetings. The result is by [side, pair]."""
        weights, sides = self.weights(cell_weights), np.nan_to_num(self.sides(values))
        with np.errstate(all="ignore"):
            return np.array([self.total(weights * side) for side in sides]) / self.total(weights)


@dataclass(frozen=True, eq=False)
class AveragedRates:
    """Each pair's two rates, averaged with the same weights over the segments that they share."""

    meetings: Meetings
    # By cell. ``rates.rows`` takes the rows as independent.
    weights: Floats
    rates: Rates

    @classmethod
    def of_sums(cls, meetings: Meetings, sums: Floats, bounds: Floats | None) -> "AveragedRates":
        """``sums`` are by [term, cell]."""
        # A small cell can seem to be worth more than its rows, so chances count as coins tossed.
        found = rates(sums[W], sums[WW], sums[WD], sums[WWD], sums[WWD])
        with np.errstate(all="ignore"):
            rows = np.fmin(found.rows, sums[W] ** 2 / sums[WW])
        return cls(meetings, sums[W], Rates(found.values, rows, bounds=bounds))

    @cached_property
    def values(self) -> Floats:
        return self.meetings.average(self.weights, self.rates.values).clip(0, 1)

    @cached_property
    def _noise(self) -> Floats:
        """By [side, meeting]: the square of its share of the pair's weight, over its rows."""
        meetings, weights = self.meetings, self.meetings.weights(self.weights)
        with np.errstate(all="ignore"):
            shares = weights / meetings.total(weights)[meetings.pair]
            return np.nan_to_num(shares**2 / meetings.sides(self.rates.rows), posinf=0)

    @cached_property
    def rows(self) -> Floats:
        """By [side, pair]: the rows that each average is worth if its rate never varies."""
        with np.errstate(all="ignore"):
            return 1 / np.array(list(map(self.meetings.total, self._noise)))

    def _variances(self, as_ratio: bool) -> Floats:
        """Return Greenland and Robins's variance of each log ratio, or Sato's of each difference.

        Each cell's variance borrows the other cell's rate, so it holds even for cells of one row.
        """
        (a, b), (noise_a, noise_b) = (
            np.nan_to_num(self.meetings.sides(self.rates.values)),
            self._noise,
        )
        if as_ratio:
            terms = b * (1 - a) * noise_a + a * (1 - b) * noise_b
            return self.meetings.total(terms) / self.values.prod(axis=0)
        difference = np.nan_to_num(np.subtract(*self.values))[self.meetings.pair]
        apart = a * (1 - b) + b * (1 - a)
        of_a, of_b = apart + difference * (1 - 2 * a), apart - difference * (1 - 2 * b)
        return self.meetings.total(of_a * noise_a + of_b * noise_b) / 2

    def _jackknife(self, by_bucket: Floats, as_ratio: bool) -> Floats:
        weights, events = (without_each_bucket(by_bucket[term]).T for term in (W, WD))
        left_out = np.stack(list(map(self.meetings.average, weights, events / weights)), axis=-1)
        return jackknife_variance(np.subtract(*(np.log(left_out) if as_ratio else left_out)))

    def pairs(
        self, as_ratio: bool, whole: RatePairs | None = None, by_bucket: Floats | None = None
    ) -> RatePairs:
        """Return the averages, each with the rows that give their comparison its true variance.

        Wilson's interval then keeps few events from looking certain, and one segment gets the
        interval of a plain audit. ``whole`` has the same pairs' rates over all rows. With clusters,
        ``by_bucket`` has the sums by [term, cell, bucket].
        """
        values, rows = self.values, self.rows
        with np.errstate(all="ignore"):
            variances = self._variances(as_ratio)
            if by_bucket is not None:
                variances = np.fmax(variances, self._jackknife(by_bucket, as_ratio))
            plain = (values * (1 - values) / rows / (values**2 if as_ratio else 1)).sum(axis=0)
            effect = np.nan_to_num(variances / plain, nan=1, posinf=1)
            events = rows * np.minimum(values, 1 - values) / np.maximum(effect, 1)
        # With few events the variance is too noisy to narrow an interval.
        few = ~(events.min(axis=0) >= FEW_EVENTS)
        rows = rows / np.maximum(effect, np.where(few, 1, 1e-3))
        averages = Rates(values.ravel(), rows.ravel())
        if self.rates.bounds is not None:
            ends = [self.meetings.average(self.weights, end) for end in self.rates.bounds.T]
            averages = replace(averages, bounds=np.reshape(ends, (2, -1)).T.clip(0, 1))
        if whole is not None:
            own = whole.rates[np.append(whole.first, whole.second)]
            averages = replace(
                averages,
                values=np.where(np.isnan(own.values), np.nan, averages.values),
                rows=np.where(np.tile(few, 2), np.fmin(averages.rows, own.rows), averages.rows),
                missing=own.missing,
            )
        first = np.arange(self.meetings.pairs)
        return RatePairs(averages, first, first + self.meetings.pairs)

    def agreement(self, as_ratio: bool, most_rows: Floats) -> Floats:
        """Test whether each pair has one ratio, or difference, in all segments.

        ``most_rows`` caps each cell's rows, to allow for clusters.
        """
        meetings, (least, most) = self.meetings, self.rates.extremes
        values, rows = meetings.sides(self.rates.values), np.fmin(self.rates.rows, most_rows)
        rows, slack = meetings.sides(rows), meetings.sides(most - least)
        common = self.values[:, meetings.pair]
        with np.errstate(all="ignore"):
            factors = common[::-1] if as_ratio else np.ones_like(common)
            residuals = np.subtract(*(factors * (values - common)))

            def variances(shares: Floats) -> Floats:
                own = np.where(rows > 1.5, shares * (1 - shares) / (rows - 1), np.nan)
                return (factors**2 * (own + slack**2)).sum(axis=0)

            steady = variances((values * rows + 1) / (rows + 2))
            steady[~(rows.min(axis=0) >= _ROWS_FOR_Q)] = np.nan
            unbiased = variances(values)
        return agreement(meetings, meetings.weights(self.weights), residuals, unbiased, steady)


def agreement(
    meetings: Meetings, weights: Floats, residuals: Floats, unbiased: Floats, steady: Floats
) -> Floats:
    """Return each pair's p-value for its residuals from the average being only noise.

    Cochran's Q tests the segments that have a ``steady`` variance. Small segments have none, so a
    second test asks whether squared residuals exceed ``unbiased`` variances on the whole.
    """
    from scipy.special import chdtrc, ndtr

    with np.errstate(all="ignore"):
        precision = np.nan_to_num(1 / (steady + 0 * residuals), posinf=0)
        excess = np.nan_to_num(weights * (residuals**2 - unbiased))
        residuals = np.nan_to_num(residuals)
        mean = meetings.total(precision * residuals) / meetings.total(precision)
        q = meetings.total(precision * np.nan_to_num(residuals - mean[meetings.pair]) ** 2)
        freedom = meetings.total(precision > 0) - 1
        by_q = np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), q), 1)
        by_excess = ndtr(-meetings.total(excess) / np.sqrt(meetings.total(excess**2)))
    return np.minimum(2 * np.fmin(by_q, by_excess), 1)
