"""Finds where in its file a bad record is. An error gives that place, and never the record."""

from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_fairrank.runtime.paths import literal_glob

LINE = "_fairrank_line"


def lines_of(spark: SparkSession, *files: str) -> DataFrame:
    return spark.read.schema(f"{LINE} string").text(list(map(literal_glob, files)))


def first_file_where(rows: DataFrame, is_bad: Column) -> str | None:
    found = rows.where(is_bad).select("_metadata.file_path").first()
    return unquote(found[0]) if found else None


def first_where(rows: DataFrame, is_bad: Column) -> int | None:
    """The number, from 1, of the first such row of one file, which several tasks may read."""
    numbered = rows.select(
        F.col("_metadata.file_block_start").alias("start"),
        F.monotonically_increasing_id().alias("id"),
        is_bad.alias("is_bad"),
    )
    within = F.min(F.when(F.col("is_bad"), F.col("id"))) - F.min("id")
    earlier = 0
    for _, count, place in sorted(numbered.groupBy("start").agg(F.count("id"), within).collect()):
        if place is not None:
            return earlier + place + 1
        earlier += count
    return None
