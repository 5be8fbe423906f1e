"""From screened rows, or bins of rows, to the table that a fit or an audit reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spark_fairrank.core.rows.screening import Screened
from spark_fairrank.core.scores.table import Floats, GroupScores, Ints, ScoreTable


@dataclass(frozen=True)
class Cells:
    """Rows, or bins of rows, of known strata. ``weight`` of None means 1 each."""

    stratum: Ints
    low: Floats
    weight: Floats | None = None
    # Only bins need these.
    high: Floats | None = None
    squares: Floats | None = None


@dataclass(frozen=True)
class Tabulation:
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
        weights = np.eye(2).take(screened.label_of[cells.stratum[own]], axis=1)
        squares = None
        if cells.weight is not None:
            weight = cells.weight[own]
            squares = weights * (weight**2 if cells.squares is None else cells.squares[own])
            weights *= weight
        tops = None if cells.high is None else cells.high[own]
        groups[key] = GroupScores(cells.low[own], tops, weights, squares, int(rows[index])).sorted()
    return ScoreTable(groups)


def sum_selection(screened: Screened, stratum: Ints, terms: Sequence[Floats]) -> Floats:
    """Totals of some terms by [term, label, group]."""
    totals = np.zeros((len(terms), 2, len(screened.keys)))
    kept = screened.group_of >= 0
    for total, term in zip(totals, terms, strict=True):
        by_stratum = np.bincount(stratum, weights=term, minlength=len(kept))
        np.add.at(total, (screened.label_of[kept], screened.group_of[kept]), by_stratum[kept])
    return totals
