"""Each group's mean, and its difference from and ratio to the reference group, with intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.table import Bools, Floats
from spark_fairrank.stats import reference
from spark_fairrank.stats.intervals import (
    Estimate,
    Level,
    RatePairs,
    Rates,
    allowing_for_heavy,
)
from spark_fairrank.stats.tails import Tails

Ends = tuple[Floats, Floats]
# With fewer degrees of freedom, an estimate rests on one draw and could be anything.
_LEAST_FREEDOM = 0.5
_FEW_EVENTS_IN_CLUSTERS = 5
# A skewness counts from so many of its standard errors under a normal curve.
_CLEAR_SKEW = 2.0


def student(z: float, freedom: Floats) -> Floats:
    """Return the critical value of Student's t that has the same tail as a normal one."""
    from scipy.special import ndtr, stdtrit

    return np.where(
        freedom >= _LEAST_FREEDOM, -stdtrit(np.clip(freedom, 0.1, 1e9), ndtr(-z)), np.inf
    )


def margins(z: float, variances: Floats, freedom: Floats) -> Floats:
    critical = student(z, freedom)
    return np.where(
        np.isinf(critical), np.inf, np.nan_to_num(critical, posinf=0) * np.sqrt(variances)
    )


def estimates(values: Floats, ends: Ends) -> list[Estimate]:
    low, high = np.minimum(ends[0], values), np.maximum(ends[1], values)
    return list(map(Estimate, values.tolist(), low.tolist(), high.tolist()))


def joined_draws(draws: Floats, targets: Sequence[int], weights: Floats, apart: float) -> Floats:
    """Return the draws of joined groups. ``apart`` is under 1 where groups share clusters."""
    most = np.zeros(max(targets) + 1)
    np.maximum.at(most, targets, draws)
    with np.errstate(all="ignore"):
        shares = weights / np.bincount(targets, weights)[targets]
        unshared = 1 / np.bincount(targets, shares**2 / draws)
    return np.fmax(np.maximum(apart * unshared, np.minimum(most, unshared)), 1)


