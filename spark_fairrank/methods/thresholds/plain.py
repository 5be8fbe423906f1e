"""The best plain threshold for each group within a tolerance, by branch and bound.

A node allows each group a range of ROC points. Each group's cheapest point in its range gives a
lower bound; if those points break the constraint, the node splits so that neither half holds them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.scores.rates import Outcomes
from spark_fairrank.core.scores.table import Bools, Floats, Ints
from spark_fairrank.methods.thresholds.programme import ROUNDING, total_weight
from spark_fairrank.methods.thresholds.settings import Hold, ThresholdSettings

_BATCH = 2**15
_MOST_WORK = 2**23


class Choice(NamedTuple):
    """``proven`` is false when the search ran out of steps before it could rule out better."""

    points: Ints | None
    proven: bool


class RangeMinimum:
    """A sparse table: the position of the least value in any range, in constant time."""

    def __init__(self, values: Floats, longest: int) -> None:
        self.values = values
        self._table = np.empty((max(longest.bit_length(), 1), len(values)), dtype=np.int32)
        self._table[:] = np.arange(len(values))
        for level in range(1, len(self._table)):
            half, shorter = 1 << (level - 1), self._table[level - 1]
            self._table[level, :-half] = self._lesser(shorter[:-half], shorter[half:])

    def _lesser(self, left: Ints, right: Ints) -> Ints:
        return np.where(self.values[right] < self.values[left], right, left)

    def __call__(self, first: Ints, last: Ints) -> Ints:
        level = np.frexp(last - first + 1)[1] - 1
        return self._lesser(self._table[level, first], self._table[level, last + 1 - (1 << level)])


class PlainSearch:
    """All groups' points stand in one array. A batch of nodes is two arrays: [node, group]."""

    def __init__(
        self, rocs: Sequence[Outcomes], settings: ThresholdSettings, price: float, firsts: Ints
    ) -> None:
        """``firsts`` has each group's first point that meets minTpr."""
        points, total = Outcomes.joined(rocs), total_weight(rocs)
        sizes = np.array([roc.size for roc in rocs])
        self._starts, self._ends = np.cumsum(sizes) - sizes, np.cumsum(sizes) - 1
        self._settings, self._firsts = settings, self._starts + firsts
        self._rates = {hold.rate: points.rate(hold.rate) for hold in settings.holds(0)}
        self._selected, self._budget = points.all_selected / total, settings.budget
        self._loss = points.losses(*settings.costs) / total
        self._least = settings.least_selected
        # Any price on selecting gives a valid bound; the linear programme's gives a tight one.
        self._minima = {
            own: RangeMinimum(self._loss + own * self._selected, int(sizes.max()))
            for own in (0.0, price)
        }

    def best(self, tolerance: float, below: float = np.inf, any_will_do: bool = False) -> Choice:
        """The points with the least loss, if it is less than ``below``."""
        found, holds = None, self._settings.holds(tolerance)
        first, last, bound = self._firsts[None], self._ends[None], np.full(1, -np.inf)
        batch, work = max(_BATCH // len(self._starts), 16), 0
        while len(bound) and work < _MOST_WORK and not (any_will_do and found is not None):
            order = np.argsort(bound, kind="stable")
            now, later = order[:batch], order[batch:]
            low, high = self._tighten(first[now], last[now], holds)
            work += len(now) * len(self._starts)
            floor = np.full(len(low), -np.inf)
            for price, minimum in self._minima.items():
                points = minimum(low, high)
                paid = price * (self._budget if price > 0 else self._least)
                floor = np.maximum(floor, minimum.values[points].sum(axis=1) - paid)
                losses = np.where(self._allowed(points, holds), self._loss[points].sum(1), np.inf)
                if len(losses) and losses.min() < below:
                    found, below = points[np.argmin(losses)] - self._starts, float(losses.min())
            open_ = (floor < below * (1 - 1e-10)) & (high > low).any(axis=1)
            halves = self._split(low[open_], high[open_], points[open_], holds)
            later = later[bound[later] < below * (1 - 1e-10)]
            first, last = np.vstack((first[later], halves[0])), np.vstack((last[later], halves[1]))
            bound = np.concatenate((bound[later], floor[open_], floor[open_]))
        return Choice(found, len(bound) == 0)

    def _allowed(self, points: Ints, holds: list[Hold]) -> Bools:
        selected = self._selected[points].sum(axis=1)
        allowed = (selected <= self._budget + ROUNDING) & (selected >= self._least - ROUNDING)
        for name, slope, offset in holds:
            rates = self._rates[name][points]
            allowed &= rates.max(axis=1) - slope * rates.min(axis=1) <= offset + ROUNDING
        return allowed

    def _position(self, values: Floats, limits: Floats, after: bool) -> Ints:
        """For each node and group, the first point at or (with ``after``) past the limit."""
        limits = np.broadcast_to(limits, (len(limits), len(self._starts)))
        return self._starts + np.column_stack(
            [
                np.searchsorted(values[start : end + 1], limits[:, g], "right" if after else "left")
                for g, (start, end) in enumerate(zip(self._starts, self._ends, strict=True))
            ]
        )

    def _tighten(self, first: Ints, last: Ints, holds: list[Hold]) -> tuple[Ints, Ints]:
        """Cut off the points that no choice for the other groups can match; drop empty nodes."""
        first, last = _not_empty(first, last)
        for name, slope, offset in holds * 2:
            rate, reach = self._rates[name], offset + ROUNDING
            floor = (rate[first].max(axis=1, keepdims=True) - reach) / slope
            ceiling = slope * rate[last].min(axis=1, keepdims=True) + reach
            lowest, highest = (
                self._position(rate, floor, False),
                self._position(rate, ceiling, True) - 1,
            )
            first, last = _not_empty(np.maximum(first, lowest), np.minimum(last, highest))
        least = self._selected[first]
        spare = self._budget + ROUNDING - least.sum(axis=1, keepdims=True)
        affordable = self._position(self._selected, least + spare, True) - 1
        first, last = _not_empty(first, np.minimum(last, affordable))
        if not self._least:
            return first, last
        most = self._selected[last]
        spare = most.sum(axis=1, keepdims=True) - self._least + ROUNDING
        needed = self._position(self._selected, most - spare, False)
        return _not_empty(np.maximum(first, needed), last)

    def _split(self, first: Ints, last: Ints, points: Ints, holds: list[Hold]) -> tuple[Ints, Ints]:
        """Each node's lower halves, then its upper halves."""
        # Where only the number selected is at stake, halve the widest range.
        nodes, widest = np.arange(len(first)), np.argmax(last - first, axis=1)
        lower_last, upper_first = last.copy(), first.copy()
        lower_last[nodes, widest] = (first[nodes, widest] + last[nodes, widest]) // 2
        upper_first[nodes, widest] = lower_last[nodes, widest] + 1
        # Otherwise the lowest rate is either under some middle value, or it is not.
        worst = np.full((len(first), 1), 4 * ROUNDING)
        for name, slope, offset in holds:
            rate = self._rates[name]
            low, high = rate[points].min(1, keepdims=True), rate[points].max(1, keepdims=True)
            middle, excess = (low + (high - offset) / slope) / 2, high - slope * low - offset
            under, here = (
                self._position(rate, slope * middle + offset + ROUNDING, True) - 1,
                excess > worst,
            )
            lower_last = np.where(here, np.minimum(last, under), lower_last)
            upper_first = np.where(
                here, np.maximum(first, self._position(rate, middle, False)), upper_first
            )
            worst = np.maximum(worst, excess)
        return np.vstack((first, upper_first)), np.vstack((lower_last, last))


def _not_empty(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    alive = (first <= last).all(axis=1)
    return first[alive], last[alive]
