"""Applying a fitted model: by a pandas UDF, by Spark expressions, or as SQL text."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from pyspark import __version__, cloudpickle
from pyspark.sql import Column, DataFrame, SparkSession, functions, types

from spark_fairrank.core.errors import warn
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.columns import check_outputs_are_new
from spark_fairrank.core.rules import lookup as lookup_module
from spark_fairrank.core.rules.lookup import Grid, Lookup, evaluate
from spark_fairrank.spark import expressions, sql
from spark_fairrank.spark.columns import Columns, Inputs
from spark_fairrank.spark.session import is_spark_3, lacks_arrow, spark_context

# The executors then need numpy and pandas, but not this package.
cloudpickle.register_pickle_by_value(lookup_module)


def _plan(model: FittedModel, columns: Columns, fenced: bool) -> tuple[str, str, dict[str, str]]:
    """SQL for a row's score and its rule's index, and each output given the rule's value."""
    settings, steps = model.settings, columns.steps
    check_outputs_are_new(settings.output_cols, columns.names)
    given = columns.number(settings.score_col, "scoreCol")
    if isinstance(given.type, types.FloatType):
        model.warn_of_float32()
    # Spark 3.5 would run a filter on an output ahead of a join, and refuse rows that it drops.
    add = steps.fence if fenced and settings.handle_invalid == "error" else steps.add
    score = add("score", sql.number(given))
    groups = columns.texts(model.group_cols_among(columns.names), "groupCols")
    segments = columns.texts(settings.segment_cols, "segmentCols")
    ids = columns.texts(settings.coin_cols, "idCols")
    settings.warn_of_missing_outputs()
    rule = steps.add("rule", expressions.rule_index(steps, model, score, segments, groups, ids))
    outputs = (steps.value, expressions.decision(model, steps.value, ids))
    return score, rule, dict(zip(settings.output_cols, outputs, strict=False))


def transform(frame: DataFrame, model: FittedModel) -> DataFrame:
    inputs, lookup = Inputs(frame), expressions.lookup_of(model)
    steps, (score, rule, outputs) = inputs.steps, _plan(model, inputs, is_spark_3(inputs.spark))
    native = model.settings.engine == "native"
    if not native and (native := lacks_arrow(inputs.spark)):
        warn(
            "Spark 3.5 cannot run a pandas UDF on this Java, so engine='native' is used, with the "
            "same results. Set that, or use Java 17."
        )
    if native:
        value = functions.expr(expressions.looked_up(steps, lookup, score, rule))
    else:
        small = "TINYINT" if len(model.all_rules) < 128 else "SMALLINT"
        code = steps.add("code", f"CAST(coalesce({rule}, -1) AS {small})")
        value = _pandas_udf(frame.sparkSession, lookup)(score, code)
    named = [functions.expr(output).alias(name) for name, output in outputs.items()]
    with_value = inputs.frame().select("*", value.alias(steps.value))
    return with_value.select("*", *named).drop(*inputs.working_names, steps.value)


def _pandas_udf(spark: SparkSession, lookup: Lookup) -> Callable[[str, str], Column]:
    """A function of the score and the index of its rule, which is -1 for a null result."""
    # Plain values, since a broadcast is pickled by reference to its classes.
    plain = lookup._asdict() | {"grid": tuple(lookup.grid)}
    context = spark_context(spark)
    # Spark Connect has no broadcast variables: there the rule travels in the closure.
    shared: Any = plain if context is None else context.broadcast(plain)

    def fairrank(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
        values = shared if isinstance(shared, dict) else shared.value
        table = Lookup(**values | {"grid": Grid(*values["grid"])})
        for scores, rules in batches:
            codes = rules.to_numpy()
            x = scores.to_numpy(dtype=float)
            if len(codes) and codes.min() < 0:
                x, codes = scores.where(codes >= 0).to_numpy(dtype=float), codes.clip(0)
            yield pd.Series(evaluate(table, x, codes), copy=False)

    return functions.pandas_udf(fairrank, types.DoubleType())  # type: ignore[call-overload]


def to_sql(model: FittedModel, table: str, schema: types.StructType | None) -> str:
    columns, lookup = Columns(schema), expressions.lookup_of(model)
    steps, (score, rule, outputs) = (
        columns.steps,
        _plan(model, columns, __version__.startswith("3.")),
    )
    value = expressions.looked_up(steps, lookup, score, rule)

    # Carrying the row as one struct returns its columns without naming them or the working ones.
    row = steps.prefix + "row"
    stages = [f"SELECT *, struct(*) AS {row} FROM {table}"]
    for name, expression in (*steps.expressions.items(), (steps.value, value)):
        stages.append(f"SELECT *, {expression} AS {name} FROM {steps.prefix}{len(stages) - 1}")
    named = [f"{output} AS {sql.identifier(name)}" for name, output in outputs.items()]
    return (
        "WITH "
        + ",\n".join(f"{steps.prefix}{index} AS ({stage})" for index, stage in enumerate(stages))
        + f"\nSELECT {row}.*, {', '.join(named)} FROM {steps.prefix}{len(stages) - 1}"
    )
