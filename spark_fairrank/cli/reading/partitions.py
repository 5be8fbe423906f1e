"""Columns that are held in directory names, as in ``day=2024-01-01/part-0.csv``."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql.types import NumericType, StringType, StructField, StructType

from spark_fairrank.cli.filesystem import files_of
from spark_fairrank.core.errors import FairRankError, listing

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


def outside_partitions(
    spark: SparkSession, glob: str, files: Sequence[str], options: Mapping[str, str]
) -> list[str]:
    """Spark lists a file that lies beside partitions' directories, and then does not read it."""
    keys = {file: tuple(_partition_values([file])) for file in files}
    if len(set(keys.values())) < 2:
        return []
    names = set(partition_names(spark, glob, files, options))
    return [file for file in files if not names <= set(keys[file])]


def check_no_partition_is_lost(
    spark: SparkSession, glob: str, files: Sequence[str], options: Mapping[str, str]
) -> None:
    """Spark takes no column from a directory's name that a glob has matched."""
    varying = [name for name, values in _partition_values(files).items() if len(values) > 1]
    if not varying or options.keys() & {"basepath", "recursivefilelookup"}:
        return
    if lost := sorted(set(varying) - set(partition_names(spark, glob, files, options))):
        raise FairRankError(
            f"{glob} spans several values of {listing(lost)}, which the output would lack. Give "
            "the directory above them as --input or as --input-option basePath=DIRECTORY. To go on "
            "without that column, set --input-option recursiveFileLookup=true."
        )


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
