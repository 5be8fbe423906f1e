"""Each candidate's thresholds: those that are given, or those that select a share of all rows.

A sample of the rows, or all of them, gives a few cuts round each threshold. A row's level is the
number of cuts that its score meets. The weight of all rows at each level then fixes the decisions.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from spark_fairrank.core.errors import READ_DIFFERENTLY, FairRankError
from spark_fairrank.core.rows.tabulation import Cells
from spark_fairrank.core.scores.sorting import sort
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
    # The same for the threshold itself, which selects all the rows that are tied on it.
    with_ties: Floats


class Cuts(Protocol):
    """One candidate's cuts in ascending order, and about what share of the rows each level has."""

    cuts: Floats
    shares: Floats

    def decisions(self, weights: Floats) -> list[Decision]:
        """``weights`` has the weight of all rows at each level."""


class GivenCuts:
    def __init__(self, cuts: Sequence[float]) -> None:
        """``cuts`` are a threshold, and any lower score that meets it too."""
        self._threshold, *twins = cuts
        self.cuts = np.unique([*cuts, *np.nextafter(twins, np.inf)])
        self.shares = np.full(len(self.cuts) + 1, 1 / (len(self.cuts) + 1))
        self._chances = np.append(0.0, np.isin(self.cuts, cuts))

    def decisions(self, weights: Floats) -> list[Decision]:
        return [Decision(self._threshold, self._chances, self._chances)]


class CutsForRates:
    def __init__(self, sample: Sample, candidate: int, rates: Sequence[float]) -> None:
        (weight, squares), self._rates = sample.cells.sums(), rates
        if sample.cells.weight is None:
            scores, below = np.sort(sample.scores[candidate]), np.arange(len(weight) + 1.0)
        else:
            order, scores = sort(sample.scores[candidate])
            below = running_total(weight.take(order))
        below /= weight.sum() or 1
        if not len(scores):
            scores, below = np.zeros(1), np.arange(2.0)
        noise = 0 if sample.is_whole or not len(weight) else squares.sum() / weight.sum() ** 2
        self._windows = []
        for rate in rates:
            shares = (
                1 - rate + _ROUNDING + _OFFSETS * np.sqrt(noise * (rate * (1 - rate) + 9 * noise))
            )
            at = np.searchsorted(below, shares, "right") - 1
            own = np.where(
                at < 0, -np.inf, np.where(at < len(scores), scores.take(at, mode="clip"), np.inf)
            )
            own[2:4] = scores[min(at[2], len(scores) - 1)]
            # The upper cuts lie just over a score, so that the rows tied on it stay in the window.
            self._windows.append(np.append(own[:3], np.nextafter(own[3:], np.inf)))
        cuts = np.unique(self._windows)
        self.cuts = cuts[np.abs(cuts) < np.finfo(float).max]
        self.shares = np.diff(below[np.searchsorted(scores, [-np.inf, *self.cuts, np.inf])])
        # Only a sample's scores are needed again, to name a threshold between two cuts.
        self._scores = None if sample.is_whole else scores

    def decisions(self, weights: Floats) -> list[Decision]:
        """Select each rate from the top."""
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
            with_ties = chances.copy()
            threshold, with_ties[level] = self._named(window[2], low, high, chances[level])
            found.append(Decision(threshold, chances, with_ties))
        return found

    def _named(self, guess: float, low: float, high: float, chance: float) -> tuple[float, float]:
        """Return the score from which that chance of a level's rows is selected.

        Also return the share of the level that meets that score.
        """
        if self._scores is None:
            return float(guess), 1.0
        start, end = np.searchsorted(self._scores, [low, high])
        score = float(self._scores[min(int(end - chance * (end - start)), len(self._scores) - 1)])
        meeting = (end - np.searchsorted(self._scores, score)) / max(end - start, 1)
        return score, float(np.clip(meeting, chance, 1))
