"""The --where filter."""

import re
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from spark_fairrank.cli.failures import first_line
from spark_fairrank.cli.reading.sql import column, excerpt, refuse
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.canonical import NUMBER_PATTERN
from spark_fairrank.spark.storage import has_jvm

# For each type that Spark may cast text to: the text that survives it, and the way out.
_SAFE_CASTS = {
    "int|bigint": (r"\s*[-+]?[0-9]+\s*", "a whole number. Write 5 as 5.0, or use try_cast."),
    "double|float|decimal": (NUMBER_PATTERN, "a number. Mend the value, or use try_cast."),
}


def filter_rows(frame: DataFrame, condition: str) -> DataFrame:
    try:
        filtered = frame.where(condition)
        # Spark Connect checks a plan only when asked for a schema that it does not yet know.
        filtered.selectExpr("1").schema  # noqa: B018
    except AnalysisException as error:
        raise FairRankError(
            f"--where {condition!r} cannot be used: {first_line(error)} "
            "Write a SQL condition, with text in single quotes."
        ) from None
    if not has_jvm(frame.sparkSession):
        return filtered
    return frame.where(_refusing_lossy_casts(F.expr(condition), filtered))


def _refusing_lossy_casts(condition: Column, filtered: Any) -> Column:
    """Without ANSI, Spark finds '0.5' > 0 false and 'n/a' > 0 null, and the row is just gone."""
    plan = filtered._jdf.queryExecution().analyzed()
    if plan.nodeName() != "Filter":
        # A condition on _metadata is wrapped in a projection.
        plan = plan.children().head()
    resolved = plan.condition().toString()
    texts = [field.name for field in filtered.schema if isinstance(field.dataType, StringType)]
    for name in texts:
        for types, (pattern, fix) in _SAFE_CASTS.items():
            if re.search(rf"(?i)(?<!try_)cast\({re.escape(name)}#\d+ as ({types})", resolved):
                text = column(name)
                refusal = refuse("--where reads ", excerpt(text), f" in column {name!r} as {fix}")
                # One expression, because Spark is free to reorder separate filters.
                condition = F.when(~text.rlike(f"^{pattern}$"), refusal).otherwise(condition)
    return condition
