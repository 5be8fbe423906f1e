"""ROC curves and their convex hulls."""

import numpy as np

from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.table import (
    NEGATIVE,
    POSITIVE,
    Floats,
    GroupScores,
    Ints,
    running_total,
)


def roc_of(group: GroupScores) -> Outcomes:
    """Point i selects the best i cells."""
    return roc_through(running_total(group.weights[:, ::-1]))


def roc_through(selected: Floats) -> Outcomes:
    """The last point must select everyone."""
    return Outcomes(selected, selected[:, -1:])


def area_under(roc: Outcomes) -> float:
    tpr = roc.rate("tpr")
    return float(np.diff(roc.rate("fpr")) @ (tpr[1:] + tpr[:-1]) / 2)


def upper_corners(roc: Outcomes) -> Ints:
    return upper_hull(roc.selected[NEGATIVE], roc.selected[POSITIVE])


def corners(roc: Outcomes) -> Ints:
    """The points whose mixtures reach all that any mixture of the curve's points can."""
    lower = upper_hull(roc.selected[POSITIVE], roc.selected[NEGATIVE])
    return np.union1d(upper_corners(roc), lower)


def upper_hull(x: Floats, y: Floats) -> Ints:
    """The corners of the least concave curve over a rising path: isotonic regression.

    scipy has this only from 1.12, later than the oldest runtime that we support.
    """
    points = np.arange(len(x))
    # Whole-array passes drop most points; a stack finishes once they stop paying.
    while len(points) > 64:
        dx, dy = np.diff(x), np.diff(y)
        turn = dy[:-1] * dx[1:] - dy[1:] * dx[:-1]
        moved = (dx > 0) | (dy > 0)
        # A weight lost to rounding repeats a point: keep its first copy for the next pass to judge.
        kept = np.flatnonzero(
            np.concatenate(([True], (turn > 0) | (moved[:-1] & ~moved[1:]), [True]))
        )
        shrunk = len(kept) < 0.9 * len(points)
        points, x, y = points[kept], x[kept], y[kept]
        if not shrunk:
            break
    stack: list[int] = []
    xs, ys = x.tolist(), y.tolist()
    for new in range(len(xs)):
        while len(stack) > 1:
            p, q = stack[-2:]
            if (ys[q] - ys[p]) * (xs[new] - xs[q]) > (ys[new] - ys[q]) * (xs[q] - xs[p]):
                break
            stack.pop()
        stack.append(new)
    return points[stack]


def hull_starts(group: GroupScores) -> Ints:
    """The first cell of each segment of the group's ROC hull, in ascending order of score."""
    return (len(group) - upper_corners(roc_of(group)))[:0:-1]
