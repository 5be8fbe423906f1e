"""The stand-in for pairs inside queries: each pair's result, blurred over a small difference."""

import numpy as np

from spark_fairrank.core.scores.queries import QueryRows, run_starts
from spark_fairrank.core.scores.table import LABELLED, NEGATIVE, POSITIVE, Floats, running_total
from spark_fairrank.methods.xorder.curves import Curves
from spark_fairrank.methods.xorder.problem import Problem
from spark_fairrank.methods.xorder.shifts import Shifts

# The stand-in reads no more rows than this; corrections from all of them make up for the rest.
_ROWS, _ROWS_PER_GROUP = 100_000, 5_000
# As a share of the spread of log-odds inside a query.
_BLUR = 0.3
_CENTRINGS = 30


class QueryShifts(Shifts):
    least_gain = 4e-5

    def __init__(self, problem: Problem, curves: Curves, points: int) -> None:
        super().__init__(problem, curves, points)
        assert problem.queries
        rows = problem.queries
        most = max(_ROWS, _ROWS_PER_GROUP * len(problem.groups))
        # Queries are numbered at random, so the first are a fair sample.
        rows = rows.at((rows.query <= rows.query[:most][-1]) & np.isin(rows.label, LABELLED))
        self._rows = rows.mapped([curves.at(group) for group in range(len(problem.groups))])
        spread = np.sqrt(np.average(_from_query_mean(self._rows) ** 2, weights=rows.weight))
        self.scale = max(float(spread), 1e-4)

    def levelled(self) -> Floats:
        """Offsets that put each group level with the others in its queries, label for label."""
        rows, count = self._rows, len(self._knots)
        kind = 2 * rows.group + rows.label
        weight = rows.weight / np.bincount(kind, rows.weight)[kind] / 2
        offsets = np.zeros(count)
        for _ in range(_CENTRINGS):
            moved = rows._replace(score=rows.score + offsets[rows.group])
            lead = np.bincount(rows.group, weight * _from_query_mean(moved), count)
            offsets -= lead - lead[self._problem.reference]
        return np.where(self._movable, offsets, 0)[:, None]

    def estimate(self, shifts: Floats) -> tuple[Floats, Floats, Floats]:
        count, points = shifts.shape
        rows = self._rows.mapped(
            [
                lambda x, knots=knots, shift=shift: x + np.interp(x, knots, shift)
                for knots, shift in zip(self._knots, shifts, strict=True)
            ]
        )
        blur = _BLUR * self.scale
        # On one line, with the queries far enough apart, a search finds a row's rivals.
        low, width = rows.score.min() - 2 * blur, np.ptp(rows.score) + 4 * blur
        line = rows.query * width + (rows.score - low)
        order = np.argsort(line, kind="stable")
        rows, line = rows.at(order), line[order]
        ours, at = rows.at(rows.label == POSITIVE), line[rows.label == POSITIVE]
        hats = self._hats(shifts, ours.score, ours.group)

        def by_group(values: Floats) -> Floats:
            return np.bincount(ours.group, ours.weight * values, count).astype(float)

        wins, pairs = np.zeros((2, count, count))
        ahead, behind = np.zeros((2, count, points, count))
        for h in range(count):
            theirs = np.flatnonzero((rows.label == NEGATIVE) & (rows.group == h))
            below = running_total(rows.weight[theirs])
            moment = running_total(rows.weight[theirs] * rows.score[theirs])
            edges = (ours.query * width, at - blur, at + blur, (ours.query + 1) * width)
            start, near, far, end = (np.searchsorted(line[theirs], edge) for edge in edges)
            density = (below[far] - below[near]) / (2 * blur)
            blurred = (ours.score + blur) * density - (moment[far] - moment[near]) / (2 * blur)
            wins[:, h] = by_group(below[near] - below[start] + blurred)
            pairs[:, h] = by_group(below[end] - below[start])
            close = np.flatnonzero(density)
            group, pull = ours.group[close], (ours.weight * density)[close]
            their_hats = self._hats(shifts, ours.score[close], np.array([h]))
            for point in range(points):
                ahead[:, point, h] = np.bincount(group, pull * hats[point, close], count)
                behind[h, point] = -np.bincount(group, pull * their_hats[point], count)
        pairs = np.where(pairs > 0, pairs, np.inf)
        own = np.arange(count)
        ahead[own, :, own] = behind[own, :, own] = 0
        return wins / pairs, ahead / pairs[:, None], behind / pairs.T[:, None]

    def _hats(self, shifts: Floats, log_odds: Floats, group: np.ndarray) -> Floats:
        """By [point, row]: how much of a point's shift a row of this group gets at these odds."""
        knots = (self._knots + shifts).T[:, group]
        passed = np.clip((log_odds - knots[:-1]) / np.maximum(np.diff(knots, axis=0), 1e-9), 0, 1)
        return -np.diff(passed, axis=0, prepend=1, append=0)


def _from_query_mean(rows: QueryRows) -> Floats:
    starts = run_starts(rows.query)
    sums, weights = (np.add.reduceat(x, starts) for x in (rows.weight * rows.score, rows.weight))
    return rows.score - np.repeat(sums / weights, np.diff(starts, append=len(rows.query)))
