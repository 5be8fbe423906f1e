"""Data paths as Spark sees them, on a classic session and on Spark Connect."""

import os
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from spark_fairrank.core.files import local_path
from spark_fairrank.spark.internals import HadoopPath
from spark_fairrank.spark.storage import file_errors, literal_glob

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


class FileSystem:
    def __init__(self, spark: SparkSession) -> None:
        self.spark: Any = spark

    def exists(self, path: str) -> bool:
        if file := HadoopPath.reach(self.spark, path):
            return file.exists()
        try:
            self.list_files(literal_glob(path), {})
        except AnalysisException as error:
            if "PATH_NOT_FOUND" not in str(error):
                raise
            return False
        return True

    def resolve(self, path: str) -> str:
        """One spelling for each place: absolute, and with local links followed."""
        path = str(HadoopPath.reach(self.spark, path) or path)
        local = shown(path) if path.startswith("file:") else local_path(path)
        return path.rstrip("/") if local is None else f"file:{os.path.realpath(local)}"

    def as_glob(self, path: str) -> str:
        """A file that is really named ``scores[1].csv`` wins over what that matches as a glob."""
        literal = literal_glob(path)
        return literal if literal != path and self.exists(path) else path

    def table_format(self, path: str) -> str | None:
        """The format of a directory whose log, not its listing, says which files count."""
        found = (name for log, name in _TABLE_LOGS.items() if self.exists(f"{path}/{log}"))
        return next(found, None)

    def list_files(self, glob: str, options: dict[str, str]) -> list[str]:
        return files_of(self.spark.read.format("binaryFile").options(**options).load(glob))

    def head(self, path: str, most: int) -> Head:
        with file_errors(f"Cannot read {shown(path)}"):
            if file := HadoopPath.reach(self.spark, path):
                data = file.read(most, decompress=True)
                whole = len(data) < most
            else:
                data, whole = self._first_lines(path, most)
        end = len(data)
        # No character is cut in two: in every encoding, one ends after two plain bytes.
        while not (whole or data[max(end - 2, 0) : end].isascii()):
            end = max(end - 4, 0)
        return Head(shown(path), data[:end], whole)

    def _first_lines(self, path: str, most: int) -> tuple[bytes, bool]:
        # The text reader decompresses, stops early and leaves the bytes as they are.
        wanted = most // _SHORT_LINE_BYTES
        text = self.spark.read.text(literal_glob(path), lineSep="\n")
        lines = text.selectExpr(f"substring(cast(value AS binary), 1, {most})").take(wanted)
        data = b"\n".join(bytes(line[0]) for line in lines)
        if data and not data.endswith(b"\n\x00"):
            data += b"\n"
        return data[:most], len(lines) < wanted and len(data) < most
