"""Laying out a Lookup, on the grid that suits its knots."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.rules import Pieces
from spark_fairrank.core.rules.lookup import Grid, Lookup
from spark_fairrank.core.scores.table import Floats, Ints

# Each is a power of two times the one before, so a coarse grid's cells start where a fine one's do.
# Each is a little under a power of two, which leaves room for both ends within maxKnots.
GRID_PARTS = (60, 120, 240, 480, 960, 3840, 15360)
_MOST_CELLS = 2**17
# Sharing edges costs two more reads a row, which pays once the arrays outgrow the cache.
_SHARE_FROM = 8192
# Costs are in square roots a row. Long arrays are slow to plan, to ship and to keep in the cache.
_READ_COST, _MISPREDICTION_COST = 4.0, 6.0
_INDICES_PER_COST, _DOUBLES_PER_COST = 16384, 4096


class _Layout(NamedTuple):
    cost: float
    grid: Grid
    # Of the search, in the cell that has the most edges.
    steps: int
    # Whether each cell has its own copy of its pieces, which saves reading where they start.
    by_cell: bool


def plan_lookup(
    rules: Sequence[Pieces], sign: float = 1.0, typical: Sequence[float] = ()
) -> Lookup:
    """``typical`` has some of the scores to expect, times ``sign``. It affects only the speed."""
    shared = sum(len(rule.edges) for rule in rules) > _SHARE_FROM
    sets: dict[object, tuple[int, Pieces]] = {}
    set_of = np.array(
        [
            sets.setdefault(rule.edges.tobytes() if shared else index, (len(sets), rule))[0]
            for index, rule in enumerate(rules)
        ]
    )
    owners = [rule for _, rule in sets.values()]
    sloped = any(rule.slopes.any() for rule in rules)
    doubles = len(owners) + len(rules) * (1 + sloped)
    _, grid, steps, by_cell = _best_layout([rule.edges for rule in owners], doubles, typical)

    firsts = [_first_pieces(rule.edges, grid) for rule in owners]
    # For each set of edges, the piece in each place of the arrays. One past the last is padding.
    places = [
        (first[:, None] + np.arange(2**steps)).ravel()
        if by_cell
        else np.arange(len(rule.levels) + 2**steps)
        for rule, first in zip(owners, firsts, strict=True)
    ]

    def flat(arrays: Sequence[Floats], sets: Ints, padding: float) -> Floats:
        padded = (np.append(array, padding) for array in arrays)
        return np.concatenate(
            [own.take(places[i], mode="clip") for own, i in zip(padded, sets, strict=True)]
        )

    def starts(sets: Ints) -> Ints:
        return np.cumsum([0] + [len(places[i]) for i in sets[:-1]])

    each_set = np.arange(len(owners))
    return Lookup(
        sign,
        grid,
        strides=tuple(2**step for step in reversed(range(steps))),
        edge_sets=set_of * grid.cells,
        shifts=None if len(owners) == len(rules) else starts(set_of) - starts(each_set)[set_of],
        first=None if by_cell else (np.array(firsts) + starts(each_set)[:, None]).ravel(),
        edges=flat([rule.anchors for rule in owners], each_set, np.inf),
        levels=flat([rule.levels for rule in rules], set_of, 0),
        slopes=flat([rule.slopes for rule in rules], set_of, 0) if sloped else None,
    )


def _just_under(edges: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.nextafter(edges, -np.inf)


def _first_pieces(edges: Floats, grid: Grid) -> Ints:
    """For each cell, count the edges that all of its scores meet."""
    if grid.cells == 1:
        return np.zeros(1, dtype=np.int64)
    cells = np.append(np.arange(grid.cells - 1), -1)
    return np.searchsorted(grid.cell(_just_under(edges)), cells)


def _best_layout(edge_sets: Sequence[Floats], doubles: int, typical: Sequence[float]) -> _Layout:
    """Find the cheapest grid and search. One more piece in every rule adds ``doubles`` numbers."""
    edges, count = np.concatenate(edge_sets), len(edge_sets)
    owner = np.repeat(np.arange(count), [len(own) for own in edge_sets])
    longest, under = max(map(len, edge_sets)), _just_under(edges)

    def laid_out(grid: Grid, steps: int, cost: float) -> _Layout:
        # The processor guesses a comparison right unless the row's cell holds an edge.
        cost += steps * (_READ_COST + _MISPREDICTION_COST * min(longest / grid.cells, 1))
        indexed = _READ_COST + grid.cells * count / _INDICES_PER_COST
        copied = ((grid.cells << steps) - longest) * doubles / _DOUBLES_PER_COST
        return _Layout(cost + min(indexed, copied), grid, steps, by_cell=copied < indexed)

    best = laid_out(Grid(0.0, 0.0, (0.0,), 0), longest.bit_length(), 0)
    sizes = [parts for parts in GRID_PARTS if parts * count <= _MOST_CELLS] or GRID_PARTS[:1]
    scores = np.array(typical, dtype=float)
    for shape in _shapes(np.unique(edges), scores) if longest else ():
        outside = np.mean((scores < shape.low) | (scores >= shape.high)) if len(scores) else 0
        cost = 1 + len(shape.pivots) * shape.roots + _MISPREDICTION_COST * outside
        # A pivot inside the range needs the sign of the distance too.
        cost += shape.low < shape.pivots[0] < shape.high
        if cost >= best.cost or not shape.divided(1):
            continue
        scaled, scaled_under = shape.scale(edges), shape.scale(under)
        for grid in filter(None, map(shape.divided, sizes)):
            cell = grid.cell(edges, scaled)
            # An edge at which its cell starts needs no search.
            inside = (owner * grid.cells + cell + 1)[cell == grid.cell(under, scaled_under)]
            steps = int(np.bincount(inside, minlength=1).max()).bit_length()
            best = min(best, laid_out(grid, steps, cost), key=lambda layout: layout.cost)
    return best


def _shapes(edges: Floats, typical: Floats) -> Iterator[Grid]:
    middle, ends = float(edges[len(edges) // 2]), [(float(edges[0]), float(edges[-1]))]
    # The outermost knots are often far from the rest: 0 and 1, or outliers.
    if len(edges) > 3:
        ends.append((float(edges[1]), float(edges[-2])))
    # A few cuts leave most scores outside, on a side that the processor cannot guess.
    if len(typical) and (typical.min() < edges[0] or typical.max() > edges[-1]):
        low, high = float(min(typical.min(), edges[0])), float(max(typical.max(), edges[-1]))
        ends.append((low - (high - low) / 2, high + (high - low) / 2))
    for low, high in ends:
        yield from grid_shapes(low, high, middle)


def grid_shapes(low: float, high: float, middle: float | None = None) -> Iterator[Grid]:
    """Grids that are not divided yet, with the fewest roots first."""
    yield Grid(low, high, (low,), 0)
    for roots in (1, 2, 3, 4):
        for pivots in ((low,), (high,), (low, high)):
            yield Grid(low, high, pivots, roots)
        if middle is not None:
            yield Grid(low, high, (middle,), roots)
