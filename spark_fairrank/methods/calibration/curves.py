"""A curve of chances for all rows, and each group's curve shrunk towards it.

A curve is a logistic regression on a line that may bend. Several are fitted, from stiff to supple,
and averaged by how well each predicts the labels (its marginal likelihood). So a few rows keep the
common curve, and many rows get their own.
"""

from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.roc import upper_hull
from spark_fairrank.core.scores.table import (
    POSITIVE,
    UNLABELLED,
    Floats,
    GroupScores,
    running_total,
)
from spark_fairrank.methods.calibration.regression import (
    Prior,
    chances_of,
    designs_of,
    fit_each,
    terms_of,
)
from spark_fairrank.methods.knots import shared_quantiles

_FROM_THE_BASE_RATE: list[Prior] = [(3, 2, bend) for bend in (0, 0.1, 0.3, 1, 4)]
_FROM_ANOTHER_CURVE: list[Prior] = [
    (0, 0, 0),
    (0.15, 0.05, 0.02),
    (0.6, 0.05, 0.02),
    (0.6, 0.3, 0.1),
    (2, 0.3, 0.05),
    (2, 1, 0.4),
    (3, 3, 1.5),
    (3, 3, 6),
]
# The groups decide together how far they stray. They start as if so many had chosen each prior:
# few take the wide ones, or three unlucky rows would move a curve far.
_GROUPS_BEFOREHAND = np.array([4, 3, 1, 0.3, 0.08, 0.04, 0.01, 0.005])
_FURTHEST_POSITION, _LEAST_CHANCE = 50, 1e-9
# Steps follow noise, by about 1 in log likelihood each (Akaike), so they must gain more than that.
_ROWS_FOR_STEPS, _GAIN_PER_STEP, _LEAST_GAIN = 500, 1.25, 5
# In log-odds per standard deviation. It keeps the order where the labels show no rise.
_LEAST_SLOPE = 0.001


class Counts(NamedTuple):
    """The labelled weight at each knot, and the squared weight, by [label, knot]."""

    weights: Floats
    squares: Floats

    def as_rows(self, chances: Floats) -> Floats:
        """Scale the weights so that they are as sure of these chances as unweighted rows."""
        surprises = np.array([chances, 1 - chances]) ** 2
        noise = np.sum(self.squares * surprises)
        return self.weights * (np.sum(self.weights * surprises) / noise if noise else 0)


class Curve(NamedTuple):
    """A rising chance for each of some scores."""

    scores: Floats
    chances: Floats


class Curves:
    """Fits the curve of all rows, and on request each group's own."""

    def __init__(self, groups: Sequence[GroupScores]) -> None:
        self._groups = groups
        self.knots, self._by_rank = _knots_of([group for group in groups if group.labelled])
        self._counts = [_counts_at(self.knots, group) for group in groups]
        self._everyone = Counts(*np.sum(self._counts, axis=0))
        self._log_odds, self._terms = self._common_curve()
        self.common = self._curve(self._log_odds, self._everyone)

    def own(self) -> list[Curve]:
        offsets, chances = np.array([self._log_odds]), chances_of(self._log_odds)
        designs = designs_of(self._terms, _FROM_ANOTHER_CURVE)
        fits = [fit_each(offsets, designs, counts.as_rows(chances)) for counts in self._counts]
        shares = _shares_learnt_together(np.array([evidence for _, evidence in fits]))
        return [
            _or_steps(self._curve(share @ log_odds, counts), group)
            if group.labelled
            else self.common
            for share, (log_odds, _), counts, group in zip(
                shares, fits, self._counts, self._groups, strict=True
            )
        ]

    def _curve(self, log_odds: Floats, counts: Counts) -> Curve:
        chances, mass = chances_of(log_odds), counts.weights.sum(axis=0)
        return Curve(self.knots, _tilted(_levelled(chances, mass), mass, self._by_rank))

    def _common_curve(self) -> tuple[Floats, Floats]:
        """Return the log-odds, and the terms of the scale on which they are simplest."""
        negatives, positives = self._everyone.weights.sum(axis=1)
        base = np.full(len(self.knots), np.log(positives / negatives))
        scales = [self._by_rank, self.knots]
        # Probabilities are negated where low is positive.
        floor = -1.0 if self.knots[0] < 0 else 0.0
        are_probabilities = floor <= self.knots[0] and self.knots[-1] <= floor + 1
        if are_probabilities:
            scales.append(_logit_above(floor, self.knots))
        terms = [terms_of(position) for position in self._standardised(scales)]
        choices: list[tuple[Floats, Floats, Prior]] = [
            (base, each, prior) for each in terms for prior in _FROM_THE_BASE_RATE
        ]
        if are_probabilities:
            # A probability may be nearly right as it is.
            choices += [(scales[-1], terms[-1], prior) for prior in _FROM_ANOTHER_CURVE[:4]]
        offsets = np.array([offset for offset, _, _ in choices])
        designs = np.vstack([designs_of(each, [prior]) for _, each, prior in choices])
        log_odds, evidence = fit_each(offsets, designs, self._everyone.as_rows(chances_of(base)))
        return _shares(evidence) @ log_odds, choices[evidence.argmax()][1]

    def _standardised(self, scales: Sequence[Floats]) -> Iterator[Floats]:
        """Centre each scale, and make its unit a standard deviation that outliers do not move."""
        for scale in scales:
            low, middle, high = np.interp([-1, 0, 1], self._by_rank, scale)
            with np.errstate(over="ignore"):
                position = (scale - middle) / ((high - low) / 2 or 1)
            yield position.clip(-_FURTHEST_POSITION, _FURTHEST_POSITION)