@dataclass(frozen=True, eq=False)
class Means:
    """One estimator's mean for each group. An undefined one keeps a value that is never shown."""

    means: Floats
    # The sandwich, before any correction.
    covariance: Floats
    # The number of equal, independent rows or clusters that each mean rests on.
    draws: Floats
    reference: int
    defined: Bools
    comparable: Bools
    # The correction of HC1, or that for clusters.
    correction: float = 1.0
    clustered: bool = False
    # For shares of rows, which get Wilson's interval: the draws that their weights alone are worth.
    even_draws: Floats | None = None
    # For a number: the third moment of each mean.
    cubes: Floats | None = None
    # Another estimator, whose intervals this one's also span.
    rival: "Means | None" = None
    tails: Tails | None = None
    # A variance that is no more than rounding.
    noise: float = 0.0
    # For known groups' shares: the rates as an audit has them, which then give every interval.
    rates: Rates | None = None

    @property
    def values(self) -> Floats:
        return np.where(self.defined, self.means, np.nan)

    @property
    def differences(self) -> Floats:
        return np.where(self.comparable, self.means - self.means[self.reference], np.nan)

    @property
    def ratios(self) -> Floats:
        """A regression can put a rate under 0, and its ratio is then 0."""
        base = self.values[self.reference]
        return np.maximum(self.values, 0) / (base if base > 1e-12 else np.nan)

    @property
    def opposite(self) -> "Means":
        """Return the shares with the other decision."""
        rates = self.rates and replace(self.rates, values=1 - self.rates.values)
        rival = self.rival and self.rival.opposite
        return replace(self, means=1 - self.means, rival=rival, rates=rates)

    def shifted(self, by: Floats) -> "Means":
        return replace(self, means=self.means + by, rival=self.rival and self.rival.shifted(by))

    @property
    def standard_errors(self) -> Floats:
        """Those of the differences, as a statistics package reports them."""
        errors = np.sqrt(self.correction * self._of_differences(self.covariance))
        return np.where(self.comparable, errors, np.nan)

    def mean_ends(self, z: float) -> Ends:
        if rates := self._rates(z):
            low, high = np.clip(rates.ends(self._critical(z)), 0, 1)
        else:
            margin = margins(z, np.diag(self._corrected) + self._borrowed[0], self.draws - 1)
            down, up = margin + self._for_skew(z, of_differences=False)
            low, high = self.means - down, self.means + up
        return self._spanning((low, high), self.defined, lambda rival: rival.mean_ends(z))

    def difference_ends(self, z: float) -> Ends:
        if rates := self._rates(z):
            low, high = self._pairs(rates).difference_ends(self._critical(z))
        else:
            margin = margins(z, self._of_differences(self._widened), self._freedom(self._widened))
            down, up = margin + self._for_skew(z, of_differences=True)
            low, high = self.differences - down, self.differences + up
        low[self.reference] = high[self.reference] = 0
        return self._spanning((low, high), self.comparable, lambda rival: rival.difference_ends(z))

    def ratio_ends(self, z: float) -> Ends:
        rates = self._rates(z)
        low, high = self._pairs(rates).ratio_ends(self._critical(z)) if rates else self._fieller(z)
        low[self.reference] = high[self.reference] = 1
        defined = ~np.isnan(self.ratios)
        return self._spanning((low, high), defined, lambda rival: rival.ratio_ends(z))

    def p_values(self, level: Level) -> Floats:
        """Test each difference, two-sided: by Fisher's test for shares, and else by Welch's."""
        from scipy.special import stdtr

        if self.even_draws is not None:
            rates = self._rates(level.critical())
            assert rates
            found = np.array(reference.p_values(self.reference, rates, level))
        else:
            freedom, z = self._freedom(self._widened), level.critical()
            low, high = replace(self, rival=None).difference_ends(z)
            with np.errstate(all="ignore"):
                towards_zero = np.where(
                    self.differences > 0, self.differences - low, high - self.differences
                )
                size = np.abs(self.differences) / towards_zero * student(z, freedom)
            found = 2 * stdtr(freedom, -np.where(self.differences == 0, 0, size))
            found[freedom < _LEAST_FREEDOM] = np.nan
        found[self.reference] = np.nan
        return np.where(self.comparable, found, np.nan)

    def joined(self, targets: Sequence[int], weights: Floats, apart: float) -> "Means":
        """Return the means once the groups with one target are one. Those of no weight drop out."""
        members = np.eye(max(targets) + 1)[:, targets] * (weights > 0)
        totals = members @ weights
        mix = members * weights / np.where(totals > 0, totals, 1)[:, None]
        means = mix @ self.means
        # A joined group's rows also differ by which group they came from.
        between = (mix * (self.means - means[:, None])) ** 2 @ (1 / self.draws)
        even = self.even_draws
        return replace(
            self,
            means=means,
            covariance=mix @ self.covariance @ mix.T + np.diag(between),
            draws=joined_draws(self.draws, targets, weights, apart),
            reference=targets[self.reference],
            defined=(members @ ~self.defined == 0) & (totals > 0),
            comparable=(members @ ~self.comparable == 0) & (totals > 0),
            even_draws=None if even is None else joined_draws(even, targets, weights, apart),
            cubes=None if self.cubes is None else mix**3 @ self.cubes,
            rival=self.rival and self.rival.joined(targets, weights, apart),
            tails=self.tails and self.tails.joined(mix),
        )

    def _spanning(self, own: Ends, defined: Bools, of_rival: Callable[["Means"], Ends]) -> Ends:
        low, high = own
        if self.rival:
            other = of_rival(self.rival)
            low, high = np.fmin(low, other[0]), np.fmax(high, other[1])
        return np.where(defined, low, np.nan), np.where(defined, high, np.nan)

    def _of_differences(self, covariance: Floats) -> Floats:
        own, at = np.diag(covariance), self.reference
        return np.maximum(own + own[at] - 2 * covariance[at], 0)

    @cached_property
    def _corrected(self) -> Floats:
        """The covariance, corrected for the draws that each group's own mean uses up."""
        with np.errstate(all="ignore"):
            factors = np.fmax(1 / (1 - 1 / self.draws), self.correction)
        scales = np.sqrt(np.where(np.isfinite(factors), factors, 1))
        return self.covariance * np.outer(scales, scales) + self.noise * np.eye(len(scales))

    @cached_property
    def _borrowed(self) -> Floats:
        if not self.tails:
            return np.zeros((2, len(self.means)))
        return self.tails.borrowed * (np.arange(len(self.means)) != self.reference)

    @cached_property
    def _widened(self) -> Floats:
        """The covariance that the differences' intervals go by."""
        return self._corrected + np.diag(self._borrowed.sum(axis=0))

    def _freedom(self, covariance: Floats) -> Floats:
        """Welch's degrees of freedom for each difference or, if the two are linked, the fewer."""
        own, freedom, at = np.diag(covariance), self.draws - 1, self.reference
        fewer = np.minimum(freedom, freedom[at])
        with np.errstate(all="ignore"):
            welch = (own + own[at]) ** 2 / (own**2 / freedom + own[at] ** 2 / freedom[at])
        linked = (covariance[at] != 0) | (fewer < _LEAST_FREEDOM)
        return np.where(linked, fewer, np.fmax(welch, fewer))

    def _for_skew(self, z: float, of_differences: bool) -> Floats:
        """Return what each side adds where the numbers have a long tail, as fees do.

        A sample with few rows from the tail has too low a mean and too low a variance together.
        This is Cornish and Fisher's term for that, on the side of the tail alone.
        """
        if self.cubes is None:
            return np.zeros((2, len(self.means)))
        cubes, variances, draws, at = (
            self.cubes,
            np.diag(self.covariance),
            self.draws,
            self.reference,
        )
        if of_differences:
            cubes, variances = cubes - cubes[at], variances + variances[at]
            draws = np.minimum(draws, draws[at])
        with np.errstate(all="ignore"):
            skew = np.where(variances > self.noise, cubes / variances**1.5, 0)
            skew = np.where(abs(skew) * draws > _CLEAR_SKEW * 6**0.5, skew, 0)
        return np.maximum([-skew, skew], 0) * (2 * z**2 + 1) / 6 * np.sqrt(variances)

    def _critical(self, z: float) -> float:
        """An audit's rates of clusters come from a jackknife over buckets, and take Student's t."""
        return float(student(z, np.array(BUCKETS - 1))) if self.rates and self.clustered else z

    def _rates(self, z: float) -> Rates | None:
        if self.rates or self.even_draws is None:
            return self.rates
        values, own = np.clip(self.means, 0, 1), np.diag(self.covariance)
        with np.errstate(all="ignore"):
            binomial = values * (1 - values)
            rows = np.where((binomial > 1e-12) & (own > 0), binomial / own, self.even_draws)
            link = np.nan_to_num(
                self.covariance[self.reference] / np.sqrt(own * own[self.reference])
            )
        capped = allowing_for_heavy(rows, values, self.even_draws)
        # Clusters with many rows can show many events, however few the clusters are.
        many = self.clustered & (rows * np.minimum(values, 1 - values) >= _FEW_EVENTS_IN_CLUSTERS)
        rows = np.where(many, rows, capped)
        if self.clustered:
            rows *= (1 - 1 / self.draws) * (z / student(z, self.draws - 1)) ** 2
        link = np.where(binomial * binomial[self.reference] > 1e-12, np.clip(link, -1, 1), 0)
        link[self.reference] = 1
        directions = np.column_stack([link, np.sqrt(1 - link**2)])
        return Rates(values, np.maximum(rows, 1e-6), directions)

    def _pairs(self, rates: Rates) -> RatePairs:
        groups = np.arange(len(self.means))
        return RatePairs(rates, groups, np.full_like(groups, self.reference))

    def _fieller(self, z: float) -> Ends:
        """Fieller's interval, which has no upper end if the reference's rate could be 0."""
        covariance, at, means = self._widened, self.reference, self.means
        with np.errstate(all="ignore"):
            squared = student(z, self._freedom(covariance)) ** 2
            a = means[at] ** 2 - squared * covariance[at, at]
            b = means * means[at] - squared * covariance[at]
            c = means**2 - squared * np.diag(covariance)
            half = np.sqrt(np.maximum(b**2 - a * c, 0))
            low, high = np.maximum([(b - half) / a, (b + half) / a], 0)
        return np.where(a > 0, low, 0), np.where(a > 0, high, np.inf)
