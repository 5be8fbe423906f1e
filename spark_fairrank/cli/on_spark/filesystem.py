"""Data paths as Spark sees them, on a classic session and on Spark Connect."""

import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession

from spark_fairrank.cli.disk import LISTING_OPTIONS, Disk, Head, is_one_local_folder, shown
from spark_fairrank.cli.reading.partitions import partition_values
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.runtime.paths import literal_glob, local_path
from spark_fairrank.runtime.remote_files import file_errors, read_bytes
from spark_fairrank.runtime.spark_internals import HadoopPath, has_jvm
from spark_fairrank.spark.session import runs_spark_plans

_SHORT_LINE_BYTES = 64


class _Stamp(NamedTuple):
    """What a file system says of a file. HDFS gives each an ``id`` of its own."""

    size: int
    milliseconds: int
    id: int | None = None

    def may_be(self, other: "_Stamp") -> bool:
        if self.id and other.id and self.id != other.id:
            return False
        times = self.milliseconds, other.milliseconds
        # Some ways into a file system give whole seconds.
        slack = 1000 if any(time % 1000 == 0 for time in times) else 1
        return self.size == other.size and abs(times[0] - times[1]) < slack


def files_of(frame: DataFrame) -> list[str]:
    return sorted(unquote(uri) for uri in frame.inputFiles())


class FileSystem(Disk):
    def __init__(self, spark: SparkSession) -> None:
        self.spark: Any = spark

    @cached_property
    def is_apache_spark(self) -> bool:
        """Asked once, since on Spark Connect it is a call to the server."""
        return runs_spark_plans(self.spark)

    def exists(self, path: str) -> bool:
        if file := HadoopPath.reach(self.spark, path):
            return file.exists()
        return self._listing(literal_glob(path)) is not None

    def _listing(self, glob: str, **options: str) -> DataFrame | None:
        """The files as Spark's readers see them. None if there is no such path."""
        try:
            files = self.spark.read.format("binaryFile").options(**options).load(glob)
            files.schema  # noqa: B018  Spark Connect checks a plan only when asked about it.
            # Sail reads a path that is not there as an empty table.
            return files if self.is_apache_spark or files.inputFiles() else None
        except PySparkException as error:
            if not re.search("PATH_NOT_FOUND|Not a directory", str(error)):
                raise
            return None

    def resolve(self, path: str) -> str:
        """The path in full, with local links and viewfs mounts followed."""
        if re.match("file:/(//)?[^/]", path):
            # As Hadoop would, without a call into Java for each of a view's many files.
            path = f"file:{os.path.normpath(shown(path))}"
        elif file := HadoopPath.reach(self.spark, path):
            path = file.behind_mounts()
        local = shown(path) if path.startswith("file:") else local_path(path)
        return path.rstrip("/") if local is None else f"file:{os.path.realpath(local)}"

    def for_reader(self, path: str) -> str:
        """Resolved, unless only a Spark Connect server knows where it leads."""
        return self.resolve(path) if has_jvm(self.spark) else path

    def first_file(self, glob: str) -> str | None:
        with file_errors(f"Cannot list {shown(glob)}"):
            if place := HadoopPath.reach(self.spark, glob):
                # Every output of Spark's has a _SUCCESS, so that one tells no two apart.
                data = (file for file in place.files() if not re.search("/[._][^/]*$", file))
                return next(data, None)
            files = self._listing(self.as_glob(glob), recursiveFileLookup="true")
            return None if files is None else next(iter(files_of(files)), None)

    def is_one_folder(self, one: str, other: str, file: str) -> bool:
        if one.startswith("file:") and other.startswith("file:") and has_jvm(self.spark):
            # Here the file could mislead: either folder may hold a link to it.
            return is_one_local_folder(shown(one), shown(other))
        twin, known = (posixpath.join(folder, file) for folder in (one, other))
        with file_errors(f"Cannot look at {shown(twin)}"):
            stamp = self._stamp(twin)
            return stamp is not None and stamp.may_be(self._stamp(known) or stamp)

    def _stamp(self, path: str) -> _Stamp | None:
        if file := HadoopPath.reach(self.spark, path):
            return _Stamp(*file.status()) if file.exists() else None
        files = self._listing(literal_glob(path))
        if files is None:
            return None
        row = files.selectExpr("length", "unix_millis(modificationTime)").first()
        return _Stamp(*row) if row else None

    def list_files(self, glob: str, options: Mapping[str, str]) -> list[str]:
        return files_of(self.spark.read.format("binaryFile").options(**options).load(glob))

    def has_content(self, files: list[str]) -> bool:
        listed = self.spark.read.format("binaryFile").load(list(map(literal_glob, files)))
        return listed.where("length > 0").select("length").first() is not None

    def head(self, path: str, most: int) -> Head:
        with file_errors(f"Cannot read {shown(path)}"):
            if file := HadoopPath.reach(self.spark, path):
                data = file.read(most, decompress=True)
                whole = len(data) < most
            else:
                data, whole = self._first_lines(path, most)
        return Head.of(path, data, whole)

    def read(self, file: str, most: int) -> bytes:
        return read_bytes(file, most)

    def partition_names(
        self, glob: str, files: Sequence[str], options: Mapping[str, str]
    ) -> list[str]:
        if not partition_values(files):
            return []
        listing = {k: v for k, v in options.items() if k in LISTING_OPTIONS}
        reader = self.spark.read.options(**listing).schema("_fairrank_line string")
        return list(reader.text(glob).columns[1:])

    def check_reads_text(self, file: str) -> None:
        if not self.is_apache_spark:
            raise FairRankError(
                f"{shown(file)} is text, whose records only Apache Spark can check. On this "
                "server, give Parquet, Delta or a table as the input."
            )

    def _first_lines(self, path: str, most: int) -> tuple[bytes, bool]:
        # The text reader decompresses, stops early and leaves the bytes as they are.
        wanted = most // _SHORT_LINE_BYTES
        text = self.spark.read.text(literal_glob(path), lineSep="\n")
        first = f"cast(substring(cast(value AS binary), 1, {most}) AS binary)"
        lines = text.selectExpr(first).take(wanted)
        data = b"\n".join(bytes(line[0]) for line in lines)
        if data and not data.endswith(b"\n\x00"):
            data += b"\n"
        return data[:most], len(lines) < wanted and len(data) < most
