"""AUC, the xAUC matrix and PRF (Cui et al. 2021). A tie counts half."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_fairrank.core.scores.queries import QueryRows, Ranked
from spark_fairrank.core.scores.table import Floats, GroupScores, Ints, running_total

_FEW_GROUPS = 6


@dataclass(frozen=True)
class Ranking:
    """``xauc[g, h]`` is the chance that a positive of g outranks a negative of h, or NaN.

    ``pair_shares[g, h]`` is the share of all pairs that are such. ``prf`` and ``differences`` also
    take a stack of xAUC matrices.
    """

    xauc: Floats
    pair_shares: Floats

    @classmethod
    def of_pairs(cls, wins: Floats, pairs: Floats) -> "Ranking":
        with np.errstate(all="ignore"):
            xauc = np.where(pairs > 0, np.clip(wins / pairs, 0, 1), np.nan)
            return cls(xauc, pairs / pairs.sum())

    @classmethod
    def in_queries(cls, rows: QueryRows, groups: int) -> "Ranking":
        wins, pairs, _ = Ranked(rows, groups).pairs(buckets=1)
        return cls.of_pairs(wins[..., 0], pairs[..., 0])

    @cached_property
    def rival_shares(self) -> Floats:
        """Of the pairs of g's positives, the share with h's negatives. NaN if it has none."""
        with np.errstate(invalid="ignore"):
            return self.pair_shares / self.pair_shares.sum(axis=1, keepdims=True)

    @cached_property
    def prf(self) -> Floats:
        return np.einsum("...gh,gh->...g", np.nan_to_num(self.xauc), self.rival_shares)

    @cached_property
    def auc(self) -> float:
        return float(np.nan_to_num(self.prf) @ self.pair_shares.sum(axis=1))

    def differences(self, metric: str) -> Floats:
        """How far each group is ahead of each other one."""
        if metric == "xauc":
            return self.xauc - self.xauc.swapaxes(-1, -2)
        own = np.diagonal(self.xauc, axis1=-2, axis2=-1) if metric == "auc" else self.prf
        return own[..., :, None] - own[..., None, :]

    def gap(self, metric: str) -> float:
        """Among the groups that can be compared."""
        return float(np.fmax.reduce(np.abs(self.differences(metric)), axis=None))


def rank(groups: Sequence[GroupScores]) -> Ranking:
    positives = np.array([group.positives for group in groups])
    negatives = np.array([group.negatives for group in groups])
    queries = PositiveCells(groups)
    xauc = np.column_stack([queries.mean_by_group(share) for share in queries.shares_beaten()])
    xauc[positives == 0, :] = np.nan
    xauc[:, negatives == 0] = np.nan
    with np.errstate(invalid="ignore"):
        return Ranking(xauc, np.outer(positives / positives.sum(), negatives / negatives.sum()))


class PositiveCells:
    """All groups' cells that hold positives, to be placed among each group's negatives."""

    def __init__(self, groups: Sequence[GroupScores]) -> None:
        self._groups = groups
        held = [np.flatnonzero(group.positive) for group in groups]
        self.owner: Ints = np.repeat(np.arange(len(groups)), [len(cells) for cells in held])
        self.scores = np.concatenate([g.middle[c] for g, c in zip(groups, held, strict=True)])
        self.shares = np.concatenate(
            [g.positive[c] / (g.positives or 1) for g, c in zip(groups, held, strict=True)]
        )
        # With many groups, one sort lets each group's few scores be found among the many queries.
        self._sorted = len(groups) > _FEW_GROUPS
        if self._sorted:
            order = np.argsort(self.scores, kind="stable")
            self.owner, self.scores = self.owner[order], self.scores[order]
            self.shares = self.shares[order]

    def shares_beaten(self) -> Iterator[Floats]:
        """For each group in turn, the share of its negatives that each positive cell outranks."""
        for group in self._groups:
            shares = group.negative / (group.negatives or 1)
            if self._sorted and group.exact:
                yield self._steps(group.low, running_total(shares))
            else:
                yield group.weight_below(self.scores, shares)

    def _steps(self, scores: Floats, before: Floats) -> Floats:
        edges = np.zeros(2 * len(scores) + 2, dtype=np.int64)
        edges[1:-1:2] = np.searchsorted(self.scores, scores, "left")
        edges[2:-1:2] = np.searchsorted(self.scores, scores, "right")
        edges[-1] = len(self.scores)
        levels = np.empty(2 * len(scores) + 1)
        levels[0::2], levels[1::2] = before, (before[:-1] + before[1:]) / 2
        return np.repeat(levels, np.diff(edges))

    def mean_by_group(self, values: Floats) -> Floats:
        sums = np.bincount(self.owner, weights=values * self.shares, minlength=len(self._groups))
        return sums.astype(float)
