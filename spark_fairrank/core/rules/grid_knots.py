"""Moving the knots of score maps onto a grid, where an engine needs no search to find a piece."""

from collections.abc import Iterator, Sequence

import numpy as np

from spark_fairrank.core.rules.lookup import Grid
from spark_fairrank.core.rules.lookup_plan import GRID_PARTS, grid_shapes
from spark_fairrank.core.rules.score_map import ScoreMap
from spark_fairrank.core.scores.table import Floats, GroupScores

# The most that a fit gives up for a grid.
MOST_AUC_LOST = 0.0001
# One more square root a row must spread the knots this much more evenly.
_GAIN_PER_ROOT = 1.05
# A finer grid is no quicker than a search.
_MOST_KNOTS = 512


def on_grids(
    maps: Sequence[ScoreMap], groups: Sequence[GroupScores], sign: float, max_knots: int
) -> Iterator[list[ScoreMap]]:
    """Yield nearly the same maps on ever finer grids. The caller must judge each.

    No grid has over twice the knots of the longest map, or merges more of a group's scores.
    A ``max_knots`` of 0 asks for the maps as they were found, and gets no grid.
    """
    # A cell starts at its lowest score, as the engines see the scores.
    stored = [each.oriented(sign) for each in maps]
    longest = max(len(each.scores) for each in stored)
    sizes = [parts for parts in GRID_PARTS if parts < min(2 * longest, max_knots, _MOST_KNOTS)]
    if not sizes or not (finest := _evenest_grid(stored, sizes[-1])):
        return
    starts = _cell_starts(finest, sizes[-1])
    distinct = [len(group.mapped(each)) for group, each in zip(groups, maps, strict=True)]
    for parts in sizes:
        knots = np.unique(np.append(starts[:: sizes[-1] // parts], finest.high))
        moved = [_through(each, knots).oriented(sign) for each in stored]
        kept = (len(group.mapped(each)) for group, each in zip(groups, moved, strict=True))
        if all(after >= before for after, before in zip(kept, distinct, strict=True)):
            yield moved


def _evenest_grid(maps: Sequence[ScoreMap], parts: int) -> Grid | None:
    """The knots lie where the rows are, so they show which scale spreads the rows."""
    knots = np.concatenate([each.scores for each in maps])
    shapes = grid_shapes(float(knots.min()), float(knots.max()))

    def crowding(grid: Grid) -> float:
        counts = np.bincount(grid.cell(knots))
        return float(counts @ counts * _GAIN_PER_ROOT ** (len(grid.pivots) * grid.roots))

    return min(filter(None, (shape.divided(parts) for shape in shapes)), key=crowding, default=None)


def _cell_starts(grid: Grid, parts: int) -> Floats:
    """Find the lowest double in each part of the range, by bisection over the doubles in order."""

    def flipped(bits: np.ndarray) -> np.ndarray:
        return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)

    cells = np.arange(1, parts)
    ends = flipped(np.array([grid.low, grid.high]).view(np.int64))
    under, start = np.repeat(ends[:, None], len(cells), axis=1)
    while (start - 1 > under).any():
        middle = (under >> 1) + (start >> 1) + (under & start & 1)
        reached = grid.cell(flipped(middle).view(float)) >= cells
        under, start = np.where(reached, under, middle), np.where(reached, middle, start)
    return np.append(grid.low, flipped(start).view(float))


def _through(original: ScoreMap, knots: Floats) -> ScoreMap:
    if len(original.scores) == 0:
        return original
    levels = original(knots)
    # Rounding can leave close knots level. The ends stay, since they may be bounds.
    rising = np.append(True, levels[1:] > levels[:-1]) & (levels < levels[-1])
    rising[-1] = True
    return ScoreMap(knots[rising], levels[rising])
