"""Confidence intervals for rates, differences and ratios, and for the largest of many gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from math import isnan
from statistics import NormalDist
from typing import Any, NamedTuple, Protocol

import numpy as np

from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.counts import without_each_bucket
from spark_fairrank.core.scores.table import Floats, Ints

FOUR_FIFTHS = 0.8
_FEW_BUCKETS = 10
FEW_EVENTS = 20


@dataclass(frozen=True)
class Estimate:
    """A figure's value and the ends of its interval, which are NaN where it is undefined."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def of(cls, value: float, low: float, high: float, most: float = 1.0) -> "Estimate":
        """Make the estimate of a figure from 0 to ``most``, clipping its interval to that."""
        if isnan(value):
            return cls()
        return cls(float(value), float(min(max(low, 0), value)), float(max(min(high, most), value)))

    @property
    def defined(self) -> bool:
        return not isnan(self.value)

    def __str__(self) -> str:
        if not self.defined:
            return "undefined"
        return f"{self.value:.4f} ({self.low:.4f} to {self.high:.4f})"


def meets_four_fifths(ratio: float) -> bool:
    return ratio >= FOUR_FIFTHS - 1e-12


def shows_four_fifths(ratio: Estimate) -> bool | None:
    """Return whether a ratio meets four-fifths, or None if its interval reaches both sides."""
    met = meets_four_fifths(ratio.low)
    return met if ratio.defined and met == meets_four_fifths(ratio.high) else None


class Level(NamedTuple):
    """A confidence level.

    With ``at_once``, the far end of the largest gap holds for all pairs of groups together. A fit
    needs that, since it has already followed the noise in these rows.

    With ``exact``, rates get Clopper and Pearson's interval. A search through many small sets of
    rows needs that, since Wilson's is too narrow far out in the tails.
    """

    confidence: float
    clustered: bool = False
    at_once: bool = False
    exact: bool = False
    # Intervals are those that so many times the rows would give.
    rows_times: float = 1.0

    def among(self, tests: int) -> "Level":
        """Return the level for one of many tests, by Bonferroni's correction."""
        return self._replace(confidence=1 - (1 - self.confidence) / tests)

    def critical(self, comparisons: int = 1) -> float:
        """Return the two-sided critical value, with Bonferroni's correction for the comparisons.

        Clustered rows use Student's t, because a jackknife's variance is itself noisy.
        """
        share = 1 - (1 - self.confidence) / 2 / max(comparisons, 1)
        return _quantile(share, self.clustered) / self.rows_times**0.5


@lru_cache(maxsize=256)
def _quantile(share: float, clustered: bool) -> float:
    if not clustered:
        return NormalDist().inv_cdf(share)
    from scipy.special import stdtrit

    return float(stdtrit(BUCKETS - 1, share))


def jackknife_variance(left_out: Floats) -> Floats:
    """Return a figure's variance, given its value with each bucket left out (the last axis)."""
    return (BUCKETS - 1) * left_out.var(axis=-1)


class WithEnds(Protocol):
    """Estimates that can give their intervals at any critical value."""

    @property
    def values(self) -> Floats: ...

    def ends(self, z: float) -> tuple[Floats, Floats]: ...


@dataclass(frozen=True)
class Normals:
    """Estimates that are about normally distributed. ``slack`` bounds their error from binning."""

    values: Floats
    variances: Floats
    slack: Floats | float = 0.0

    def ends(self, z: float) -> tuple[Floats, Floats]:
        margin = z * np.sqrt(self.variances) + self.slack
        return self.values - margin, self.values + margin

    @property
    def largest_slack(self) -> float:
        return float(np.max(self.slack, initial=0))


