"""The cells of several groups, in one order of score."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from spark_fairrank.core.scores.sorting import sort
from spark_fairrank.core.scores.table import Floats, GroupScores, Ints, running_total, sums_by


class Pooled:
    """Each cell counts as one score: its middle, unless ``scores`` has others for each group."""

    def __init__(self, groups: Sequence[GroupScores], scores: Sequence[Floats] = ()) -> None:
        self._groups = groups
        self._order, self.scores = sort(np.concatenate(scores or [g.middle for g in groups]))
        numbers = np.arange(len(groups), dtype=np.min_scalar_type(len(groups)))
        self.owner = np.repeat(numbers, list(map(len, groups))).take(self._order)

    def in_order(self, values: Sequence[Floats]) -> Floats:
        return np.concatenate(values).take(self._order)

    def by_group(self, values: Any) -> list[Any]:
        """Undo ``in_order``."""
        apart = np.empty_like(values)
        apart[self._order] = values
        return np.split(apart, np.cumsum(list(map(len, self._groups[:-1])), dtype=int))

    @cached_property
    def _weights(self) -> Floats:
        return self.in_order([group.weight for group in self._groups])

    @cached_property
    def _before(self) -> Floats:
        return running_total(
            self._weights, np.result_type(*{g.weight_type for g in self._groups}).type
        )

    @cached_property
    def _ties(self) -> Ints | None:
        """The bounds of the runs of one score, unless all scores differ."""
        differs = self.scores[1:] != self.scores[:-1]
        return None if differs.all() else np.flatnonzero(np.concatenate([[True], differs, [True]]))

    def round_ties(self, running: Any) -> tuple[Any, Any]:
        """Given a running total, return it before each cell's score and after it."""
        if (bounds := self._ties) is None:
            return running[:-1], running[1:]
        at, sizes = running.take(bounds), np.diff(bounds)
        return np.repeat(at[:-1], sizes), np.repeat(at[1:], sizes)

    def reaching(self, shares: Any) -> Any:
        """Return the lowest score with so much of the weight at or under it."""
        needed = shares * (self._before[-1] or 1)
        if self._before.dtype != float:
            needed = np.ceil(needed).astype(np.int64)
        return self.scores[np.searchsorted(self._before[1:-1], needed)]

    @property
    def deciles(self) -> Floats:
        return self.reaching(np.arange(1, 10) / 10 - 1e-12)

    def mean_shares_below(self) -> Floats:
        """For each group, the share of all weight under its average row. A tie counts half."""
        twice = np.add(*self.round_ties(self._before), dtype=float)
        twice *= self._weights
        totals = np.array([group.total for group in self._groups])
        with np.errstate(invalid="ignore"):
            return sums_by(self.owner, twice, len(totals)) / totals / (2 * totals.sum())
