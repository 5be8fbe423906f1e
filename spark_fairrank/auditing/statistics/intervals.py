"""Confidence intervals for rates, differences and ratios, and for the largest of many gaps."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.counts import without_each_bucket
from spark_fairrank.core.scores.table import Floats

FOUR_FIFTHS = 0.8
_FEW_BUCKETS = 10
_FEW_EVENTS = 20


@dataclass(frozen=True)
class Estimate:
    """A figure's value and the ends of its interval, which are NaN where it is undefined."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def of(cls, value: float, low: float, high: float) -> "Estimate":
        """Make the estimate of a figure that lies from 0 to 1, clipping its interval to that."""
        if np.isnan(value):
            return cls()
        return cls(float(value), float(min(max(low, 0), value)), float(max(min(high, 1), value)))

    @property
    def defined(self) -> bool:
        return not np.isnan(self.value)

    def __str__(self) -> str:
        if not self.defined:
            return "undefined"
        return f"{self.value:.4f} ({self.low:.4f} to {self.high:.4f})"


def meets_four_fifths(ratio: float) -> bool:
    return ratio >= FOUR_FIFTHS - 1e-12


class Level(NamedTuple):
    """A confidence level.

    With ``at_once``, the far end of the largest gap holds for all pairs of groups together. A fit
    needs that, since it has already followed the noise in these rows.
    """

    confidence: float
    clustered: bool = False
    at_once: bool = False

    def critical(self, comparisons: int = 1) -> float:
        """Return the two-sided critical value, with Bonferroni's correction for the comparisons.

        Clustered rows use Student's t, because a jackknife's variance is itself noisy.
        """
        share = 1 - (1 - self.confidence) / 2 / max(comparisons, 1)
        if not self.clustered:
            return NormalDist().inv_cdf(share)
        from scipy.special import stdtrit

        return float(stdtrit(BUCKETS - 1, share))


def jackknife_variance(left_out: Floats) -> Floats:
    """Return a figure's variance, given its value with each bucket left out (the last axis)."""
    return (BUCKETS - 1) * left_out.var(axis=-1)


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

    def ends(self, z: float) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            pull = z**2 / self.rows
            half = np.sqrt(pull * self.values * (1 - self.values) + pull**2 / 4)
            middle = self.values + pull / 2
            low, high = (middle - half) / (1 + pull), (middle + half) / (1 + pull)
        if self.missing is None:
            return low, high
        return low * (1 - self.missing), high + (1 - high) * self.missing

    def __getitem__(self, which: np.ndarray | list[int]) -> "Rates":
        return Rates(*(None if part is None else part[which] for part in vars(self).values()))  # type: ignore[arg-type]

    def joint(self, first: Floats, second: Floats) -> Floats:
        """Return the margin of error of each difference of two rates, from their own margins."""
        if self.directions is None:
            return np.hypot(first[:, None], second)
        shared = 2 * (self.directions @ self.directions.T) * first[:, None] * second
        return np.sqrt(np.maximum(first[:, None] ** 2 + second**2 - shared, 0))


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
    few = even_rows * np.minimum(values, 1 - values) < _FEW_EVENTS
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
    return list(map(Estimate.of, estimates.values, low, high))


class Differences(NamedTuple):
    """The rate of each group minus that of each other one, by Newcombe's method."""

    rates: tuple[Rates, ...]

    @property
    def values(self) -> Floats:
        return np.concatenate([_pairs(r.values[:, None] - r.values) for r in self.rates])

    def ends(self, z: float) -> tuple[Floats, Floats]:
        under, over = [], []
        for rate in self.rates:
            low, high = rate.ends(z)
            margins = rate.joint(rate.values - low, high - rate.values)
            under.append(_pairs(margins))
            over.append(_pairs(margins.T))
        return self.values - np.concatenate(under), self.values + np.concatenate(over)


def _pairs(matrix: Floats) -> Floats:
    places = np.arange(len(matrix))
    return matrix[places[:, None] < places]


def pairwise(values: Floats, variances: Floats, slack: Floats) -> Normals:
    return Normals(_pairs(values), _pairs(variances), _pairs(slack))


def largest_gap(differences: Normals | Differences, level: Level) -> Estimate:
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
    most = np.maximum(-low, high).max() if known.all() else 1.0
    return Estimate.of(sizes[known].max(), least, most)


class Ratios(NamedTuple):
    """Each group's rate over the highest rate, and the lowest such ratio."""

    by_group: list[Estimate]
    lowest: Estimate


def ratio_ends(selection: Rates, z: float) -> tuple[Floats, Floats]:
    """Return the interval of each rate divided by each other rate."""
    values, (low, high) = selection.values, selection.ends(z)
    with np.errstate(all="ignore"):
        down, up = np.log(values / low), np.log(high / values)
        ratios = values[:, None] / values
        least = ratios * np.exp(-selection.joint(down, up))
        most = ratios * np.exp(selection.joint(up, down))
        # The logarithm fails at a rate of 0, where the plain ends serve.
        zero = (values[:, None] == 0) | (values == 0)
        least = np.where(zero, np.maximum(low, 0)[:, None] / high, least)
        most = np.where(zero, high[:, None] / np.maximum(low, 1e-300), most)
    np.fill_diagonal(least, 1)
    return least, most


def ratios_of(selection: Rates, level: Level) -> Ratios:
    values, count = selection.values, len(selection.values)
    if count < 2 or not values.max() > 0:
        return Ratios([Estimate()] * count, Estimate())

    def ends(z: float) -> tuple[Floats, Floats]:
        least, most = ratio_ends(selection, z)
        return least.min(axis=1), most.min(axis=1)

    ratios = values / values.max()
    pairs = count * (count - 1) // 2
    least = ends(level.critical(pairs if level.at_once else 1))[0]
    most = ends(level.critical(count - 1))[1]
    overall_most = ends(level.critical(pairs))[1].min()
    by_group = list(map(Estimate.of, ratios, least, most))
    return Ratios(by_group, Estimate.of(ratios.min(), least.min(), overall_most))
