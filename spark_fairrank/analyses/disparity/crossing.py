"""Finds where categories act together, or change what a number does, as in a table of prices."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.least_squares import reciprocals
from spark_fairrank.analyses.disparity.rowwise.bases import Bent, Slope
from spark_fairrank.analyses.disparity.rowwise.design import Categories
from spark_fairrank.analyses.disparity.rowwise.rows import Bools, Rows
from spark_fairrank.core.scores.table import Floats, sums_by

# With so many rows in a cell, allowing for it costs next to nothing, and needs no evidence.
_ROWS_PER_CELL = 50
# Otherwise it must stand out by so many standard errors, and hold this share of what is left.
_CLEAR, _MATERIAL = 2.5, 0.01
# Every narrow level has a sum with every other column.
_MOST_NARROW, _MOST_SLOPES = 800, 8
# A value that so many rows have can have a price of its own, as a day's market rate has.
_HEAP_ROWS = 5
# So many of the largest groups get slopes of their own, and the others share one.
_LARGEST = 3


class Residuals(NamedTuple):
    """Of the modelled rows, under a fit in which the controls only add up. All others have 0."""

    weighted: Floats
    variances: Floats
    # What the variances would be if every residual were of the usual size.
    usual: Floats
    rows: float

    def stray(self, categories: Categories, rows: Rows) -> float:
        """Return how far past chance the cells' means lie from 0, or 0 unless that is clear."""
        codes = categories.factor(rows).codes
        sums, *both = (sums_by(codes, own) for own in (self.weighted, self.variances, self.usual))
        # A cell in which every decision agrees shows too little spread.
        variances = np.max(both, axis=0)
        cells = np.count_nonzero(variances)
        excess = sums**2 @ reciprocals(variances) - cells
        clear = excess > max(_CLEAR * np.sqrt(2 * cells), _MATERIAL * self.rows)
        return round(float(excess), 6) if clear else 0.0


def crossed(basis: Bent, rows: Rows, residuals: Residuals) -> Bent:
    """Cross the widest control with others, and give cells to other pairs and heaps that stray."""
    narrow, wide, needed = list(basis.categories), basis.wide, []
    left = [own.places[0] for own in narrow]
    room = _MOST_NARROW - sum(len(own.seen) for own in narrow)
    singles, fits = list(left), wide is not None and len(wide.seen) <= room
    while wide and left:
        joint = [Categories.of(rows, *wide.places, place) for place in left]
        strays = [residuals.stray(own, rows) for own in joint]
        best = max(range(len(left)), key=lambda at: (strays[at], -len(joint[at].seen)))
        if not (
            strays[best] or (fits and _ROWS_PER_CELL * len(joint[best].seen) <= residuals.rows)
        ):
            break
        del left[best]
        if len(joint[best].seen) > len(wide.seen):
            wide = joint[best]
            needed += [wide] * bool(strays[best])
    if basis.wide and wide is not basis.wide and fits:
        # A cell that the reference group lacks then still has its two main effects.
        narrow, room = [*narrow, basis.wide], room - len(basis.wide.seen)
    pairs = [
        Categories.of(rows, *pair)
        for pair in combinations(singles[-12:], 2)
        if set(pair) & set(left)
    ]
    heaps = filter(
        None, (_heaps(rows, place, len(own.knots)) for place, own in enumerate(basis.bends))
    )
    found = [(residuals.stray(own, rows), own) for own in (*pairs, *heaps)]
    for stray, own in sorted(found, key=lambda each: -each[0]):
        if stray and len(own.seen) <= room:
            narrow, room = [*narrow, own], room - len(own.seen)
            needed += [own] * (not own.of_number)
    return basis._replace(categories=narrow, wide=wide, needed=tuple(needed))


def _heaps(rows: Rows, place: int, knots: int) -> Categories | None:
    every = Categories((place,), rows.group[:0], of_number=True)
    keys, codes = np.unique(every.keys(rows), return_inverse=True)
    counts = sums_by(codes, rows.copies * ~np.isnan(rows.numbers[place]))
    most = np.argsort(-counts, kind="stable")[: _MOST_NARROW - 50]
    seen = np.sort(keys[most[counts[most] >= _HEAP_ROWS]])
    return every._replace(seen=seen) if len(seen) and len(keys) > knots else None


def with_slopes(
    basis: Bent, lines: Floats, rows: Rows, modelled: Bools, residuals: Residuals
) -> Bent:
    """Let a number's slope differ by category, just as a group's distance in that number does.

    No other pattern of slopes can move the estimate, so one column does for one in each category.
    """
    sizes, mass, found = sums_by(rows.group, rows.copies * ~modelled), rows.mass, []
    largest = np.argsort(-sizes, kind="stable")[:_LARGEST]
    sides = [*(rows.group == own for own in largest), ~np.isin(rows.group, largest)]
    sides = [own * mass for side in sides if (own := side & ~modelled).any()]
    theirs, per_row = mass * modelled, mass @ modelled / residuals.rows
    for place in rows.category_places:
        categories = Categories.of(rows, place)
        factor = categories.factor(rows)
        centres = factor.sums(lines, theirs) * reciprocals(
            sums_by(factor.codes, theirs, factor.levels)
        )
        for number, (line, own) in enumerate(zip(lines, centres, strict=True)):
            apart = line - own[factor.codes]
            spread = sums_by(factor.codes, theirs * apart**2, factor.levels)
            if np.count_nonzero(spread > 1e-9 * per_row) < 2:
                continue
            for side in sides:
                pattern = sums_by(factor.codes, side * apart, factor.levels) * (
                    spread > 1e-9 * per_row
                )
                pattern /= spread + _HEAP_ROWS * per_row
                pattern -= np.average(pattern, weights=spread)
                if (size := np.sqrt(pattern**2 @ spread / theirs.sum())) < 1e-9:
                    continue
                values = pattern[factor.codes] * apart
                z = abs(values @ residuals.weighted) / (
                    np.sqrt(values**2 @ residuals.variances) or 1
                )
                is_cheap = _ROWS_PER_CELL * len(categories.seen) <= residuals.rows
                found.append(
                    (
                        round(z, 6),
                        is_cheap,
                        Slope(basis.mains + number, categories, own, pattern / size),
                    )
                )
    # A sample's pattern is mostly its own noise, and would only unsettle the weights.
    few = rows.chance is None and sum(is_cheap for _, is_cheap, _ in found) <= _MOST_SLOPES
    chosen = [
        own
        for z, is_cheap, own in sorted(found, key=lambda each: -each[0])
        if z > _CLEAR or (is_cheap and few)
    ]
    return basis._replace(slopes=tuple(chosen[:_MOST_SLOPES]))
