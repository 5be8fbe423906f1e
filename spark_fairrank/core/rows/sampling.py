"""The sample of a fit: stratified by group and label, with small strata kept whole."""

from typing import Any

import numpy as np

from spark_fairrank.core.errors import FairRankError, in_segment
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.coin import draw_prefix, spark_hash
from spark_fairrank.core.rows.query_sample import sample_queries
from spark_fairrank.core.rows.screening import Screened
from spark_fairrank.core.rows.tabulation import Cells, Tabulation, by_segment, tabulate
from spark_fairrank.core.scores.sorting import sort
from spark_fairrank.core.scores.table import Floats, Ints
from spark_fairrank.core.settings import FitSettings

# Rows that share an id are taken together, and may overfill a quota this many times.
MOST_OVERFILL = 2


def generator_seed(seed: int) -> int:
    """For draws without ids. Data made from the plain seed would correlate with its draws."""
    return spark_hash([draw_prefix("sample", seed)]) >> 2


def quotas(screened: Screened, sample_size: int) -> Ints:
    """Rows to take from each stratum: an equal share, and what small strata leave to the rest.

    Every segment has ``sample_size`` rows to share out.
    """
    rows, quota = screened.usable_rows, np.zeros(len(screened.rows), dtype=np.int64)
    for members in screened.segments.values():
        quota[members] = _shared_out(rows[members], sample_size)
    return quota


def _shared_out(rows: Ints, sample_size: int) -> Ints:
    if sample_size == 0 or rows.sum() <= sample_size:
        return rows
    ascending = np.sort(rows)
    shares = (sample_size - (np.cumsum(ascending) - ascending)) // np.arange(len(rows), 0, -1)
    return np.minimum(rows, max(shares[np.argmax(ascending > shares)], 1))


def sampled_table(
    cells: Cells, draws: Floats, screened: Screened, totals: Floats, settings: FitSettings
) -> Tabulation:
    """From rows that include those with the lowest draws. ``totals`` are the strata's weights."""

    def read(segment: GroupKey, own: Screened, rows: Any) -> Tabulation:
        with in_segment(segment):
            if settings.queries:
                return sample_queries(cells.at(rows), draws[rows], own, totals, settings)
            quota = quotas(own, settings.sample_size)
            if (quota == own.usable_rows).all():
                return tabulate(cells.at(rows), own)
            taken = _take_lowest(cells.at(rows), draws[rows], quota, totals)
            return tabulate(taken, own, sampled=True)

    return by_segment(cells.stratum, screened, read)


def _take_lowest(cells: Cells, draws: Floats, quota: Ints, stratum_weights: Floats) -> Cells:
    """Each stratum's rows with the lowest draws, reweighted to stand for the whole stratum."""
    cells, draws = _candidates(cells, draws, quota)
    weight = np.ones(len(draws)) if cells.weight is None else cells.weight
    order, in_order = sort(draws, cells.stratum)
    if (np.diff(in_order) == 0).any():
        # Rows that share an id share a draw; their values settle the order of the sums.
        order = np.lexsort((weight, cells.low, draws, cells.stratum))
    stratum = cells.stratum[order]
    first = np.searchsorted(stratum, np.arange(len(quota)))
    # A row counts as the first of those with its draw: cutting them by score would bias the sample.
    opens = (np.diff(draws[order], prepend=-1) != 0) | (np.diff(stratum, prepend=-1) != 0)
    place = np.maximum.accumulate(np.where(opens, np.arange(len(order)), 0)) - first[stratum]
    taken = order[place < quota[stratum]]
    stratum, weight = cells.stratum[taken], weight[taken]
    sampled = np.bincount(stratum, weights=weight, minlength=len(quota))
    overfull = np.bincount(stratum, minlength=len(quota)) > MOST_OVERFILL * (quota + 20)
    if overfull.any() or (sampled[quota > 0] == 0).any():
        raise uneven_ids_error()
    return cells.at(taken)._replace(weight=weight * (stratum_weights[stratum] / sampled[stratum]))


def _candidates(cells: Cells, draws: Floats, quota: Ints) -> tuple[Cells, Floats]:
    """Drop the rows whose draws are too high to be taken, which spares sorting them."""
    rows = np.bincount(cells.stratum, minlength=len(quota))
    kept = np.flatnonzero(draws < (1.1 * (quota + 100) / np.maximum(rows, 1)).take(cells.stratum))
    is_enough = np.bincount(cells.stratum[kept], minlength=len(quota)) >= np.minimum(quota, rows)
    return (cells.at(kept), draws[kept]) if is_enough.all() else (cells, draws)


def uneven_ids_error() -> FairRankError:
    return FairRankError(
        "idCols take too few distinct values to draw a sample by. Name columns that identify a "
        "row, or set sampleSize=0 to count every row."
    )
