"""Each group's positives against those that its scores expect, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spark_fairrank.auditing.statistics.intervals import FEW_EVENTS, Estimate, Level
from spark_fairrank.core.scores.calibration import Band, expected_positives, worst_band
from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.table import (
    LABELLED,
    POSITIVE,
    UNLABELLED,
    Bools,
    Floats,
    GroupScores,
)

# A Brownian motion's range passes z at most this many times as often as a normal variable does.
_RANGE_TAILS = 8
# Clusters' variances are found for every band between so many even steps through the scores.
_STEPS = 16
# With an outcome in fewer buckets, their spread says too little of the variance.
_FEW_BUCKETS = 10
# From this variance on, a segment's miscount is close enough to normal to test.
_STEADY_VARIANCE = 5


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


@dataclass(frozen=True)
class Miscount:
    """One group's counts. Only a group whose scores expect some positives has one."""

    expected: float
    observed: float
    band: Band
    noise: Noise
    error: BinningError

    @classmethod
    def of(cls, group: GroupScores, tables: Sequence[GroupScores]) -> "Miscount | None":
        """``tables`` has the group with its bins whole: as the tables that it was joined from."""
        if not (expected := expected_positives(group)) > 1e-100 * group.labelled:
            return None
        band = worst_band(group)
        noise = _noise(group, band, expected)
        return cls(expected, group.positives, band, noise, _binning_error(tables))

    def gap(self, level: Level, groups: int = 1) -> Estimate:
        """Estimate the gap. The lower end holds for every band of so many groups at once.

        The upper end need only hold for the band that is truly worst.
        """
        noise, error, miscount = self.noise, self.error, self.band.miscount
        under = level.critical(_RANGE_TAILS * groups) * np.sqrt(noise.of_band) + error.overlap
        over = noise.margin(noise.of_band, level.critical(), max(noise.surprises)) + error.ends
        return self._relative(miscount, under + error.expected, over + error.expected)

    def ratio(self, level: Level) -> Estimate:
        noise, z = self.noise, level.critical()
        margins = (noise.margin(noise.of_ratio, z, surprise) for surprise in noise.surprises)
        return self._relative(self.observed, *margins)

    def _relative(self, count: float, under: float, over: float) -> Estimate:
        fewest, most = self.expected - self.error.expected, self.expected + self.error.expected
        high = (count + over) / fewest if fewest > 0 else np.inf
        return Estimate.of(count / self.expected, (count - under) / most, high, np.inf)


class Miscounts(NamedTuple):
    """Each group's counts. The overall figure is of the groups that ``known`` marks."""

    groups: Sequence[Miscount | None]
    known: Bools

    def gaps(self, level: Level) -> dict[int, Estimate]:
        """Return each known group's gap by its position, allowing for the number of groups."""
        known = np.flatnonzero(self.known).tolist()
        found = ((i, self.groups[i]) for i in known)
        return {i: own.gap(level, len(known)) if own else Estimate() for i, own in found}

    def worst(self, level: Level) -> Estimate:
        """Estimate the largest gap. A group with no estimate could have any."""
        gaps = self.gaps(level).values()
        if not (defined := [(e.value, e.low, e.high) for e in gaps if e.defined]):
            return Estimate()
        value, low, high = np.max(defined, axis=0).tolist()
        return Estimate(value, low, high if len(defined) == len(gaps) else np.inf)

    def clearest(self, level: Level) -> int | None:
        """Return the group that is most surely off. A small group has a large gap by chance."""
        defined = {i: (e.low, e.value) for i, e in self.gaps(level).items() if e.defined}
        return max(defined, key=defined.__getitem__, default=None)

    def least_sure(self, level: Level) -> int | None:
        """Return the group that could be the furthest off."""
        highs = {i: e.high if e.defined else np.inf for i, e in self.gaps(level).items()}
        return max(highs, key=highs.__getitem__, default=None)


