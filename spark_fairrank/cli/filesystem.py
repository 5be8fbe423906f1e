"""Data paths and tables as Spark sees them, on a classic session and on Spark Connect."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile
from typing import Any
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from spark_fairrank.spark import storage

_TABLE_LOGS = {"_delta_log": "delta", ".hoodie": "hudi"}
_SHORT_LINE_BYTES = 64


@dataclass(frozen=True)
class Head:
    """The first bytes of a file, decompressed."""

    path: str
    data: bytes
    whole: bool


def files_of(frame: DataFrame) -> list[str]:
    return sorted(unquote(uri) for uri in frame.inputFiles())


def shown(path: str) -> str:
    """A path that Spark listed, as its user would write it."""
    return re.sub("^file:/+", "/", path)


def describe_table(spark: SparkSession, name: str) -> dict[str, str]:
    """Details such as Type, Provider and Location."""
    rows = spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()
    details = dropwhile(lambda row: row[0] != "# Detailed Table Information", rows)
    return {row[0]: row[1] for row in details}


class FileSystem:
    def __init__(self, spark: SparkSession) -> None:
        self.spark: Any = spark
        self.has_jvm = storage.has_jvm(spark)

    def exists(self, path: str) -> bool:
        if self.has_jvm:
            system, file = storage.hadoop_path(self.spark, path)
            return bool(system.exists(file))
        try:
            self.list_files(storage.literal_glob(path), {})
        except AnalysisException as error:
            if "PATH_NOT_FOUND" not in str(error):
                raise
            return False
        return True

    def resolve(self, path: str) -> str:
        """One spelling for each place: absolute, and with local links followed."""
        if self.has_jvm:
            path = storage.hadoop_path(self.spark, path)[1].toString()
        local = shown(path) if path.startswith("file:") else storage.local_path(path)
        return path.rstrip("/") if local is None else f"file:{os.path.realpath(local)}"

    def as_glob(self, path: str) -> str:
        """A file that is really named ``scores[1].csv`` wins over what that matches as a glob."""
        literal = storage.literal_glob(path)
        return literal if literal != path and self.exists(path) else path

    def table_format(self, path: str) -> str | None:
        """The format of a directory whose log, not its listing, says which files count."""
        found = (name for log, name in _TABLE_LOGS.items() if self.exists(f"{path}/{log}"))
        return next(found, None)

    def list_files(self, glob: str, options: dict[str, str]) -> list[str]:
        return files_of(self.spark.read.format("binaryFile").options(**options).load(glob))

    def head(self, path: str, most: int) -> Head:
        if not self.has_jvm:
            return self._head_without_jvm(path, most)
        with storage.file_errors(f"Cannot read {shown(path)}"):
            file = self.spark._jvm.org.apache.hadoop.fs.Path(path)
            stream = file.getFileSystem(self._settings).open(file)
            if (codec := self._codecs.getCodec(file)) is not None:
                stream = codec.createInputStream(stream)
            data = storage.read_stream(self.spark, stream, most)
        return Head(shown(path), data, whole=len(data) < most)

    @cached_property
    def _settings(self) -> Any:
        return storage.hadoop_settings(self.spark)

    @cached_property
    def _codecs(self) -> Any:
        return self.spark._jvm.org.apache.hadoop.io.compress.CompressionCodecFactory(self._settings)

    def _head_without_jvm(self, path: str, most: int) -> Head:
        # The text reader decompresses, stops early and leaves the bytes as they are.
        wanted = most // _SHORT_LINE_BYTES
        text = self.spark.read.text(storage.literal_glob(path), lineSep="\n")
        lines = text.selectExpr(f"substring(cast(value AS binary), 1, {most})").take(wanted)
        data = b"\n".join(bytes(line[0]) for line in lines)
        if data and not data.endswith(b"\n\x00"):
            data += b"\n"
        return Head(shown(path), data[:most], whole=len(lines) < wanted and len(data) < most)
