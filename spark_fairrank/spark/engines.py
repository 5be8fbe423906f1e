"""Applying a fitted model: by a pandas UDF, or by Spark expressions."""

import pickle
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import Column, DataFrame, SparkSession, functions, types

from spark_fairrank.checks.calls import NATIVE_ENGINE_USED
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rules import lookup as lookup_module
from spark_fairrank.core.rules.lookup import Grid, Lookup, evaluate
from spark_fairrank.dialects.spark import expressions
from spark_fairrank.dialects.spark.columns import locate
from spark_fairrank.dialects.spark.sql import Input
from spark_fairrank.runtime.spark_internals import is_stored
from spark_fairrank.spark.columns import Inputs
from spark_fairrank.spark.session import (
    lacks_arrow,
    python_udf,
    release_of,
    spark_context,
)

# The executors then need numpy, pandas and pyarrow, but not this package.
cloudpickle.register_pickle_by_value(lookup_module)


def transform(frame: DataFrame, model: FittedModel) -> DataFrame:
    inputs, lookup = Inputs(frame), expressions.lookup_of(model)
    native = model.settings.engine == "native"
    if not native and (native := lacks_arrow(inputs.spark)):
        NATIVE_ENGINE_USED.announce(
            "Spark 3.5 cannot run a pandas UDF on this Java, so engine='native' is used, with the "
            "same results. Set that, or use Java 17.",
        )
    # Until SPARK-58627, a filter on an output may run before a join, and refuse rows it drops.
    fenced = release_of(inputs.spark) < (4, 2, 1) and model.settings.handle_invalid == "error"
    # A filter copies a computed score into every step, which multiplies along a chain of models.
    given = locate(frame.schema, model.settings.score_col, "scoreCol")
    fenced = fenced or (native and not is_stored(frame, given.sql))
    steps, row = inputs.steps, inputs.row(model, fenced)
    score, rule = row.score, expressions.rule_index(steps, model, row)
    outputs = expressions.outputs(model, steps.value, expressions.coin_of(model, row))
    if native:
        value = functions.expr(expressions.looked_up(steps, lookup, score, rule))
        rows = inputs.frame()
    else:
        rows, value = _by_udf(inputs, lookup, given, score, rule, fenced)
    named = [functions.expr(output).alias(name) for name, output in outputs.items()]
    with_value = rows.select("*", value.alias(steps.value))
    return with_value.select("*", *named).drop(*inputs.working_names, steps.value)


def _by_udf(
    inputs: Inputs, lookup: Lookup, given: Input, score: str, rule: str, fenced: bool
) -> tuple[DataFrame, Column]:
    """Return the rows to select from and their value, in the shape that this Spark plans best."""
    udf, steps = _pandas_udf(inputs.spark, lookup), inputs.steps
    small = "TINYINT" if len(lookup.edge_sets) < 128 else "SMALLINT"
    index = f"CAST(coalesce({rule}, -1) AS {small})"
    if release_of(inputs.spark) < (4, 2) and not fenced:
        # With no steps between them, the UDFs of models side by side share one trip to Python.
        arguments = (functions.expr(steps.inlined(each)) for each in (score, index))
        return inputs.with_copies(), udf(*arguments)
    # Models side by side can share the user's own column, but not each other's steps.
    is_ready = given.is_a("double") and not fenced
    value = udf(functions.col(given.sql if is_ready else score), functions.expr(index))
    # A later Spark shares the trip anyway, but is slow where a UDF sits straight on a columnar
    # scan. This null uses the rule again, which keeps that step between the two. Spark also holds
    # a pattern to be costly, and so does not copy the UDF into a filter on an output.
    null = functions.expr(f"IF(CAST({rule} AS STRING) RLIKE 'never', 0D, NULL)")
    return inputs.frame(), functions.coalesce(value, null)


@lru_cache(maxsize=64)
def _broadcast(context: Any, content: bytes) -> Any:
    """One for a model, however often it is applied: each keeps a file until Spark stops."""
    return context.broadcast(content)


def _pandas_udf(spark: SparkSession, lookup: Lookup) -> Callable[..., Column]:
    """A function of the score and the index of its rule, which is -1 for a null result."""
    # Plain values, since a broadcast is pickled by reference to its classes.
    plain = pickle.dumps(lookup._asdict() | {"grid": tuple(lookup.grid)})
    context = spark_context(spark)
    # Spark Connect has no broadcast variables: there the rule travels in the closure.
    shared: Any = plain if context is None else _broadcast(context, plain)

    unpacked: list[Lookup] = []

    def values_of(scores: Any, rules: Any) -> Any:
        if not unpacked:
            values = pickle.loads(shared if isinstance(shared, bytes) else shared.value)
            unpacked.append(Lookup(**values | {"grid": Grid(*values["grid"])}))
        x, codes = np.asarray(scores, dtype=float), np.asarray(rules)
        if len(codes) and codes.min() < 0:
            x, codes = np.where(codes >= 0, x, np.nan), codes.clip(0)
        return evaluate(unpacked[0], x, codes)

    # Spark gives each UDF of an iterator a trip of its own, so these take one batch at a time.
    def fairrank(scores: pd.Series, rules: pd.Series) -> pd.Series:
        return pd.Series(values_of(scores, rules), copy=False)

    def fairrank_arrow(scores: pa.Array, rules: pa.Array) -> pa.Array:
        return pa.array(values_of(scores, rules), from_pandas=True)

    return python_udf(spark, fairrank, fairrank_arrow, types.DoubleType())
