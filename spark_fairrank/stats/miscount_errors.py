"""How far chance, bins and missing labels could move a group's count of positives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.calibration import Band
from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.table import (
    LABELLED,
    POSITIVE,
    UNLABELLED,
    Floats,
    GroupScores,
    running_total,
)
from spark_fairrank.stats.intervals import FEW_EVENTS, Normals

# Clusters' variances are found for every band between so many even steps through the scores.
_STEPS = 16
# With an outcome in fewer buckets, their spread says too little of the variance.
_FEW_BUCKETS = 10


class Noise(NamedTuple):
    """What chance can do to a group's count of positives."""

    # Of the miscount in a band, and of the positives about their own multiple of the scores.
    of_band: float
    of_ratio: float
    # What one more surprising negative or positive would add to a miscount.
    surprises: tuple[float, float]

    def margin(self, variance: float, z: float, surprise: float) -> float:
        """Widen a normal margin as a Poisson count's is, since a few rows can agree by chance."""
        half = z * surprise / 2
        return z * (np.sqrt(variance + half**2) + half)


class BinningError(NamedTuple):
    """The most that a count can be off, however the rows lie inside their bins."""

    # Of the expected positives, which are taken at each bin's middle.
    expected: float
    # Of a band's miscount, whose true ends may lie inside bins.
    ends: float
    # The same, if the bins overlap. A band of their middles is then no band of rows.
    overlap: float


def noise_of(group: GroupScores, band: Band, expected: float) -> Noise:
    """Take the larger of the variance that the scores imply and the one that the labels show.

    With rare outcomes, either one alone can be far too small.
    """
    scores, squares = group.middle, group.squares[:UNLABELLED]
    inside = slice(
        np.searchsorted(group.low, band.low), np.searchsorted(group.low, band.high, "right")
    )
    # By [label, power of the score].
    moments, in_band = _moments(squares, scores), _moments(squares[:, inside], scores[inside])

    def squared_residuals(sums: Floats, multiple: float) -> float:
        """Sum the squares of label minus this multiple of the score."""
        return float(sums[POSITIVE] @ (1, -2 * multiple, 0) + multiple**2 * sums[:, 2].sum())

    share = expected / group.labelled
    rows = group.labelled**2 / moments[:, 0].sum()
    implied = float(moments[:, 1].sum() - moments[:, 2].sum())
    # What a surprising row of each label weighs. After downsampling, the labels' weights differ.
    weights = moments[:, 0] / (group.negatives or np.nan, group.positives or np.nan)
    if rows * min(share, 1 - share) < FEW_EVENTS or np.isnan(weights).any():
        # Heavy rows may have had no event by chance.
        weights = np.fmax(weights, group.labelled / rows)
    else:
        each = group.expected * (1 - scores)
        implied = float(weights @ (tilt := each @ scores, each.sum() - tilt))

    # The expected positives that a gap is divided by vary from draw to draw too.
    divisor = expected or np.inf
    excess = (band.observed - band.expected) / divisor
    outside = excess**2 * (moments - in_band)[:, 2].sum()
    of_gap = squared_residuals(in_band, 1 + excess) + outside
    of_band = max(implied, squared_residuals(moments, 1), of_gap)
    of_ratio = max(implied, squared_residuals(moments, group.positives / divisor))
    surprises = weights * (share, 1 - share)
    if group.members:
        clustered, least = _of_clusters(group, rows, divisor)
        times = max(least, clustered[1] / of_ratio if of_ratio else 1)
        of_band, of_ratio = max(of_band * least, *clustered), of_ratio * times
        surprises *= times
    return Noise(of_band, of_ratio, tuple(surprises))


def _moments(weights: Floats, scores: Floats) -> Floats:
    return np.array([weights.sum(axis=1), weights @ scores, weights @ (scores * scores)]).T


def _of_clusters(group: GroupScores, rows: float, expected: float) -> tuple[Floats, float]:
    """Return the variances that the buckets' spread shows: of any band, and of the ratio.

    Also return the least by which clusters multiply a variance. Where few buckets have an
    outcome, each cluster counts as one row.
    """
    assert group.members
    reached = np.cumsum(group.expected * (1 - group.middle))
    starts = np.searchsorted(reached, np.arange(_STEPS) * ((reached[-1] or 1) / _STEPS))
    weights, scores = (group.by_bucket(starts, factor) for factor in (None, group.middle))
    # By [step, bucket], as running totals from 0.
    observed, scored, total = (
        running_total(sums.sum(axis=1).T).T
        for sums in (weights[:, [POSITIVE]], scores[:, LABELLED], weights[:, LABELLED])
    )
    residuals = observed - scored
    residuals -= residuals.sum(axis=1, keepdims=True) * scored[-1] / expected
    variances = ((residuals[:, None] - residuals) ** 2).sum(axis=-1) * BUCKETS / (BUCKETS - 1)
    seen = min(np.sum(observed[-1] > 0), np.sum(observed[-1] < total[-1] * (1 - 1e-9)))
    least = rows / max(group.members.clusters(LABELLED), 1) if seen < _FEW_BUCKETS else 1
    return np.array([variances.max(), variances[0, -1]]), max(least, 1)


def binning_error_of(tables: Sequence[GroupScores]) -> BinningError:
    expected = ends = 0.0
    for table in (each for each in tables if not each.exact):
        expected += float((table.positive + table.negative) @ (table.high - table.low)) / 2
        swing = np.maximum(table.positive * (1 - table.low), table.negative * table.high)
        ends += 2 * float(swing[table.low < table.high].max())
    return BinningError(expected, ends, ends if len(tables) > 1 else 0.0)


def unlabelled_excess(group: GroupScores) -> Normals:
    """Return how many more positives the unlabelled rows expect than as many typical rows would.

    The variance is what labels that go missing at random would give.
    """
    if not group.unlabelled:
        return Normals(np.zeros(1), np.zeros(1))
    deviations, share = group.middle - group.mean_score, group.unlabelled / group.total
    variance = share * (1 - share) * (group.squares.sum(axis=0) @ deviations**2)
    return Normals(np.array([group.weights[UNLABELLED] @ deviations]), np.array([variance]))
