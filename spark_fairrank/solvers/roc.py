"""ROC curves and their convex hulls."""

from typing import NamedTuple

import numpy as np

from spark_fairrank.core.table import Floats, GroupScores, Ints, running_total


class Roc(NamedTuple):
    """Point i selects the best i cells. The weights are the false and true positives."""

    false: Floats
    true: Floats

    @classmethod
    def of(cls, group: GroupScores) -> "Roc":
        return cls(running_total(group.negative[::-1]), running_total(group.positive[::-1]))

    def rate(self, name: str) -> Floats:
        selected = {"tpr": self.true, "fpr": self.false}.get(name)
        selected = self.true + self.false if selected is None else selected
        return selected / selected[-1]

    def area(self) -> float:
        tpr = self.rate("tpr")
        return float(np.diff(self.rate("fpr")) @ (tpr[1:] + tpr[:-1]) / 2)

    def upper_hull(self) -> Ints:
        return upper_hull(self.false, self.true)

    def hull(self) -> Ints:
        return np.union1d(self.upper_hull(), upper_hull(self.true, self.false))

    def at(self, points: Ints) -> "Roc":
        return Roc(self.false[points], self.true[points])


def upper_hull(x: Floats, y: Floats) -> Ints:
    """The corners of the least concave curve over a rising path: isotonic regression.

    scipy has this only from 1.12, later than the oldest runtime that we support.
    """
    corners = np.arange(len(x))
    # Whole-array passes drop most points; a stack finishes once they stop paying.
    while len(corners) > 64:
        dx, dy = np.diff(x), np.diff(y)
        turn = dy[:-1] * dx[1:] - dy[1:] * dx[:-1]
        moved = (dx > 0) | (dy > 0)
        # A weight lost to rounding repeats a point: keep its first copy for the next pass to judge.
        kept = np.flatnonzero(
            np.concatenate(([True], (turn > 0) | (moved[:-1] & ~moved[1:]), [True]))
        )
        shrunk = len(kept) < 0.9 * len(corners)
        corners, x, y = corners[kept], x[kept], y[kept]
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
    return corners[stack]


def hull_starts(group: GroupScores) -> Ints:
    """The first cell of each segment of the group's ROC hull, in ascending order of score."""
    return (len(group) - Roc.of(group).upper_hull())[:0:-1]
