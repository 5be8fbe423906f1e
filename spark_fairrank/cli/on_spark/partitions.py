"""Keeps Spark from changing the columns that it takes from the names of directories."""

from collections.abc import Mapping

from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql.types import NumericType, StringType, StructField, StructType

from spark_fairrank.cli.on_spark.filesystem import FileSystem, files_of
from spark_fairrank.cli.reading.partitions import PLAIN_NUMBER, partition_values


def keep_partitions_as_typed(
    frame: DataFrame, reader: DataFrameReader, glob: str, options: Mapping[str, str]
) -> DataFrame:
    files = files_of(frame)
    values = partition_values(files)
    altered = {
        field.name
        for field in frame.schema.fields
        if isinstance(field.dataType, NumericType)
        and not all(map(PLAIN_NUMBER.fullmatch, values.get(field.name, ())))
    }
    if altered:
        altered &= set(FileSystem(frame.sparkSession).partition_names(glob, files, options))
    if not altered:
        return frame
    fields = [
        StructField(field.name, StringType()) if field.name in altered else field
        for field in frame.schema.fields
    ]
    return reader.schema(StructType(fields)).load(glob)
