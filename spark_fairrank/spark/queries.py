"""Brings each query's rows together with one shuffle, and counts inside queries for an audit."""

import numpy as np
from pyspark import cloudpickle
from pyspark.sql import DataFrame, Window, functions

from spark_fairrank.analyses.audit.query_plan import QueryPlan
from spark_fairrank.analyses.audit.request import Request
from spark_fairrank.core.limits import check_query_sums, query_too_large
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.scores import counts, queries, query_counter, query_counts, sorting
from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.query_counts import QueryCounts
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.expressions import looked_up, lookup_of
from spark_fairrank.methods.rerank import floors
from spark_fairrank.spark import query_batches, query_tasks
from spark_fairrank.spark.first_pass import FirstPass, stratum_among
from spark_fairrank.spark.query_batches import SIZE, Order
from spark_fairrank.spark.session import collect, require_arrow, row_errors, runs_spark_plans
from spark_fairrank.spark.source import Source

# The executors then need numpy, pandas and pyarrow, but not this package.
_SCORES = counts, sorting, queries, query_counts, query_counter
for module in (*_SCORES, floors, query_batches, query_tasks):
    cloudpickle.register_pickle_by_value(module)


def by_query(
    frame: DataFrame, apart: list[str], keys: list[str], then: list[str], size: str
) -> DataFrame:
    """Partition by ``apart``, and sort by the ``keys`` of a query or cluster, and by ``then``.

    Another engine than Spark's may drop a sort that it sees no use for, or cut a partition short.
    There a window needs the sort, and adds each one's ``size`` for the task to check.
    """
    frame = frame.repartition(*apart)
    if not runs_spark_plans(frame.sparkSession):
        window = Window.partitionBy(*apart).orderBy(*(keys[len(apart) :] or then or keys))
        # A query is the whole window or, where it has more keys, the rows that tie on those.
        ends = (Window.unboundedPreceding, Window.unboundedFollowing) if keys == apart else (0, 0)
        window = window.rangeBetween(*ends)
        frame = frame.select("*", functions.count(keys[0]).over(window).alias(size))
    return frame.sortWithinPartitions(*keys, *then)


def count_in_queries(
    source: Source, first_pass: FirstPass, request: Request
) -> dict[GroupKey, list[QueryCounts]]:
    """For each segment, the counts of the scores, and those after a model that moves them."""
    settings, plan = request.settings, QueryPlan(first_pass.screened, request)
    stratum, score = _stratum_and_score(source, first_pass, plan)
    steps, scores = source.inputs.steps, {"score": score}
    if model := request.moving_model:
        # In the user's own scores, so that ties fall as they do in a transform.
        sign = "" if settings.sign > 0 else "-"
        rule = steps.add("rule", steps.item(plan.rule, "INT", stratum))
        moved = looked_up(steps, lookup_of(model), f"({sign}{score})", rule)
        scores["moved"] = f"{'-' * (model.output_sign < 0)}({moved})"
    # A query's rows in different scopes of one run then follow each other, and so can be noticed.
    apart = {"run": steps.item(plan.run, "INT", stratum)} if plan.run.max() > 0 else {}
    apart |= {f"query_{i}": sql.stored_key(column) for i, column in enumerate(source.queries)}
    keys = apart | ({"scope": steps.item(plan.scope, "INT", stratum)} if plan.may_span else {})
    columns = {"stratum": stratum} | _columns(source, first_pass, request)
    named = (f"{text} AS {name}" for name, text in (keys | scores | columns).items())
    rows = source.inputs.frame().where(f"{stratum} IS NOT NULL").selectExpr(*named)

    sizes = plan.counter.group_counts
    empty = {groups: plan.counter.of_no_rows(groups) for groups in set(sizes)}
    starts = np.cumsum([0, *(empty[n].flattened().size for n in sizes for _ in scores)])
    check_query_sums(int(starts[-1]))
    order = Order(list(keys), [], query_too_large(settings.query_cols))
    task = query_tasks.Counting(
        order, list(scores), list(columns), plan.counter, starts, plan.interleaved
    )
    require_arrow(rows.sparkSession, "queryCols")
    parts = by_query(rows, list(apart), list(keys), [], SIZE).mapInArrow(
        lambda batches: task.run(batches), "position long, total double"
    )
    summed = parts.groupBy("position").agg(functions.sum("total").alias("total"))
    with row_errors():
        found = collect(summed, "count inside queries")
    *flat, spanning = np.split(
        np.bincount(found["position"], found["total"], starts[-1]), starts[1:]
    )
    if spanning.any():
        plan.warn_of_spanning()
    slots = [
        list(map(empty[groups].filled, flat[slot * len(scores) : (slot + 1) * len(scores)]))
        for slot, groups in enumerate(sizes)
    ]
    first_pass.check_total(sum(s[0].rows.sum() for s in slots[: len(first_pass.screened.segments)]))
    return plan.by_segment(slots)


def _stratum_and_score(source: Source, first_pass: FirstPass, plan: QueryPlan) -> tuple[str, str]:
    """The stratum is null for a row that takes no part."""
    add, hashes = source.inputs.steps.add, first_pass.hashes
    weighty = stratum_among(source, hashes, plan.read & ~plan.weightless)
    if not (plan.read & plan.weightless).any():
        return weighty, source.score
    weightless = stratum_among(source, hashes, plan.read & plan.weightless, Fault.ZERO_WEIGHT)
    has_query = " AND ".join(map(sql.has_text, source.queries))
    stratum = add("stratum", f"coalesce({weighty}, IF({has_query}, {weightless}, NULL))")
    return stratum, add("score", f"IF({source.fault} = 0, {source.score}, 0D)")


def _columns(source: Source, first_pass: FirstPass, request: Request) -> dict[str, str]:
    cluster = source.cluster_hash()
    columns = {
        "bucket": f"CAST({cluster} & {BUCKETS - 1} AS TINYINT)",
        "weight": source.weight and f"{source.weight} / {sql.double(first_pass.unit)}",
        "copies": source.copies,
        "gain": source.grade and f"coalesce({source.grade}, 0D)",
        "cluster": cluster if request.settings.cluster_cols else None,
    }
    return {name: text for name, text in columns.items() if text}
