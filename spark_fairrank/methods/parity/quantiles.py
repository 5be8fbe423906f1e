"""Each group's move to the common quantiles, and the least part of it that meets a tolerance."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.rules import UNCHANGED, ScoreMap
from spark_fairrank.core.rules.score_map import valid_knots
from spark_fairrank.core.scores.queries import run_starts
from spark_fairrank.core.scores.sorting import sort
from spark_fairrank.core.scores.table import AMONG, Floats, GroupScores, Ints, running_total
from spark_fairrank.methods.groups import FitGroups
from spark_fairrank.methods.parity.settings import ParitySettings

_LEVELS_PER_KNOT, _MOST_LEVELS = 16, 2**17
_POINTS_PER_BIN = 8
# Among few distinct scores the gap need not fall as the move grows, so these steps are all tried.
_STEPS, _FEW_CELLS = 32, 20_000
_PRECISION = 2**-11


class Move(NamedTuple):
    fraction: float
    maps: list[ScoreMap]
    gap: float


class Matching:
    def __init__(self, groups: FitGroups, settings: ParitySettings) -> None:
        self.matched = [group.part(AMONG[settings.among]) for group in groups.scores]
        self._bounds = groups.bounds(settings)
        self.reference = groups.reference(settings.reference_group)
        count = min(_LEVELS_PER_KNOT * settings.max_knots or _MOST_LEVELS, _MOST_LEVELS)
        levels = np.concatenate(([0], (np.arange(count) + 0.5) / count, [1]))
        shares = np.array([group.total for group in self.matched])
        if self.reference is not None:
            shares = np.eye(len(shares))[self.reference]
        common = np.zeros(len(levels))
        for share, group in zip(shares / shares.sum(), self.matched, strict=True):
            common += share * _quantiles(group, levels)
        # Two knots are kept for the bounds.
        most = settings.max_knots and settings.max_knots - 2
        self._knots = [_knots(_quantiles(g, levels), common, most) for g in self.matched]
        self._points = list(map(_points, self.matched))
        self.at = cache(self._at)

    def within(self, tolerance: float) -> Move:
        """The least move that meets the tolerance or, failing that, that with the least gap."""
        steps = _STEPS if sum(map(len, self.matched)) <= _FEW_CELLS else 1
        fractions = np.linspace(0, 1, steps + 1).tolist()
        # A tolerance of 0 asks for the whole move, though a part of it may draw level by chance.
        if not tolerance:
            return min((self.at(0.0), self.at(1.0)), key=lambda move: round(move.gap, 12))
        best = next((move for move in map(self.at, fractions) if move.gap <= tolerance), None)
        if best is None:
            return min(map(self.at, fractions), key=lambda move: round(move.gap, 12))
        too_little = max(best.fraction - 1 / steps, 0)
        while best.fraction - too_little > _PRECISION:
            move = self.at((too_little + best.fraction) / 2)
            if move.gap <= tolerance:
                best = move
            else:
                too_little = move.fraction
        return best

    def _at(self, fraction: float) -> Move:
        maps = [UNCHANGED] * len(self._knots)
        for index, (x, y) in enumerate(self._knots):
            if fraction and index != self.reference:
                moved = (1 - fraction) * x + fraction * y
                maps[index] = ScoreMap(*valid_knots(x, moved, x, self._bounds)[:2])
        return self.judged(fraction, maps)

    def judged(self, fraction: float, maps: list[ScoreMap]) -> Move:
        scores = [rule(own) for rule, (own, _) in zip(maps, self._points, strict=True)]
        return Move(fraction, maps, _largest_gap(scores, [below for _, below in self._points]))


def _quantiles(group: GroupScores, levels: Floats) -> Floats:
    """A tie is a step. Interpolating between ties would part scores that could stay level."""
    below = running_total(group.weight) / group.total
    cell = np.searchsorted(below[1:-1], levels)
    with np.errstate(all="ignore"):
        part = np.nan_to_num((levels - below[cell]) / np.diff(below)[cell]).clip(0, 1)
    return group.low[cell] + part * (group.high[cell] - group.low[cell])


def _knots(own: Floats, common: Floats, most: int) -> tuple[Floats, Floats]:
    """A tie goes to the common score at its middle rank."""
    kept = _middles(own)
    if 0 < most < len(kept):
        # Closer together in the tails, where the scores are furthest apart.
        wanted = (1 - np.cos(np.linspace(0, np.pi, most))) / 2 * (len(own) - 1)
        kept = kept[np.unique(np.searchsorted(run_starts(own), wanted.round(), "right") - 1)]
    kept = kept[_middles(common[kept])]
    return own[kept], common[kept]


def _middles(values: Floats) -> Ints:
    starts = run_starts(values)
    return (starts + np.append(starts[1:], len(values)) - 1) // 2


def _points(group: GroupScores) -> tuple[Floats, Floats]:
    """Scores and the share before each, with a bin's weight spread evenly across it."""
    if group.exact:
        return group.low, running_total(group.weight) / group.total
    parts = (np.arange(_POINTS_PER_BIN) + 0.5) / _POINTS_PER_BIN
    scores = group.low[:, None] + parts * (group.high - group.low)[:, None]
    below = running_total(np.repeat(group.weight, _POINTS_PER_BIN))
    return scores.ravel(), below / below[-1]


def _largest_gap(scores: Sequence[Floats], below: Sequence[Floats]) -> float:
    """Between the highest distribution function and the lowest, with one sort for all pairs."""
    order, pooled = sort(np.concatenate(scores))
    highest = np.maximum.accumulate(np.concatenate([own[1:] for own in below])[order])
    lowest = np.minimum.accumulate(np.concatenate([own[:-1] for own in below])[order][::-1])[::-1]
    starts = run_starts(pooled)[1:]
    return float(np.max(highest[starts - 1] - lowest[starts], initial=0))
