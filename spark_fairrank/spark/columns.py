"""Finding a DataFrame's columns and checking their types, before any job runs."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import Column, DataFrame, functions, types

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.columns import find_column, has_column
from spark_fairrank.spark.session import spark_setting
from spark_fairrank.spark.sql import Input, Steps, identifier

_STRINGS = types.StringType | types.CharType | types.VarcharType
_NUMBERS = types.NumericType | types.BooleanType | _STRINGS | types.NullType
_TEXTS = _NUMBERS | types.DateType | types.TimestampType | types.TimestampNTZType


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


class Columns:
    """A table's columns for SQL text. With no schema, their types are found when it is planned."""

    def __init__(self, schema: types.StructType | None) -> None:
        self._schema, self.steps = schema, Steps()
        self.names = schema.names if schema is not None else []
        while any(name.lower().startswith(self.steps.prefix) for name in self.names):
            self.steps.prefix += "x"
        # Spark evaluates a DataFrame of local rows before it folds constants, which would parse
        # our arrays again for every row. A subquery puts that off, and is then pruned as unused.
        self.steps.add("barrier", "(SELECT 1)")

    def number(self, name: str, setting: str) -> Input:
        column = self._find(name, setting)
        kind = column.type.elementType if isinstance(column.type, types.ArrayType) else column.type
        if not (isinstance(kind, _NUMBERS | None) or _is_vector(kind)):
            raise _wrong_type(name, setting, column, "numbers, or the probabilities of two classes")
        return self._use(column, name, setting)

    def texts(self, names: Sequence[str], setting: str) -> list[Input]:
        columns = {name: self._find(name, setting) for name in names}
        for name, column in columns.items():
            if not isinstance(column.type, _TEXTS | None):
                raise _wrong_type(name, setting, column, "strings, numbers, booleans or dates")
        return [self._use(column, name, setting) for name, column in columns.items()]

    def _find(self, name: str, setting: str) -> Input:
        if self._schema is None:
            return Input(identifier(name))
        return locate(self._schema, name, setting)

    def _use(self, column: Input, name: str, setting: str) -> Input:
        if _is_vector(column.type):
            raise FairRankError(
                f"Spark SQL cannot read the ML vector {name!r}. "
                "Convert it with pyspark.ml.functions.vector_to_array first."
            )
        return column


def _wrong_type(name: str, setting: str, column: Input, wanted: str) -> FairRankError:
    assert column.type is not None
    return FairRankError(
        f"Column {name!r} ({setting}) has type {column.type.simpleString()}, and must hold "
        f"{wanted}. Convert it, or name another column."
    )


class Inputs(Columns):
    """A DataFrame's columns under working names of our own, which are safe in any SQL text."""

    def __init__(self, frame: DataFrame) -> None:
        super().__init__(schema_of(frame))
        self._frame, self.spark = frame, frame.sparkSession
        self._copies: dict[str, Column] = {}

    def _use(self, column: Input, name: str, setting: str) -> Input:
        twins = [other for other in self.names if identifier(other).lower() == column.sql.lower()]
        if len(twins) > 1 and spark_setting(self.spark, "spark.sql.caseSensitive") != "true":
            raise FairRankError(
                f"{setting} could be any of the columns {twins}. Rename or drop all but one."
            )
        working = f"{self.steps.prefix}input_{len(self._copies)}"
        # Spark reads a backquoted path here, and substitutes no variables in it.
        copy, kind = functions.col(column.sql), column.type
        if _is_vector(kind):
            from pyspark.ml.functions import vector_to_array

            copy = functions.when(copy.isNotNull(), vector_to_array(copy))
            kind = types.ArrayType(types.DoubleType())
        self._copies[working] = copy.alias(working)
        return Input(working, kind)

    def frame(self) -> DataFrame:
        """The DataFrame with the working columns and all steps so far."""
        return self.steps.apply(self.with_copies())

    def with_copies(self) -> DataFrame:
        return self._frame.select("*", *self._copies.values())

    @property
    def working_names(self) -> list[str]:
        return [*self._copies, *self.steps.expressions]
