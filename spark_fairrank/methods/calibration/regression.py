"""Logistic regressions on a line that may bend, with normal priors, several at a time."""

from collections.abc import Sequence

import numpy as np

from spark_fairrank.core.scores.table import Floats

# How far a curve is expected to stray, as standard deviations in log-odds: in its level, in its
# slope and in its bends. The last two are per standard deviation of the scores.
Prior = tuple[float, float, float]

_BENDS = 30
_MOST_STEPS, _SETTLED = 60, 1e-7


def terms_of(position: Floats) -> Floats:
    """Return a level, a slope and the bends, by [knot, term]. Each bend turns the outer side."""
    steps = position[np.linspace(0, len(position) - 1, _BENDS + 2).round().astype(int)]
    places, widths = steps[1:-1], (steps[2:] - steps[:-2]) / 2
    bends = np.maximum((position[:, None] - places) * np.where(places < 0, -1, 1), 0)
    return np.column_stack([np.ones(len(position)), position, bends * np.sqrt(widths)])


def designs_of(terms: Floats, priors: Sequence[Prior]) -> Floats:
    """Scale the terms, so that every coefficient's prior is the standard normal."""
    return terms * np.repeat(priors, [1, 1, _BENDS], axis=1)[:, None]


def chances_of(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))


def fit_each(offsets: Floats, designs: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Fit a curve for each design by Newton's method. Return their log-odds and log evidence."""
    held = np.flatnonzero(rows.sum(axis=0))
    (negative, positive), offset, design = rows[:, held], offsets[:, held], designs[:, held]
    across, weight = design.swapaxes(1, 2), negative + positive
    rounding = 1e-12 * weight.sum()

    def judged(coefficients: Floats) -> tuple[Floats, Floats]:
        log_odds = offset + (design @ coefficients)[..., 0]
        fit = log_odds @ positive - np.logaddexp(0, log_odds) @ weight
        return log_odds, fit - np.sum(coefficients**2, axis=(1, 2)) / 2

    coefficients, reach = np.zeros((*across.shape[:2], 1)), np.ones(len(designs))
    log_odds, fit = judged(coefficients)
    for _ in range(_MOST_STEPS):
        chances = chances_of(log_odds)
        curvature = across * (weight * chances * (1 - chances))[:, None] @ design
        # The prior's own curvature, and enough more that a billion rows do not round it away.
        ridge = 1 + 1e-12 * np.einsum("bii->bi", curvature)
        curvature += ridge[..., None] * np.eye(across.shape[1])
        gradient = across @ (positive - weight * chances)[..., None] - coefficients
        step = np.linalg.solve(curvature, gradient)
        if np.sum(step * gradient, axis=(1, 2)).max() < _SETTLED + rounding:
            break
        # A step that overshoots is tried again, shorter.
        tried = coefficients + reach[:, None, None] * step
        moved, reached = judged(tried)
        # A settled curve gains less than rounding, which must not decide whether it takes a step.
        better = reached >= fit - rounding
        coefficients[better], log_odds[better], fit[better] = (
            tried[better],
            moved[better],
            reached[better],
        )
        reach = np.where(better, np.minimum(4 * reach, 1), reach / 4)
    # Laplace's approximation.
    return offsets + (designs @ coefficients)[..., 0], fit - np.linalg.slogdet(curvature)[1] / 2
