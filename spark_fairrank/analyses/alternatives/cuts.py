"""Each candidate's thresholds, which select the same share of all rows.

A sample of the rows, or all of them, gives a few cuts round each threshold. A row's level is the
number of cuts that its score meets. The weight of all rows at each level then fixes the decisions.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.errors import READ_DIFFERENTLY, FairRankError
from spark_fairrank.core.rows.tabulation import Cells
from spark_fairrank.core.scores.table import Floats, Ints, running_total

# Where the cuts lie round a sample's threshold, in standard errors of its share.
_OFFSETS = np.array([-6, -1.5, 0, 0, 1.5, 6])
# The sum of many weights is exact to about this share.
_ROUNDING = 1e-10


class Sample(NamedTuple):
    """Valid rows, weighted to stand for all of them. In ``scores``, high is positive."""

    # By [candidate, row].
    scores: Floats
    # Each row's index into the labels' texts, and those.
    labels: tuple[Ints, Sequence[str | None]]
    # The rows' weights, their squares and their clusters. Its strata and scores are not used.
    cells: Cells
    is_whole: bool


class Decision(NamedTuple):
    threshold: float
    # For each level, the share of its rows that is selected.
    chances: Floats


class Cuts:
    """One candidate's cuts, in ascending order."""

    def __init__(self, sample: Sample, candidate: int, rates: Sequence[float]) -> None:
        (weight, squares), order = sample.cells.sums(), np.argsort(sample.scores[candidate])
        scores, self._rates, self._is_whole = (
            sample.scores[candidate, order],
            rates,
            sample.is_whole,
        )
        below = running_total(weight[order]) / (weight.sum() or 1)
        if not len(scores):
            scores, below = np.zeros(1), np.arange(2.0)
        noise = 0 if sample.is_whole or not len(order) else squares.sum() / weight.sum() ** 2
        self._windows = []
        for rate in rates:
            shares = (
                1 - rate + _ROUNDING + _OFFSETS * np.sqrt(noise * (rate * (1 - rate) + 9 * noise))
            )
            at = np.searchsorted(below, shares, "right") - 1
            own = np.where(at < 0, -np.inf, np.append(scores, np.inf)[at])
            own[2:4] = scores[min(at[2], len(scores) - 1)]
            # The upper cuts lie just over a score, so that the rows tied on it stay in the window.
            self._windows.append(np.append(own[:3], np.nextafter(own[3:], np.inf)))
        cuts = np.unique(self._windows)
        self.cuts = cuts[np.abs(cuts) < np.finfo(float).max]
        self.shares = np.diff(below[np.searchsorted(scores, [-np.inf, *self.cuts, np.inf])])
        # Only a sample's scores are needed again, to name a threshold between two cuts.
        self._scores = None if sample.is_whole else scores

    def decisions(self, weights: Floats) -> list[Decision]:
        """Given the weight of all rows at each level, select each rate from the top."""
        shares, found = weights / weights.sum(), []
        above = running_total(shares[::-1])[-2::-1]
        for rate, window in zip(self._rates, self._windows, strict=True):
            left = rate - above
            with np.errstate(all="ignore"):
                chances = np.where(
                    left > _ROUNDING / 2,
                    np.where(left < shares - _ROUNDING / 2, left / shares, 1),
                    0,
                )
            level = int(np.flatnonzero(np.append(chances[:-1] * shares[:-1], 1))[0])
            low, high = np.array([-np.inf, *self.cuts, np.inf])[level : level + 2]
            if low < window[0] or high > window[-1]:
                raise FairRankError(READ_DIFFERENTLY)
            found.append(Decision(self._named(window[2], low, high, chances[level]), chances))
        return found

    def _named(self, guess: float, low: float, high: float, chance: float) -> float:
        """Return the sample's score from which that chance of a level's rows is selected."""
        if self._scores is None:
            return float(guess)
        start, end = np.searchsorted(self._scores, [low, high])
        return float(self._scores[min(int(end - chance * (end - start)), len(self._scores) - 1)])
