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
from spark_fairrank.core.scores.table import UNLABELLED, Floats, GroupScores, running_total
from spark_fairrank.methods.knots import shared_quantiles

# How far a curve is expected to stray, as standard deviations in log-odds: in its level, in its
# slope and in its bends. The last two are per standard deviation of the scores.
Prior = tuple[float, float, float]

_BENDS = 30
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
_MOST_STEPS, _SETTLED = 60, 1e-7
_FURTHEST_POSITION, _MOST_LOG_ODDS = 50, 20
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


class Curves:
    """``common`` and each of ``own`` have a rising chance for each of ``knots``."""

    def __init__(self, groups: Sequence[GroupScores]) -> None:
        self.knots, ranks = shared_quantiles([group for group in groups if group.labelled])
        self._by_rank = np.array([NormalDist().inv_cdf(rank) for rank in ranks])
        self._counts = [_counts_at(self.knots, group) for group in groups]
        self._everyone = Counts(*np.sum(self._counts, axis=0))
        self._log_odds, self._terms = self._common_curve()
        self.common = self._rising(self._log_odds, self._everyone)

    def own(self) -> list[Floats]:
        offsets, chances = np.array([self._log_odds]), _chances(self._log_odds)
        designs = _designs(self._terms, _FROM_ANOTHER_CURVE)
        fits = [_fit(offsets, designs, counts.as_rows(chances)) for counts in self._counts]
        shares = _shares_learnt_together(np.array([evidence for _, evidence in fits]))
        return [
            self._rising(share @ log_odds, counts) if counts.weights.any() else self.common
            for share, (log_odds, _), counts in zip(shares, fits, self._counts, strict=True)
        ]

    def _common_curve(self) -> tuple[Floats, Floats]:
        """Return the log-odds, and the terms of the scale on which they are simplest."""
        negatives, positives = self._everyone.weights.sum(axis=1)
        base = np.full(len(self.knots), np.log(positives) - np.log(negatives))
        scales = [self._by_rank, self.knots]
        # Probabilities are negated where low is positive.
        floor = -1.0 if self.knots[0] < 0 else 0.0
        are_probabilities = floor <= self.knots[0] and self.knots[-1] <= floor + 1
        if are_probabilities:
            scales.append(_logit_above(floor, self.knots))
        terms = [_terms(position) for position in self._standardised(scales)]
        choices: list[tuple[Floats, Floats, Prior]] = [
            (base, each, prior) for each in terms for prior in _FROM_THE_BASE_RATE
        ]
        if are_probabilities:
            # A probability may be nearly right as it is.
            choices += [(scales[-1], terms[-1], prior) for prior in _FROM_ANOTHER_CURVE[:4]]
        offsets = np.array([offset for offset, _, _ in choices])
        designs = np.vstack([_designs(each, [prior]) for _, each, prior in choices])
        log_odds, evidence = _fit(offsets, designs, self._everyone.as_rows(_chances(base)))
        return _shares(evidence) @ log_odds, choices[evidence.argmax()][1]

    def _standardised(self, scales: Sequence[Floats]) -> Iterator[Floats]:
        """Centre each scale, and make its unit a standard deviation that outliers do not move."""
        for scale in scales:
            low, middle, high = np.interp([-1, 0, 1], self._by_rank, scale)
            with np.errstate(over="ignore"):
                position = (scale - middle) / ((high - low) / 2 or 1)
            yield position.clip(-_FURTHEST_POSITION, _FURTHEST_POSITION)

    def _rising(self, log_odds: Floats, counts: Counts) -> Floats:
        """Level the curve where it falls, which keeps the positives that it expects."""
        chances = _chances(log_odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS))
        mass = counts.weights.sum(axis=0)
        mass = mass / mass.sum() + 1e-6
        corners = upper_hull(running_total(mass), -running_total(mass * chances))
        levels = np.add.reduceat(mass * chances, corners[:-1]) / np.add.reduceat(mass, corners[:-1])
        levelled = np.maximum.accumulate(np.repeat(levels, np.diff(corners)))
        tilt = self._by_rank - np.average(self._by_rank, weights=mass * levelled * (1 - levelled))
        return _chances(np.log(levelled) - np.log1p(-levelled) + _LEAST_SLOPE * tilt)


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


def _terms(position: Floats) -> Floats:
    """Return a level, a slope and the bends, by [knot, term]. Each bend turns the outer side."""
    steps = position[np.linspace(0, len(position) - 1, _BENDS + 2).round().astype(int)]
    places, widths = steps[1:-1], (steps[2:] - steps[:-2]) / 2
    bends = np.maximum((position[:, None] - places) * np.where(places < 0, -1, 1), 0)
    return np.column_stack([np.ones(len(position)), position, bends * np.sqrt(widths)])


def _designs(terms: Floats, priors: Sequence[Prior]) -> Floats:
    """Scale the terms, so that every coefficient's prior is the standard normal."""
    return terms * np.repeat(priors, [1, 1, _BENDS], axis=1)[:, None]


def _chances(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))


def _fit(offsets: Floats, designs: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Fit a curve for each design by Newton's method. Return their log-odds and log evidence."""
    held = np.flatnonzero(rows.sum(axis=0))
    (negative, positive), offset, design = rows[:, held], offsets[:, held], designs[:, held]
    across, weight = design.swapaxes(1, 2), negative + positive

    def judged(coefficients: Floats) -> tuple[Floats, Floats]:
        log_odds = offset + (design @ coefficients)[..., 0]
        fit = log_odds @ positive - np.logaddexp(0, log_odds) @ weight
        return log_odds, fit - np.sum(coefficients**2, axis=(1, 2)) / 2

    coefficients, reach = np.zeros((*across.shape[:2], 1)), np.ones(len(designs))
    log_odds, fit = judged(coefficients)
    for _ in range(_MOST_STEPS):
        chances = _chances(log_odds)
        curvature = across * (weight * chances * (1 - chances))[:, None] @ design
        # The prior's own curvature, and enough more that a billion rows do not round it away.
        ridge = 1 + 1e-12 * np.einsum("bii->bi", curvature)
        curvature += ridge[..., None] * np.eye(across.shape[1])
        gradient = across @ (positive - weight * chances)[..., None] - coefficients
        step = np.linalg.solve(curvature, gradient)
        if np.sum(step * gradient, axis=(1, 2)).max() < _SETTLED + 1e-12 * weight.sum():
            break
        # A step that overshoots is tried again, shorter.
        tried = coefficients + reach[:, None, None] * step
        moved, reached = judged(tried)
        better = reached >= fit
        coefficients[better], log_odds[better], fit[better] = (
            tried[better],
            moved[better],
            reached[better],
        )
        reach = np.where(better, np.minimum(4 * reach, 1), reach / 4)
    # Laplace's approximation.
    return offsets + (designs @ coefficients)[..., 0], fit - np.linalg.slogdet(curvature)[1] / 2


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
