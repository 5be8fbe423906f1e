"""Checks the output before any work is done, then writes it in the safest way that it allows."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from pyspark.sql import DataFrame

from spark_fairrank.cli.failures import spark_refusals
from spark_fairrank.cli.filesystem import FileSystem, describe_table
from spark_fairrank.cli.reading.source import OpenInput, format_by_name
from spark_fairrank.cli.writing.overlap import check_apart, check_options_apart, small_file_place
from spark_fairrank.cli.writing.path_swap import PathSwap
from spark_fairrank.cli.writing.table_swap import TableSwap
from spark_fairrank.core.errors import FairRankError, suggest, warn
from spark_fairrank.spark.storage import literal_glob

# Formats that are plain files. Any other is trusted to have transactions of its own.
_FILE_FORMATS = ("parquet", "orc", "csv", "json", "avro", "xml", "text", "hive")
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


class Sink:
    def __init__(self, disk: FileSystem, values: Mapping[str, Any], source: OpenInput) -> None:
        self._disk, self._values = disk, values
        self._options = dict(values.get("output_options", {}))
        self._format = values.get("output_format", "").lower().replace("jsonl", "json")
        self._is_table = "output_table" in values
        self._target = values.get("output_table") or os.path.expanduser(
            values.get("output") or self._options.pop("path", "")
        )
        self.name = self._target or self._format
        self._mode = "overwrite" if values.get("overwrite") else "error"
        self._swap: PathSwap | TableSwap | None = None
        with spark_refusals(f"Cannot write {self.name}"):
            if self._is_table:
                self._prepare_table(source)
            elif self._target:
                self._prepare_path(source)
            else:
                check_options_apart(values.get("input_options", {}), self._options)

    def write(self, frame: DataFrame) -> None:
        partitions = self._values.get("partition_by", [])
        for name in partitions:
            if name.casefold() not in map(str.casefold, frame.columns):
                hint = suggest(name, frame.columns)
                raise FairRankError(f"--partition-by: there is no column {name!r}. {hint}")
        writer = frame.write.format(self._format)
        writer = writer.options(**{**_FAITHFUL_OPTIONS.get(self._format, {}), **self._options})
        if partitions:
            writer = writer.partitionBy(*partitions)
        save: Callable[..., None] = writer.saveAsTable if self._is_table else writer.save
        with spark_refusals(f"Cannot write {self.name}", runs_jobs=True):
            if self._swap:
                self._swap.write(save)
            else:
                save(self._target or None, mode=self._mode)

    def _prepare_path(self, source: OpenInput) -> None:
        disk, path = self._disk, self._target
        check_apart(disk, "--output", path, source.places, "the input")
        for read in filter(None, [*self._values["model"], self._values.get("config")]):
            check_apart(disk, "--output", path, [small_file_place(read)], "a file of this run")
        resolved = disk.resolve(path)
        if f"file:{os.getcwd()}/".startswith(resolved.rstrip("/") + "/"):
            raise FairRankError("--output holds the working directory. Name a new directory.")
        if not self._format:
            self._format = disk.table_format(path) or "parquet"
            if (named := format_by_name(path)) not in (None, self._format):
                warn(f"{path} is written as {self._format}. Set --output-format {named} for that.")
        if self._format not in _FILE_FORMATS or self._replaces_only_its_partitions():
            return
        if os.path.ismount(resolved.removeprefix("file:")):
            raise FairRankError(
                f"{path} is a mount point, which cannot be swapped. Name a directory inside it."
            )
        if disk.has_jvm:
            self._use(PathSwap(disk.spark, resolved))
        elif disk.exists(path):
            # A failed run leaves a directory with no data in it, which must not block the retry.
            self._mode = "append"
            if not disk.list_files(literal_glob(path), {"recursivefilelookup": "true"}):
                return
            raise FairRankError(
                f"{path} exists, and Spark Connect cannot replace files safely. Choose a new "
                "--output, an --output-table, or a format with transactions such as delta."
            )

    def _prepare_table(self, source: OpenInput) -> None:
        spark, name = self._disk.spark, self._target
        swap = TableSwap(spark, name)
        swap.recover()
        details = describe_table(spark, name) if swap.is_taken() else {}
        read = self._values.get("input_table")
        if details and read and spark.catalog.getTable(read) == spark.catalog.getTable(name):
            raise FairRankError(
                f"--output-table is the input, {read}, which is never written over. Choose another."
            )
        if "Location" in details:
            check_apart(
                self._disk, "--output-table", details["Location"], source.places, "the input"
            )
        default = details.get("Provider") or spark.conf.get("spark.sql.sources.default")
        if default.lower() == "hive":
            # Written as "hive", a table STORED AS PARQUET would come back as lines of text.
            default = "orc" if "orc" in details.get("Serde Library", "").lower() else "parquet"
        self._format = self._format or default.lower()
        if self._format not in _FILE_FORMATS:
            return
        is_managed = not swap.is_taken() or details.get("Type") == "MANAGED"
        if not is_managed or "path" in self._options or self._replaces_only_its_partitions():
            raise FairRankError(
                f"{name} can be replaced safely only whole and as a managed table. For an "
                "external table or single partitions, give the location as --output."
            )
        self._use(swap)
        if details and not self._values.get("partition_by"):
            partitions = [c.name for c in spark.catalog.listColumns(name) if c.isPartition]
            if partitions:
                warn(
                    f"{name} is replaced by a table without partitions. To keep them, add "
                    f"--partition-by {','.join(partitions)}."
                )

    def _use(self, swap: PathSwap | TableSwap) -> None:
        swap.recover()
        if swap.is_taken() and not self._values.get("overwrite"):
            raise FairRankError(f"{self.name} exists already. Add --overwrite to replace it.")
        self._swap = swap

    def _replaces_only_its_partitions(self) -> bool:
        """Spark stages such a write itself, and a swap would lose the other partitions."""
        default = self._disk.spark.conf.get("spark.sql.sources.partitionOverwriteMode")
        mode = self._options.get("partitionoverwritemode", default)
        return bool(self._values.get("partition_by")) and mode.lower() == "dynamic"
