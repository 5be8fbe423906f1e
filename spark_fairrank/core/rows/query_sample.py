"""The sample for a fit inside queries, which takes each query whole or not at all."""

from dataclasses import replace

import numpy as np

from spark_fairrank.core.errors import FairRankError, listing
from spark_fairrank.core.limits import check_query_sizes
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.core.rows.screening import Screened
from spark_fairrank.core.rows.tabulation import Cells, Tabulation, query_rows, tabulate
from spark_fairrank.core.scores.queries import run_of, run_starts
from spark_fairrank.core.scores.table import LABELLED, LABELS, Floats
from spark_fairrank.core.settings import FitSettings


def sample_queries(
    cells: Cells, draws: Floats, screened: Screened, totals: Floats, settings: FitSettings
) -> Tabulation:
    """The queries with the lowest draws, until they hold ``sampleSize`` rows.

    ``cells`` are usable rows. A draw is of the query, and has bits enough to stand for it.
    ``totals`` are the strata's weights, which the table of the sample is scaled up to.
    """
    weight = cells.sums()[0]
    order = np.argsort(draws)
    starts = run_starts(draws[order])
    ends = np.append(starts[1:], len(order))
    kept = np.searchsorted(ends, settings.sample_size or len(order)) + 1
    check_query_sizes(ends[:kept] - starts[:kept], settings.queries)
    order = order[: ends[:kept][-1]]
    group, label = screened.group_of[cells.stratum], screened.label_of[cells.stratum]
    # A fixed order keeps even the last bit of a sum free of the rows' own.
    order = order[np.lexsort([key[order] for key in (weight, label, group, cells.low, draws)])]
    cells = cells.at(order)
    queries = query_rows(cells, run_of(starts[:kept], len(order)), screened)
    if len(order) == screened.usable_rows.sum():
        return replace(tabulate(cells, screened), queries=queries)

    # Several strata can spell one label in different ways.
    kind, shape = screened.group_of * len(LABELS) + screened.label_of, (len(screened.keys), -1)
    usable, size = np.flatnonzero(screened.group_of >= 0), len(screened.keys) * len(LABELS)
    whole = np.bincount(kind[usable], totals[usable], size)
    sampled = np.bincount(kind[cells.stratum], queries.weight, size)
    missed = ((whole > 0) & (sampled == 0)).reshape(shape)[:, LABELLED].any(axis=1)
    missed |= ~sampled.reshape(shape).any(axis=1)
    if names := [group_name(screened.keys[index]) for index in np.flatnonzero(missed)]:
        raise FairRankError(
            f"The sampled queries miss the positives or the negatives of {listing(names)}. "
            "Raise sampleSize, or set sampleSize=0 to take every query."
        )
    scale = whole[kind[cells.stratum]] / sampled[kind[cells.stratum]]
    data = tabulate(cells._replace(weight=queries.weight * scale), screened, sampled=True)
    return replace(data, queries=queries)
