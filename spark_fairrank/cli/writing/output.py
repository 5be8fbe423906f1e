"""How the output is to be written, wherever it goes."""

from dataclasses import dataclass

from pyspark.sql import DataFrame, DataFrameWriter

# Formats that are plain files. Any other is trusted to have transactions of its own.
FILE_FORMATS = ("parquet", "orc", "csv", "json", "avro", "xml", "text", "hive")
_MICROSECONDS = {
    "timestampformat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampntzformat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}
# Spark's own defaults would trim text and times, drop null fields and write unusual quotes.
_FAITHFUL_OPTIONS = {
    "csv": {
        **_MICROSECONDS,
        "header": "true",
        "escape": '"',
        "ignoreleadingwhitespace": "false",
        "ignoretrailingwhitespace": "false",
    },
    "json": {**_MICROSECONDS, "ignorenullfields": "false"},
}


@dataclass(frozen=True)
class Output:
    format: str
    options: dict[str, str]
    partitions: list[str]
    overwrite: bool
    # Spark's partitionOverwriteMode is dynamic: only the partitions that get rows are replaced.
    dynamic: bool

    @property
    def mode(self) -> str:
        return "overwrite" if self.overwrite else "error"

    @property
    def is_partial(self) -> bool:
        return self.dynamic and bool(self.partitions)

    def writer(self, frame: DataFrame) -> DataFrameWriter:
        writer = frame.write.options(**_FAITHFUL_OPTIONS.get(self.format, {}) | self.options)
        writer = writer.format(self.format) if self.format else writer
        return writer.partitionBy(*self.partitions) if self.partitions else writer
