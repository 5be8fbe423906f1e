"""Finds the categories, ranges and patterns of nulls that hold almost no reference rows."""

import numpy as np

from spark_fairrank.analyses.disparity.bending import quantiles_at, width_of
from spark_fairrank.analyses.disparity.rowwise.bases import Bent
from spark_fairrank.analyses.disparity.rowwise.design import Categories
from spark_fairrank.analyses.disparity.rowwise.overlap import Overlap, Range, patterns_of
from spark_fairrank.analyses.disparity.rowwise.rows import Rows
from spark_fairrank.core.scores.table import Bools, Floats, Ints, sums_by

# So few reference rows cannot stand in for so many times their number of other rows.
_FEW_ROWS, _MOST_STOOD_FOR = 5, 10
# A reference value reaches this share of its number's width, or of its distance from the median.
_REACH, _REACH_IN_TAIL = 0.25, 0.1


def overlap_of(basis: Bent, rows: Rows, theirs: Bools) -> Overlap:
    """``theirs`` marks the rows of the reference group."""
    others, own = sums_by(theirs, rows.copies, 2)
    most = _MOST_STOOD_FOR * max(others / own, 1)

    def lacking(codes: Ints, count: int) -> tuple[Bools, Bools]:
        """Mark the cells with no reference row, and those with too few for their other rows."""
        rest, held = sums_by(codes + theirs * count, rows.copies, 2 * count).reshape(2, count)
        return held == 0, (held < _FEW_ROWS) & (rest >= most * np.maximum(held, 1))

    ranges = []
    for values, (knots, *_) in zip(rows.numbers, basis.bends, strict=True):
        # The last cell is that of the missing values.
        cell = np.where(np.isnan(values), len(knots), np.searchsorted(knots, values, "right") - 1)
        empty, thin = lacking(cell, len(knots) + 1)
        ends = np.append(knots, np.nextafter(knots[-1], np.inf))
        cells = np.column_stack([ends[:-1], ends[1:]])[thin[:-1]]
        held = theirs & ~np.isnan(values)
        # Many rows past the last reference value would all be compared with that one row.
        low, high = values[held].min(initial=np.inf), values[held].max(initial=-np.inf)
        tails = np.array([[-np.inf, low], [np.nextafter(high, np.inf), np.inf]])
        crowded = np.array([rows.copies @ (values < low), rows.copies @ (values > high)]) >= most
        holes = np.vstack([cells, tails[crowded], _far_from(values[held], rows.copies[held])])
        ranges.append(Range(holes, bool(empty[-1] or thin[-1])))
    each = (*(Categories.of(rows, place) for place in rows.category_places), *basis.needed)
    categories = [(own, np.logical_or(*lacking(*own.factor(rows)))) for own in each]
    patterns, codes = np.unique(patterns_of(rows.numbers), return_inverse=True)
    return Overlap(ranges, categories, patterns[lacking(codes, len(patterns))[1]])


def _far_from(values: Floats, copies: Floats) -> Floats:
    """Return the stretches that no reference value reaches, by [hole, end]."""
    distinct, codes = np.unique(values, return_inverse=True)
    if not len(distinct):
        return np.array([[-np.inf, np.inf]])
    middle = distinct[quantiles_at(sums_by(codes, copies), [0.5])]
    reach = np.maximum(_REACH * width_of(distinct), _REACH_IN_TAIL * abs(distinct - middle))
    lows = np.append(-np.inf, np.nextafter(distinct + reach, np.inf))
    holes = np.column_stack([lows, np.append(distinct - reach, np.inf)])
    return holes[holes[:, 0] < holes[:, 1]]
