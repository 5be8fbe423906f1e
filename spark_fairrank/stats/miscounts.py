"""Each group's positives against those that its scores expect, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.calibration import (
    Band,
    by_rarer_outcome,
    expected_positives,
    worst_band,
)
from spark_fairrank.core.scores.table import (
    LABELLED,
    NEGATIVE,
    POSITIVE,
    UNLABELLED,
    Bools,
    Floats,
    GroupScores,
)
from spark_fairrank.stats.intervals import Estimate, Level, Normals
from spark_fairrank.stats.miscount_errors import (
    BinningError,
    Noise,
    binning_error_of,
    noise_of,
    unlabelled_excess,
)

# A Brownian motion's range passes z at most this many times as often as a normal variable does.
_RANGE_TAILS = 8
# Any fewer expected positives a row would overflow a gap's square.
_NEXT_TO_NONE = 1e-100
# From so many expected events, a segment's miscount is close enough to normal to test.
_STEADY_EVENTS = 10


@dataclass(frozen=True)
class Miscount:
    """One group's counts. A group that neither has nor expects its rarer outcome has none."""

    labelled: float
    expected: float
    observed: float
    band: Band
    noise: Noise
    error: BinningError
    unlabelled: Normals
    # Where positives are the commoner outcome: the counts of the negatives, which the gap goes by.
    flipped: "Miscount | None" = None

    @classmethod
    def of(cls, group: GroupScores, tables: Sequence[GroupScores]) -> "Miscount | None":
        """``tables`` has the group with its bins whole: as the tables that it was joined from."""
        found = cls._of_positives(group, tables)
        rarer, *parts = by_rarer_outcome([group, *(t for t in tables if t is not group)], group)
        if found is None or rarer is group:
            return found
        flipped = cls._of_positives(rarer, parts or [rarer])
        return flipped and replace(found, flipped=flipped)

    @classmethod
    def _of_positives(cls, group: GroupScores, tables: Sequence[GroupScores]) -> "Miscount | None":
        if (expected := expected_positives(group)) <= _NEXT_TO_NONE * group.labelled:
            expected = 0.0
        if not (expected or group.positives):
            return None
        band = worst_band(group)
        errors = noise_of(group, band, expected), binning_error_of(tables), unlabelled_excess(group)
        return cls(group.labelled, expected, group.positives, band, *errors)

    @property
    def is_steady(self) -> bool:
        rarer = min(self.expected, self.labelled - self.expected)
        return rarer >= _STEADY_EVENTS * sum(self.noise.surprises)

    def gap(self, level: Level, groups: int = 1) -> Estimate:
        """Estimate the gap. The lower end holds for every band of so many groups at once.

        The upper end need only hold for the band that is truly worst.
        """
        if self.flipped:
            return self.flipped.gap(level, groups)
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
        # Positives where none were expected make the figure infinite.
        with np.errstate(divide="ignore"):
            found = np.divide(count, self.expected), np.divide(count + over, max(fewest, 0))
            low = np.divide(count - under, most) if count > under else 0
        return Estimate.of(found[0], low, found[1], np.inf)

    def unseen(self, lost: Floats, level: Level) -> float:
        """Return what rows that are in no count could add to the gap. ``lost`` is by label.

        Rows that were left out add their positives beyond the group's own rate, or short of it.
        Unlabelled rows add the positives that they expect beyond typical rows. So rows that go
        missing at random add next to nothing.
        """
        if self.flipped:
            return self.flipped.unseen(lost[[POSITIVE, NEGATIVE, UNLABELLED]], level)
        surplus = lost[POSITIVE] - lost[LABELLED].sum() * self.observed / self.labelled
        [unchecked], _ = self.unlabelled.ends(level.critical())
        return float(abs(surplus) + max(unchecked, 0)) / self.expected if self.expected else 0.0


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

    def at_worst(self, level: Level, lost: Floats) -> Estimate:
        """Widen the largest gap for rows that are in no count. ``lost`` is by [label, group]."""
        found, groups = self.worst(level), self.groups
        highs = (
            gap.high + own.unseen(lost[:, i], level)
            for i, gap in self.gaps(level).items()
            if (own := groups[i])
        )
        return replace(found, high=max([found.high, *highs]))

    def clearest(self, level: Level) -> int | None:
        """Return the group that is most surely off. A small group has a large gap by chance."""
        defined = {i: (e.low, e.value) for i, e in self.gaps(level).items() if e.defined}
        return max(defined, key=defined.__getitem__, default=None)

    def least_sure(self, level: Level) -> int | None:
        """Return the group that could be the furthest off."""
        highs = {i: e.high if e.defined else np.inf for i, e in self.gaps(level).items()}
        return max(highs, key=highs.__getitem__, default=None)


def agreement(segments: Sequence[Miscount | None]) -> float:
    """Return the p-value for one group having the same observed ratio in all these segments.

    A chi-squared test takes the segments that are large enough. A second test asks whether the
    squared residuals of all segments exceed their variances.
    """
    from scipy.special import chdtrc, ndtr

    found = [own for own in segments if own and own.expected]
    if len(found) < 2:
        return 1.0
    observed, expected = np.transpose([(own.observed, own.expected) for own in found])
    variances = np.array([own.noise.of_ratio + own.error.expected**2 for own in found])
    squares = (observed - expected * observed.sum() / expected.sum()) ** 2
    # Chosen by their scores alone, since choosing by the labels would pick those that are off.
    excess, steady = squares - variances, np.array([own.is_steady for own in found])
    of_all = ndtr(-excess.sum() / (np.linalg.norm(excess) or 1))
    of_large = (
        chdtrc(steady.sum(), np.sum(squares[steady] / variances[steady])) if steady.any() else 1
    )
    return float(2 * min(of_all, of_large))
