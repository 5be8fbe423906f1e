"""AUC, the xAUC matrix and PRF (Cui et al. 2021). A tie counts half."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_fairrank.core.scores.pooled import Pooled
from spark_fairrank.core.scores.queries import QueryRows, Ranked
from spark_fairrank.core.scores.sorting import spans
from spark_fairrank.core.scores.table import NEGATIVE, Floats, GroupScores, Ints, sums_by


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


def rank(groups: Sequence[GroupScores], pooled: Pooled | None = None) -> Ranking:
    """``pooled`` spares a sort, where the caller has it."""
    positives = np.array([group.positives for group in groups])
    negatives = np.array([group.negatives for group in groups])
    if len(groups) == 1 and (own := groups[0]).exact:
        wins = np.array(
            [[own.positive @ own.before(NEGATIVE)[:-1] + own.positive @ own.negative / 2]]
        )
    else:
        wins = _wins(groups, pooled or Pooled(groups))
    with np.errstate(invalid="ignore"):
        xauc = wins / positives[:, None] / negatives
        return Ranking(xauc, np.outer(positives / positives.sum(), negatives / negatives.sum()))


def _wins(groups: Sequence[GroupScores], pooled: Pooled) -> Floats:
    """Place the cells that hold positives, of all groups at once, among each group's negatives."""
    positive = pooled.in_order([group.positive for group in groups])
    at = np.flatnonzero(is_held := positive > 0)
    weights, owner = positive.take(at), pooled.owner.take(at).astype(np.intp)
    passed = np.zeros(len(positive) + 1, dtype=np.int32)
    np.cumsum(is_held, out=passed[1:])
    # For each cell, the number of those cells under its score and at or under it.
    under, up_to = map(pooled.by_group, pooled.round_ties(passed))
    scores = pooled.scores if all(group.exact for group in groups) else pooled.scores.take(at)
    wins = np.empty((len(groups),) * 2)
    for column, group, low, high in zip(wins.T, groups, under, up_to, strict=True):
        if group.exact:
            beaten = _beaten(group, low, high, len(at))
        else:
            beaten = group.weight_below(scores, group.negative)
        beaten *= weights
        column[:] = sums_by(owner, beaten, len(groups))
    return wins


def _beaten(group: GroupScores, under: Ints, up_to: Ints, count: int) -> Floats:
    """Return the group's negatives under each of so many positive cells."""
    cells = np.flatnonzero(group.negative > 0)
    under, up_to = under.take(cells), up_to.take(cells)
    levels = group.before(NEGATIVE).take(np.append(cells, len(group))).astype(float)
    beaten = np.repeat(levels, np.diff(up_to, prepend=0, append=count))
    if len(tied := np.flatnonzero(under < up_to)):
        starts, stops = under[tied], up_to[tied]
        beaten[spans(starts, stops)] += np.repeat(group.negative[cells[tied]] / 2, stops - starts)
    return beaten
