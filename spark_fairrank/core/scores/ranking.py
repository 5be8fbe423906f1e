"""AUC, the xAUC matrix and PRF (Cui et al. 2021). A tie counts half."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_fairrank.core.scores.table import Floats, GroupScores, Ints, running_total

_FEW_GROUPS = 6


@dataclass(frozen=True)
class Ranking:
    """``xauc[g, h]`` is the chance that a positive of g outranks a negative of h, or NaN.

    ``prf`` and ``differences`` also take a stack of such matrices.
    """

    xauc: Floats
    positives: Floats
    negatives: Floats

    @cached_property
    def prf(self) -> Floats:
        with np.errstate(invalid="ignore"):
            prf = np.nan_to_num(self.xauc) @ (self.negatives / self.negatives.sum())
        return np.where(self.positives > 0, prf, np.nan)

    @cached_property
    def auc(self) -> float:
        if not (self.positives.any() and self.negatives.any()):
            return np.nan
        return float(np.nan_to_num(self.prf) @ (self.positives / self.positives.sum()))

    def differences(self, metric: str) -> Floats:
        """How far each group is ahead of each other one."""
        if metric == "xauc":
            return self.xauc - self.xauc.swapaxes(-1, -2)
        return self.prf[..., :, None] - self.prf[..., None, :]

    def gap(self, metric: str) -> float:
        return float(np.abs(self.differences(metric)).max())


def rank(groups: Sequence[GroupScores]) -> Ranking:
    positives = np.array([group.positives for group in groups])
    negatives = np.array([group.negatives for group in groups])
    queries = PositiveCells(groups)
    xauc = np.column_stack([queries.mean_by_group(share) for share in queries.shares_beaten()])
    xauc[positives == 0, :] = np.nan
    xauc[:, negatives == 0] = np.nan
    return Ranking(xauc, positives, negatives)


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
