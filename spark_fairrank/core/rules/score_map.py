"""The rule that moves a group's scores and keeps their order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spark_fairrank.core.errors import count_of, require
from spark_fairrank.core.json_values import Json
from spark_fairrank.core.rows.canonical import exact_text
from spark_fairrank.core.rules.rule import Effect, Pieces, rises
from spark_fairrank.core.scores.table import Floats, GroupScores

_OUTLINE_POINTS = 128


@dataclass(frozen=True, eq=False)
class ScoreMap:
    """Straight lines between rising knots, and slope 1 beyond them. No knots: no change."""

    scores: Floats
    fair_scores: Floats

    sign = 1.0
    decides = calibrates = False
    as_fallback = "unchanged scores"
    outer_slope = 1.0
    _beyond_the_knots = "moves as far as the outermost knot,"

    @cached_property
    def pieces(self) -> Pieces:
        x, y = self.scores, self.fair_scores
        if len(x) == 0:
            return Pieces(x, np.zeros(1), np.ones(1))
        largest, way = np.finfo(float).max, np.sign(y[-1] - y[0])
        with np.errstate(over="ignore"):
            slopes = np.clip(np.diff(y) / np.diff(x), -largest, largest)
        # Rounding must not carry the end of a piece past the next knot, or order would break.
        while (over := way * (y[:-1] + np.diff(x) * slopes) > way * y[1:]).any():
            slopes[over] = np.nextafter(slopes[over], 0)
        return Pieces(x, np.append(y[0], y), np.pad(slopes, 1, constant_values=self.outer_slope))

    def __call__(self, scores: Floats) -> Floats:
        return self.pieces(scores) if len(self.scores) else scores

    def oriented(self, sign: float) -> "ScoreMap":
        """The same map for scores multiplied by ``sign``."""
        if sign > 0:
            return self
        return ScoreMap(0.0 - self.scores[::-1], 0.0 - self.fair_scores[::-1])

    def check(self, settings: Any) -> None:
        x, y = self.scores, self.fair_scores
        require(len(x) == len(y), "a map has more or fewer scores than fair_scores.")
        require(rises(x) and rises(y), "the knots of a map are out of order.")

    def decision_cuts(self, threshold: float | None) -> Floats:
        inverse = ScoreMap(self.fair_scores, self.scores)
        return inverse(np.array([] if threshold is None else [threshold]))

    def effect(self, group: GroupScores) -> Effect:
        return Effect(group.mapped(self) if len(self.scores) else group, None)

    def change(self, scores: Floats, earlier: Floats) -> Floats:
        return np.sign(self(scores) - scores)

    def line(self, group: GroupScores, sign: float) -> tuple[Floats, Floats]:
        """Points of the map across the scores that a group has."""
        scores = sign * np.append(group.binned(_OUTLINE_POINTS).low, group.high[-1])
        return scores, self(scores)

    def outline(self, group: GroupScores, sign: float) -> Json:
        scores, fair_scores = self.line(group, sign)
        return {"map": {"scores": scores, "fair_scores": fair_scores}}

    def text(self, marks: Sequence[float], adverse: bool) -> str:
        if len(self.scores) == 0:
            return "scores stay as they are"
        return f"scores keep their order and move along {self._examples(marks)}"

    def _examples(self, marks: Sequence[float]) -> str:
        examples = np.array(sorted(marks[:: max(len(marks) // 2, 1)] or self.scores[:1].tolist()))
        # Scores that differ only in their fifth digit must not all read alike.
        digits = next((n for n in range(4, 17) if _all_differ(examples, n)), 17)
        moves = zip(examples, self(examples), strict=True)
        listed = ", ".join(f"{x:.{digits}g} becomes {y:.{digits}g}" for x, y in moves)
        return f"{count_of(len(self.scores), 'knot')}: {listed}"

    def reason(self, score: float, row_id: Any, settings: Any) -> str:
        if len(self.scores) == 0:
            return " stays as it is, like every score in that group."
        piece = int(np.searchsorted(self.scores, score, "right"))
        knots = [
            f"{exact_text(self.scores[i])} -> {exact_text(self.fair_scores[i])}"
            for i in (piece - 1, piece)
            if 0 <= i < len(self.scores)
        ]
        why = "lies between the knots" if len(knots) == 2 else self._beyond_the_knots
        return f" becomes {exact_text(self(np.array([score]))[0])}: it {why} {' and '.join(knots)}."


UNCHANGED = ScoreMap(np.empty(0), np.empty(0))


def _all_differ(values: Floats, digits: int) -> bool:
    return len({f"{value:.{digits}g}" for value in values}) == len(set(values))


def valid_knots(
    x: Floats, y: Floats, shares: Floats, bounds: tuple[float, float] | None
) -> tuple[Floats, Floats, Floats]:
    """The points that rise, closed by any bounds, with the shares that go with them."""
    rising = np.append(True, y[1:] > np.maximum.accumulate(y)[:-1])
    x, y, shares = x[rising], y[rising], shares[rising]
    if bounds is not None:
        low, high = bounds
        # Only the bound itself may sit on the bound, or the scores beyond the knot would leave it.
        y = np.where((y <= low) & (x > low), np.nextafter(low, high), y)
        y = np.where((y >= high) & (x < high), np.nextafter(high, low), y)
        if x[0] > low:
            x, y, shares = np.append(low, x), np.append(low, y), np.append(0, shares)
        if x[-1] < high:
            x, y, shares = np.append(x, high), np.append(y, high), np.append(shares, 0)
        rising = np.append(True, y[1:] > y[:-1])
        x, y, shares = x[rising], y[rising], shares[rising]
    return x, y, shares
