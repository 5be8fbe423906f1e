"""Small files (models, reports, configs) on the driver's disk or on any Hadoop file system."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import unquote

from spark_fairrank.core import files
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.files import PathLike
from spark_fairrank.core.limits import MAX_MODEL_BYTES
from spark_fairrank.core.model import FittedModel
from spark_fairrank.methods.registry import parse_model

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")
# Where one rename can replace a file atomically.
_REPLACING_SCHEMES = ("hdfs", "viewfs")


def local_path(path: PathLike) -> str | None:
    """The path on the driver's disk, or None if it names another file system."""
    text = os.fspath(path)
    if not _SCHEME.match(text):
        return os.path.expanduser(text)
    if not text.lower().startswith("file:"):
        return None
    plain = re.sub(r"(?i)^file:(//(localhost)?(?=/))?", "", text)
    # Hadoop spells file: paths literally, and everyone else with percent escapes.
    return plain if os.path.exists(plain) else unquote(plain)


def read_bytes(path: PathLike, most: int) -> bytes:
    """At most ``most`` bytes, so that a huge file given by mistake is never read whole."""
    local = local_path(path)
    if local is not None:
        return files.read_bytes(local, most)
    spark = _session_for(path)
    with file_errors(f"Cannot read {path}"):
        if not has_jvm(spark):
            return _read_without_jvm(spark, str(path), most)
        system, file = hadoop_path(spark, str(path))
        return read_stream(spark, system.open(file), most)


def read_model(path: PathLike, method: str | None = None) -> FittedModel:
    return parse_model(read_bytes(path, MAX_MODEL_BYTES + 1), str(path), method)


def write_text(path: PathLike, text: str) -> None:
    """Writes a draft and renames it, so that a failure leaves the earlier file whole."""
    local = local_path(path)
    if local is not None:
        files.write_text(local, text)
        return
    spark = _session_for(path)
    if not has_jvm(spark):
        raise FairRankError(
            f"Cannot write {path}: Spark Connect cannot write a single file. Give a path on this "
            "machine's disk or on a mounted volume, such as /Volumes/... on Databricks."
        )
    with file_errors(f"Cannot write {path}"):
        system, target = hadoop_path(spark, str(path))
        if system.isDirectory(target):
            raise FairRankError(f"Cannot write {path}: it is a directory. Name a file.")
        draft = _sibling(spark, target, "tmp")
        try:
            with closing(system.create(draft)) as stream:
                stream.write(bytearray(text.encode("utf-8")))
            _replace(spark, system, draft, target)
        finally:
            with suppress(Exception):
                system.delete(draft, False)


def has_jvm(spark: Any) -> bool:
    """False on Spark Connect, where the client cannot reach Hadoop's classes."""
    return "_jsc" in vars(spark)


def hadoop_path(spark: Any, path: str) -> tuple[Any, Any]:
    """Hadoop's FileSystem for the path, and the path qualified by it."""
    parsed = spark._jvm.org.apache.hadoop.fs.Path(path)
    system = parsed.getFileSystem(hadoop_settings(spark))
    return system, system.makeQualified(parsed)


def hadoop_settings(spark: Any) -> Any:
    # The session's own, which include credentials set with spark.conf.set.
    return spark._jsparkSession.sessionState().newHadoopConf()


def read_stream(spark: Any, stream: Any, most: int) -> bytes:
    """Reads the start of a Java InputStream, and closes it."""
    io = spark._jvm.org.apache.commons.io
    with closing(stream):
        return bytes(io.IOUtils.toByteArray(io.input.BoundedInputStream(stream, most)))


def rename(system: Any, source: Any, target: Any) -> None:
    # Hadoop reports most failed renames by its result alone.
    if not system.rename(source, target):
        raise FairRankError(
            f"Cannot rename {source.toString()} to {target.toString()}. Check the permissions."
        )


def literal_glob(path: str) -> str:
    """Spark reads every path as a glob. This one matches only the path itself."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)


@contextmanager
def file_errors(failure: str) -> Iterator[None]:
    """Turns a file system's Java exception into a FairRankError that starts with ``failure``."""
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        cause = error.java_exception.toString() if isinstance(error, Py4JJavaError) else str(error)
        reason = re.sub(r"^[\w.$]+: ", "", cause.strip().partition("\n")[0]).rstrip(".")
        raise FairRankError(f"{failure}: {reason}. Check the path and its permissions.") from None


def active_session() -> Any:
    """The running session, classic or Connect, or None."""
    with suppress(ImportError):
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession

        with suppress(PySparkException):
            return SparkSession.active()
    return None


def _session_for(path: PathLike) -> Any:
    if spark := active_session():
        return spark
    raise FairRankError(
        f"Cannot reach {path} without a Spark session. Start one, or give a path on the local disk."
    )


def _read_without_jvm(spark: Any, path: str, most: int) -> bytes:
    found = spark.read.format("binaryFile").load(literal_glob(path))
    rows = found.selectExpr(f"substring(content, 1, {most})").take(2)
    if len(rows) > 1:
        raise FairRankError(f"Cannot read {path}: it is a directory. Name a file.")
    return bytes(rows[0][0]) if rows else b""


def _sibling(spark: Any, target: Any, ending: str) -> Any:
    name = f".{target.getName()}.{uuid.uuid4().hex}.{ending}"
    return spark._jvm.org.apache.hadoop.fs.Path(target.getParent(), name)


def _replace(spark: Any, system: Any, draft: Any, target: Any) -> None:
    if not system.exists(target):
        rename(system, draft, target)
    elif target.toUri().getScheme() in _REPLACING_SCHEMES:
        hadoop = spark._jvm.org.apache.hadoop.fs
        overwrite = spark.sparkContext._gateway.new_array(hadoop.Options.Rename, 1)
        overwrite[0] = hadoop.Options.Rename.OVERWRITE
        context = hadoop.FileContext.getFileContext(target.toUri(), hadoop_settings(spark))
        context.rename(draft, target, overwrite)
    else:
        earlier = _sibling(spark, target, "earlier")
        rename(system, target, earlier)
        try:
            rename(system, draft, target)
        except BaseException:
            rename(system, earlier, target)
            raise
        system.delete(earlier, False)
