"""Each group's log-odds of the positive label, as a smooth rising curve of its score."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np

from spark_fairrank.core.scores.roc import hull_starts
from spark_fairrank.core.scores.table import NEGATIVE, POSITIVE, Floats, GroupScores
from spark_fairrank.methods.knots import shared_quantiles

_FINE_BINS = 2048
# With so many rows of its rarer label, a group's own bends count as much as a straight line,
_ROWS_TO_BEND = 1000
# and its own shape as much as the shape common to all groups.
_ROWS_TO_DIFFER = 20
_LEAST_SLOPE = 0.02


def _interpolate(x: Floats, xs: Floats, ys: Floats) -> Floats:
    """As np.interp, whose slopes overflow between subnormal scores."""
    piece = np.clip(np.searchsorted(xs, x, "right") - 1, 0, len(xs) - 2)
    part = np.clip((x - xs[piece]) / (xs[piece + 1] - xs[piece]), 0, 1)
    return ys[piece] + part * (ys[piece + 1] - ys[piece])


def _extend(x: Floats, xs: Floats, ys: Floats, slope: float) -> Floats:
    """Linear interpolation that goes on with a given slope beyond both ends."""
    return np.interp(x, xs, ys) + slope * (x - np.clip(x, xs[0], xs[-1]))


class Curves:
    """``log_odds[g]`` is group g's curve at ``scores``, which are quantiles shared by all groups.

    Curves are drawn against the probit of the pooled rank, so the scores' scale is irrelevant.
    """

    def __init__(self, groups: Sequence[GroupScores], most_knots: int, alike: bool = False) -> None:
        """With ``alike`` all groups share one curve, so that no shift means no change."""
        self.scores, ranks = shared_quantiles(groups, most_knots)
        self.shares = np.gradient(ranks)
        self._position = np.array([NormalDist().inv_cdf(rank) for rank in ranks])
        own = np.array([self._curve(group) for group in groups])
        rows = np.array([min(_effective_rows(group)) for group in groups])
        common = rows @ own / rows.sum()
        masses = [np.gradient(g.weight_below(self.scores, g.balanced_shares)) for g in groups]
        levels = [
            np.average(o - common, weights=m + 1e-12) for o, m in zip(own, masses, strict=True)
        ]
        trust = (rows / (rows + _ROWS_TO_DIFFER))[:, None]
        self.log_odds: Floats = trust * own + (1 - trust) * (common + np.array(levels)[:, None])
        if alike:
            self.log_odds = np.tile(common, (len(groups), 1))

    def at(self, group: int) -> Callable[[Floats], Floats]:
        """A group's log-odds as a function of its score."""
        return lambda scores: _interpolate(scores, self.scores, self.log_odds[group])

    def _curve(self, group: GroupScores) -> Floats:
        fine = group.binned(_FINE_BINS)
        starts = fine.bin_starts(max(round(sum(_effective_rows(group)) ** (1 / 3)), 2))
        starts = starts[hull_starts(fine.merged(starts))]
        segments = fine.merged(starts)
        position = _interpolate(fine.middle, self.scores, self._position)
        shares = fine.balanced_shares
        middles = np.add.reduceat(position * shares, starts) / np.add.reduceat(shares, starts)
        # Half a row of each label keeps a pure segment finite.
        positive_rows, negative_rows = _effective_rows(group)
        log_odds = np.maximum.accumulate(
            np.log(segments.positive + group.positives / positive_rows / 2)
            - np.log(segments.negative + group.negatives / negative_rows / 2)
        )
        width = middles[-1] - middles[0]
        slope = (log_odds[-1] - log_odds[0]) / width if width > 0 else 0.0
        curve = _extend(self._position, middles, log_odds, slope)
        intercept, slope = _logistic_line(fine, position)
        trust = 1 / (1 + _ROWS_TO_BEND / min(positive_rows, negative_rows))
        curve = trust * curve + (1 - trust) * (intercept + slope * self._position)
        return curve + _LEAST_SLOPE * (self._position - position @ shares)

    def scores_at(self, log_odds: Floats, group: int, bounds: tuple[float, float] | None) -> Floats:
        """The scores at which a group's curve has these log-odds."""
        curve, scores = self.log_odds[group], self.scores
        inside = np.interp(log_odds, curve, scores)
        beyond = log_odds - np.clip(log_odds, curve[0], curve[-1])
        if bounds is None:
            return inside + beyond * (scores[-1] - scores[0]) / (curve[-1] - curve[0])
        room = np.where(beyond > 0, bounds[1] - scores[-1], scores[0] - bounds[0])
        return inside + room * beyond / (1 + np.abs(beyond))


def _logistic_line(group: GroupScores, position: Floats) -> tuple[float, float]:
    """Logistic regression that may not fall, by Newton's method on labels of equal weight."""
    centre = position @ group.balanced_shares
    design = np.column_stack((np.ones(len(group)), position - centre))
    positive, weight = group.positive / group.positives / 2, group.balanced_shares
    # One row's worth of ridge keeps the slope finite when the labels do not overlap.
    ridge, line = np.eye(2) / sum(_effective_rows(group)) / 4, np.zeros(2)
    for _ in range(10):
        chance = (1 + np.tanh(design @ line / 2)) / 2
        curvature = design.T * (weight * chance * (1 - chance)) @ design + ridge
        step = np.linalg.solve(curvature, design.T @ (positive - weight * chance) - ridge @ line)
        line += step / max(np.abs(step).max() / 2, 1)
    level, slope = line if line[1] > 0 else (0.0, 0.0)
    return level - slope * centre + np.log(group.positives / group.negatives), slope


def _effective_rows(group: GroupScores) -> tuple[float, float]:
    """Rows of each label, by Kish's formula where they are weighted."""
    return (
        group.positives**2 / group.squares[POSITIVE].sum(),
        group.negatives**2 / group.squares[NEGATIVE].sum(),
    )
