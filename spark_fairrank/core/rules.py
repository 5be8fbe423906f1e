"""The two kinds of fitted rule, for one group each. Both speak in the user's own scores."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.table import Floats


class Pieces(NamedTuple):
    """A function of x: piece i, where i counts the edges <= x, is ``level + (x - anchor) * slope``.

    Every engine evaluates just this formula, which is why they agree to the last bit.
    """

    edges: Floats
    levels: Floats
    slopes: Floats

    @property
    def anchors(self) -> Floats:
        return np.append(self.edges[:1] if len(self.edges) else 0.0, self.edges)

    def __call__(self, x: Floats) -> Floats:
        piece = np.searchsorted(self.edges, x, "right")
        if not self.slopes.any():
            return self.levels[piece]
        return self.levels[piece] + (x - self.anchors[piece]) * self.slopes[piece]


def _none() -> Floats:
    return np.empty(0)


@dataclass(frozen=True, eq=False)
class ScoreMap:
    """Straight lines between rising knots, and slope 1 beyond them. No knots: no change."""

    scores: Floats = field(default_factory=_none)
    fair_scores: Floats = field(default_factory=_none)

    @cached_property
    def pieces(self) -> Pieces:
        x, y = self.scores, self.fair_scores
        if len(x) == 0:
            return Pieces(x, np.zeros(1), np.ones(1))
        with np.errstate(over="ignore"):
            slopes = np.minimum(np.diff(y) / np.diff(x), np.finfo(float).max)
        # Rounding must not carry the end of a piece past the next knot, or order would break.
        while (over := y[:-1] + np.diff(x) * slopes > y[1:]).any():
            slopes[over] = np.nextafter(slopes[over], 0)
        return Pieces(x, np.append(y[0], y), np.concatenate(([1.0], slopes, [1.0])))

    def __call__(self, scores: Floats) -> Floats:
        return self.pieces(scores) if len(self.scores) else scores

    def oriented(self, sign: float) -> "ScoreMap":
        """The same map for scores multiplied by ``sign``."""
        if sign > 0:
            return self
        return ScoreMap(0.0 - self.scores[::-1], 0.0 - self.fair_scores[::-1])


@dataclass(frozen=True, eq=False)
class ThresholdRule:
    """The chance of selection is ``probabilities[i]``, where i counts the cuts that a score meets.

    With ``sign`` 1 a score meets a cut from ``score >= cut``, with -1 from ``score <= cut``.
    Cuts run from the easiest to meet to the hardest.
    """

    cuts: Floats
    probabilities: Floats
    sign: float = 1.0

    @cached_property
    def pieces(self) -> Pieces:
        """The rule as a function of ``sign * score``."""
        return Pieces(self.sign * self.cuts, self.probabilities, np.zeros(len(self.probabilities)))

    def __call__(self, scores: Floats) -> Floats:
        return self.pieces(self.sign * scores)

    def oriented(self, sign: float) -> "ThresholdRule":
        """The same rule for scores multiplied by ``sign``."""
        return ThresholdRule(sign * self.cuts + 0.0, self.probabilities, sign * self.sign)


Rule = ScoreMap | ThresholdRule
