"""The scores at which a method draws every group's curve."""

from collections.abc import Sequence

import numpy as np

from spark_fairrank.core.scores.table import UNLABELLED, Floats, GroupScores, running_total

_KNOTS = 256


def shared_quantiles(groups: Sequence[GroupScores], most: int = 0) -> tuple[Floats, Floats]:
    """Scores that are denser towards both tails, and their ranks when all groups count the same."""
    edges = _tail_heavy_levels(4 * _KNOTS + 1)
    levels = (edges[:-1] + edges[1:]) / 2
    quantiles = []
    for group in groups:
        cells = np.searchsorted(running_total(_shares_to_rank(group))[1:-1], levels)
        quantiles.append(
            np.concatenate((group.low[:1], group.middle[cells[1:-1]], group.high[-1:]))
        )
    scores, index = np.unique(np.concatenate(quantiles), return_inverse=True)
    mass = np.bincount(index, weights=np.tile(np.diff(edges), len(groups))) / len(groups)
    reached = np.cumsum(mass)
    ranks = reached - mass / 2
    most = min(most or _KNOTS, _KNOTS)
    if len(scores) <= most:
        return scores, ranks
    inner = np.searchsorted(reached[:-1], _tail_heavy_levels(most)[1:-1])
    kept = np.union1d(inner, [0, len(scores) - 1])
    return scores[kept], ranks[kept]


def _shares_to_rank(group: GroupScores) -> Floats:
    """Count each label the same, and unlabelled rows by their weight: one must not bend a scale."""
    if not group.unlabelled:
        return group.balanced_shares
    by_label = group.shares_of_labels
    return (by_label / by_label.sum() * group.labelled + group.weights[UNLABELLED]) / group.total


def _tail_heavy_levels(count: int) -> Floats:
    return (1 - np.cos(np.linspace(0, np.pi, count))) / 2
