"""The best interleaving of two groups, and the upper bound that certifies it.

For a fixed multiplier mu, AUC - mu * (signed gap) is maximised exactly by merging the segments of
the two ROC hulls, and that maximum bounds every interleaving. docs/method.md has the argument.
"""

from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.core.table import Floats, Ints, running_total
from spark_fairrank.solvers.knots import map_from_slots
from spark_fairrank.solvers.nudge import nudge
from spark_fairrank.solvers.problem import Candidate, Pair, Problem
from spark_fairrank.solvers.roc import hull_starts

_BISECTIONS = 60
_RETARGETS = 12
_CLOSE_ENOUGH = 5e-5


class Merge(NamedTuple):
    """``below[t]`` is the number of a's segments under segment t of b."""

    mu: float
    below: Ints
    auc: float
    gap: float


class Hulls:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._bounds = [np.append(hull_starts(g), len(g)) for g in (pair.a, pair.b)]
        # Shares of each group's positives and negatives under each of its cells.
        self._pa, self._na, self._pb, self._nb = (
            running_total(weights) / weights.sum()
            for g in (pair.a, pair.b)
            for weights in (g.positive, g.negative)
        )
        a_bounds, b_bounds = self._bounds
        self._a_steps = np.diff(self._pa[a_bounds]), np.diff(self._na[a_bounds])
        self._b_steps = np.diff(self._pb[b_bounds]), np.diff(self._nb[b_bounds])
        # Past these multipliers a weight turns negative, and one group goes wholly first.
        limits = pair.auc_weights / pair.gap_weights
        self._mu_range = (-1.001 * limits[1], 1.001 * limits[0])

    def merge(self, mu: float) -> Merge:
        pair, (pa, na), (pb, nb) = self._pair, self._a_steps, self._b_steps
        w_ab, w_ba = pair.auc_weights + mu * pair.gap_weights * [-1, 1]
        if w_ab <= 0 or w_ba <= 0:
            below = np.full(len(pb), len(pa) if w_ab <= 0 else 0)
        else:
            a_worth = np.maximum.accumulate(np.arctan2(w_ab * pa, na))
            below = np.searchsorted(a_worth, np.maximum.accumulate(np.arctan2(w_ba * pb, nb)))
        cells = self._bounds[0][below]
        x_ab, x_ba = nb @ (1 - self._pa[cells]), pb @ self._na[cells]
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
        (a_bounds, b_bounds), below, reached = self._bounds, over.below.copy(), over.gap
        # The two merges differ in some pairs of segments. Swap them in turn until one overshoots.
        for t in np.flatnonzero(under.below > over.below)[::-1]:
            for s in range(over.below[t], under.below[t]):
                change = self._gap_change(*(steps[s] for steps in self._a_steps),
                                          *(steps[t] for steps in self._b_steps))  # fmt: skip
                if reached + change < gap:
                    cells = np.repeat(a_bounds[below], np.diff(b_bounds))
                    inner, miss = self._split(s, t, gap - reached, over.mu, lam)
                    cells[b_bounds[t] : b_bounds[t + 1]] = inner
                    return cells, gap + miss
                below[t], reached = s + 1, reached + change
        return np.repeat(a_bounds[below], np.diff(b_bounds)), reached

    def _gap_change(self, pa: Floats, na: Floats, pb: Floats, nb: Floats) -> Any:
        """What the signed gap gains when these shares of b pass these shares of a."""
        return -self._pair.gap_weights[0] * pa * nb - self._pair.gap_weights[1] * pb * na

    def _split(self, s: int, t: int, change: float, mu: float, lam: float) -> tuple[Ints, float]:
        """Interleave one pair of segments, with t starting under s, to change the gap so much.

        Either the top of t passes the bottom of s, or all of t passes s but for such a corner.
        """
        pair = self._pair
        (a0, a1), (b0, b1) = self._bounds[0][s : s + 2], self._bounds[1][t : t + 2]
        pa, na = (shares[a0 : a1 + 1] - shares[a0] for shares in (self._pa, self._na))
        pb, nb = (shares[b1] - shares[b0 : b1 + 1][::-1] for shares in (self._pb, self._nb))
        whole = self._gap_change(pa[-1], na[-1], pb[-1], nb[-1])
        parts = (pa, na, pb, nb)
        options = []
        for sign, (p, n, q, m) in ((1, parts), (-1, tuple(x[-1] - x[::-1] for x in parts))):
            wanted = change if sign > 0 else whole - change
            i, j = self._corners_near(wanted, p, n, q, m)
            miss = sign * (self._gap_change(p[i], n[i], q[j], m[j]) - wanted)
            auc = sign * (pair.auc_weights[1] * q[j] * n[i] - pair.auc_weights[0] * p[i] * m[j])
            if sign < 0:
                auc += pair.auc_weights[1] * pb[-1] * na[-1] - pair.auc_weights[0] * pa[-1] * nb[-1]
            merit = auc - min(lam, max(1.0, 2 * abs(mu))) * np.abs(miss)
            best = int(np.argmax(merit))
            cells = np.full(b1 - b0, a0 if sign > 0 else a1)
            if sign > 0:
                cells[len(cells) - j[best] :] = a0 + i[best]
            else:
                cells[: j[best]] = a1 - i[best]
            options.append((merit[best], cells, float(miss[best])))
        return max(options, key=lambda option: option[0])[1:]

    def _corners_near(
        self, change: float, pa: Floats, na: Floats, pb: Floats, nb: Floats
    ) -> tuple[Ints, Ints]:
        """For each count of a's cells, the two counts of b's whose passing brackets the change."""
        i = np.unique(np.linspace(0, len(pa) - 1, 2048).round().astype(np.int64))
        short, long = np.zeros_like(i), np.full_like(i, len(pb) - 1)
        while (long - short > 1).any():
            middle = (short + long) // 2
            too_far = self._gap_change(pa[i], na[i], pb[middle], nb[middle]) < change
            short, long = np.where(too_far, short, middle), np.where(too_far, middle, long)
        return np.tile(i, 2), np.concatenate((short, long))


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
