"""All of a model's rules as flat arrays, in which a grid finds any score's piece in constant time.

This module is sent to the executors by value, so it may import numpy and nothing else.
"""

from typing import Any, NamedTuple

import numpy as np


class Grid(NamedTuple):
    """Even cells on a scale that stretches the scores near the pivots by repeated square roots.

    Square roots are correctly rounded, so numpy and the JVM put every score in the same cell.
    """

    low: float
    high: float
    pivots: tuple[float, ...]
    roots: int
    origin: float
    factor: float
    cells: int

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

    def cell(self, x: Any) -> Any:
        return ((self.scale(x) - self.origin) * self.factor).astype(np.intp)


class Lookup(NamedTuple):
    """Rules with the same edges may share them: ``edge_sets`` and ``shifts`` say where they are.

    ``edges[i]`` is the anchor of piece i, and ``edges[i + 1]`` is where the next piece starts.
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
        at += lookup.grid.cell(x)
    at = lookup.first.take(at)
    for stride in lookup.strides:
        passed = x >= lookup.edges[stride:].take(at)
        at += passed if stride == 1 else passed * stride
    piece = at if lookup.shifts is None else at + lookup.shifts.take(rules)
    if lookup.slopes is None:
        return np.where(np.isnan(x), np.nan, lookup.levels.take(piece))
    return lookup.levels.take(piece) + (x - lookup.edges.take(at)) * lookup.slopes.take(piece)
