"""xAUC and PRF over the pairs of a positive and a negative that share a segment.

A pair scores 1 if its positive is ahead, and a half for a tie. A figure is the mean score θ. Its
variance sums squared deviations from θ, which is not known until all segments are counted. So each
segment gives such a sum as a polynomial: its factors of 1, -2θ and θ².
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.auditing.statistics.ranking import RankingNormals, normals_of, xauc_errors
from spark_fairrank.auditing.statistics.variances import (
    Variances,
    coarse_copies,
    for_small_samples,
    of_left_out,
    weights_without_each_bucket,
)
from spark_fairrank.core.scores.ranking import Ranking, rank
from spark_fairrank.core.scores.table import NEGATIVE, POSITIVE, Bools, Floats, GroupScores, Ints


class SegmentPairs(NamedTuple):
    """Sums whose last two axes are groups: that of the positive, and that of the negative."""

    wins: Floats
    pairs: Floats
    # A bound on the error of ``wins`` from binning.
    errors: Floats
    # The most pairs that have no row in common.
    draws: Floats
    # What the variances need: see ``_left_out`` for clusters, and otherwise ``_squares``.
    spread: Floats

    @classmethod
    def of(
        cls, groups: Sequence[GroupScores], bins: Sequence[Sequence[GroupScores]]
    ) -> "SegmentPairs":
        """Count one segment."""
        totals = np.array([(group.positives, group.negatives) for group in groups]).T
        squares = np.array([group.squares[[POSITIVE, NEGATIVE]].sum(axis=1) for group in groups]).T
        pairs, spread = np.outer(*totals), _left_out if groups[0].members else _squares
        with np.errstate(all="ignore"):
            wins, errors = np.nan_to_num([rank(groups).xauc, xauc_errors(groups, bins)]) * pairs
            draws = np.minimum.outer(*np.nan_to_num(totals**2 / squares))
        return cls(wins, pairs, errors, draws, spread(coarse_copies(groups)))

    @classmethod
    def total(cls, segments: Iterable[tuple[Ints, "SegmentPairs"]], groups: int) -> "SegmentPairs":
        """Add up segments, each with the positions of its groups among all."""
        sums: list[Floats] = []
        for positions, own in segments:
            sums = sums or [np.zeros((*part.shape[:-2], groups, groups)) for part in own]
            for total, part in zip(sums, own, strict=True):
                total[..., positions[:, None], positions] += part
        return cls(*sums)

    def ranking(self, known: Bools, clusters: Floats | None) -> RankingNormals:
        """Estimate the figures. ``clusters`` counts those of each group, if there are any."""
        ranking = Ranking.of_pairs(self.wins, self.pairs)
        with np.errstate(all="ignore"):
            if clusters is None:
                variances = self._variances(ranking)
            else:
                draws = np.minimum(self.draws, np.minimum.outer(clusters, clusters))
                floor = 0.25 / np.maximum(draws, 1) ** 2
                left_out = map(Ranking.of_pairs, *self.spread)
                variances = of_left_out(left_out, floor.min(axis=1), floor)
            return normals_of(ranking, variances, np.nan_to_num(self.errors / self.pairs), known)

    def _variances(self, ranking: Ranking) -> Variances:
        of_rows, of_pairs, of_positives, (ll, lp, pp) = self.spread
        theta, pairs = ranking.xauc, self.pairs
        xauc = _counted_once(_at(of_rows, theta), _at(of_pairs, theta)) / pairs**2
        xauc = for_small_samples(xauc, self.draws)

        theta, pairs, draws = ranking.prf, pairs.sum(axis=1), self.draws.max(axis=1)
        # All groups' positives meet the same negatives, so their PRFs are correlated.
        shared = ll - lp * theta - (lp * theta).T + pp * np.outer(theta, theta)
        shared = shared / np.outer(pairs, pairs)
        own = _at(of_positives.sum(axis=2), theta) / pairs**2
        own, twice = for_small_samples(own, draws), _at(of_pairs.sum(axis=2), theta) / pairs**2
        prf = own + np.diag(shared)
        prf_gaps = _counted_once(np.add.outer(prf, prf) - 2 * shared, np.add.outer(twice, twice))
        return Variances(np.nan, np.diag(xauc), _counted_once(prf, twice), xauc + xauc.T, prf_gaps)


def _at(polynomial: Floats, theta: Floats) -> Floats:
    return polynomial[0] - 2 * theta * polynomial[1] + theta**2 * polynomial[2]


def _counted_once(of_rows: Floats, of_pairs: Floats) -> Floats:
    """A pair's own noise is in the sum of both its rows. In a small segment that is much of it."""
    return np.maximum(of_rows - of_pairs, np.maximum(of_rows / 2, 0))


def _squares(groups: Sequence[GroupScores]) -> Floats:
    """Return the polynomials of squared deviations, by [kind, power of θ, group, group].

    The kinds are: for xAUC, over rows and over pairs; for PRF, over positives and over negatives.
    """
    scores = np.concatenate([group.middle for group in groups])
    starts = np.cumsum([0, *map(len, groups[:-1])])
    p_squares, n_squares = np.hstack([group.squares[[POSITIVE, NEGATIVE]] for group in groups])
    positives, negatives = np.array([(g.positives, g.negatives) for g in groups]).T
    # By [cell, group]: the weight of its negatives under the cell, and so on.
    beats, under, squares_under = np.stack(
        [
            g.weight_below(scores, np.array([g.negative, g.positive, g.squares[NEGATIVE]]))
            for g in groups
        ],
        axis=-1,
    )
    loses = positives - under
    # A tie scores a half, so its square is a quarter.
    squared = np.column_stack([g.weight_below(scores, g.squares[NEGATIVE], 0.25) for g in groups])

    def by_group(squares: Floats, *terms: Floats) -> Floats:
        weighted = squares[:, None] * np.array(np.broadcast_arrays(*terms))
        return np.add.reduceat(weighted, starts, axis=1)

    of_rows = by_group(p_squares, beats**2, beats * negatives, negatives**2)
    of_rows += by_group(n_squares, loses**2, loses * positives, positives**2).swapaxes(1, 2)
    of_pairs = by_group(p_squares, squared, squares_under, np.add.reduceat(n_squares, starts))
    beaten, rivals = beats.sum(axis=1, keepdims=True), negatives.sum(keepdims=True)
    of_positives = by_group(p_squares, beaten**2, beaten * rivals, rivals**2) * np.eye(len(groups))
    of_negatives = [
        loses.T @ (loses * n_squares[:, None]),
        np.outer(n_squares @ loses, positives),
        n_squares.sum() * np.outer(positives, positives),
    ]
    return np.array([of_rows, of_pairs, of_positives, of_negatives])


def _left_out(groups: Sequence[GroupScores]) -> Floats:
    """Return the wins and the pairs, each by [bucket left out, group, group]."""
    scores = np.concatenate([group.middle for group in groups])
    starts = np.cumsum([0, *map(len, groups[:-1])])
    weights = list(map(weights_without_each_bucket, groups))
    positive = np.hstack([own[:, POSITIVE] for own in weights])
    wins = [
        np.add.reduceat(positive * group.weight_below(scores, own[:, NEGATIVE]), starts, axis=1)
        for group, own in zip(groups, weights, strict=True)
    ]
    totals = np.stack([own.sum(axis=2) for own in weights], axis=-1)
    pairs = totals[:, POSITIVE, :, None] * totals[:, NEGATIVE, None, :]
    return np.array([np.stack(wins, axis=-1), pairs])
