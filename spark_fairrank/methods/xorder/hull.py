"""The best interleaving of two groups, and the upper bound that certifies it.

For a fixed multiplier mu, AUC - mu * (signed gap) is maximised exactly by merging the segments of
the two ROC hulls, and that maximum bounds every interleaving. docs/method.md has the argument.
"""

from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.core.scores.roc import hull_starts
from spark_fairrank.core.scores.table import (
    LABELLED,
    NEGATIVE,
    POSITIVE,
    Floats,
    Ints,
    running_total,
)
from spark_fairrank.methods.xorder.knots import map_from_slots
from spark_fairrank.methods.xorder.nudge import nudge
from spark_fairrank.methods.xorder.problem import Candidate, Pair, Problem

_BISECTIONS = 60
_RETARGETS = 12
_CLOSE_ENOUGH = 5e-5
_CORNER_SIZES = 2048


class Merge(NamedTuple):
    """``below[t]`` is the number of a's segments under segment t of b."""

    mu: float
    below: Ints
    auc: float
    gap: float


class Hulls:
    """Arrays of shares are by [label, ...]: of a group's own negatives, and of its positives."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        # The first cell of each segment, the shares under each cell, and those in each segment.
        self._a_bounds, self._b_bounds = (
            np.append(hull_starts(group), len(group)) for group in (pair.a, pair.b)
        )
        self._a_under, self._b_under = (
            running_total(g.weights[LABELLED]) / [[g.negatives], [g.positives]]
            for g in (pair.a, pair.b)
        )
        self._a_segments = np.diff(self._a_under.take(self._a_bounds, axis=1))
        self._b_segments = np.diff(self._b_under.take(self._b_bounds, axis=1))
        # Past these multipliers a weight turns negative, and one group goes wholly first.
        limits = pair.auc_weights / pair.gap_weights
        self._mu_range = (-1.001 * limits[1], 1.001 * limits[0])

    def merge(self, mu: float) -> Merge:
        pair, (na, pa), (nb, pb) = self._pair, self._a_segments, self._b_segments
        w_ab, w_ba = pair.auc_weights + mu * pair.gap_weights * [-1, 1]
        if w_ab <= 0 or w_ba <= 0:
            below = np.full(len(pb), len(pa) if w_ab <= 0 else 0)
        else:
            a_worth = np.maximum.accumulate(np.arctan2(w_ab * pa, na))
            below = np.searchsorted(a_worth, np.maximum.accumulate(np.arctan2(w_ba * pb, nb)))
        beaten = self._a_under.take(self._a_bounds[below], axis=1)
        x_ab, x_ba = nb @ (1 - beaten[POSITIVE]), pb @ beaten[NEGATIVE]
        return Merge(mu, below, float(pair.auc(x_ab, x_ba)), float(pair.gap(x_ab, x_ba)))

    def bracket(self, gap: float, lam: float = np.inf) -> tuple[Merge, Merge]:
        """The neighbouring merges on either side of a signed gap, among those with |mu| <= lam."""
        over, under = (self.merge(float(np.clip(mu, -lam, lam))) for mu in self._mu_range)
        if over.gap <= gap or under.gap >= gap:
            return (over, over) if over.gap <= gap else (under, under)
        for _ in range(_BISECTIONS):
            middle = self.merge((over.mu + under.mu) / 2)
            over, under = (middle, under) if middle.gap > gap else (over, middle)
        return over, under

    def wanted_gap(self, tolerance: float) -> float:
        return float(np.clip(self.merge(0).gap, -tolerance, tolerance))

    def upper_bound(self, tolerance: float, lam: float | None) -> float:
        """No interleaving has a higher AUC within the tolerance, or a higher AUC - lam * gap."""
        merges = self.bracket(self.wanted_gap(tolerance), np.inf if lam is None else lam)
        return min(m.auc - m.mu * m.gap + abs(m.mu) * tolerance for m in (*merges, self.merge(0)))

    def interleave(self, gap: float, lam: float) -> tuple[Ints, float]:
        """For each cell of b the cells of a below it, as near to a signed gap as lam pays for."""
        over, under = self.bracket(gap, lam)
        a_bounds, b_bounds = self._a_bounds, self._b_bounds
        below, reached = over.below.copy(), over.gap
        # The two merges differ in some pairs of segments. Swap them in turn until one overshoots.
        for t in np.flatnonzero(under.below > over.below)[::-1]:
            for s in range(over.below[t], under.below[t]):
                change = self._gap_change(self._a_segments[:, s], self._b_segments[:, t])
                if reached + change < gap:
                    cells = np.repeat(a_bounds[below], np.diff(b_bounds))
                    price = min(lam, max(1.0, 2 * abs(over.mu)))
                    inner, miss = self._swap_in_part(s, t, gap - reached, price)
                    cells[b_bounds[t] : b_bounds[t + 1]] = inner
                    return cells, gap + miss
                below[t], reached = s + 1, reached + change
        return np.repeat(a_bounds[below], np.diff(b_bounds)), reached

    def _gap_change(self, a: Floats, b: Floats) -> Any:
        """What the signed gap gains when these shares of b rise past these shares of a."""
        w_ab, w_ba = self._pair.gap_weights
        return -w_ab * a[POSITIVE] * b[NEGATIVE] - w_ba * b[POSITIVE] * a[NEGATIVE]

    def _auc_change(self, a: Floats, b: Floats) -> Any:
        w_ab, w_ba = self._pair.auc_weights
        return w_ba * b[POSITIVE] * a[NEGATIVE] - w_ab * a[POSITIVE] * b[NEGATIVE]

    def _swap_in_part(self, s: int, t: int, change: float, price: float) -> tuple[Ints, float]:
        """Raise part of b's segment t past a's segment s, to change the gap by about so much.

        Returns the cells of a below each cell of t, and the miss, which costs ``price`` a unit.
        """
        (a0, a1), (b0, b1) = self._a_bounds[s : s + 2], self._b_bounds[t : t + 2]
        a_bottom = self._a_under[:, a0 : a1 + 1] - self._a_under[:, [a0]]
        b_top = self._b_under[:, [b1]] - self._b_under[:, b0 : b1 + 1][:, ::-1]
        a_top, b_bottom = (part[:, -1:] - part[:, ::-1] for part in (a_bottom, b_top))
        whole = a_bottom[:, -1], b_top[:, -1]

        # Either the top j cells of t pass the bottom i of s,
        i, j, miss = self._corners_near(change, a_bottom, b_top)
        merit = self._auc_change(a_bottom[:, i], b_top[:, j]) - price * np.abs(miss)
        # or all of t passes all of s, except that its bottom m cells stay under the top k of s.
        k, m, excess = self._corners_near(self._gap_change(*whole) - change, a_top, b_bottom)
        forgone = self._auc_change(a_top[:, k], b_bottom[:, m])
        other_merit = self._auc_change(*whole) - forgone - price * np.abs(excess)

        cells = np.arange(b1 - b0)
        if merit.max() >= other_merit.max():
            best = np.argmax(merit)
            return np.where(cells[::-1] < j[best], a0 + i[best], a0), float(miss[best])
        best = np.argmax(other_merit)
        return np.where(cells < m[best], a1 - k[best], a1), -float(excess[best])

    def _corners_near(self, change: float, a: Floats, b: Floats) -> tuple[Ints, Ints, Floats]:
        """For counts of a's cells, the two counts of b's that bracket the change; and each miss."""
        i = np.unique(np.linspace(0, a.shape[1] - 1, _CORNER_SIZES).round().astype(np.int64))
        short, long = np.zeros_like(i), np.full_like(i, b.shape[1] - 1)
        while (long - short > 1).any():
            middle = (short + long) // 2
            too_far = self._gap_change(a[:, i], b[:, middle]) < change
            short, long = np.where(too_far, short, middle), np.where(too_far, middle, long)
        i, j = np.tile(i, 2), np.concatenate((short, long))
        return i, j, self._gap_change(a[:, i], b[:, j]) - change


def solve_hull(problem: Problem, hulls: Hulls) -> Candidate:
    lam = np.inf if problem.settings.lam is None else problem.settings.lam
    wanted = aim = hulls.wanted_gap(problem.settings.allowed_gap)
    lowest, highest = -1.0, 1.0
    candidates = []
    # Thinning and pinned ends move the gap off the path's. Aim off by as much, within a bracket.
    for _ in range(_RETARGETS):
        cells, planned = hulls.interleave(aim, lam)
        candidates.append(problem.judge_pair(map_from_slots(problem, 2 * cells)))
        reached = problem.signed_gap(candidates[-1])
        miss = reached - wanted
        if min(abs(miss), abs(reached - planned)) * min(lam, 1) < _CLOSE_ENOUGH:
            break
        lowest, highest = (lowest, aim) if miss > 0 else (aim, highest)
        aim = aim - miss if lowest < aim - miss < highest else (lowest + highest) / 2
    return nudge(problem, candidates)
