"""The one form in which solvers and metrics see data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.ordering import in_order
from spark_fairrank.core.scores.clusters import Members

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# The rows of an array that has one for each label.
NEGATIVE, POSITIVE, UNLABELLED = LABELS = range(3)
LABELLED = [NEGATIVE, POSITIVE]
AMONG = {"all": list(LABELS), "positives": [POSITIVE], "negatives": [NEGATIVE]}


def running_total(weights: Floats) -> Floats:
    """The weight before each position of the last axis, and the total last."""
    totals = np.zeros((*weights.shape[:-1], weights.shape[-1] + 1))
    np.cumsum(weights, axis=-1, out=totals[..., 1:])
    return totals


def sums_by(index: Any, values: Any, size: int = 0) -> Floats:
    """The sum of the values at each index, for at least ``size`` indices."""
    return np.bincount(index, values, size).astype(float, copy=False)


@dataclass(frozen=True, eq=False)
class GroupScores:
    """One group's weight by score, in ascending cells that do not overlap.

    A cell is one distinct score or a bin. Higher always means positive. A group none of whose
    rows has a score has one cell, of no weight.
    """

    low: Floats
    # None where every cell is one score.
    bin_tops: Floats | None
    # By [label, cell].
    weights: Floats
    # Sums of squared weights let smoothing and intervals go by rows. None where each row weighs 1.
    weight_squares: Floats | None
    # By label.
    label_rows: Ints
    # Where rows come in clusters.
    members: Members | None = None

    def sorted(self, *, in_runs: bool = False) -> "GroupScores":
        """Sort cells that come in any order, and merge those that touch.

        ``in_runs`` says that they come in a few sorted runs, which a merge sort exploits.
        """
        order = np.argsort(self.low, kind="stable" if in_runs else "quicksort")
        low = self.low[order]
        tops = None if self.exact else np.maximum.accumulate(self.high[order])
        starts = _starts_apart(low, tops)
        if len(starts) < len(low) and self.weight_squares is not None:
            # Adding tied rows in a fixed order keeps even the last bit free of row order.
            order = np.lexsort((*self.weights, self.low))
        return self._with_cells(low, tops, lambda sums: sums.take(order, axis=1)).merged(starts)

    @classmethod
    def union(cls, parts: Iterable["GroupScores"]) -> "GroupScores":
        groups = list(parts)
        groups = [group for group in groups if group.rows] or groups[:1]
        if len(groups) == 1:
            return groups[0]
        weighted = any(group.weight_squares is not None for group in groups)
        members = [group.members for group in groups if group.members]
        return cls(
            np.hstack([group.low for group in groups]),
            None if all(g.exact for g in groups) else np.hstack([g.high for g in groups]),
            np.hstack([group.weights for group in groups]),
            np.hstack([group.squares for group in groups]) if weighted else None,
            np.sum([group.label_rows for group in groups], axis=0),
            Members.union(members) if members else None,
        ).sorted(in_runs=True)

    def merged(self, starts: Ints) -> "GroupScores":
        """One cell for each run of neighbouring cells; ``starts`` are the runs' first indices."""
        if len(starts) == len(self):
            return self
        low, high = self.low[starts], self.high[np.append(starts[1:], len(self)) - 1]
        return self._with_cells(low, high, lambda sums: np.add.reduceat(sums, starts, axis=1))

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
        low, tops = increasing(self.low), None if self.exact else increasing(self.high)
        members = self.members and self.members._replace(score=increasing(self.members.score))
        return replace(self, low=low, bin_tops=tops, members=members).merged(
            _starts_apart(low, tops)
        )

    def at_middles(self) -> "GroupScores":
        """Each bin as one score, so that bins which overlap can join without merging in a chain."""
        if self.exact:
            return self
        members = self.members and self.members._replace(score=self.middle[self.member_cells])
        return replace(self, low=self.middle, bin_tops=None, members=members)

    def part(self, labels: list[int]) -> "GroupScores":
        """The rows that have one of these labels."""
        kept = np.isin(LABELS, labels)
        if not self.label_rows[~kept].any():
            return self
        cells = np.flatnonzero(self.weights[labels].sum(axis=0))
        part = self._with_cells(
            self.low[cells], self.high[cells], lambda sums: sums.take(cells, 1) * kept[:, None]
        )
        return replace(part, label_rows=self.label_rows * kept, members=None)

    def __len__(self) -> int:
        return len(self.low)

    def _with_cells(
        self, low: Floats, tops: Floats | None, regroup: Callable[[Floats], Floats]
    ) -> "GroupScores":
        squares = None if self.weight_squares is None else regroup(self.weight_squares)
        return GroupScores(low, tops, regroup(self.weights), squares, self.label_rows, self.members)

    @property
    def rows(self) -> int:
        return int(self.label_rows.sum())

    @property
    def labelled_rows(self) -> int:
        return int(self.label_rows[LABELLED].sum())

    @cached_property
    def member_cells(self) -> Ints:
        assert self.members
        return np.minimum(np.searchsorted(self.high, self.members.score), len(self) - 1)

    @property
    def high(self) -> Floats:
        return self.low if self.bin_tops is None else self.bin_tops

    @property
    def squares(self) -> Floats:
        return self.weights if self.weight_squares is None else self.weight_squares

    @property
    def positive(self) -> Floats:
        return self.weights[POSITIVE]

    @property
    def negative(self) -> Floats:
        return self.weights[NEGATIVE]

    @cached_property
    def exact(self) -> bool:
        return self.bin_tops is None or np.array_equal(self.low, self.bin_tops)

    @cached_property
    def middle(self) -> Floats:
        return (
            self.low if self.exact else np.clip(self.low / 2 + self.high / 2, self.low, self.high)
        )

    @cached_property
    def weight(self) -> Floats:
        return self.weights.sum(axis=0)

    @property
    def shares_of_labels(self) -> Floats:
        """Each cell's share of the positives, plus its share of the negatives."""
        return self.positive / (self.positives or 1) + self.negative / (self.negatives or 1)

    @cached_property
    def balanced_shares(self) -> Floats:
        """Each cell's share of the group when each label, and having none, counts the same."""
        shares = self.shares_of_labels
        if self.unlabelled:
            shares += self.weights[UNLABELLED] / self.unlabelled
        return shares / shares.sum()

    @cached_property
    def positives(self) -> float:
        return float(self.positive.sum())

    @cached_property
    def negatives(self) -> float:
        return float(self.negative.sum())

    @cached_property
    def unlabelled(self) -> float:
        return float(self.weights[UNLABELLED].sum())

    @property
    def labelled(self) -> float:
        return self.positives + self.negatives

    @property
    def total(self) -> float:
        return self.labelled + self.unlabelled

    @property
    def mean_score(self) -> float:
        return float(self.weight / (self.total or np.nan) @ self.middle)

    @property
    def effective_rows(self) -> float:
        """The size of an unweighted sample that is as precise, by Kish's formula."""
        return float(self.total**2 / (self.squares.sum(axis=1).sum() or np.nan))

    def weight_below(self, scores: Floats, weights: Floats, tied: float = 0.5) -> Floats:
        """How much of ``weights`` lies below each score: half of a tie, a bin pro rata."""
        before = running_total(weights)
        cell = np.minimum(np.searchsorted(self.high, scores), len(self) - 1)
        low = self.low[cell]
        part = np.heaviside(scores - low, tied)
        if not self.exact:
            width = self.high[cell] - low
            np.divide(np.clip(scores - low, 0, width), width, out=part, where=width > 0)
        return before[..., cell] + weights[..., cell] * part


def _starts_apart(low: Floats, tops: Floats | None) -> Ints:
    """The cells that do not touch the one before."""
    return np.flatnonzero(np.append(True, low[1:] > (low if tops is None else tops)[:-1]))


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """Scores by group, in the order of the group keys."""

    groups: Mapping[GroupKey, GroupScores] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", {key: self.groups[key] for key in in_order(self.groups)})

    @property
    def parts(self) -> list[GroupScores]:
        return list(self.groups.values())

    @property
    def exact(self) -> bool:
        return all(group.exact for group in self.parts)

    @property
    def rows(self) -> int:
        return sum(group.rows for group in self.parts)

    @property
    def unlabelled_rows(self) -> int:
        return self.rows - sum(group.labelled_rows for group in self.parts)
