"""Reads 0,75 as 0.75, and writes it out again as it was."""

from collections.abc import Collection

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from spark_fairrank.cli.on_spark.sql import column, excerpt, refuse
from spark_fairrank.cli.reading.decimal_commas import WITH_COMMA, WITH_POINT, mixed_marks

_AS_TYPED = "_fairrank_as_typed_"


def with_decimal_points(frame: DataFrame, names: Collection[str]) -> DataFrame:
    """Rewrites these columns, and keeps what was typed for ``as_typed`` to put back."""
    folded = {name.casefold() for name in names}
    for field in frame.schema.fields:
        if field.name.casefold() in folded and isinstance(field.dataType, StringType):
            text = column(field.name)
            opening, ending = mixed_marks(field.name)
            mixed = refuse(opening, excerpt(text), ending)
            number = (
                F.when(text.rlike(WITH_COMMA), F.translate(text, ",", "."))
                .when(text.rlike(WITH_POINT), mixed)
                .otherwise(text)
            )
            frame = frame.withColumn(_AS_TYPED + field.name, text).withColumn(field.name, number)
    return frame


def as_typed(frame: DataFrame) -> DataFrame:
    for name in frame.columns:
        if name.startswith(_AS_TYPED):
            frame = frame.withColumn(name.removeprefix(_AS_TYPED), column(name)).drop(name)
    return frame
