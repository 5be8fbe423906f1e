"""The re-ranker without Spark."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from spark_fairrank.core.errors import FairRankError, count_of, listing
from spark_fairrank.core.limits import check_group_count, check_query_sizes
from spark_fairrank.core.rows.columns import check_outputs_are_new
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.scores.queries import run_of, run_starts
from spark_fairrank.core.scores.sorting import sort
from spark_fairrank.core.scores.table import Bools, Floats, Ints
from spark_fairrank.core.signatures import arguments_of, takes
from spark_fairrank.local.columns import keys_of, numbers
from spark_fairrank.local.frames import Frame, Table, frame_of
from spark_fairrank.local.ids import Keys, lacks_id
from spark_fairrank.methods.rerank.floors import NO_GROUP, fair_ranks
from spark_fairrank.methods.rerank.settings import RerankSettings


@takes(arguments_of(RerankSettings))
def rerank(frame: Table, **settings: Any) -> Table:
    """Re-rank each query's results so that every group gets its share of the first places.

    Inside each query, every group gets its least share of the first k places, for every k. No
    other order that meets those shares has more score in any first k. It needs no fit. Under the
    default shares a small group keeps its places, and the others' shares wait for it.

    Parameters
    ----------
    frame : pandas or polars DataFrame, Arrow table, or dict of columns
        The results of whole queries.
    {settings}

    Returns
    -------
    table
        A new table of the same kind, with ``output_col`` added. The frame stays as it is.

    Examples
    --------
    >>> from spark_fairrank import datasets, local
    >>> ranked = local.rerank(
    ...     datasets.search().head(20),
    ...     group_cols=["seller"],
    ...     query_cols=["query"],
    ...     id_cols=["id"],
    ...     target_shares={"small": 0.5},
    ... )
    >>> ranked.sort_values("fair_rank")["seller"].head(4).tolist()
    ['small', 'large', 'large', 'small']
    """
    return _rerank(frame_of(frame), RerankSettings.from_mapping(settings))


def _rerank(frame: Frame, checked: RerankSettings) -> Any:
    check_outputs_are_new([checked.output_col], frame.names)
    score = checked.sign * numbers(frame.column(checked.score_col, "scoreCol"))
    group, keys = keys_of(frame, checked.group_cols, "groupCols")
    check_group_count(sum(None not in key for key in keys), checked.group_cols, in_queries=True)
    group = np.array([NO_GROUP if None in key else i for i, key in enumerate(keys)], int)[group]
    faulty = {
        Fault.SCORE: np.isnan(score),
        Fault.QUERY: lacks_id(frame, checked.query_cols, "queryCols"),
        Fault.ID: lacks_id(frame, checked.id_cols),
        Fault.GROUP: group == NO_GROUP,
    }
    for fault in checked.faults:
        if checked.handle_invalid == "error" and faulty[fault].any():
            raise FairRankError(f"Found {count_of(faulty[fault].sum())} {checked.refusal(fault)}")
    valid = np.flatnonzero(~np.any([faulty[fault] for fault in checked.faults], axis=0))
    order, query = _by_query_and_id(frame, valid, score[valid], checked)
    rows, shares = valid[order], None
    if checked.targets is not None:
        checked.check_targets(keys if len(frame) else checked.targets)
        shares = {keys.index(key): p for key, p in checked.targets.items() if key in keys}
    ranks = np.zeros(len(frame), dtype=np.int32)
    ranks[rows] = fair_ranks(query, score[rows], group[rows], shares, checked.top_k)
    output = (
        ranks if checked.handle_invalid == "error" else pd.arrays.IntegerArray(ranks, ranks == 0)
    )
    return frame.with_columns({checked.output_col: output})


def _by_query_and_id(
    frame: Frame, rows: Ints, score: Floats, settings: RerankSettings
) -> tuple[Ints, Ints]:
    """That order of the rows, and the number of each one's query in it."""
    query = Keys(frame, settings.query_cols, "queryCols").codes[rows]
    check_query_sizes(np.bincount(query), settings.query_cols)

    @cache
    def is_tied() -> Bools:
        order, in_order = sort(score, query)
        pairs = np.flatnonzero((in_order[1:] == in_order[:-1]) & (np.diff(query[order]) == 0))
        tied = np.zeros(len(order), dtype=bool)
        tied[order[pairs]] = tied[order[pairs + 1]] = True
        return tied

    order, run = np.arange(len(rows)), query
    for name in settings.id_cols:
        within, ids = sort(_sortable(frame.column(name, "idCols").iloc[rows], is_tied)[order], run)
        order, distinct = order[within], run_starts(run[within], ids)
        if len(distinct) == len(order):
            break
        run = run_of(distinct, len(order))
    else:
        row = order[distinct[np.argmax(np.diff(distinct, append=len(order)) > 1)]]
        names = (*settings.query_cols, *settings.id_cols)
        values = (str(frame.column(name, "idCols").iloc[rows[row]]) for name in names)
        raise FairRankError(f"{settings.repeated_id} {listing(values)}.")
    return order, run_of(run_starts(query[order]), len(order))


def _sortable(ids: pd.Series, is_tied: Callable[[], Bools]) -> Ints:
    """Number the ids. Those of tied rows go by value, as on Spark, and not by any categories."""
    if ids.dtype.kind == "i":
        return ids.to_numpy(dtype=np.int64)
    codes, distinct = pd.factorize(ids)
    # Sorting text is slow, and only ties need it.
    tied = np.flatnonzero(np.bincount(codes[is_tied()]))
    values, places = distinct[tied], np.arange(len(distinct), dtype=np.int64)
    # Categories have an order of their own, and only ``factorize`` sorts numbers beside text.
    is_text = isinstance(values.dtype, pd.StringDtype)
    by_value = values if is_text else pd.factorize(np.asarray(values), sort=True)[0]
    places[tied[by_value.argsort()]] = tied
    return places[codes]
