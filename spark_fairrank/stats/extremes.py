"""The worst of several values, such as the lowest TPR of any group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spark_fairrank.core.scores.table import Bools, Floats, Ints
from spark_fairrank.stats.intervals import Estimate, Level, Rates, WithEnds


@dataclass(frozen=True, eq=False)
class Extremes:
    """Each value is of one group, by its position, or of all rows where that is -1."""

    estimates: WithEnds
    groups: Ints
    lowest_is_worst: bool
    # The least and the most that a value could be.
    span: tuple[float, float] = (0.0, 1.0)
    # Where a group has several values: for each, the score that it is of, and a remark.
    sources: Sequence[tuple[str, str]] = ()

    @classmethod
    def of_rates(cls, rates: Rates, known: Bools, lowest_is_worst: bool) -> "Extremes":
        """Like a gap it needs two groups, or a table that lost the others would pass."""
        known = known & (known.sum() > 1)
        return cls(rates[known], np.flatnonzero(known), lowest_is_worst)

    def _badness(self, z: float) -> tuple[Floats, Floats, Floats]:
        """Return how bad each value is: as estimated, at least and at most."""
        values, (low, high) = self.estimates.values, self.estimates.ends(z)
        low, high = (np.where(np.isnan(values), np.nan, end) for end in (low, high))
        return (-values, -high, -low) if self.lowest_is_worst else (values, low, high)

    def worst(self, level: Level) -> Estimate:
        """Estimate the worst value.

        Noise makes the worst of many look worse, so the good end holds for all at once. The bad
        end need only hold for the one that is truly worst. One with no estimate could be anything.
        """
        tests = int(np.count_nonzero(~np.isnan(self.estimates.values)))
        if not tests:
            return Estimate()
        value, least, _ = map(np.nanmax, self._badness(level.critical(tests)))
        most = self._badness(level.critical(tests if level.at_once else 1))[2]
        found = np.array([value, least, np.where(np.isnan(most), np.inf, most).max()])
        value, *ends = (-found if self.lowest_is_worst else found) + 0.0
        low, high = np.clip(sorted(ends), *self.span)
        return Estimate(float(value), float(min(low, value)), float(max(high, value)))

    def worst_one(self) -> int | None:
        """Return the index of the value that the figure has."""
        return _highest(self._badness(0)[0], undefined=-np.inf)

    def clearest(self, level: Level) -> int | None:
        """Return the index of the value that is most surely bad."""
        return _highest(self._badness(level.critical(len(self.groups)))[1], undefined=-np.inf)

    def least_sure(self, level: Level) -> int | None:
        """Return the index of the value that could be the worst."""
        return _highest(self._badness(level.critical())[2], undefined=np.inf)


def _highest(badness: Floats, undefined: float) -> int | None:
    return int(np.argmax(np.where(np.isnan(badness), undefined, badness))) if len(badness) else None
