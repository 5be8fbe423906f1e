"""Finding a DataFrame's columns and checking their types, before any job runs."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import Column, DataFrame, functions, types

from spark_fairrank.core.columns import find_column, has_column
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.spark.sql import Input, Steps, identifier

_NUMBERS = (types.NumericType, types.BooleanType, types.StringType, types.NullType)
_TEXTS = (*_NUMBERS, types.DateType, types.TimestampType, types.TimestampNTZType)


def schema_of(frame: Any) -> types.StructType:
    if not isinstance(getattr(frame, "schema", None), types.StructType):
        raise FairRankError(
            f"Expected a Spark DataFrame, not {type(frame).__name__}. "
            "For pandas, use spark_fairrank.local."
        )
    return frame.schema


def locate(schema: types.StructType, name: str, setting: str) -> Input:
    """A column by its name or, failing that, a field of a struct by its dotted path."""
    head, dot, rest = name.partition(".")
    if dot and not has_column(name, schema.names) and has_column(head, schema.names):
        parent = locate(schema, head, setting)
        if isinstance(parent.type, types.StructType):
            child = locate(parent.type, rest, setting)
            return Input(f"{parent.sql}.{child.sql}", child.type)
    column = schema.fields[find_column(name, schema.names, setting)]
    return Input(identifier(column.name), column.dataType)


def _is_vector(kind: types.DataType | None) -> bool:
    return type(kind).__name__ == "VectorUDT"


def number_input(schema: types.StructType, name: str, setting: str) -> Input:
    column = locate(schema, name, setting)
    kind = column.type.elementType if isinstance(column.type, types.ArrayType) else column.type
    if not (isinstance(kind, _NUMBERS) or _is_vector(kind)):
        raise _wrong_type(name, setting, column, "numbers, or the probabilities of two classes")
    return column


def text_inputs(schema: types.StructType, names: Sequence[str], setting: str) -> list[Input]:
    columns = [locate(schema, name, setting) for name in names]
    for name, column in zip(names, columns, strict=True):
        if not isinstance(column.type, _TEXTS):
            raise _wrong_type(name, setting, column, "strings, numbers, booleans or dates")
    return columns


def _wrong_type(name: str, setting: str, column: Input, wanted: str) -> FairRankError:
    assert column.type is not None
    return FairRankError(
        f"Column {name!r} ({setting}) has type {column.type.simpleString()}, and must hold "
        f"{wanted}. Convert it, or name another column."
    )


class Inputs:
    """A DataFrame's columns under working names of our own, which are safe in any SQL text."""

    def __init__(self, frame: DataFrame) -> None:
        self._frame, self.schema = frame, schema_of(frame)
        self.spark = frame.sparkSession
        self._copies: dict[str, Column] = {}
        self.steps = Steps()
        while any(name.lower().startswith(self.steps.prefix) for name in self.schema.names):
            self.steps.prefix += "x"
        # Spark evaluates a DataFrame of local rows before it folds constants, which would parse
        # our arrays again for every row. A subquery puts that off, and is then pruned as unused.
        self.steps.add("barrier", "(SELECT 1)")

    def number(self, name: str, setting: str) -> Input:
        return self._copy(number_input(self.schema, name, setting), setting)

    def texts(self, names: Sequence[str], setting: str) -> list[Input]:
        return [self._copy(column, setting) for column in text_inputs(self.schema, names, setting)]

    def _copy(self, source: Input, setting: str) -> Input:
        twins = [
            name for name in self.schema.names if identifier(name).lower() == source.sql.lower()
        ]
        if len(twins) > 1 and self.spark.conf.get("spark.sql.caseSensitive") != "true":
            raise FairRankError(
                f"{setting} could be any of the columns {twins}. Rename or drop all but one."
            )
        name = f"{self.steps.prefix}input_{len(self._copies)}"
        # Spark reads a backquoted path here, and substitutes no variables in it.
        column, kind = functions.col(source.sql), source.type
        if _is_vector(kind):
            from pyspark.ml.functions import vector_to_array

            column = functions.when(column.isNotNull(), vector_to_array(column))
            kind = types.ArrayType(types.DoubleType())
        self._copies[name] = column.alias(name)
        return Input(name, kind)

    def frame(self) -> DataFrame:
        """The DataFrame with the working columns and all steps so far."""
        return self.steps.apply(self._frame.select("*", *self._copies.values()))

    @property
    def working_names(self) -> list[str]:
        return [*self._copies, *self.steps.expressions]