@dataclass(frozen=True)
class Rates:
    """Shares with Wilson's interval. ``rows`` is the effective sample size of each."""

    values: Floats
    rows: Floats
    # Where clusters can span groups: a unit vector for each, whose products are correlations.
    directions: Floats | None = None
    # The share of the weight that was left out, and that may lie on either side.
    missing: Floats | None = None
    # By [rate, end]: the least and the most that a share can be, however rows lie in their bins.
    bounds: Floats | None = None
    exact: bool = False

    @property
    def extremes(self) -> tuple[Floats, Floats]:
        """The least and the most that each share can be in these rows. That is no noise."""
        return self._with_missing(*self._in_bins)

    @property
    def _in_bins(self) -> tuple[Floats, Floats]:
        return (self.values,) * 2 if self.bounds is None else (self.bounds[:, 0], self.bounds[:, 1])

    def ends(self, z: float) -> tuple[Floats, Floats]:
        # Several figures are made of one rate, and each asks at the same few values.
        known = vars(self).setdefault("_ends", {})
        if z not in known:
            end, (least, most) = _exact_end if self.exact else _wilson_end, self._in_bins
            known[z] = self._with_missing(end(least, self.rows, -z), end(most, self.rows, z))
        return known[z]

    def _with_missing(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        if self.missing is None:
            return low, high
        return low * (1 - self.missing), high + (1 - high) * self.missing

    def __getitem__(self, which: np.ndarray | list[int]) -> "Rates":
        parts: list[Any] = [getattr(self, own.name) for own in fields(self)]
        parts = [part[which] if isinstance(part, np.ndarray) else part for part in parts]
        return Rates(*parts)


def _wilson_end(values: Floats, rows: Floats, z: float) -> Floats:
    with np.errstate(all="ignore"):
        pull = z**2 / rows
        half = np.sqrt(pull * values * (1 - values) + pull**2 / 4)
        return (values + pull / 2 + np.sign(z) * half) / (1 + pull)


def _exact_end(values: Floats, rows: Floats, z: float) -> Floats:
    from scipy.special import betaincinv, ndtr

    if z > 0:
        return 1 - _exact_end(1 - values, rows, -z)
    # Beyond this the two intervals agree, and the inverse is slow.
    many = rows * np.minimum(values, 1 - values) > 1e4
    counted = np.where(many, 1, np.minimum(rows, 1e12))
    events = values * counted
    low = betaincinv(np.maximum(events, 1e-9), counted - events + 1, ndtr(z))
    return np.where(many, _wilson_end(values, rows, z), np.where(events < 1e-9, 0, low))


class RatePairs(NamedTuple):
    """Pairs of rates to compare. ``first`` and ``second`` are positions, and may broadcast."""

    rates: Rates
    first: Ints
    second: Ints

    @classmethod
    def square(cls, rates: Rates) -> "RatePairs":
        """Pair every rate with every rate, as a matrix."""
        places = np.arange(len(rates.values))
        return cls(rates, places[:, None], places)

    @property
    def sides(self) -> tuple[Floats, Floats]:
        return self.rates.values[self.first], self.rates.values[self.second]

    def joint(self, of_first: Floats, of_second: Floats) -> Floats:
        """Return the margin of error of each difference, from each rate's own margins."""
        first, second, directions = (
            of_first[self.first],
            of_second[self.second],
            self.rates.directions,
        )
        if directions is None:
            return np.hypot(first, second)
        shared = 2 * (directions @ directions.T)[self.first, self.second] * first * second
        return np.sqrt(np.maximum(first**2 + second**2 - shared, 0))

    def difference_ends(self, z: float) -> tuple[Floats, Floats]:
        """Return the interval of the first rate minus the second, by Newcombe's method."""
        (under, over), (low, high) = self.rates.extremes, self.rates.ends(z)
        down, up, a, b = under - low, high - over, self.first, self.second
        return under[a] - over[b] - self.joint(down, up), over[a] - under[b] + self.joint(up, down)

    def ratio_ends(self, z: float) -> tuple[Floats, Floats]:
        """Return the interval of the first rate over the second: Newcombe's, on a log scale."""
        (under, over), (low, high) = self.rates.extremes, self.rates.ends(z)
        a, b = self.first, self.second
        with np.errstate(all="ignore"):
            down, up = np.log(under / low), np.log(high / over)
            least = under[a] / over[b] * np.exp(-self.joint(down, up))
            most = over[a] / under[b] * np.exp(self.joint(up, down))
            # The logarithm fails at a rate of 0, where the plain ends serve.
            zero = (under[a] == 0) | (under[b] == 0)
            least = np.where(zero, np.maximum(low, 0)[a] / high[b], least)
            most = np.where(zero, high[a] / np.maximum(low, 1e-300)[b], most)
        return np.where(a == b, 1, least), most


def rates(weight: Floats, squares: Floats, wd: Floats, wwd: Floats, wwdd: Floats) -> Rates:
    """Compute weighted means of a value d in [0, 1] from the sums of w, w², wd, w²d and w²d²."""
    with np.errstate(all="ignore"):
        values = np.clip(wd / weight, 0, 1)
        variances = np.maximum(wwdd - 2 * values * wwd + values**2 * squares, 0) / weight**2
        binomial = values * (1 - values)
        return Rates(values, np.where(binomial > 1e-12, binomial / variances, weight**2 / squares))


def allowing_for_heavy(rows: Floats, values: Floats, even_rows: Floats) -> Floats:
    """Cap the effective sample size where events are few.

    A few heavy rows or clusters may have had no event by chance, and the variance then misses them.
    ``even_rows`` is the effective sample size from the weights alone, by Kish's formula.
    """
    few = even_rows * np.minimum(values, 1 - values) < FEW_EVENTS
    return np.where(few, np.fmin(rows, even_rows), rows)


def even_clusters(weight: Floats) -> Floats:
    """Estimate Kish's effective number of clusters from the spread of the buckets' weights."""
    with np.errstate(all="ignore"):
        return weight.sum(axis=1) ** 2 / (BUCKETS * weight.var(axis=1, ddof=1))


def clustered_rates(plain: Rates, weight: Floats, wd: Floats, clusters: Floats) -> Rates:
    """Return the rates with the effective sample size that a jackknife over buckets finds."""
    with np.errstate(all="ignore"):
        left_out = without_each_bucket(wd) / without_each_bucket(weight)
        worth = plain.values * (1 - plain.values) / jackknife_variance(left_out)
        deviations = left_out - left_out.mean(axis=1, keepdims=True)
        directions = np.nan_to_num(deviations / np.linalg.norm(deviations, axis=1, keepdims=True))
    rows, even = np.fmin(plain.rows, worth), even_clusters(weight)
    rows = np.where(even < clusters / 2, allowing_for_heavy(rows, plain.values, even), rows)
    # With few events the jackknife sees too little spread, so each cluster counts as one row.
    few = np.minimum((wd > 0).sum(1), (wd < weight * (1 - 1e-9)).sum(1)) < _FEW_BUCKETS
    return Rates(
        plain.values, np.where(few, np.fmin(rows, clusters), rows), directions * ~few[:, None]
    )


def each(estimates: Normals | Rates, level: Level) -> list[Estimate]:
    low, high = estimates.ends(level.critical())
    return list(map(Estimate.of, estimates.values.tolist(), low.tolist(), high.tolist()))


class Differences(NamedTuple):
    """The differences of the same pairs of groups in one rate, and then in any other."""

    pairs: Sequence[RatePairs]

    @property
    def values(self) -> Floats:
        return np.concatenate([np.subtract(*each.sides) for each in self.pairs])

    def ends(self, z: float) -> tuple[Floats, Floats]:
        low, high = np.hstack([each.difference_ends(z) for each in self.pairs])
        return low, high


def _pairs(matrix: Floats) -> Floats:
    places = np.arange(len(matrix))
    return matrix[places[:, None] < places]


def pairwise(values: Floats, variances: Floats, slack: Floats) -> Normals:
    return Normals(_pairs(values), _pairs(variances), _pairs(slack))


def largest_gap(differences: WithEnds, level: Level, bound: float = 1.0) -> Estimate:
    """The largest absolute difference.

    Noise inflates the largest of many, so the lower end holds for all pairs at once. The upper end
    need only hold for the pair that is truly worst. A pair with no estimate could be anything.
    """
    sizes = np.abs(differences.values)
    known = ~np.isnan(sizes)
    if not known.any():
        return Estimate()
    low, high = differences.ends(level.critical(int(known.sum())))
    least = np.maximum(low, -high)[known].max()
    if not level.at_once:
        low, high = differences.ends(level.critical())
    most = np.maximum(-low, high).max() if known.all() else bound
    return Estimate.of(sizes[known].max(), least, most, bound)


def ratios_to_highest(shares: Rates, level: Level) -> list[Estimate]:
    """Divide each rate by the highest."""
    values, count = shares.values, len(shares.values)
    highest = np.fmax.reduce(values, initial=0)
    if count < 2 or not highest:
        return [Estimate()] * count
    pairs = RatePairs.square(shares)
    least = np.fmin.reduce(pairs.ratio_ends(level.critical())[0], axis=1)
    most = np.fmin.reduce(pairs.ratio_ends(level.critical(count - 1))[1], axis=1)
    return list(map(Estimate.of, values / highest, least, most))
