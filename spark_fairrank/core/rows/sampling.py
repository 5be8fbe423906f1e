"""The calibration sample: stratified by group and label, with small strata kept whole."""

import numpy as np

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.coin import draw_prefix, spark_hash
from spark_fairrank.core.rows.screening import Screened
from spark_fairrank.core.rows.tabulation import Cells
from spark_fairrank.core.scores.table import Floats, Ints

# Rows that share an id are taken together, and may overfill a quota this many times.
MOST_OVERFILL = 2


def generator_seed(seed: int) -> int:
    """For draws without ids. Data made from the plain seed would correlate with its draws."""
    return spark_hash([draw_prefix("sample", seed)]) >> 2


def quotas(screened: Screened, sample_size: int) -> Ints:
    """Rows to take from each stratum: an equal share, and what small strata leave to the rest."""
    rows = screened.usable_rows
    if sample_size == 0 or rows.sum() <= sample_size:
        return rows
    ascending = np.sort(rows)
    shares = (sample_size - (np.cumsum(ascending) - ascending)) // np.arange(len(rows), 0, -1)
    return np.minimum(rows, max(shares[np.argmax(ascending > shares)], 1))


def take_lowest(cells: Cells, draws: Floats, quota: Ints, stratum_weights: Floats) -> Cells:
    """Each stratum's rows with the lowest draws, reweighted to stand for the whole stratum."""
    weight = np.ones(len(draws)) if cells.weight is None else cells.weight
    order = np.argsort(draws)
    if (np.diff(draws[order]) == 0).any():
        # Rows that share an id share a draw; their values settle the order of the sums.
        order = np.lexsort((weight, cells.low, draws))
    order = order[np.argsort(cells.stratum[order].astype(np.int16), kind="stable")]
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


def uneven_ids_error() -> FairRankError:
    return FairRankError(
        "idCols take too few distinct values to draw a sample by. Name columns that identify a "
        "row, or set sampleSize=0 to count every row."
    )
