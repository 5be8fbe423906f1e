"""The Kolmogorov-Smirnov distance between groups' scores, with its interval."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.table import Floats, GroupScores, running_total
from spark_fairrank.stats.intervals import (
    Estimate,
    Level,
    Normals,
    largest_gap,
    pairwise,
)


class Distances(NamedTuple):
    """The distance of each pair of groups. A variance is the largest that any threshold has."""

    pairs: Normals

    @classmethod
    def of(
        cls,
        groups: Sequence[GroupScores],
        bins: Sequence[Sequence[GroupScores]],
        most_rows: Floats,
    ) -> "Distances":
        """Measure the distances.

        ``bins`` has the tables that each group was joined from. ``most_rows`` caps each group's
        effective sample size, to allow for clusters.
        """
        held = np.flatnonzero([group.rows for group in groups]).tolist()
        present = [groups[index] for index in held]
        distances = np.full((len(groups),) * 2, np.nan)
        variances, errors = np.zeros((2, len(groups)))
        if present:
            distances[np.ix_(held, held)] = _distances(present)
        for index, group in zip(held, present, strict=True):
            variances[index] = 0.25 / np.fmin(group.effective_rows, most_rows[index])
            # However its rows lie, a distribution function is off by no more than one bin.
            widest = (np.max(p.weight[p.low < p.high], initial=0) for p in bins[index])
            errors[index] = sum(widest) / group.total
        return cls(pairwise(distances, *(np.add.outer(each, each) for each in (variances, errors))))

    def largest(self, level: Level) -> Estimate:
        """Estimate the largest distance.

        The lower end must hold at every threshold. The upper end need only hold at the threshold
        that is truly worst, unless a model was fitted to these rows.
        """
        found, count = largest_gap(self.pairs, level), max(len(self.pairs.values), 1)
        if not found.defined:
            return found
        for_clusters = level.critical(count) / Level(level.confidence).critical(count)
        low, high = self.pairs.ends(
            np.sqrt(2 * np.log(2 * count / (1 - level.confidence))) * for_clusters
        )
        upper = max(np.nanmax(high), found.high) if level.at_once else found.high
        return Estimate.of(found.value, np.nanmax(low), upper)


def _distances(groups: Sequence[GroupScores]) -> Floats:
    """Compute the distances. Each is reached at the top of a cell, or just under a bin."""
    below = [running_total(group.weight) / group.total for group in groups]
    starts = np.cumsum([0, *map(len, groups[:-1])])
    edges = [(np.hstack([g.high for g in groups]), np.hstack([own[1:] for own in below]), 1.0)]
    if not all(group.exact for group in groups):
        edges.append((np.hstack([g.low for g in groups]), np.hstack([b[:-1] for b in below]), 0.0))
    found = np.zeros((len(groups),) * 2)
    for row, group, own in zip(found, groups, below, strict=True):
        for scores, shares, tied in edges:
            if group.exact:
                ours = own[np.searchsorted(group.low, scores, "right" if tied else "left")]
            else:
                ours = group.weight_below(scores, group.weight / group.total, tied)
            np.maximum(row, np.maximum.reduceat(np.abs(shares - ours), starts), out=row)
    return np.maximum(found, found.T)
