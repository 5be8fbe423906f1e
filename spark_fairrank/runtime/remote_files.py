"""Reads and writes small files on Spark's file systems, through the running session."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.runtime.paths import literal_glob
from spark_fairrank.runtime.spark_internals import HadoopPath, first_line, is_spark_error

# Where one rename can replace a file atomically.
_REPLACING_SCHEMES = ("hdfs:", "viewfs:")


def read_bytes(path: str, most: int) -> bytes:
    spark = _session_for(path)
    with file_errors(f"Cannot read {path}"):
        if file := HadoopPath.reach(spark, path):
            return file.read(most)
        found = spark.read.format("binaryFile").load(literal_glob(path))
        rows = found.selectExpr(f"substring(content, 1, {most})").take(2)
    if len(rows) > 1:
        raise FairRankError(f"Cannot read {path}: it is a directory. Name a file.")
    return bytes(rows[0][0]) if rows else b""


def write_text(path: str, text: str) -> None:
    with file_errors(f"Cannot write {path}"):
        target = HadoopPath.reach(_session_for(path), path)
        if target is None:
            raise FairRankError(
                f"Cannot write {path}: Spark Connect cannot write a single file. Give a path on "
                "this machine's disk or on a mounted volume, such as /Volumes/... on Databricks."
            )
        if target.is_directory():
            raise FairRankError(f"Cannot write {path}: it is a directory. Name a file.")
        hidden = f".{target.name}.{uuid.uuid4().hex}"
        draft = target.beside(f"{hidden}.tmp")
        try:
            draft.write(text.encode("utf-8"))
            _replace(draft, target, target.beside(f"{hidden}.earlier"))
        finally:
            with suppress(Exception):
                draft.delete()


def _replace(draft: HadoopPath, target: HadoopPath, earlier: HadoopPath) -> None:
    if not target.exists():
        draft.rename(target)
    elif str(target).startswith(_REPLACING_SCHEMES):
        draft.rename_over(target)
    else:
        target.rename(earlier)
        try:
            draft.rename(target)
        except BaseException:
            earlier.rename(target)
            raise
        earlier.delete()


@contextmanager
def file_errors(failure: str) -> Iterator[None]:
    """Turns a file system's Java exception into a FairRankError that starts with ``failure``."""
    try:
        yield
    except Exception as error:
        if not is_spark_error(error):
            raise
        reason = first_line(error)
        raise FairRankError(f"{failure}: {reason} Check the path and its permissions.") from None


def active_session() -> Any:
    """The running session, classic or Connect, or None."""
    with suppress(ImportError):
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession

        with suppress(PySparkException):
            return SparkSession.active()
    return None


def _session_for(path: str) -> Any:
    if spark := active_session():
        return spark
    raise FairRankError(
        f"Cannot reach {path} without a Spark session. Start one, or give a path on the local disk."
    )
