"""Brings each query's rows together with one shuffle, and counts inside queries for an audit."""

from collections.abc import Sequence

import numpy as np
from pyspark import cloudpickle
from pyspark.sql import DataFrame, functions

from spark_fairrank.auditing.analysis.request import Request
from spark_fairrank.core.limits import check_query_sums, query_too_large
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.tabulation import SPLIT_QUERY, places_to_count
from spark_fairrank.core.scores import counts, queries
from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.queries import QueryCounts, QueryRows, Ranked
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.expressions import looked_up, lookup_of
from spark_fairrank.methods.rerank import floors
from spark_fairrank.spark import query_tasks
from spark_fairrank.spark.first_pass import FirstPass
from spark_fairrank.spark.session import collect, require_arrow, row_errors
from spark_fairrank.spark.source import Source

# The executors then need numpy, pandas and pyarrow, but not this package.
for module in (counts, queries, floors, query_tasks):
    cloudpickle.register_pickle_by_value(module)


def by_query(frame: DataFrame, keys: Sequence[str], then: Sequence[str] = ()) -> DataFrame:
    """Ready the rows for ``query_tasks``: sorted by the query's keys, and by ``then`` inside it."""
    require_arrow(frame.sparkSession, "queryCols")
    return frame.repartition(*keys).sortWithinPartitions(*keys, *then)


def count_in_queries(
    source: Source, first_pass: FirstPass, request: Request
) -> dict[GroupKey, list[QueryCounts]]:
    """For each segment, the counts of the scores, and those after a model that moves them."""
    screened, steps, settings = first_pass.screened, source.inputs.steps, request.settings
    # Each stratum's group among those of its own segment, and its rule.
    group_of, rule_of = np.zeros((2, len(screened.rows)), dtype=np.int64)
    group_counts = []
    for segment, own in screened.by_segment():
        usable = own.group_of >= 0
        group_of[usable] = own.group_of[usable]
        if request.moving_model:
            rules = np.array([request.rule_index(segment, key) for key in own.keys], dtype=int)
            rule_of[usable] = rules[group_of[usable]]
        group_counts.append(max(len(own.keys), 1))
    stratum, scores = first_pass.stratum_sql, {"score": source.score}
    if model := request.moving_model:
        # In the user's own scores, so that ties fall as they do in a transform.
        sign = "" if settings.sign > 0 else "-"
        rule = steps.add("rule", f"{sql.array(rule_of, 'INT')}[{stratum}]")
        moved = looked_up(steps, lookup_of(model), f"({sign}{source.score})", rule)
        scores["moved"] = f"{'-' * (model.output_sign < 0)}({moved})"
    keys = {f"query_{i}": sql.stored_key(column) for i, column in enumerate(source.queries)}
    if source.segments:
        keys = {"segment": f"{sql.array(screened.segment_of, 'INT')}[{stratum}]"} | keys
    cluster = source.cluster_hash()
    columns = {"stratum": stratum, "bucket": f"CAST({cluster} & {BUCKETS - 1} AS TINYINT)"}
    if settings.cluster_cols:
        columns["cluster"] = cluster
    if source.weight:
        columns["weight"] = f"{source.weight} / {sql.double(first_pass.unit)}"
    named = (f"{text} AS {name}" for name, text in (keys | scores | columns).items())
    counted = f"{stratum} IS NOT NULL"
    if unscored := source.coded.get("unscored"):
        counted += f" AND {unscored.sql} IS NULL"
    rows = source.inputs.frame().where(counted).selectExpr(*named)

    places = places_to_count(settings)
    nothing = QueryRows(*np.zeros((6, 0), dtype=np.int64))
    empty = {count: Ranked(nothing, count).counts(None, places) for count in set(group_counts)}
    starts = np.cumsum([0, *(len(scores) * empty[n].flattened().size for n in group_counts)])
    check_query_sums(int(starts[-1]))
    task = query_tasks.Counting(
        list(scores),
        list(keys),
        query_tasks.Strata(screened.segment_of, group_of, screened.label_of),
        group_counts,
        starts,
        settings.top_k,
        places,
        query_too_large(settings.query_cols),
        SPLIT_QUERY,
    )
    parts = by_query(rows, list(keys)).mapInArrow(
        lambda batches: task.run(batches), "position long, total double"
    )
    summed = parts.groupBy("position").agg(functions.sum("total").alias("total"))
    with row_errors():
        found = collect(summed, "count inside queries")
    totals = np.split(np.bincount(found["position"], found["total"], starts[-1]), starts[1:-1])
    query_counts = [
        list(map(empty[count].filled, np.split(own, len(scores))))
        for count, own in zip(group_counts, totals, strict=True)
    ]
    first_pass.check_total(sum(own[0].rows.sum() for own in query_counts))
    return dict(zip(screened.segments, query_counts, strict=True))
