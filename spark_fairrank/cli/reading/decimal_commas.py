"""Numbers written as 0,75 in the columns that the stages read as numbers."""

import re
from collections.abc import Collection, Mapping, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from spark_fairrank.cli.reading.sql import column, excerpt, refuse
from spark_fairrank.core.errors import FairRankError

_WITH_COMMA = r"^[ \t]*[-+]?[0-9]*,[0-9]+(?:[eE][-+]?[0-9]+)?[ \t]*$"
_COULD_BE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_AS_TYPED = "_fairrank_as_typed_"


def uses_decimal_commas(samples: Sequence[Mapping[str, str]], names: Collection[str]) -> bool:
    """``samples`` hold each column's first values, a line each."""
    found = [
        (name, value.strip())
        for sample in samples
        for name in names
        for value in re.findall(_WITH_COMMA, sample.get(name.casefold(), ""), re.MULTILINE)
    ]
    if found and all(_COULD_BE_THOUSANDS.fullmatch(value) for _, value in found):
        name, value = found[0]
        raise FairRankError(
            f"Column {name!r} holds {value!r}, where the comma may mark decimals or thousands. "
            "Set --decimal comma, or export the numbers without thousands separators."
        )
    return bool(found)


def with_decimal_points(frame: DataFrame, names: Collection[str]) -> DataFrame:
    """Rewrites these columns, and keeps what was typed for ``as_typed`` to put back."""
    folded = {name.casefold() for name in names}
    for field in frame.schema.fields:
        if field.name.casefold() in folded and isinstance(field.dataType, StringType):
            text = column(field.name)
            mixed = refuse(
                f"Column {field.name!r} holds ",
                excerpt(text),
                " in data with decimal commas, where a point may mark thousands. "
                "Export the numbers with one decimal mark and no thousands separators.",
            )
            number = (
                F.when(text.rlike(_WITH_COMMA), F.translate(text, ",", "."))
                .when(text.rlike(r"\.[0-9]"), mixed)
                .otherwise(text)
            )
            frame = frame.withColumn(_AS_TYPED + field.name, text).withColumn(field.name, number)
    return frame


def as_typed(frame: DataFrame) -> DataFrame:
    for name in frame.columns:
        if name.startswith(_AS_TYPED):
            frame = frame.withColumn(name.removeprefix(_AS_TYPED), column(name)).drop(name)
    return frame
