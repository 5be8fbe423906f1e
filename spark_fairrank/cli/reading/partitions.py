"""Columns that are held in directory names, as in ``day=2024-01-01/part-0.csv``."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql.types import NumericType, StringType, StructField, StructType

from spark_fairrank.cli.filesystem import files_of

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.0|\.\d*[1-9])?|__HIVE_DEFAULT_PARTITION__")


def _partition_values(files: Iterable[str]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for file in files:
        for name, value in re.findall(r"/([^/=]+)=([^/]*)(?=/)", file):
            values[name].add(value)
    return values


def partition_names(
    spark: SparkSession, glob: str, files: Iterable[str], options: Mapping[str, str]
) -> list[str]:
    if not _partition_values(files):
        return []
    # Only Spark knows which of the directories it counts as partitions.
    listing_options = {k: v for k, v in options.items() if k in ("basepath", "recursivefilelookup")}
    reader = spark.read.options(**listing_options).schema("_fairrank_line string")
    return list(reader.text(glob).columns[1:])


def keep_partitions_as_typed(
    frame: DataFrame, reader: DataFrameReader, glob: str, options: Mapping[str, str]
) -> DataFrame:
    """Spark reads ``branch=01`` and ``branch=1`` as one number, which would merge two groups."""
    files = files_of(frame)
    values = _partition_values(files)
    altered = {
        field.name
        for field in frame.schema.fields
        if isinstance(field.dataType, NumericType)
        and not all(map(_PLAIN_NUMBER.fullmatch, values.get(field.name, ())))
    }
    if altered:
        altered &= set(partition_names(frame.sparkSession, glob, files, options))
    if not altered:
        return frame
    fields = [
        StructField(field.name, StringType()) if field.name in altered else field
        for field in frame.schema.fields
    ]
    return reader.schema(StructType(fields)).load(glob)
