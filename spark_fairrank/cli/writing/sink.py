"""Checks the output before any work is done, then writes it in the safest way that it allows."""

import os
from dataclasses import replace

from pyspark.sql import DataFrame

from spark_fairrank.checks.calls import CATALOG_IN_MEMORY, OUTPUT_FORMAT
from spark_fairrank.cli.catalog import Table, holds_files
from spark_fairrank.cli.failures import spark_refusals
from spark_fairrank.cli.filesystem import FileSystem
from spark_fairrank.cli.options import Given
from spark_fairrank.cli.reading.partitions import partition_names
from spark_fairrank.cli.reading.source import OpenInput, format_by_name
from spark_fairrank.cli.session import Session
from spark_fairrank.cli.writing.databases import (
    check_is_not_the_input,
    check_options_apart,
    table_in,
)
from spark_fairrank.cli.writing.output import FILE_FORMATS, Output
from spark_fairrank.cli.writing.overlap import ReadPlaces
from spark_fairrank.cli.writing.path_swap import PathSwap
from spark_fairrank.cli.writing.table_swap import TableSwap
from spark_fairrank.cli.writing.tables import Save, table_saver
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.columns import find_column
from spark_fairrank.runtime.paths import small_file_place
from spark_fairrank.runtime.remote_files import literal_glob
from spark_fairrank.runtime.spark_internals import HadoopPath, has_jvm, is_spark_error
from spark_fairrank.spark.session import spark_setting


class Sink:
    def __init__(self, session: Session, given: Given, source: OpenInput, files: list[str]) -> None:
        """``files`` are the models and audits that the run has read."""
        self._disk, self._source = FileSystem(session.spark), source
        options = dict(given.get("output_options", {}))
        table = given.get("output_table")
        path = "" if table else os.path.expanduser(given.get("output") or options.pop("path", ""))
        mode = spark_setting(session.spark, "spark.sql.sources.partitionOverwriteMode")
        self._output = output = Output(
            given.get("output_format", "").lower().replace("jsonl", "json"),
            options,
            given.get("partition_by", []),
            given.get("overwrite", False),
            options.get("partitionoverwritemode", mode).lower() == "dynamic",
        )
        self.name = table or path or output.format
        with spark_refusals(f"Cannot write {self.name}"):
            small = map(small_file_place, [*files, *filter(None, [given.get("config")])])
            self._read = [
                ReadPlaces(self._disk, source.places, "the input"),
                ReadPlaces(self._disk, small, "a file of this run"),
            ]
            if table:
                self._save = self._to_table(session, given.get("input_table"))
            elif path:
                self._save = self._to_path()
            else:
                self._save = self._by_options(given.get("input_options", {}))

    def write(self, frame: DataFrame) -> None:
        for name in self._output.partitions:
            find_column(name, frame.columns, "--partition-by")
        with spark_refusals(f"Cannot write {self.name}", runs_jobs=True):
            self._save(frame)

    def _check_apart(self, flag: str, path: str) -> None:
        for places in self._read:
            places.check_apart(flag, path)

    def _check_still_there(self) -> None:
        for places in self._read:
            places.check_still_there("--output")

    def _by_options(self, read: dict[str, str]) -> Save:
        output = self._output
        check_options_apart(read, output.options)
        if (table := table_in(output.options)) and output.overwrite and self._source.in_database:
            try:
                reader = self._disk.spark.read.format(output.format).options(**output.options)
                check_is_not_the_input(table, reader.load(), self._source)
            except Exception as error:
                # A table that cannot be read is not the input, which could.
                if not is_spark_error(error):
                    raise
        return lambda frame: output.writer(frame).save(mode=output.mode)

    def _to_path(self) -> Save:
        disk, path, output = self._disk, self.name, self._output
        self._check_apart("--output", path)
        resolved = disk.resolve(path)
        if f"file:{os.getcwd()}/".startswith(resolved.rstrip("/") + "/"):
            raise FairRankError("--output holds the working directory. Name a new directory.")
        if not output.format:
            output = replace(output, format=disk.table_format(path) or "parquet")
            if (named := format_by_name(path)) not in (None, output.format):
                OUTPUT_FORMAT.announce(
                    f"{path} is written as {output.format}. Set --output-format {named} for that.",
                )
        if output.overwrite and output.dynamic:
            output = self._onto_partitions(output)
        # Spark stages a partial write itself, and a swap would lose the other partitions.
        if output.format not in FILE_FORMATS or output.is_partial:
            return lambda frame: output.writer(frame).save(path, mode=output.mode)
        if os.path.ismount(resolved.removeprefix("file:")):
            raise FairRankError(
                f"{path} is a mount point, which cannot be swapped. Name a directory inside it."
            )
        if HadoopPath.reach(disk.spark, path):
            swap = PathSwap(target := HadoopPath(disk.spark, resolved))
            swap.recover()
            self._check_free(target.exists() and not target.is_empty_directory())
            return lambda frame: swap.write(output.writer(frame).save, self._check_still_there)
        exists = disk.exists(path)
        if exists and disk.list_files(literal_glob(path), {"recursivefilelookup": "true"}):
            raise FairRankError(
                f"{path} exists, and cannot be replaced safely over Spark Connect or on this "
                "volume. Choose a new --output, an --output-table, or a format such as delta."
            )
        # A failed run leaves a directory with no data in it, which must not block the retry.
        return lambda frame: output.writer(frame).save(path, mode="append" if exists else "error")

    def _onto_partitions(self, output: Output) -> Output:
        """A dynamic overwrite must leave the directory's other partitions, asked for or not."""
        disk, path, glob = self._disk, self.name, literal_glob(self.name)
        if HadoopPath.reach(disk.spark, path):
            PathSwap(HadoopPath(disk.spark, disk.resolve(path))).recover()
        files = disk.list_files(glob, {"recursivefilelookup": "true"}) if disk.exists(path) else []
        if not files:
            return output
        stored_as = disk.table_format(path)
        if stored_as is None and output.format in FILE_FORMATS:
            output = output.onto(path, partition_names(disk.spark, glob, files, {}))
            if not output.partitions:
                return output
        output.check_spares_others(
            disk.spark, path, stored_as or format_by_name(files[0]) or output.format
        )
        return output

    def _to_table(self, session: Session, read: str | None) -> Save:
        spark = session.spark
        TableSwap(table := Table(spark, self.name)).recover()
        details = table.details if table.exists() else {}
        if details and read and Table(spark, read).identity == table.identity:
            raise FairRankError(
                f"--output-table is the input, {read}, which is never written over. Choose another."
            )
        for location in filter(None, [details.get("Location"), self._output.options.get("path")]):
            self._check_apart("--output-table", location)
        self._check_free(bool(details))
        if details and not holds_files(details) and self._source.in_database:
            check_is_not_the_input(self.name, spark.table(str(table)), self._source)
        in_memory = spark_setting(spark, "spark.sql.catalogImplementation") == "in-memory"
        if session.started and in_memory and has_jvm(spark) and table.in_session_catalog:
            CATALOG_IN_MEMORY.announce(
                f"Spark's catalog is in memory, so only the files of {self.name} outlast this run. "
                "Submit with --conf spark.sql.catalogImplementation=hive to keep the table.",
            )
        return table_saver(table, details, self._output)

    def _check_free(self, is_taken: bool) -> None:
        if is_taken and not self._output.overwrite:
            raise FairRankError(f"{self.name} exists already. Add --overwrite to replace it.")
