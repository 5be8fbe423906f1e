"""The --where filter. Text that it compares with a number is read as a number, or refused."""

import re
from contextlib import suppress

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from spark_fairrank.cli.on_spark.sql import column, excerpt, refuse
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.canonical import NUMBER_PATTERN
from spark_fairrank.runtime.spark_internals import first_line, plan_text

_WHOLE_NUMBER = re.compile(r"(?<![\w.])\d+(?![\w.])")
_TOO_LONG_FOR_A_DOUBLE = re.compile(r"(?<![.\d])\d{16}")
_WHOLE_TYPES = "tinyint|smallint|int|bigint"
# For each type that Spark may cast text to: the text that survives it, and the way out.
_SAFE_CASTS = {
    _WHOLE_TYPES: (r"\s*[-+]?[0-9]+\s*", "a whole number. Cast it to double, or use try_cast."),
    "double|float|decimal": (NUMBER_PATTERN, "a number. Mend the value, or use try_cast."),
}


def filter_rows(frame: DataFrame, condition: str) -> DataFrame:
    try:
        casts = _casts(frame, condition)
    except AnalysisException as error:
        raise FairRankError(
            f"--where {condition!r} cannot be used: {first_line(error)} "
            "Write a SQL condition, with text in single quotes."
        ) from None
    # Spark casts text to the type of the number beside it, so score > 0 must be score > 0.0.
    as_written, as_long = F.expr(condition), set(_text_cast_to("bigint", frame, condition))
    for number in reversed(list(_WHOLE_NUMBER.finditer(condition))):
        if casts[_WHOLE_TYPES] and not _TOO_LONG_FOR_A_DOUBLE.search(condition):
            widened = f"{condition[: number.end()]}.0{condition[number.end() :]}"
            with suppress(AnalysisException):
                if len((fewer := _casts(frame, widened))[_WHOLE_TYPES]) < len(casts[_WHOLE_TYPES]):
                    condition, casts = widened, fewer
    checked = F.expr(condition)
    # A double would lose the last digits of a long id, and id % 2 with them.
    for name in sorted(as_long - set(casts[_WHOLE_TYPES])):
        is_long = column(name).rlike(r"^\s*[-+]?[0-9]{16,}\s*$")
        checked = F.when(is_long, as_written).otherwise(checked)
    # Without ANSI, 'n/a' > 0 is null and the row is just gone. With it, Spark names no column.
    for types, (pattern, fix) in _SAFE_CASTS.items():
        for name in dict.fromkeys(casts[types]):
            text = column(name)
            refusal = refuse("--where reads ", excerpt(text), f" in column {name!r} as {fix}")
            # One expression, because Spark is free to reorder separate filters.
            checked = F.when(~text.rlike(f"^{pattern}$"), refusal).otherwise(checked)
    return frame.where(checked)


def _casts(frame: DataFrame, condition: str) -> dict[str, list[str]]:
    return {types: _text_cast_to(types, frame, condition) for types in _SAFE_CASTS}


def _text_cast_to(types: str, frame: DataFrame, condition: str) -> list[str]:
    """The text columns that the condition casts to one of the types, once for each cast."""
    # No filter moves past a limit, so the plan's first one is the condition.
    plan = plan_text(frame.limit(1).where(condition))
    resolved = "".join(re.findall(r"Filter (.*)", plan)[:1])
    texts = [field.name for field in frame.schema if isinstance(field.dataType, StringType)]
    return [
        name
        for name in texts
        for _ in re.findall(rf"(?<!try_)cast\({re.escape(name)}#\d+ as ({types})", resolved)
    ]
