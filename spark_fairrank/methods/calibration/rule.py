"""The rule that turns a group's score into its chance of being positive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_fairrank.core.errors import require
from spark_fairrank.core.rules import ScoreMap
from spark_fairrank.core.rules.rule import rises
from spark_fairrank.core.scores.table import Floats, GroupScores


@dataclass(frozen=True, eq=False)
class ChanceMap(ScoreMap):
    """A score map onto chances. It is level beyond its knots, and falls where low is positive."""

    calibrates = True
    as_fallback = "the curve common to all groups"
    outer_slope = 0.0
    _beyond_the_knots = "has the chance of the outermost knot,"

    def oriented(self, sign: float) -> "ChanceMap":
        return self if sign > 0 else ChanceMap(0.0 - self.scores[::-1], self.fair_scores[::-1])

    def check(self, settings: Any) -> None:
        x, y = self.scores, self.fair_scores
        require(len(x) == len(y) > 1, "a map needs two or more scores, and as many fair_scores.")
        require(rises(x) and rises(settings.sign * y), "the knots of a map are out of order.")
        require(((y >= 0) & (y <= 1)).all(), "a chance is not between 0 and 1.")

    def decision_cuts(self, threshold: float | None) -> Floats:
        order = np.argsort(self.fair_scores)
        inverse = ChanceMap(self.fair_scores[order], self.scores[order])
        return inverse(np.array([] if threshold is None else [threshold]))

    def change(self, scores: Floats, earlier: Floats) -> Floats:
        return np.sign(self(scores) - earlier)

    def line(self, group: GroupScores, sign: float) -> tuple[Floats, Floats]:
        scores, chances = super().line(group, sign)
        # The outermost knots may lie far beyond any row, and would squeeze a plot.
        inside = (scores > self.scores[0]) & (scores < self.scores[-1])
        return (scores[inside], chances[inside]) if inside.sum() > 1 else (scores, chances)

    def text(self, marks: Sequence[float], adverse: bool) -> str:
        inner = self.scores[1:-1] if len(self.scores) > 2 else self.scores
        examples = marks or np.unique(inner[[len(inner) * n // 4 for n in (1, 2, 3)]]).tolist()
        return f"scores become chances along {self._examples(examples)}"
