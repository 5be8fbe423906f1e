"""Applying a fitted model: by a pandas UDF, by Spark expressions, or as SQL text."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from pyspark import cloudpickle
from pyspark.sql import Column, DataFrame, SparkSession, functions, types

from spark_fairrank.core import lookup as lookup_module
from spark_fairrank.core.columns import check_outputs_are_new
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.lookup import Grid, Lookup, evaluate
from spark_fairrank.core.model import FittedModel
from spark_fairrank.spark import expressions, sql
from spark_fairrank.spark.columns import Inputs, number_input, text_inputs
from spark_fairrank.spark.session import spark_context
from spark_fairrank.spark.sql import Input, Steps

# The executors then need numpy and pandas, but not this package.
cloudpickle.register_pickle_by_value(lookup_module)


def transform(frame: DataFrame, model: FittedModel) -> DataFrame:
    settings, inputs = model.settings, Inputs(frame)
    steps = inputs.steps
    check_outputs_are_new(settings.output_cols, inputs.schema.names)
    score = steps.add("score", sql.number(inputs.number(settings.score_col, "scoreCol")))
    groups = inputs.texts(settings.group_cols, "groupCols")
    ids = inputs.texts(settings.coin_cols, "idCols")
    model.warn_if_no_decisions()

    rule = expressions.rule_index(steps, model, score, groups, ids)
    lookup = expressions.lookup_of(model)
    if settings.engine == "native":
        value = functions.expr(expressions.looked_up(steps, lookup, score, steps.add("rule", rule)))
    else:
        small = "TINYINT" if len(model.all_rules) < 128 else "SMALLINT"
        code = steps.add("code", f"CAST(coalesce({rule}, -1) AS {small})")
        value = _pandas_udf(frame.sparkSession, lookup)(score, code)
    name = steps.prefix + "value"
    outputs = [functions.col(name)]
    if len(settings.output_cols) > 1:
        outputs.append(functions.expr(expressions.decision(model, name, ids)))
    named = [column.alias(as_) for column, as_ in zip(outputs, settings.output_cols, strict=True)]
    with_value = inputs.frame().select("*", value.alias(name))
    return with_value.select("*", *named).drop(*inputs.working_names, name)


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
    settings, steps = model.settings, Steps()
    names = (settings.score_col,), settings.group_cols, settings.coin_cols
    scores, groups, ids = ([Input(sql.identifier(name)) for name in own] for own in names)
    if schema is not None:
        check_outputs_are_new(settings.output_cols, schema.names)
        scores = [number_input(schema, settings.score_col, "scoreCol")]
        groups = text_inputs(schema, settings.group_cols, "groupCols")
        ids = text_inputs(schema, settings.coin_cols, "idCols")
        if isinstance(scores[0].type, types.UserDefinedType):
            raise FairRankError(
                f"Spark SQL cannot read the ML vector {settings.score_col!r}. "
                "Convert it with pyspark.ml.functions.vector_to_array first."
            )
    model.warn_if_no_decisions()
    score = steps.add("score", sql.number(scores[0]))
    rule = steps.add("rule", expressions.rule_index(steps, model, score, groups, ids))
    value = steps.add(
        "value", expressions.looked_up(steps, expressions.lookup_of(model), score, rule)
    )
    outputs = [value, expressions.decision(model, value, ids)]

    # Carrying the row as one struct returns its columns without naming them or the working ones.
    row = steps.prefix + "row"
    stages = [f"SELECT *, struct(*) AS {row} FROM {table}"]
    for name, expression in steps.expressions.items():
        stages.append(f"SELECT *, {expression} AS {name} FROM {steps.prefix}{len(stages) - 1}")
    named = [
        f"{o} AS {sql.identifier(n)}" for o, n in zip(outputs, settings.output_cols, strict=False)
    ]
    return (
        "WITH "
        + ",\n".join(f"{steps.prefix}{index} AS ({stage})" for index, stage in enumerate(stages))
        + f"\nSELECT {row}.*, {', '.join(named)} FROM {steps.prefix}{len(stages) - 1}"
    )
