"""Estimates with confidence intervals, and the interval of the worst of many comparisons."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.table import Floats

Figure = dict[str, float]
UNDEFINED: Figure = {"value": np.nan, "low": np.nan, "high": np.nan}


def critical_value(confidence: float, comparisons: int = 1) -> float:
    """Two-sided, with Bonferroni's correction."""
    return NormalDist().inv_cdf(1 - (1 - confidence) / 2 / max(comparisons, 1))


def figure(value: float, low: float, high: float) -> Figure:
    if np.isnan(value):
        return UNDEFINED
    return {"value": value, "low": min(max(low, 0.0), value), "high": max(min(high, 1.0), value)}


@dataclass(frozen=True)
class Estimates:
    """Values that are about normal, each with a bound on its binning error."""

    values: Floats
    variances: Floats
    slack: Floats | float = 0.0

    def ends(self, z: float) -> tuple[Floats, Floats]:
        margin = z * np.sqrt(self.variances) + self.slack
        return self.values - margin, self.values + margin


@dataclass(frozen=True)
class Rates:
    """Shares with Wilson's interval. ``rows`` is the size of a plain sample that is as precise."""

    values: Floats
    rows: Floats

    def ends(self, z: float) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            pull = z**2 / self.rows
            half = np.sqrt(pull * self.values * (1 - self.values) + pull**2 / 4)
            middle = self.values + pull / 2
            return (middle - half) / (1 + pull), (middle + half) / (1 + pull)

    def __getitem__(self, which: np.ndarray) -> "Rates":
        return Rates(self.values[which], self.rows[which])


def rates(weight: Floats, squares: Floats, wd: Floats, wwd: Floats, wwdd: Floats) -> Rates:
    """Weighted means of a value d in [0, 1], from the sums of w, w², wd, w²d and w²d²."""
    with np.errstate(all="ignore"):
        values = np.clip(wd / weight, 0, 1)
        variances = np.maximum(wwdd - 2 * values * wwd + values**2 * squares, 0) / weight**2
        binomial = values * (1 - values)
        return Rates(values, np.where(binomial > 1e-12, binomial / variances, weight**2 / squares))


def figures(estimates: Estimates | Rates, confidence: float) -> list[Figure]:
    low, high = estimates.ends(critical_value(confidence))
    return list(map(figure, estimates.values.tolist(), low.tolist(), high.tolist()))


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
            margins = np.hypot((rate.values - low)[:, None], high - rate.values)
            under.append(_pairs(margins))
            over.append(_pairs(margins.T))
        return self.values - np.concatenate(under), self.values + np.concatenate(over)


def _pairs(matrix: Floats) -> Floats:
    return matrix[np.triu_indices(len(matrix), 1)]


def pairwise(values: Floats, variances: Floats, slack: Floats) -> Estimates:
    return Estimates(_pairs(values), _pairs(variances), _pairs(slack))


def largest_gap(differences: Estimates | Differences, confidence: float) -> Figure:
    """The largest absolute difference.

    Noise inflates the largest of many, so the lower end holds for all pairs at once. The upper end
    need only hold for the pair that is truly worst. A pair with no estimate could be anything.
    """
    sizes = np.abs(differences.values)
    known = ~np.isnan(sizes)
    if not known.any():
        return UNDEFINED
    low, high = differences.ends(critical_value(confidence, int(known.sum())))
    least = np.maximum(low, -high)[known].max()
    low, high = differences.ends(critical_value(confidence))
    most = np.maximum(-low, high).max() if known.all() else 1.0
    return figure(float(sizes[known].max()), float(least), float(most))


def impact_ratios(selection: Rates, confidence: float) -> tuple[list[Figure], Figure]:
    """Each group's rate over the highest rate, and the lowest such ratio."""
    values, count = selection.values, len(selection.values)
    if count < 2 or not values.max() > 0:
        return [UNDEFINED] * count, UNDEFINED

    def ends(z: float) -> tuple[Floats, Floats]:
        low, high = selection.ends(z)
        with np.errstate(all="ignore"):
            down, up = np.log(values / low), np.log(high / values)
            ratios = values[:, None] / values
            least = ratios * np.exp(-np.hypot(down[:, None], up))
            most = ratios * np.exp(np.hypot(up[:, None], down))
            # The logarithm fails at a rate of 0, where the plain ends serve.
            zero = (values[:, None] == 0) | (values == 0)
            least = np.where(zero, np.maximum(low, 0)[:, None] / high, least)
            most = np.where(zero, high[:, None] / np.maximum(low, 1e-300), most)
        np.fill_diagonal(least, 1)
        return least.min(axis=1), most.min(axis=1)

    ratios = values / values.max()
    least = ends(critical_value(confidence))[0]
    most = ends(critical_value(confidence, count - 1))[1]
    overall_most = ends(critical_value(confidence, count * (count - 1) // 2))[1].min()
    each = list(map(figure, ratios.tolist(), least.tolist(), most.tolist()))
    return each, figure(float(ratios.min()), float(least.min()), float(overall_most))
