"""All of a model's rules as flat arrays, in which a grid finds any score's piece in constant time.

This module is sent to the executors by value, so it may import numpy and nothing else.
"""

from typing import Any, NamedTuple

import numpy as np


class Grid(NamedTuple):
    """Even cells on a scale that stretches the scores near the pivots by repeated square roots.

    Square roots are correctly rounded, so numpy and the JVM put every score in the same cell.
    Cell -1 has the scores under ``low``, and cell ``cells - 2`` has those from ``high`` up.
    """

    low: float
    high: float
    pivots: tuple[float, ...]
    roots: int
    origin: float = 0.0
    factor: float = 0.0
    cells: int = 1

    def scale(self, x: Any) -> Any:
        x = np.fmax(np.fmin(x, self.high), self.low)
        total = 0.0
        for pivot in self.pivots:
            distance = x - pivot
            size = np.abs(distance)
            for _ in range(self.roots):
                np.sqrt(size, out=size)
            total = total + (np.copysign(size, distance, out=size) if self.roots else distance)
        return total

    def divided(self, parts: int) -> "Grid | None":
        """Cut the range into even parts. Return None if doubles cannot hold their width."""
        with np.errstate(all="ignore"):
            origin, end = self.scale(np.array([self.low, self.high]))
            factor = parts / (end - origin)
        if not 0 < factor < np.inf:
            return None
        # Rounding can carry a score to cell ``parts``. A power of two lets SQL index by bits.
        cells = 1 << (parts + 2).bit_length()
        return self._replace(origin=float(origin), factor=float(factor), cells=cells)

    def cell(self, x: Any, scaled: Any = None) -> Any:
        scaled = self.scale(x) if scaled is None else scaled
        cell = ((scaled - self.origin) * self.factor).astype(np.intp)
        cell -= x < self.low
        cell[x >= self.high] = self.cells - 2
        return cell


class Lookup(NamedTuple):
    """Rules with the same edges may share them: ``edge_sets`` and ``shifts`` say where they are.

    ``edges[i]`` is the anchor of piece i, and ``edges[i + 1]`` is where the next piece starts.
    ``first`` has each cell's first piece. Where it is None, every cell has its own copy of the
    pieces that reach it, in ``2 ** len(strides)`` places.
    """

    sign: float
    grid: Grid
    strides: tuple[int, ...]
    edge_sets: Any
    shifts: Any
    first: Any
    edges: Any
    levels: Any
    slopes: Any


def evaluate(lookup: Lookup, scores: Any, rules: Any) -> Any:
    """Each score under its rule. NaN gives NaN."""
    x = scores if lookup.sign > 0 else -scores
    rules = rules.astype(np.intp)
    at = lookup.edge_sets.take(rules)
    if lookup.grid.cells > 1:
        at += lookup.grid.cell(x) & (lookup.grid.cells - 1)
    at = at << len(lookup.strides) if lookup.first is None else lookup.first.take(at)
    for stride in lookup.strides:
        passed = x >= lookup.edges[stride:].take(at)
        at += passed if stride == 1 else passed * stride
    piece = at if lookup.shifts is None else at + lookup.shifts.take(rules)
    if lookup.slopes is None:
        return np.where(np.isnan(x), np.nan, lookup.levels.take(piece))
    return lookup.levels.take(piece) + (x - lookup.edges.take(at)) * lookup.slopes.take(piece)
