"""Ranking and exposure inside queries, with jackknife variances."""

import numpy as np

from spark_fairrank.core.scores.counts import without_each_bucket
from spark_fairrank.core.scores.query_counts import JUDGED, QueryCounts
from spark_fairrank.core.scores.ranking import Ranking
from spark_fairrank.core.scores.table import Bools, Floats
from spark_fairrank.stats.contrasts import Gaps
from spark_fairrank.stats.intervals import (
    Estimate,
    Level,
    Normals,
    pairwise,
)
from spark_fairrank.stats.ranking import RankingNormals, normals_of
from spark_fairrank.stats.variances import jackknife_or_wide, of_left_out


def ranking_in_queries(counts: QueryCounts, known: Bools, clusters: Floats) -> RankingNormals:
    """Estimate the ranking figures. ``clusters`` counts each group's clusters of queries."""
    by_bucket = np.asarray(counts.wins), np.asarray(counts.pairs)
    wins, pairs = (np.moveaxis(without_each_bucket(sums), -1, 0) for sums in by_bucket)
    draws = np.minimum(counts.meetings, np.minimum.outer(clusters, clusters))
    # As if one more query lay half the range off, since a few queries can agree by chance.
    floor = 0.25 / np.maximum(draws, 1) ** 2
    with np.errstate(all="ignore"):
        variances = of_left_out(map(Ranking.of_pairs, wins, pairs), floor.min(axis=1), floor)
        ranking = Ranking.of_pairs(*(sums.sum(axis=-1) for sums in by_bucket))
    return normals_of(ranking, variances, np.zeros_like(floor), known)


def ndcg(counts: QueryCounts) -> Normals:
    queries, copies, squares = counts.queries[:, JUDGED, None]
    with np.errstate(all="ignore"):
        # Kish's number of equal queries that these are worth.
        draws = np.fmin(queries, copies**2 / squares)
        variance = jackknife_or_wide(
            without_each_bucket(counts.ndcg) / without_each_bucket(counts.judged)
        )
        return Normals(
            counts.ndcg.sum() / counts.judged.sum(keepdims=True), variance + 0.25 / draws**2
        )


class Exposure:
    """Each group's exposure over what a random order of the same queries would give it."""

    def __init__(self, counts: QueryCounts, clusters: Floats) -> None:
        due = counts.expected_exposure.sum(axis=1)
        with np.errstate(all="ignore"):
            self._values = counts.exposure.sum(axis=1) / due
            self._left_out = without_each_bucket(counts.exposure) / without_each_bucket(
                counts.expected_exposure
            )
            # As if one more row had come first, or one more cluster had been far off.
            mean_weight = counts.weight / counts.rows
            self._floor = (mean_weight / due) ** 2 + 0.25 / np.maximum(clusters, 1) ** 2

    def by_group(self, level: Level) -> list[Estimate]:
        variances = jackknife_or_wide(self._left_out) + self._floor
        low, high = Normals(self._values, variances).ends(level.critical())
        return list(map(Estimate, self._values.tolist(), low.clip(0).tolist(), high.tolist()))

    def shortfalls(self, known: Bools) -> Gaps:
        """Return each pair's difference as a share of its higher side: 1 less their ratio."""
        values, left_out, floor = self._values[known], self._left_out[known], self._floor[known]
        with np.errstate(all="ignore"):
            higher = np.maximum.outer(values, values)
            shortfall = (values[:, None] - values) / higher
            tops = np.where((values[:, None] >= values)[..., None], left_out[:, None], left_out)
            variances = jackknife_or_wide((left_out[:, None] - left_out) / tops)
            variances += np.add.outer(floor, floor) / higher**2
        shortfalls = pairwise(shortfall, variances, np.zeros_like(higher))
        return Gaps.among(known, shortfalls, self._values[:, None])

    def lowest_ratio(self, known: Bools, level: Level) -> Estimate:
        gap = self.shortfalls(known).worst(level)
        return Estimate(1 - gap.value, 1 - gap.high, 1 - gap.low)


def shares_of_first_places(counts: QueryCounts) -> Floats:
    """Return each group's share of the first k places, indexed by [group, k - 1].

    It is NaN until the first place that a log has.
    """
    filled = np.flatnonzero(counts.places.sum(axis=0) > 0).max(initial=-1) + 1
    held = np.cumsum(counts.places[:, :filled], axis=1)
    with np.errstate(invalid="ignore"):
        return np.round(held / held.sum(axis=0), 12).clip(0) + 0.0
