"""From screened rows, or bins of rows, to the table that a fit or an audit reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spark_fairrank.core.screening import Screened
from spark_fairrank.core.table import Floats, GroupScores, Ints, ScoreTable


@dataclass(frozen=True)
class Cells:
    """Rows, or bins of rows, of known strata. ``weight`` of None means 1 each."""

    stratum: Ints
    low: Floats
    high: Floats
    weight: Floats | None = None
    squares: Floats | None = None


@dataclass(frozen=True)
class Calibration:
    """What a fit or an audit reads. ``sampled_rows`` is None when the table holds every row.

    ``selection`` has an audited decision d's sums of wd, w²d and w²d², as ``sum_selection`` gives.
    """

    table: ScoreTable
    left_out: dict[str, int]
    sampled_rows: int | None = None
    selection: Floats | None = None


def tabulate(cells: Cells, screened: Screened) -> ScoreTable:
    group_of = screened.group_of.astype(np.int16)[cells.stratum]
    order = np.argsort(group_of, kind="stable")
    bounds = np.cumsum(np.bincount(group_of + 1, minlength=len(screened.keys) + 1))
    rows = np.bincount(screened.group_of + 1, weights=screened.rows)[1:]
    groups = {}
    for index, key in enumerate(screened.keys):
        own = order[bounds[index] : bounds[index + 1]]
        is_positive = screened.positive[cells.stratum[own]]
        low = cells.low[own]
        high = low if cells.high is cells.low else cells.high[own]
        weights = squares = (is_positive, 1 - is_positive)
        if cells.weight is not None:
            weight = cells.weight[own]
            square = weight**2 if cells.squares is None else cells.squares[own]
            weights = (weight * weights[0], weight * weights[1])
            squares = (square * squares[0], square * squares[1])
        unsorted = GroupScores(low, high, *weights, *squares, int(rows[index]))
        groups[key] = GroupScores.from_cells(unsorted)
    return ScoreTable(groups)


def sum_selection(screened: Screened, stratum: Ints, terms: Sequence[Floats]) -> Floats:
    """Totals of some terms by [group, negative or positive, term]."""
    slots = np.where(screened.group_of >= 0, 2 * screened.group_of + screened.positive + 1, 0)
    slot_of, size = slots.astype(np.int64)[stratum], 2 * len(screened.keys) + 1
    sums = [np.bincount(slot_of, weights=term, minlength=size)[1:] for term in terms]
    return np.column_stack(sums).astype(float).reshape(len(screened.keys), 2, len(terms))