def _or_steps(smooth: Curve, group: GroupScores) -> Curve:
    """Return isotonic regression on the group's own quantiles, if it is clearly better.

    That takes many rows, and a sharp step or a group that the shared knots hardly resolve.
    """
    if group.labelled_rows < _ROWS_FOR_STEPS:
        return smooth
    knots, by_rank = _knots_of([group])
    before = np.nan_to_num(np.interp(knots, *smooth)).clip(*smooth.chances[[0, -1]])
    rows = _counts_at(knots, group).as_rows(before)
    # Half a row of the smooth curve keeps a step from being 0 or 1.
    mass = rows.sum(axis=0) + 0.5
    after = _levelled((rows[POSITIVE] + before / 2) / mass, mass)
    gain = np.sum(rows * np.log([(1 - after) / (1 - before), after / before]))
    if gain < _GAIN_PER_STEP * len(np.unique(after)) + _LEAST_GAIN:
        return smooth
    return Curve(knots, _tilted(after, mass, by_rank))


def _knots_of(groups: Sequence[GroupScores]) -> tuple[Floats, Floats]:
    """Return quantiles of the scores, and the probit of each one's rank."""
    knots, ranks = shared_quantiles(groups)
    return knots, np.array([NormalDist().inv_cdf(rank) for rank in ranks])


def _levelled(chances: Floats, mass: Floats) -> Floats:
    """Level a curve where it falls, by isotonic regression. It expects as many positives."""
    chances, mass = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE), mass / mass.sum() + 1e-6
    corners = upper_hull(running_total(mass), -running_total(mass * chances))
    levels = np.add.reduceat(mass * chances, corners[:-1]) / np.add.reduceat(mass, corners[:-1])
    return np.maximum.accumulate(np.repeat(levels, np.diff(corners)))


def _tilted(chances: Floats, mass: Floats, by_rank: Floats) -> Floats:
    centre = np.average(by_rank, weights=mass * chances * (1 - chances))
    return chances_of(np.log(chances) - np.log1p(-chances) + _LEAST_SLOPE * (by_rank - centre))


def _counts_at(knots: Floats, group: GroupScores) -> Counts:
    """Share each row between the knots on its two sides, as a map's straight piece does."""
    piece = (np.searchsorted(knots, group.middle, "right") - 1).clip(0, max(len(knots) - 2, 0))
    widths = np.append(np.diff(knots), 1.0)
    part = ((group.middle - knots[piece]) / widths[piece]).clip(0, 1)

    def at_knots(sums: Floats) -> Floats:
        upper = np.bincount(piece, sums * part, len(knots))
        return np.bincount(piece, sums * (1 - part), len(knots)) + np.append(0, upper[:-1])

    weights = np.array(list(map(at_knots, group.weights[:UNLABELLED])))
    if group.weight_squares is None:
        return Counts(weights, weights)
    return Counts(weights, np.array(list(map(at_knots, group.squares[:UNLABELLED]))))


def _logit_above(floor: float, scores: Floats) -> Floats:
    """A score on a bound counts as half as far from it as the nearest other score."""

    def log(distances: Floats) -> Floats:
        nearest = np.min(distances[distances > 0], initial=0.01)
        return np.log(np.maximum(distances, nearest)) - np.log(2) * (distances == 0)

    return log(scores - floor) - log(floor + 1 - scores)


def _shares(evidence: Floats) -> Floats:
    odds = np.exp(evidence - evidence.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _shares_learnt_together(evidence: Floats) -> Floats:
    """Return each group's share of each curve, by [group, curve].

    Among many groups that keep the common curve, one needs more evidence to leave it.
    """
    shares = np.zeros_like(evidence)
    for _ in range(50):
        shares = _shares(evidence + np.log(_GROUPS_BEFOREHAND + shares.sum(axis=0)))
    return shares
