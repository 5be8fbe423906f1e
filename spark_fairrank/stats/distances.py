"""The Kolmogorov-Smirnov distance between groups' scores, with its interval."""

from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.table import Floats, GroupScores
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
        labels: list[int],
        bins: Sequence[Sequence[GroupScores]],
        most_rows: Floats,
    ) -> "Distances":
        """Measure the distances among the rows with these labels.

        ``bins`` has the tables that each group was joined from. ``most_rows`` caps each group's
        effective sample size, to allow for clusters.
        """
        held = [index for index, group in enumerate(groups) if group.label_rows[labels].any()]
        distances = np.full((len(groups),) * 2, np.nan)
        variances, errors = np.zeros((2, len(groups)))
        shares = []
        for index in held:
            group = groups[index]
            present = [label for label in labels if group.label_rows[label]]
            before = reduce(np.add, map(group.before, present))
            total = squares = float(before[-1])
            if group.weight_squares is not None:
                squares = sum(group.squares[label].sum() for label in present)
            shares.append(before / total)
            variances[index] = 0.25 / np.fmin(total**2 / squares, most_rows[index])
            # However its rows lie, a distribution function is off by no more than one bin.
            binned = (
                p.weights[labels].sum(axis=0)[p.low < p.high] for p in bins[index] if not p.exact
            )
            errors[index] = sum(own.max() for own in binned) / total
        if held:
            distances[np.ix_(held, held)] = _distances([groups[index] for index in held], shares)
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


def _distances(groups: Sequence[GroupScores], below: Sequence[Floats]) -> Floats:
    """Compute the distances, from each group's share of its weight before each cell.

    Each is reached at the top of a cell, or just under a bin. The gaps at the ends of a stretch of
    cells bound those inside it, so only a stretch that could hold a larger gap is cut up further.
    """
    starts = np.cumsum([0, *map(len, groups)])
    edges = [(np.hstack([g.high for g in groups]), np.hstack([own[1:] for own in below]), 1.0)]
    if not all(group.exact for group in groups):
        edges.append((np.hstack([g.low for g in groups]), np.hstack([b[:-1] for b in below]), 0.0))
    found, everyone = np.zeros((len(groups),) * 2), np.arange(len(groups))
    # Few steps a round search fewer cells, and many make fewer calls.
    steps = np.arange(41 if len(groups) < 10 else 7)
    for (scores, shares, tied), index in product(edges, everyone.tolist()):
        row, other = found[index], everyone[everyone != index]
        first, last = starts[other], starts[other + 1] - 1
        while len(other):
            cells = first[:, None] + (last - first)[:, None] * steps // steps[-1]
            theirs = shares.take(cells)
            ours = _share_below(groups[index], below[index], scores.take(cells), tied)
            np.maximum.at(row, other, np.abs(theirs - ours).max(axis=1))
            # A group's lead is largest at one of its own tops, or just under the other's bin.
            most = theirs[:, 1:] - ours[:, :-1] if tied else ours[:, 1:] - theirs[:, :-1]
            left, step = np.nonzero((most > row[other, None]) & (cells[:, 1:] - cells[:, :-1] > 1))
            other, first, last = other[left], cells[left, step], cells[left, step + 1]
    return np.maximum(found, found.T)


def _share_below(group: GroupScores, before: Floats, scores: Floats, tied: float) -> Floats:
    if group.exact:
        return before[group.low.searchsorted(scores, "right" if tied else "left")]
    return group.weight_below(scores, np.diff(before), tied)
