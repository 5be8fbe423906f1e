"""The one form in which solvers and metrics see data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spark_fairrank.core.text import GroupKey

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def running_total(weights: Floats) -> Floats:
    """The weight before each position, and the total last."""
    totals = np.zeros(len(weights) + 1)
    np.cumsum(weights, out=totals[1:])
    return totals


@dataclass(frozen=True, eq=False)
class GroupScores:
    """One group's weight by score, in ascending cells that do not overlap.

    A cell is one distinct score (``low == high``) or a bin. Higher always means positive.
    The sums of squared weights let smoothing and intervals go by rows, whatever the weights' scale.
    """

    low: Floats
    high: Floats
    positive: Floats
    negative: Floats
    positive_squares: Floats
    negative_squares: Floats
    rows: int

    @classmethod
    def from_cells(cls, cells: "GroupScores", *, in_runs: bool = False) -> "GroupScores":
        """Sort cells that come in any order, and merge those that touch.

        ``in_runs`` says that they come in a few sorted runs, which a merge sort exploits.
        """
        order = np.argsort(cells.low, kind="stable" if in_runs else "quicksort")
        low = cells.low[order]
        high = low if cells.high is cells.low else cells.high[order]
        reach = low if high is low else np.maximum.accumulate(high)
        starts = np.flatnonzero(np.concatenate(([True], low[1:] > reach[:-1])))
        if len(starts) < len(low) and not cells._unweighted:
            # Adding tied rows in a fixed order keeps even the last bit free of row order.
            order = np.lexsort((cells.negative, cells.positive, cells.low))
        sorted_weights = cells._each_weight(lambda weight: weight[order])
        return cls(low, reach, *sorted_weights, cells.rows).merged(starts)

    @classmethod
    def union(cls, parts: Iterable["GroupScores"]) -> "GroupScores":
        groups = list(parts)
        if len(groups) == 1:
            return groups[0]
        low = np.concatenate([group.low for group in groups])
        exact = all(group.exact for group in groups)
        high = low if exact else np.concatenate([group.high for group in groups])
        positive = np.concatenate([group.positive for group in groups])
        negative = np.concatenate([group.negative for group in groups])
        squares = (positive, negative)
        if not all(group._unweighted for group in groups):
            squares = (
                np.concatenate([group.positive_squares for group in groups]),
                np.concatenate([group.negative_squares for group in groups]),
            )
        rows = sum(group.rows for group in groups)
        return cls.from_cells(cls(low, high, positive, negative, *squares, rows), in_runs=True)

    def merged(self, starts: Ints) -> "GroupScores":
        """One cell for each run of neighbouring cells; ``starts`` are the runs' first indices."""
        if len(starts) == len(self):
            return self
        low, high = self.low[starts], self.high[np.append(starts[1:], len(self)) - 1]
        sums = self._each_weight(lambda weight: np.add.reduceat(weight, starts))
        return GroupScores(low, low if np.array_equal(low, high) else high, *sums, self.rows)

    def bin_starts(self, most: int) -> Ints:
        """Starts of at most ``most`` runs (0: no limit) that resolve both labels equally well."""
        if most == 0 or len(self) <= most:
            return np.arange(len(self))
        shares = self.balanced_shares
        ceiling = 1 / most
        # A heavy tie fills one bin, not many: cap it, so that the others get its unused bins.
        if shares.max() > ceiling:
            light = shares <= ceiling
            spare_bins = most - np.count_nonzero(~light)
            shares = np.minimum(shares, shares[light].sum() / max(spare_bins, 1))
        before = running_total(shares)
        bins = np.minimum(np.floor(before[:-1] * (most / before[-1]) + 1e-9), most - 1)
        return np.flatnonzero(np.diff(bins, prepend=-1))

    def binned(self, most: int) -> "GroupScores":
        return self.merged(self.bin_starts(most))

    def mapped(self, increasing: Callable[[Floats], Floats]) -> "GroupScores":
        low = increasing(self.low)
        high = low if self.exact else increasing(self.high)
        moved = replace(self, low=low, high=high)
        apart = low[1:] > high[:-1]
        return moved if apart.all() else moved.merged(np.flatnonzero(np.append(True, apart)))

    def __len__(self) -> int:
        return len(self.low)

    def _each_weight(
        self, change: Callable[[Floats], Floats]
    ) -> tuple[Floats, Floats, Floats, Floats]:
        positive, negative = change(self.positive), change(self.negative)
        if self._unweighted:
            return positive, negative, positive, negative
        return positive, negative, change(self.positive_squares), change(self.negative_squares)

    @property
    def _unweighted(self) -> bool:
        """Without weights the squares are the very arrays of the counts, which saves work."""
        return self.positive_squares is self.positive

    @cached_property
    def exact(self) -> bool:
        return self.high is self.low or np.array_equal(self.low, self.high)

    @cached_property
    def middle(self) -> Floats:
        return (
            self.low if self.exact else np.clip(self.low / 2 + self.high / 2, self.low, self.high)
        )

    @cached_property
    def weight(self) -> Floats:
        return self.positive + self.negative

    @cached_property
    def balanced_shares(self) -> Floats:
        """Each cell's share of the group when both labels count the same."""
        shares = self.positive / (self.positives or 1) + self.negative / (self.negatives or 1)
        return shares / shares.sum()

    @cached_property
    def positives(self) -> float:
        return float(self.positive.sum())

    @cached_property
    def negatives(self) -> float:
        return float(self.negative.sum())

    @property
    def total(self) -> float:
        return self.positives + self.negatives

    @property
    def effective_rows(self) -> float:
        """The size of an unweighted sample that is as precise, by Kish's formula."""
        return float(self.total**2 / (self.positive_squares.sum() + self.negative_squares.sum()))

    def weight_below(self, scores: Floats, weights: Floats) -> Floats:
        """How much of ``weights`` lies below each score: half of a tie, a bin pro rata."""
        before = running_total(weights)
        cell = np.minimum(np.searchsorted(self.high, scores), len(self) - 1)
        low = self.low[cell]
        part = (np.sign(scores - low) + 1) / 2
        if not self.exact:
            width = self.high[cell] - low
            np.divide(np.clip(scores - low, 0, width), width, out=part, where=width > 0)
        return before[cell] + weights[cell] * part


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Scores by group, in the order of the group keys. Two tables add up to one."""

    groups: Mapping[GroupKey, GroupScores] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", dict(sorted(self.groups.items())))

    def __add__(self, other: "ScoreTable") -> "ScoreTable":
        return ScoreTable(
            {
                key: GroupScores.union(t.groups[key] for t in (self, other) if key in t.groups)
                for key in {*self.groups, *other.groups}
            }
        )

    @property
    def parts(self) -> list[GroupScores]:
        return list(self.groups.values())

    @property
    def exact(self) -> bool:
        return all(group.exact for group in self.parts)
