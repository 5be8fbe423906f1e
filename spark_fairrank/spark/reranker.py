"""The stage that re-ranks each query's rows."""

from collections.abc import Callable, Collection, Iterator

import pandas as pd
import pyarrow as pa
from pyspark.ml import Transformer
from pyspark.sql import Column, DataFrame, SparkSession, functions, types

from spark_fairrank.core.errors import ROW_ERROR_END, ROW_ERROR_START, FairRankError
from spark_fairrank.core.limits import (
    MAX_GROUPS,
    check_group_count,
    query_too_large,
    too_many_groups,
)
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.coin import spark_hash
from spark_fairrank.core.rows.columns import check_outputs_are_new
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.expressions import raised
from spark_fairrank.dialects.spark.sql import Input
from spark_fairrank.methods.rerank.settings import RerankSettings
from spark_fairrank.spark.columns import Inputs
from spark_fairrank.spark.params import SettingParams
from spark_fairrank.spark.persistence import PUBLIC_MODULE, Persistent
from spark_fairrank.spark.queries import by_query
from spark_fairrank.spark.query_batches import Order
from spark_fairrank.spark.query_tasks import ABSENT, REPEATED, UNRANKED, WITHHELD, Reranking
from spark_fairrank.spark.session import collect, is_plain_scan, python_udf, require_arrow

_FIRST_ROWS = 2_000


class FairReranker(SettingParams, Transformer, Persistent, settings=RerankSettings):
    """Re-rank each query's results so that every group gets its share of the first places.

    Inside each query, every group gets its least share of the first k places, for every k. No
    other order that meets those shares has more score in any first k. It needs no fit. Under the
    default shares a small group keeps its places, and the others' shares wait for it.

    Parameters
    ----------
    {settings}

    References
    ----------
    Geyik, Ambler and Kenthapadi, KDD 2019.

    Examples
    --------
    >>> from pyspark.sql import SparkSession
    >>> spark = SparkSession.builder.getOrCreate()
    >>> from spark_fairrank import FairReranker, datasets
    >>> results = spark.createDataFrame(datasets.search().head(20))
    >>> reranker = FairReranker(
    ...     groupCols=["seller"], queryCols=["query"], idCols=["id"], targetShares={"small": 0.5}
    ... )
    >>> [row.seller for row in reranker.transform(results).orderBy("fair_rank").take(4)]
    ['small', 'large', 'large', 'small']
    """

    __module__ = PUBLIC_MODULE

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return rerank(dataset, RerankSettings(**self._given()))


def rerank(frame: DataFrame, settings: RerankSettings) -> DataFrame:
    inputs = Inputs(frame)
    if frame.isStreaming:
        raise FairRankError("FairReranker needs whole queries. On a stream, use foreachBatch.")
    check_outputs_are_new([settings.output_col], inputs.names)
    steps, number = inputs.steps, sql.number(inputs.number(settings.score_col, "scoreCol"))
    score = steps.add("score", number if settings.sign > 0 else f"-({number})")
    groups = inputs.texts(settings.group_cols, "groupCols")
    queries = inputs.texts(settings.query_cols, "queryCols")
    ids = inputs.texts(settings.id_cols, "idCols")
    sound = {
        fault: " AND ".join(map(sql.has_text, columns))
        for fault, columns in ((Fault.QUERY, queries), (Fault.ID, ids), (Fault.GROUP, groups))
    }
    sound[Fault.SCORE] = sql.is_finite(score)
    hashed = f"xxhash64({', '.join(map(sql.text_bytes, groups))})"
    group = steps.add("group", f"IF({sound[Fault.GROUP]}, {hashed}, {ABSENT}L)")
    require_arrow(inputs.spark, "queryCols")
    # Each task counts the groups that it sees too, for an input whose first rows cost a job's work.
    if is_plain_scan(hashes := inputs.frame().select(group)):
        first = collect(hashes.limit(4 * MAX_GROUPS), "look at the first rows")[group]
        check_group_count(first[first != ABSENT].nunique(), settings.group_cols, in_queries=True)
    shares = None
    if (targets := settings.targets) is not None:
        shares = {_signed_hash(key): share for key, share in targets.items()}
        absent = _never_seen(hashes, shares)
        present = {key for key in targets if _signed_hash(key) not in absent}
        settings.check_targets(present | _groups_in(inputs, groups) if absent else present)

    valid = "true"
    for fault in reversed(settings.faults):
        message = f"{ROW_ERROR_START}Found a row {settings.refusal(fault)}{ROW_ERROR_END}"
        strict = settings.handle_invalid == "error"
        otherwise = f"raise_error({sql.string(message)})" if strict else "false"
        valid = f"IF({sound[fault]}, {valid}, {otherwise})"
    valid = steps.add("valid", valid)
    # A row without a query has no rank.
    keys = [steps.add("query", f"IF({valid}, {sql.stored_key(c)}, NULL)") for c in queries]
    ties = [steps.add("id", sql.stored_key(column)) for column in ids]
    shown, size = [*keys, *ties], f"{steps.prefix}size"
    in_order = by_query(inputs.frame(), keys, keys, ties, size)
    # Only the keys go to Python, and only the rank comes back.
    arguments = [
        f"IF({keys[0]} IS NULL, NULL, {score})",
        group,
        *(sql.plain_key(Input(key, c.type)) for key, c in zip(shown, queries + ids, strict=True)),
    ]
    if size in in_order.columns:
        arguments.append(size)
    order = Order(keys, ties, query_too_large(settings.query_cols))
    too_many = too_many_groups(settings.group_cols, in_queries=True)
    task = Reranking(order, shares, settings.top_k, settings.repeated_id, too_many)
    rank = _ranking_udf(inputs.spark, task)(*map(functions.expr, arguments)).alias(steps.value)
    ranked = in_order.select("*", rank)

    repeated = raised(f"{ROW_ERROR_START}{settings.repeated_id}", shown, f".{ROW_ERROR_END}")
    # This filter also keeps a later limit from moving under the UDF, where it would cut a query.
    checked = ranked.where(
        f"IF({steps.value} = {REPEATED}, {repeated}, {steps.value} != {WITHHELD})"
    )
    output = functions.expr(f"nullif({steps.value}, {UNRANKED})").alias(settings.output_col)
    return checked.select("*", output).drop(*inputs.working_names, size, steps.value)


def _ranking_udf(spark: SparkSession, task: Reranking) -> Callable[..., Column]:
    def fairrank(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.Series]:
        return map(pd.Series, task.run(batches))

    def fairrank_arrow(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        return map(pa.array, task.run(batches))

    # A rank depends on other rows, so Spark must not move a later filter or join under it.
    return python_udf(spark, fairrank, fairrank_arrow, types.IntegerType()).asNondeterministic()


def _groups_in(inputs: Inputs, groups: list[Input]) -> set[GroupKey]:
    spelt = (f"{sql.canonical_text(column)} AS group_{i}" for i, column in enumerate(groups))
    distinct = inputs.frame().selectExpr(*spelt).distinct().limit(MAX_GROUPS)
    return set(collect(distinct, "list the groups").dropna().itertuples(index=False, name=None))


def _signed_hash(key: GroupKey) -> int:
    return (spark_hash(key) + 2**63) % 2**64 - 2**63


def _never_seen(hashes: DataFrame, wanted: Collection[int]) -> set[int]:
    """Reads no further than to the first row of each group that is there."""
    [name], absent = hashes.columns, set(wanted)
    while absent and (found := hashes.where(functions.col(name).isin([*absent])).take(_FIRST_ROWS)):
        absent -= {row[0] for row in found}
    return absent
