"""A model as a Spark SQL query."""

from typing import Any

from spark_fairrank.core.model import FittedModel
from spark_fairrank.dialects import cases
from spark_fairrank.dialects.spark import expressions, sql
from spark_fairrank.dialects.spark.columns import Columns, Row
from spark_fairrank.dialects.spark.sql import Steps

# Spark tries a CASE's branches in turn, and cannot compile a very long one. More go by hash.
_MOST_RULES_IN_A_CASE = 64


class _Spark:
    string = staticmethod(sql.string)
    double = staticmethod(sql.double)
    is_finite = staticmethod(sql.is_finite)
    raised = staticmethod(expressions.raised)


def query(model: FittedModel, table: str, schema: Any) -> str:
    columns = Columns(schema)
    # Nothing tells what the table is built on.
    steps, row = columns.steps, columns.row(model, fenced=True)
    if model.fallback.decides and len(model.all_rules) <= _MOST_RULES_IN_A_CASE:
        value = _as_a_case(steps, model, row)
    else:
        rule = expressions.rule_index(steps, model, row)
        value = expressions.looked_up(steps, expressions.lookup_of(model), row.score, rule)
    coin = expressions.coin_of(model, row)
    outputs = expressions.outputs(model, steps.value, coin and steps.add("coin", coin))

    # Spark plans a lateral subquery of no table as a projection. The table keeps a name of its
    # own, so its columns are returned without the working ones, and are read only if they are used.
    whole = steps.prefix + "row"
    relations = [f"(SELECT * FROM {table}) AS {whole}"]
    for index, layer in enumerate([*steps.layers(), [f"{value} AS {steps.value}"]]):
        relations.append("LATERAL (SELECT\n" + ",\n".join(layer) + f") AS {steps.prefix}{index}")
    named = [f"{output} AS {sql.identifier(name)}" for name, output in outputs.items()]
    return f"SELECT {whole}.*, {', '.join(named)}\nFROM " + ",\n".join(relations)


def _as_a_case(steps: Steps, model: FittedModel, row: Row) -> str:
    texts = []
    for position, column in enumerate([*row.segments, *row.groups]):
        respelt = any(
            cases.has_key(model, position, key) for key in (cases.NUMBER_KEY, cases.TIME_KEY)
        )
        text = (
            sql.text_bytes(column) if respelt else f"CAST(CAST({column.sql} AS STRING) AS BINARY)"
        )
        texts.append(steps.add("segment" if position < len(row.segments) else "group", text))
    prepared = cases.Prepared(
        row.score,
        texts[: len(row.segments)],
        texts[len(row.segments) :],
        steps.add("has_id", " AND ".join(map(sql.has_text, row.ids))) if row.ids else None,
        steps.add("has_changed_id", row.has_changed_id) if row.has_changed_id else None,
    )
    spelling, rules = _Spark(), model.all_rules
    return cases.by_rule(
        model, spelling, prepared, lambda index: cases.chance(rules[index], spelling, row.score)
    )
