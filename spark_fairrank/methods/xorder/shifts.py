"""Choosing how far to shift each group's log-odds, on a smooth stand-in for the table."""

from dataclasses import replace

import numpy as np

from spark_fairrank.core.scores.ranking import Ranking
from spark_fairrank.core.scores.table import Floats, Ints
from spark_fairrank.methods.progress import progress
from spark_fairrank.methods.xorder.curves import Curves
from spark_fairrank.methods.xorder.problem import Problem

_GRID = 384
_MOST_STEPS = 40
_MOST_PAIRS = 3000
# Past so many groups a step is slow and there are fewer, and no one group moves another's PRF much.
MANY_GROUPS, _STEPS_OF_MANY = 150, 8
# A shift may flatten a group's curve to this share of its slope, and no further.
_LEAST_STRETCH = 0.2

# Of a sparse matrix: the values, their rows and their columns.
Entries = tuple[Floats, Ints, Ints]


class Shifts:
    """A group's shift is piecewise linear in its log-odds, with ``points`` values to choose.

    One point makes it a plain offset. Arrays of shifts have a row for each group.
    """

    # The spread of log-odds among rows that compete, which sets the size of a step.
    scale = 1.0
    # A step that promises less than this is lost in the stand-in's own error.
    least_gain = 2e-6

    def __init__(self, problem: Problem, curves: Curves, points: int) -> None:
        self._problem, self._curves = problem, curves
        groups, scores = problem.groups, curves.scores
        # Nor can a small table show less than a few pairs of rows.
        self.least_gain = max(self.least_gain, 16 / sum(g.labelled_rows for g in groups) ** 2)
        self._below = np.array(
            [
                [g.weight_below(scores, g.positive / g.positives) for g in groups],
                [g.weight_below(scores, g.negative / g.negatives) for g in groups],
            ]
        )
        levels = np.linspace(0.03, 0.97, points)
        ranks = self._below.mean(axis=0) + 1e-9 * np.arange(len(scores))
        self._knots = np.array(
            [np.interp(levels, *x) for x in zip(ranks, curves.log_odds, strict=True)]
        )
        self._knots += 1e-6 * np.arange(points)
        # A group that meets no other has no slope, and would drift.
        meets = (problem.unchanged.ranking.pair_shares > 0) & ~np.eye(len(groups), dtype=bool)
        self._movable = (meets | meets.T).sum(axis=1) > 0
        self._movable[problem.reference] = False

    def shifted(self, shifts: Floats) -> Floats:
        curves = zip(self._curves.log_odds, self._knots, shifts, strict=True)
        return np.array([curve + np.interp(curve, knots, shift) for curve, knots, shift in curves])

    def estimate(self, shifts: Floats) -> tuple[Floats, Floats, Floats]:
        """The xAUCs, and the slopes of xAUC(g, h) and xAUC(h, g) in g's shifts: [g, point, h]."""
        curves = self.shifted(shifts)
        values = np.sort(curves, axis=None)
        grid = np.unique(values[np.linspace(0, len(values) - 1, _GRID).astype(np.int64)])
        grid = np.concatenate(([grid[0] - 0.1], grid, [grid[-1] + 0.1]))
        positive, negative = (
            np.array(
                [np.interp(grid, *x, left=0, right=1) for x in zip(curves, below, strict=True)]
            )
            for below in self._below
        )
        positive_mass, negative_mass = np.diff(positive), np.diff(negative)
        xauc = positive_mass @ (negative[:, :-1] + negative_mass / 2).T
        middles, widths = (grid[:-1] + grid[1:]) / 2, np.maximum(np.diff(grid), 1e-4)
        hats = _hats(self._knots + shifts, middles)

        def slopes(own: Floats, others: Floats) -> Floats:
            moved = (hats * own[:, None]).reshape(-1, len(middles))
            return (moved @ (others / widths).T).reshape(*shifts.shape, -1)

        ahead, behind = slopes(positive_mass, negative_mass), slopes(-negative_mass, positive_mass)
        own = np.arange(len(curves))
        ahead[own, :, own] = behind[own, :, own] = 0
        return xauc, ahead, behind

    def levelled(self) -> Floats:
        """Offsets that put each group level with the others on average: a good start."""
        count, reference = len(self._knots), self._problem.reference
        offsets = -self._knots.mean(axis=1, keepdims=True)
        for _ in range(6):
            xauc, ahead, behind = self.estimate(offsets - offsets[reference])
            slope = np.maximum((ahead - behind).sum(axis=2), 1e-3)
            lead = (xauc - xauc.T).sum(axis=1, keepdims=True)
            if count > MANY_GROUPS and self._problem.settings.metric == "prf":
                ranking = self.ranking(xauc)
                lead = np.nan_to_num(ranking.prf - np.nanmean(ranking.prf))[:, None]
                slope = np.maximum(_own_prf_slopes(ranking, ahead), 1e-3)
            offsets = offsets - np.clip(lead / slope * (count - 1) / count, -0.5, 0.5)
        return offsets - offsets[reference]

    def optimise(self, shifts: Floats, correction: Floats | float, radius: float) -> Floats:
        """Sequential linear programming in a trust region. ``correction`` is added to each xAUC."""
        state, radius = self.estimate(shifts), radius * self.scale
        merit = self._merit(state[0] + correction)
        steps = _MOST_STEPS if len(shifts) <= MANY_GROUPS else _STEPS_OF_MANY
        for _ in progress(range(steps), "smooth solver"):
            step, promised = self._step(shifts, state[0] + correction, *state[1:], radius)
            if promised - merit < self.least_gain:
                break
            trial = self.estimate(shifts + step)
            gain = self._merit(trial[0] + correction) - merit
            agreement = gain / (promised - merit)
            radius *= 1.5 if agreement > 0.7 else 1 if agreement > 0.3 else 0.4
            if gain > 0:
                shifts, state, merit = shifts + step, trial, merit + gain
        return shifts

    def ranking(self, xauc: Floats) -> Ranking:
        known = self._problem.unchanged.ranking
        return replace(known, xauc=np.where(np.isnan(known.xauc), np.nan, xauc))

    def _merit(self, xauc: Floats) -> float:
        problem, ranking = self._problem, self.ranking(xauc)
        excess = ranking.gap(problem.settings.metric) - problem.settings.allowed_gap
        return ranking.auc - problem.price * max(excess, 0)

    def _step(
        self, shifts: Floats, xauc: Floats, ahead: Floats, behind: Floats, radius: float
    ) -> tuple[Floats, float]:
        """The best step if all were linear, and the merit that it promises.

        The variables are the steps, the gap's excess over the tolerance, and the middle PRF.
        """
        from scipy import sparse
        from scipy.optimize import linprog

        problem, ranking = self._problem, self.ranking(xauc)
        shares = ranking.pair_shares
        auc_slope = _weighted(ahead, shares) + _weighted(behind, shares.T)
        by_xauc = problem.settings.metric == "xauc"
        gaps, slopes, middle = (
            _xauc_rows(ranking.xauc, ahead, behind)
            if by_xauc
            else _prf_rows(ranking, ahead, behind)
        )
        count, points = shifts.shape
        room = (1 - _LEAST_STRETCH) * np.diff(self._knots) + np.diff(shifts)
        # Each row of the gaps, and then one for each piece of a shift, which may fall only so far.
        every, size = np.arange(len(gaps)), shifts.size
        lower = np.arange(size).reshape(count, points)[:, :-1].ravel()
        pieces = len(gaps) + np.arange(len(lower))
        entries = [
            slopes,
            (-np.ones(len(gaps)), every, np.full(len(gaps), size)),
            (middle, every, np.full(len(gaps), size + 1)),
            (np.ones(len(lower)), pieces, lower),
            (-np.ones(len(lower)), pieces, lower + 1),
        ]
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        matrix = sparse.coo_matrix((values, (rows, columns)), (len(gaps) + len(lower), size + 2))
        matrix.eliminate_zeros()
        reach = np.full(shifts.shape, radius) * self._movable[:, None]
        result = linprog(
            np.append(-auc_slope.ravel(), [problem.price, 0]),
            A_ub=matrix,
            b_ub=np.append(problem.settings.allowed_gap - gaps, np.maximum(room, 0)),
            bounds=np.vstack((np.outer(reach, [-1, 1]), [(0, np.inf), (-np.inf, np.inf)])),
            method="highs-ds" if shifts.size < 100 else "highs-ipm",
            options={"presolve": False},
        )
        if not result.success:
            return np.zeros_like(shifts), -np.inf
        return result.x[:-2].reshape(shifts.shape), ranking.auc - result.fun


