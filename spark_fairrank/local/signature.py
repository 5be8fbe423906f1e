"""An MLflow signature under which a request's ids, groups and segments arrive as they were sent.

MLflow casts each column to its declared type, and its ``long`` and ``datetime`` lose values or
refuse nulls. So only text and floats get a type. The other columns are left as they come, and a
parameter of the signature tells the model what each of them holds.
"""

import json
from typing import Any, NamedTuple

import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, DataType, ParamSchema, ParamSpec, Schema

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.columns import find_column, has_column
from spark_fairrank.dialects.spark import sql
from spark_fairrank.dialects.spark.columns import locate
from spark_fairrank.local.columns import NUMBER_TYPES, TIME_TYPES, holds_float32
from spark_fairrank.local.frames import frame_of
from spark_fairrank.local.request_keys import KINDS_PARAMETER, Kind, key_columns

_SPARK_KINDS: dict[str, Kind] = {
    **dict.fromkeys(sql.NUMBERS, "number"),
    **dict.fromkeys(("string", "char", "varchar"), "text"),
    **dict.fromkeys(("date", "timestamp_ntz"), "time"),
    "timestamp": "zoned time",
    "float": "float32",
}
_PANDAS_KINDS: dict[str, Kind] = {
    **dict.fromkeys((*NUMBER_TYPES, "boolean"), "number"),
    **dict.fromkeys(TIME_TYPES, "time"),
}


class _Column(NamedTuple):
    position: int
    name: str
    kind: Kind
    is_float: bool = False
    is_decimal: bool = False
    # A pandas type of its own, such as categorical, which MLflow does not take as a string.
    is_wrapped: bool = False


def signature_of(model: FittedModel, frame: Any) -> ModelSignature:
    settings = model.settings
    read = _spark_reader(frame.schema) if _is_spark(frame) else _local_reader(frame)
    keys = {key.name: key for key in key_columns(model)}
    score = read(settings.score_col, "scoreCol")
    # MLflow's own float refuses a row of Python's floats. The model narrows a double instead.
    inputs = {score: DataType.double if score.is_float else AnyType()}
    kinds = {settings.score_col: score.kind} if score.kind == "float32" else {}
    for name in settings.key_cols_read:
        column = read(name, keys[name].setting if name in keys else "idCols")
        kinds[name] = column.kind
        # With no known value that CSV could change, text is safe without a type.
        is_safe = name in keys and name not in settings.coin_cols and not keys[name].from_csv
        if column.is_decimal or (column.kind == "text" and not (column.is_wrapped and is_safe)):
            inputs[column] = DataType.string
        else:
            inputs[column] = DataType.double if column.kind == "float32" else AnyType()

    required = settings.handle_invalid == "error"
    # spark_udf cannot give a null in an integer field.
    output_types = DataType.double, DataType.integer if required else DataType.double
    outputs = zip(settings.output_cols, output_types, strict=False)
    in_order = sorted(inputs, key=lambda column: column.position)
    return ModelSignature(
        Schema([ColSpec(inputs[column], column.name, required) for column in in_order]),
        Schema([ColSpec(kind, name, required) for name, kind in outputs]),
        ParamSchema([ParamSpec(KINDS_PARAMETER, DataType.string, json.dumps(kinds))]),
    )


def _is_spark(frame: Any) -> bool:
    return type(frame).__module__.startswith("pyspark.sql")


def _spark_reader(schema: Any) -> Any:
    def read(name: str, setting: str) -> _Column:
        kind, position = locate(schema, name, setting).type.typeName(), len(schema.names)
        if has_column(name, schema.names):
            name = schema.names[position := find_column(name, schema.names, setting)]
        return _Column(
            position, name, _SPARK_KINDS.get(kind), kind in sql.FLOATS, kind == "decimal"
        )

    return read


def _local_reader(table: Any) -> Any:
    frame = frame_of(table)

    def read(name: str, setting: str) -> _Column:
        values, position = frame.column(name, setting), find_column(name, frame.names, setting)
        is_categorical = isinstance(values.dtype, pd.CategoricalDtype)
        values = pd.Series(values.cat.categories) if is_categorical else values.dropna()
        held = pd.api.types.infer_dtype(values)
        if held == "empty":
            raise FairRankError(
                f"Column {name!r} ({setting}) has no value to show its type. Give mlflow_signature "
                "a frame with a few real rows."
            )
        kind = _PANDAS_KINDS.get(held, "text")
        if kind == "time" and getattr(next(iter(values), values.dtype), "tzinfo", None):
            kind = "zoned time"
        if is_float := pd.api.types.is_float_dtype(values) and not is_categorical:
            kind = "float32" if holds_float32(values) else kind
        is_wrapped = is_categorical or held in ("period", "interval")
        is_decimal = held == "decimal" and not is_categorical
        return _Column(position, frame.names[position], kind, is_float, is_decimal, is_wrapped)

    return read
