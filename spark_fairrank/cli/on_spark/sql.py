"""Column expressions that the readers share."""

from pyspark.sql import Column
from pyspark.sql import functions as F

from spark_fairrank.core.errors import ROW_ERROR_END, ROW_ERROR_START
from spark_fairrank.dialects.spark.sql import identifier


def column(name: str) -> Column:
    """The column of exactly this name, dots and all."""
    return F.col(identifier(name))


def refuse(*message: str | Column) -> Column:
    """Fails the job with a message that the command line prints as one line."""
    parts = (ROW_ERROR_START, *message, ROW_ERROR_END)
    return F.raise_error(F.concat_ws("", *(F.lit(part) for part in parts)))


def excerpt(text: Column) -> Column:
    return F.concat(F.lit("'"), F.substring(text, 1, 80), F.lit("'"))


def file_name() -> Column:
    # Unlike input_file_name(), this lets filters on partition columns still skip files.
    return F.regexp_replace(F.col("_metadata.file_path"), "^file:/+", "/")
