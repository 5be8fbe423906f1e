"""Laying out a Lookup, on the grid that suits its knots."""

from collections.abc import Iterator, Sequence

import numpy as np

from spark_fairrank.core.rules import Pieces
from spark_fairrank.core.rules.lookup import Grid, Lookup
from spark_fairrank.core.scores.table import Floats

_MOST_CELLS = 2**17
# Sharing edges costs two more reads a row, which pays once the arrays outgrow the cache.
_SHARE_FROM = 8192
# Costs are in square roots a row. A large grid is slow to plan, to ship and to keep in the cache.
_STEP_COST = 4.0
_CELLS_PER_COST = 16384


def plan_lookup(rules: Sequence[Pieces], sign: float = 1.0) -> Lookup:
    shared = sum(len(rule.edges) for rule in rules) > _SHARE_FROM
    sets: dict[object, tuple[int, Pieces]] = {}
    set_of = np.array(
        [
            sets.setdefault(rule.edges.tobytes() if shared else index, (len(sets), rule))[0]
            for index, rule in enumerate(rules)
        ]
    )
    owners = [rule for _, rule in sets.values()]
    grid, steps = _best_grid([rule.edges for rule in owners])
    padding = 2**steps

    def flat(arrays: Sequence[Floats], fill: float) -> Floats:
        return np.concatenate([np.append(array, np.full(padding, fill)) for array in arrays])

    def starts(pieces: Sequence[Pieces]) -> np.ndarray:
        return np.cumsum([0] + [len(rule.levels) + padding for rule in pieces[:-1]])

    first = [
        start + np.searchsorted(grid.cell(rule.edges), np.arange(grid.cells))
        for start, rule in zip(starts(owners), owners, strict=True)
    ]
    sloped = any(rule.slopes.any() for rule in rules)
    return Lookup(
        sign,
        grid,
        strides=tuple(2**step for step in reversed(range(steps))),
        edge_sets=set_of * grid.cells,
        shifts=None if len(owners) == len(rules) else starts(rules) - starts(owners)[set_of],
        first=np.concatenate(first),
        edges=flat([rule.anchors for rule in owners], np.inf),
        levels=flat([rule.levels for rule in rules], 0),
        slopes=flat([rule.slopes for rule in rules], 0) if sloped else None,
    )


def _best_grid(edge_sets: Sequence[Floats]) -> tuple[Grid, int]:
    """The grid that is cheapest together with the search steps that its fullest cell needs."""
    edges = np.concatenate(edge_sets)
    owner = np.repeat(np.arange(len(edge_sets)), [len(own) for own in edge_sets])
    longest = max(map(len, edge_sets))
    best, best_steps = Grid(0.0, 0.0, (0.0,), 0, 0.0, 0.0, 1), longest.bit_length()
    best_cost = _STEP_COST * best_steps
    sizes = {min(cells, _MOST_CELLS // len(edge_sets)) for cells in (256, 1024, 4096, 16384)}
    for shape in _shapes(np.unique(edges)) if longest > 3 else ():
        with np.errstate(all="ignore"):
            origin, end = shape.scale(np.array([shape.low, shape.high]))
            positions = shape.scale(edges) - origin
            factors = {cells: (cells - 0.5) / (end - origin) for cells in sorted(sizes)}
        for cells, factor in factors.items():
            if not 0 < factor < np.inf:
                continue
            fullest = np.bincount(owner * cells + (positions * factor).astype(np.intp)).max()
            steps = int(fullest).bit_length()
            size_cost = cells * len(edge_sets) / _CELLS_PER_COST
            cost = _STEP_COST * steps + 1 + len(shape.pivots) * shape.roots + size_cost
            if cost < best_cost:
                best = shape._replace(origin=float(origin), factor=float(factor), cells=cells)
                best_steps, best_cost = steps, cost
    return best, best_steps


def _shapes(edges: Floats) -> Iterator[Grid]:
    # The outermost knots are often far from the rest: 0 and 1, or outliers.
    for low, high in ((edges[0], edges[-1]), (edges[1], edges[-2])):
        yield from grid_shapes(float(low), float(high), float(np.median(edges)))


def grid_shapes(low: float, high: float, middle: float) -> Iterator[Grid]:
    """Grids that have no cells yet, with the fewest roots first."""
    yield Grid(low, high, (low,), 0, 0.0, 0.0, 0)
    for roots in (1, 2, 3, 4):
        for pivots in ((low,), (high,), (low, high), (middle,)):
            yield Grid(low, high, pivots, roots, 0.0, 0.0, 0)
