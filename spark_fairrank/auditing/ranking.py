"""AUC, xAUC and PRF with intervals: DeLong's variances, plus a bound on the error from binning."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.auditing.intervals import Normals, pairwise
from spark_fairrank.core.scores.ranking import Ranking, rank
from spark_fairrank.core.scores.table import (
    NEGATIVE,
    POSITIVE,
    Bools,
    Floats,
    GroupScores,
    running_total,
)

# Variances need no more than this many cells a group, nor this many numbers in all.
_VARIANCE_CELLS = 512
_VARIANCE_NUMBERS = 10_000_000


class RankingNormals(NamedTuple):
    xauc: Floats
    auc: Normals
    # By group.
    own_auc: Normals
    prf: Normals
    # By pair of compared groups.
    xauc_gaps: Normals
    prf_gaps: Normals

    @property
    def binning_errors(self) -> dict[str, float]:
        bounded = {"auc": self.auc, "xauc_gap": self.xauc_gaps, "prf_gap": self.prf_gaps}
        return {name: np.max(normals.slack, initial=0) for name, normals in bounded.items()}


def ranking_normals(groups: Sequence[GroupScores], known: Bools) -> RankingNormals:
    """``known`` marks the groups that gaps compare. Every group counts towards AUC and PRF."""
    ranking = rank(groups)
    with np.errstate(all="ignore"):
        xauc_variance, prf_covariance, auc_variance = _variances(groups, ranking)
        error = _binning_errors(groups)
        prf_error = error @ (ranking.negatives / ranking.negatives.sum())
        auc_error = prf_error @ (ranking.positives / ranking.positives.sum())
    prf_variance, among = np.diag(prf_covariance), np.ix_(known, known)
    prf_pairs = np.maximum(prf_variance[:, None] + prf_variance - 2 * prf_covariance, 0)

    def gaps(metric: str, variance: Floats, slack: Floats) -> Normals:
        return pairwise(ranking.differences(metric)[among], variance[among], slack[among])

    return RankingNormals(
        ranking.xauc,
        Normals(np.array([ranking.auc]), np.array([auc_variance]), auc_error),
        Normals(np.diag(ranking.xauc), np.diag(xauc_variance), np.diag(error)),
        Normals(ranking.prf, prf_variance, prf_error),
        gaps("xauc", xauc_variance + xauc_variance.T, error + error.T),
        gaps("prf", prf_pairs, prf_error[:, None] + prf_error),
    )


def _variances(groups: Sequence[GroupScores], ranking: Ranking) -> tuple[Floats, Floats, float]:
    """Of each xAUC, between the PRFs, and of the AUC."""
    count = len(groups)
    coarse = [
        g.binned(int(np.clip(_VARIANCE_NUMBERS / count**2, 8, _VARIANCE_CELLS))) for g in groups
    ]
    scores = np.concatenate([group.middle for group in coarse])
    starts = np.cumsum([0] + [len(group) for group in coarse[:-1]])
    owner = np.repeat(np.arange(count), [len(group) for group in coarse])
    # For each cell, the share of each group's negatives under it and of its positives over it.
    beats = np.column_stack(
        [g.weight_below(scores, g.negative / (g.negatives or 1)) for g in coarse]
    )
    loses = 1 - np.column_stack(
        [g.weight_below(scores, g.positive / (g.positives or 1)) for g in coarse]
    )
    p_squares = np.concatenate([group.squares[POSITIVE] for group in coarse])
    n_squares = np.concatenate([group.squares[NEGATIVE] for group in coarse])
    positives, negatives = ranking.positives, ranking.negatives
    xauc, prf = np.nan_to_num(ranking.xauc), np.nan_to_num(ranking.prf)

    def of_group_means(deviations: Floats, squares: Floats, totals: Floats) -> Floats:
        raw = np.add.reduceat(squares[:, None] * deviations**2, starts) / totals[:, None] ** 2
        return _small_sample(raw, (totals**2 / np.add.reduceat(squares, starts))[:, None])

    def of_mean(deviations: Floats, squares: Floats, total: float) -> Any:
        return _small_sample(squares @ deviations**2 / total**2, total**2 / squares.sum())

    xauc_variance = of_group_means(beats - xauc[owner], p_squares, positives)
    xauc_variance += of_group_means(loses - xauc.T[owner], n_squares, negatives).T
    beats_any = beats @ (negatives / negatives.sum())
    own = of_group_means((beats_any - prf[owner])[:, None], p_squares, positives)[:, 0]
    shared = (loses - prf).T @ ((loses - prf) * n_squares[:, None]) / negatives.sum() ** 2
    auc_variance = of_mean(beats_any - ranking.auc, p_squares, positives.sum())
    loses_any = loses @ (positives / positives.sum())
    auc_variance += of_mean(loses_any - ranking.auc, n_squares, negatives.sum())
    return xauc_variance, np.diag(own) + shared, auc_variance


def _small_sample(variance: Floats, rows: Floats) -> Floats:
    """As if one more row lay half the range off, since a few rows can agree by chance."""
    return (variance + 0.25 / rows**2) * rows / np.maximum(rows - 1, 1)


def _binning_errors(groups: Sequence[GroupScores]) -> Floats:
    """The most that each xAUC could differ, however the rows lie inside their bins."""
    errors = np.zeros((len(groups), len(groups)))
    if all(group.exact for group in groups):
        return errors
    held = [np.flatnonzero(group.positive) for group in groups]
    owner = np.repeat(np.arange(len(groups)), [len(cells) for cells in held])
    low, high, middle, shares = np.concatenate(
        [
            (g.low[c], g.high[c], g.middle[c], g.positive[c] / (g.positives or 1))
            for g, c in zip(groups, held, strict=True)
        ],
        axis=1,
    )
    for h, group in enumerate(groups):
        negative = group.negative / (group.negatives or 1)
        before, estimate = running_total(negative), group.weight_below(middle, negative)
        first, last = np.searchsorted(group.high, low), np.searchsorted(group.low, high, "right")
        doubt = np.maximum(estimate - before[first], before[last] - estimate)
        single = (group.low == group.high)[np.minimum(first, len(group) - 1)]
        doubt[(low == high) & single] = 0
        errors[:, h] = np.bincount(owner, weights=shares * doubt, minlength=len(groups))
    return errors
