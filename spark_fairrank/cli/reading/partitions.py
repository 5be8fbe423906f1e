"""Columns that are held in directory names, as in ``day=2024-01-01/part-0.csv``."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from pyspark.sql import DataFrame
from pyspark.sql.types import NumericType, StringType, StructField, StructType

from spark_fairrank.cli.filesystem import files_of

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.0|\.\d*[1-9])?|__HIVE_DEFAULT_PARTITION__")


def partition_values(files: Iterable[str]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for file in files:
        for name, value in re.findall(r"/([^/=]+)=([^/]*)(?=/)", file):
            values[name].add(value)
    return values


def keep_partitions_as_typed(
    frame: DataFrame, reload: Callable[[StructType], DataFrame]
) -> DataFrame:
    """Spark reads ``branch=01`` and ``branch=1`` as one number, which would merge two groups."""
    values = partition_values(files_of(frame))
    fields = [
        StructField(field.name, StringType())
        if isinstance(field.dataType, NumericType)
        and not all(_PLAIN_NUMBER.fullmatch(value) for value in values.get(field.name, ()))
        else field
        for field in frame.schema.fields
    ]
    return frame if fields == frame.schema.fields else reload(StructType(fields))
