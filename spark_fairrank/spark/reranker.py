"""The stage that re-ranks each query's rows."""

from collections.abc import Collection

from pyspark.ml import Transformer
from pyspark.sql import DataFrame, functions, types

from spark_fairrank.core.errors import ROW_ERROR_END, ROW_ERROR_START, FairRankError
from spark_fairrank.core.limits import query_too_large
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.coin import spark_hash
from spark_fairrank.core.rows.columns import check_outputs_are_new
from spark_fairrank.core.rows.screening import Fault
from spark_fairrank.dialects.spark import sql
from spark_fairrank.methods.rerank.settings import RerankSettings
from spark_fairrank.spark.columns import Inputs
from spark_fairrank.spark.params import SettingParams
from spark_fairrank.spark.persistence import PUBLIC_MODULE, Persistent
from spark_fairrank.spark.queries import map_queries
from spark_fairrank.spark.query_tasks import Reranking

_FIRST_ROWS = 2_000


class FairReranker(SettingParams, Transformer, Persistent, settings=RerankSettings):
    """Re-rank each query's results so that every group gets its share of the first places.

    Inside each query, every group gets its least share of the first k places, for every k. No
    other order that meets those shares has more score in any first k. It needs no fit.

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
    ['large', 'small', 'large', 'small']
    """

    __module__ = PUBLIC_MODULE

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return rerank(dataset, RerankSettings(**self._given()))


def rerank(frame: DataFrame, settings: RerankSettings) -> DataFrame:
    inputs = Inputs(frame)
    if frame.isStreaming:
        raise FairRankError("FairReranker needs whole queries. On a stream, use foreachBatch.")
    check_outputs_are_new([settings.output_col], inputs.names)
    if field := next((each for each in frame.schema if not _arrow_carries(each.dataType)), None):
        raise FairRankError(
            f"FairReranker moves rows through Arrow, which cannot carry column {field.name!r} of "
            f"type {field.dataType.simpleString()}. Cast it to text, or join it back afterwards."
        )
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
    group = steps.add("group", f"IF({sound[Fault.GROUP]}, {hashed}, NULL)")
    shares = None
    if (targets := settings.targets) is not None:
        shares = {_signed_hash(key): share for key, share in targets.items()}
        absent = _never_seen(inputs.frame().select(group), shares)
        settings.warn_of_absent([key for key in targets if _signed_hash(key) not in absent])

    valid = "true"
    for fault in reversed(settings.faults):
        message = f"{ROW_ERROR_START}Found a row {settings.refusal(fault)}{ROW_ERROR_END}"
        strict = settings.handle_invalid == "error"
        otherwise = f"raise_error({sql.string(message)})" if strict else "false"
        valid = f"IF({sound[fault]}, {valid}, {otherwise})"
    valid = steps.add("valid", valid)
    # A row without a query has no rank.
    keys = {f"query_{i}": f"IF({valid}, {sql.stored_key(c)}, NULL)" for i, c in enumerate(queries)}
    ties = {f"id_{i}": sql.stored_key(column) for i, column in enumerate(ids)}
    working = keys | ties | {"score": score, "group": group}
    # By position, since Arrow takes no name twice.
    kept = [f"kept_{place}" for place in range(len(inputs.names))]
    rows = inputs.frame().toDF(*kept, *inputs.working_names)
    rows = rows.selectExpr(*kept, *(f"{text} AS `{name}`" for name, text in working.items()))

    too_large = query_too_large(settings.query_cols)
    task = Reranking(
        kept, [*keys], [*ties], shares, settings.top_k, too_large, settings.repeated_id
    )
    schema = types.StructType(rows.schema.fields[: len(kept)]).add("rank", types.IntegerType())
    ranked = map_queries(rows, [*keys], [*ties], task.run, schema)
    return ranked.toDF(*inputs.names, settings.output_col)


def _arrow_carries(kind: types.DataType) -> bool:
    if isinstance(kind, types.StructType):
        distinct = len(set(kind.names)) == len(kind)
        return distinct and all(_arrow_carries(field.dataType) for field in kind)
    if isinstance(kind, types.MapType):
        return _arrow_carries(kind.keyType) and _arrow_carries(kind.valueType)
    if isinstance(kind, types.ArrayType):
        return _arrow_carries(kind.elementType)
    return type(kind).__name__ not in ("YearMonthIntervalType", "CalendarIntervalType")


def _signed_hash(key: GroupKey) -> int:
    return (spark_hash(key) + 2**63) % 2**64 - 2**63


def _never_seen(hashes: DataFrame, wanted: Collection[int]) -> set[int]:
    """Reads no further than to the first row of each group that is there."""
    [name], absent = hashes.columns, set(wanted)
    while absent and (found := hashes.where(functions.col(name).isin([*absent])).take(_FIRST_ROWS)):
        absent -= {row[0] for row in found}
    return absent
