"""Tells a file's numeric controls from its categories. Every column of a CSV file is text."""

import re
from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_fairrank.cli.reading.decimal_commas import uses_decimal_commas, with_decimal_points
from spark_fairrank.cli.reading.source import OpenInput
from spark_fairrank.cli.reading.sql import column, excerpt, refuse
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.canonical import NUMBER_PATTERN
from spark_fairrank.core.rows.columns import find_column
from spark_fairrank.dialects.spark.sql import identifier

_FIX = ". Mend that, or add the column to --category-cols."
_MISSING = ("", "na", "n/a", "nan", "null", "none", "inf", "-inf", ".")
# A zero in front marks a code, such as a postcode.
_NUMBER = re.compile(rf"(?!0\d){NUMBER_PATTERN.replace('[.]', '[.,]')}")
_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?")
_FORMATTED = re.compile(
    r"(?i)(?=.*\d)([-+$€£%\d.,'/:\s]|[ap]m|days?|(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*)+"
)
_MANY_VALUES = 20


def typed_controls(
    source: OpenInput, controls: Sequence[str], categories: Sequence[str], decimal: str | None
) -> DataFrame:
    """A CSV column is of numbers, or of ISO dates, if its first values all are."""
    frame = source.frame
    for name in categories:
        name = frame.columns[find_column(name, frame.columns, "categoryCols")]
        frame = frame.withColumn(name, column(name).cast("string"))
    wanted = {name.casefold() for name in controls} - {name.casefold() for name in categories}
    for name in (name for name in frame.columns if name.casefold() in wanted):
        lines = (
            line for own in source.samples for line in own.get(name.casefold(), "").split("\n")
        )
        values = [line.strip() for line in lines if line.strip().lower() not in _MISSING]
        if values and all(map(_NUMBER.fullmatch, values)):
            if decimal == "comma" or (
                decimal is None and uses_decimal_commas(source.samples, [name])
            ):
                frame = with_decimal_points(frame, [name])
            frame = _converted(frame, name, "DOUBLE", "numbers")
        elif values and all(map(_TIME.fullmatch, values)):
            frame = _converted(frame, name, "TIMESTAMP", "dates")
        else:
            _check_categories(name, values)
    return frame


def _check_categories(name: str, values: Sequence[str]) -> None:
    """Refuse numbers or dates that would silently get a category for each value."""
    odd = [value for value in values if not (value.isdigit() or _NUMBER.fullmatch(value))]
    if odd and 2 * len(odd) < len(values):
        raise FairRankError(f"The control {name!r} holds numbers, and also {odd[0]!r}{_FIX}")
    if len(set(odd)) > _MANY_VALUES and all(map(_FORMATTED.fullmatch, odd)):
        raise FairRankError(
            f"The control {name!r} holds values such as {odd[0]!r}. Export numbers with no "
            "thousands separator or unit, and dates as 2026-03-14. If they are categories, add "
            "the column to --category-cols."
        )


def _converted(frame: DataFrame, name: str, to: str, kind: str) -> DataFrame:
    text, value = column(name), F.expr(f"TRY_CAST({identifier(name)} AS {to})")
    mixed = refuse(f"The control {name!r} holds {kind}, and also ", excerpt(text), _FIX)
    lacking = F.coalesce(F.lower(F.trim(text)), F.lit("")).isin(*_MISSING)
    return frame.withColumn(name, F.when(~lacking, F.coalesce(value, mixed.cast(to))))
