"""The counts inside queries of an audit without Spark."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd

from spark_fairrank.analyses.audit.query_plan import QueryPlan
from spark_fairrank.analyses.audit.request import Request
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import check_query_sizes
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.screening import Screened
from spark_fairrank.core.rows.tabulation import Cells
from spark_fairrank.core.scores.queries import mapped
from spark_fairrank.core.scores.query_counts import QueryCounts
from spark_fairrank.core.scores.table import Ints
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.local.columns import numbers
from spark_fairrank.local.frames import Frame
from spark_fairrank.local.ids import Keys, lacks_id


def count_in_queries(
    frame: Frame, cells: Cells, screened: Screened, request: Request
) -> dict[GroupKey, list[QueryCounts]]:
    """For each segment, the counts of the scores, and those after a model that moves them."""
    settings, plan = request.settings, QueryPlan(screened, request)
    keys, read = Keys(frame, settings.queries, "queryCols"), plan.read.take(cells.stratum)
    read &= ~lacks_id(frame, settings.queries, "queryCols")
    rows: Any = slice(None) if read.all() else np.flatnonzero(read)
    columns = {name: values[rows] for name, values in _columns(frame, cells, settings).items()}
    stratum = columns["stratum"]

    def numbered(apart: Ints) -> Ints:
        if read.all() and not np.ptp(apart):
            return keys.codes
        return pd.factorize(apart[stratum] * keys.count + keys.codes[rows], sort=True)[0]

    query = numbered(plan.scope)
    check_query_sizes(np.bincount(query), settings.queries)
    if plan.may_span and numbered(plan.run).max() < query.max():
        plan.warn_of_spanning()
    scores = [cells.low[rows]]
    if model := request.moving_model:
        # In the user's own scores, so that ties fall as they do in a transform.
        moved = mapped(settings.sign * scores[0], plan.rule[stratum], model.all_rules)
        scores.append(model.output_sign * moved)
    counted = plan.counter.run(query, scores, columns, _refuse, not settings.segment_cols)
    found = {(slot, stage): counts for slot, stage, counts in counted}
    return plan.by_segment(
        [
            [found.get((slot, n)) or plan.counter.of_no_rows(groups) for n in range(len(scores))]
            for slot, groups in enumerate(plan.counter.group_counts)
        ]
    )


def _columns(frame: Frame, cells: Cells, settings: AuditSettings) -> dict[str, np.ndarray]:
    assert cells.bucket is not None
    columns = {"stratum": cells.stratum, "bucket": cells.bucket, "weight": cells.sums()[0]}
    if settings.query_weight_col:
        columns["copies"] = numbers(frame.column(settings.query_weight_col, "queryWeightCol"))
    if settings.label_col and settings.positive_from is not None:
        columns["gain"] = np.nan_to_num(numbers(frame.column(settings.label_col, "labelCol")))
    if settings.cluster_cols:
        columns["cluster"] = Keys(frame, settings.cluster_cols, "clusterCols").codes
    return columns


def _refuse(message: str) -> NoReturn:
    raise FairRankError(message)