def agreement(segments: Sequence[Miscount | None]) -> float:
    """Return the p-value for one group having the same observed ratio in all these segments."""
    from scipy.special import chdtrc

    steady = [
        (own.observed, own.expected, own.noise.of_ratio + own.error.expected**2)
        for own in segments
        if own and own.noise.of_ratio >= _STEADY_VARIANCE * max(own.noise.surprises) ** 2
    ]
    if len(steady) < 2:
        return 1.0
    observed, expected, variances = np.transpose(steady)
    residuals = observed - expected * observed.sum() / expected.sum()
    return float(chdtrc(len(steady) - 1, np.sum(residuals**2 / variances)))


def _noise(group: GroupScores, band: Band, expected: float) -> Noise:
    """Take the larger of the variance that the scores imply and the one that the labels show.

    With rare outcomes, either one alone can be far too small.
    """
    scores, squares = group.middle, group.squares[:UNLABELLED]
    powers = np.array([np.ones(len(group)), scores, scores * scores])
    inside = slice(
        np.searchsorted(group.low, band.low), np.searchsorted(group.low, band.high, "right")
    )
    # By [label, power of the score].
    moments, in_band = squares @ powers.T, squares[:, inside] @ powers[:, inside].T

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
        each = (group.positive + group.negative) * (scores - powers[2])
        implied = float(weights @ (tilt := each @ scores, each.sum() - tilt))

    # The expected positives that a gap is divided by vary from draw to draw too.
    excess = (band.observed - band.expected) / expected
    outside = excess**2 * (moments - in_band)[:, 2].sum()
    of_gap = squared_residuals(in_band, 1 + excess) + outside
    of_band = max(implied, squared_residuals(moments, 1), of_gap)
    of_ratio = max(implied, squared_residuals(moments, group.positives / expected))
    surprises = weights * (share, 1 - share)
    if group.members:
        clustered, least = _of_clusters(group, rows, expected)
        times = max(least, clustered[1] / of_ratio if of_ratio else 1)
        of_band, of_ratio = max(of_band * least, *clustered), of_ratio * times
        surprises *= times
    return Noise(of_band, of_ratio, tuple(surprises))


def _of_clusters(group: GroupScores, rows: float, expected: float) -> tuple[Floats, float]:
    """Return the variances that the buckets' spread shows: of any band, and of the ratio.

    Also return the least by which clusters multiply a variance. Where few buckets have an
    outcome, each cluster counts as one row.
    """
    assert group.members
    members, cells = group.members, group.member_cells
    weight, positive = members.weight * (members.label != UNLABELLED), members.label == POSITIVE
    reached = np.cumsum((group.positive + group.negative) * group.middle * (1 - group.middle))
    steps = np.minimum(reached * (_STEPS / (reached[-1] or 1)), _STEPS - 1).astype(int)
    slot = (steps[cells] + 1) * BUCKETS + members.bucket
    # By [step, bucket], as running totals from 0.
    observed, scored, total = (
        np.bincount(slot, terms, (_STEPS + 1) * BUCKETS).reshape(-1, BUCKETS).cumsum(axis=0)
        for terms in (weight * positive, weight * group.middle[cells], weight)
    )
    residuals = observed - scored
    residuals -= residuals.sum(axis=1, keepdims=True) * scored[-1] / expected
    variances = ((residuals[:, None] - residuals) ** 2).sum(axis=-1) * BUCKETS / (BUCKETS - 1)
    seen = min(np.sum(observed[-1] > 0), np.sum(observed[-1] < total[-1] * (1 - 1e-9)))
    least = rows / max(members.clusters(LABELLED), 1) if seen < _FEW_BUCKETS else 1
    return np.array([variances.max(), variances[0, -1]]), max(least, 1)


def _binning_error(tables: Sequence[GroupScores]) -> BinningError:
    expected = ends = 0.0
    for table in (each for each in tables if not each.exact):
        expected += float((table.positive + table.negative) @ (table.high - table.low)) / 2
        swing = np.maximum(table.positive * (1 - table.low), table.negative * table.high)
        ends += 2 * float(swing[table.low < table.high].max())
    return BinningError(expected, ends, ends if len(tables) > 1 else 0.0)