def _hats(knots: Floats, places: Floats) -> Floats:
    """By [group, point, place]: how much of a shift at the point reaches the place."""
    passed = ((places - knots[:, :-1, None]) / np.diff(knots)[:, :, None]).clip(0, 1)
    return -np.diff(passed, axis=1, prepend=1, append=0)


def _weighted(slopes: Floats, weights: Floats) -> Floats:
    """Slopes by [g, point, h], summed over h."""
    return (slopes @ weights[:, :, None])[:, :, 0]


def _xauc_rows(xauc: Floats, ahead: Floats, behind: Floats) -> tuple[Floats, Entries, Floats]:
    """One row for each ordered pair of groups; with many groups, only for the worst pairs."""
    count, points, _ = ahead.shape
    differences = xauc - xauc.T
    np.fill_diagonal(differences, np.nan)
    # NaN sorts last.
    worst = np.argpartition(-differences.ravel(), min(_MOST_PAIRS, count**2 - 1))[:_MOST_PAIRS]
    g, h = np.divmod(np.sort(worst[~np.isnan(differences.flat[worst])]), count)
    values = np.hstack((ahead[g, :, h] - behind[g, :, h], behind[h, :, g] - ahead[h, :, g]))
    columns = np.hstack([side[:, None] * points + np.arange(points) for side in (g, h)])
    rows = np.repeat(np.arange(len(g)), 2 * points)
    return differences[g, h], (values.ravel(), rows, columns.ravel()), np.zeros(len(g))


def _own_prf_slopes(ranking: Ranking, ahead: Floats) -> Floats:
    return _weighted(ahead, np.nan_to_num(ranking.rival_shares))


def _prf_rows(ranking: Ranking, ahead: Floats, behind: Floats) -> tuple[Floats, Entries, Floats]:
    """Two rows for each group: twice its PRF's distance above and below the middle."""
    known, rivals = ~np.isnan(ranking.prf), np.nan_to_num(ranking.rival_shares)[:, None]
    slopes, own = (behind * rivals.T).transpose(2, 0, 1).copy(), np.arange(len(known))
    slopes *= len(known) <= MANY_GROUPS
    slopes[own, own] = _own_prf_slopes(ranking, ahead)
    signs = np.repeat([2.0, -2.0], known.sum())
    matrix = signs[:, None] * np.tile(slopes.reshape(len(known), -1)[known], (2, 1))
    at = np.nonzero(matrix)
    return signs * np.tile(ranking.prf[known], 2), (matrix[at], at[0], at[1]), -signs
