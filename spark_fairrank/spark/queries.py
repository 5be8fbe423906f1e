"""Brings each query's rows together with one shuffle, and tallies them for an audit."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pyspark import cloudpickle
from pyspark.sql import DataFrame, functions

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import query_too_large
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.tabulation import SPLIT_QUERY, moving_rules, places_to_count
from spark_fairrank.core.rules.lookup_plan import plan_lookup
from spark_fairrank.core.scores import queries
from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.queries import QueryRows, Ranked, Tally
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.methods.rerank import floors
from spark_fairrank.spark import query_tasks, sql
from spark_fairrank.spark.census import Census
from spark_fairrank.spark.expressions import looked_up
from spark_fairrank.spark.session import collect, lacks_arrow, row_errors
from spark_fairrank.spark.source import Source

# The executors then need numpy, pandas and pyarrow, but not this package.
for module in (queries, floors, query_tasks):
    cloudpickle.register_pickle_by_value(module)


def map_queries(
    frame: DataFrame,
    keys: Sequence[str],
    then: Sequence[str],
    task: Callable[..., Any],
    schema: Any,
) -> DataFrame:
    """Runs one of ``query_tasks`` on rows that are sorted by the query's keys, and ``then``."""
    if lacks_arrow(frame.sparkSession):
        raise FairRankError(
            "queryCols needs Arrow on the executors, which Spark 3.5 cannot run on this Java. "
            "Use Java 17, or Spark 4."
        )
    together = frame.repartition(*keys).sortWithinPartitions(*keys, *then)
    return together.mapInArrow(lambda batches: task(batches), schema)


def tally_queries(
    source: Source, census: Census, settings: AuditSettings, model: FittedModel | None
) -> list[Tally]:
    """A tally of the scores as they are, and another after a model that moves them."""
    screened, steps = census.screened, source.inputs.steps
    stratum, scores = census.stratum_sql, {"score": source.score}
    if rules := moving_rules(model, screened.keys):
        # In the user's own scores, so that ties fall as they do in a transform.
        sign = "" if settings.sign > 0 else "-"
        group = steps.add("group", f"{sql.array(screened.group_of, 'INT')}[{stratum}]")
        lookup = plan_lookup([rule.pieces for rule in rules])
        scores["moved"] = f"{sign}({looked_up(steps, lookup, f'({sign}{source.score})', group)})"
    keys = {f"query_{i}": sql.stored_key(column) for i, column in enumerate(source.queries)}
    cluster = source.cluster_hash()
    columns = {"stratum": stratum, "bucket": f"CAST({cluster} & {BUCKETS - 1} AS TINYINT)"}
    if settings.cluster_cols:
        columns["cluster"] = cluster
    if source.weight:
        columns["weight"] = f"{source.weight} / {sql.double(census.unit)}"
    named = (f"{text} AS {name}" for name, text in (keys | scores | columns).items())
    rows = source.inputs.frame().where(f"{stratum} IS NOT NULL").selectExpr(*named)

    places = places_to_count(settings)
    task = query_tasks.Tallying(
        list(scores),
        list(keys),
        screened.group_of,
        screened.label_of,
        settings.top_k,
        places,
        query_too_large(settings.query_cols),
        SPLIT_QUERY,
    )
    parts = map_queries(rows, list(keys), (), task.run, "position long, total double")
    summed = parts.groupBy("position").agg(functions.sum("total").alias("total"))
    with row_errors():
        found = collect(summed, "count inside queries")
    nothing = QueryRows(*np.zeros((6, 0), dtype=np.int64))
    empty = Ranked(nothing, len(screened.keys)).tally(None, places)
    totals = np.bincount(found["position"], found["total"], len(scores) * empty.flattened().size)
    tallies = list(map(empty.filled, np.split(totals, len(scores))))
    census.check_total(tallies[0].rows.sum())
    return tallies
