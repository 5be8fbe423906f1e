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

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.notices import warn
from spark_fairrank.core.rules import lookup as lookup_module
from spark_fairrank.core.rules.lookup import Grid, Lookup, evaluate
from spark_fairrank.dialects.spark import expressions
from spark_fairrank.dialects.spark.columns import locate
from spark_fairrank.runtime.spark_internals import is_stored
from spark_fairrank.spark.columns import Inputs
from spark_fairrank.spark.session import has_arrow_udf, is_spark_3, lacks_arrow, spark_context

# The executors then need numpy, pandas and pyarrow, but not this package.
cloudpickle.register_pickle_by_value(lookup_module)


def transform(frame: DataFrame, model: FittedModel) -> DataFrame:
    inputs, lookup = Inputs(frame), expressions.lookup_of(model)
    native = model.settings.engine == "native"
    if not native and (native := lacks_arrow(inputs.spark)):
        warn(
            "native_engine_used",
            "Spark 3.5 cannot run a pandas UDF on this Java, so engine='native' is used, with the "
            "same results. Set that, or use Java 17.",
        )
    # Spark 3.5 would run a filter on an output ahead of a join, and refuse rows that it drops.
    fenced = is_spark_3(inputs.spark) and model.settings.handle_invalid == "error"
    # A filter copies a computed score into every step, which multiplies along a chain of models.
    given = locate(frame.schema, model.settings.score_col, "scoreCol")
    fenced = fenced or (native and not is_stored(frame, given.sql))
    steps, row = inputs.steps, inputs.row(model, fenced)
    score, rule = row.score, expressions.rule_index(steps, model, row)
    outputs = expressions.outputs(model, steps.value, expressions.coin_of(model, row))
    small = "TINYINT" if len(model.all_rules) < 128 else "SMALLINT"
    arguments = [score, f"CAST(IF({rule} IS NULL, -1, {rule}) AS {small})"]
    if native:
        value = functions.expr(expressions.looked_up(steps, lookup, score, rule))
        rows = inputs.frame()
    else:
        # With no steps between them, the UDFs of models side by side share one trip to Python.
        rows = inputs.frame()
        spelt = arguments
        value = _pandas_udf(frame.sparkSession, lookup)(*map(functions.expr, spelt))
    named = [functions.expr(output).alias(name) for name, output in outputs.items()]
    with_value = rows.select("*", value.alias(steps.value))
    return with_value.select("*", *named).drop(*inputs.working_names, steps.value)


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

    # The same batches, without the cost of wrapping each in a Series.
    declare: Any = functions.arrow_udf if has_arrow_udf(spark) else functions.pandas_udf
    return declare(fairrank_arrow if has_arrow_udf(spark) else fairrank, types.DoubleType())
