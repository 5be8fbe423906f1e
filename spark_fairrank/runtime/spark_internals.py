"""Every use of PySpark's private parts, where it has no public way. It imports no py4j."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any, Self

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.runtime.paths import VOLUME, literal_glob

# For a SQL type: Java's name, Spark's, and numpy's for Java's order of bytes.
_PRIMITIVES = {
    "INT": ("Int", "IntegerType", ">i4"),
    "BIGINT": ("Long", "LongType", ">i8"),
    "DOUBLE": ("Double", "DoubleType", ">f8"),
}


def has_jvm(spark: Any) -> bool:
    """False on Spark Connect."""
    return "_jsc" in vars(spark)


def java_version(spark: Any) -> int:
    """Java 8 calls itself 1."""
    return int(float(spark._jvm.System.getProperty("java.specification.version")))


def plan_text(frame: Any) -> str:
    """What ``explain`` prints."""
    if has_jvm(frame.sparkSession):
        return frame._jdf.queryExecution().executedPlan().toString()
    return frame._explain_string()


def analysed_plan_text(frame: Any) -> str:
    """It names each table that is read. On Connect the later plans come with it."""
    if has_jvm(frame.sparkSession):
        return frame._jdf.queryExecution().analyzed().toString()
    return frame._explain_string(extended=True)


def is_stored(frame: Any, column: str) -> bool:
    """Whether a column is read as it is, and not computed. Connect has no quick way to tell."""
    if not has_jvm(frame.sparkSession):
        return False
    plan = frame.select(column)._jdf.queryExecution().analyzed()
    leaves, used = plan.collectLeaves(), plan.references()
    return any(used.subsetOf(leaves.apply(i).outputSet()) for i in range(leaves.size()))


def packed_array(spark: Any, values: Any, of: str) -> Any:
    """Make a literal for ``lit`` that holds a numpy array's numbers side by side in memory.

    Return None on Connect, and where a platform keeps Python from these classes.
    """
    if not has_jvm(spark):
        return None
    jvm, (java, kind, layout) = spark._jvm, _PRIMITIVES[of]

    def named(name: str) -> Any:
        # One call to Java, where each dot of an attribute would make its own.
        return getattr(jvm, f"org.apache.spark.sql.{name}")

    try:
        numbers = spark.sparkContext._gateway.new_array(getattr(jvm, java.lower()), len(values))
        content = getattr(jvm, "java.nio.ByteBuffer").wrap(values.astype(layout).tobytes())
        getattr(content, f"as{java}Buffer")().get(numbers)
        packed = named("catalyst.expressions.UnsafeArrayData").fromPrimitiveArray(numbers)
        array_type = named("types.ArrayType")(getattr(named("types.DataTypes"), kind), False)
        return named("catalyst.expressions.Literal")(packed, array_type)
    except Exception as error:
        if not is_spark_error(error):
            raise
        return None


def arrow_batches(frame: Any) -> list[Any]:
    """On Spark 3.5 ``toPandas`` uses Arrow only under a setting that other threads share."""
    return frame._collect_as_arrow()


def is_spark_error(error: BaseException) -> bool:
    return type(error).__module__.startswith(("pyspark", "py4j"))


def java_trace(error: BaseException) -> str:
    # Spark leaves the Java causes out of str(), and 3.5 and 4 keep them under different names.
    traces = (getattr(error, name, None) for name in ("stackTrace", "_stackTrace", "_stacktrace"))
    return "\n".join(trace for trace in traces if isinstance(trace, str))


def full_text(error: BaseException) -> str:
    return f"{error}\n{java_trace(error)}"


def first_line(error: BaseException) -> str:
    java_error = getattr(error, "java_exception", None)
    text = str(error) if java_error is None else java_error.toString()
    return plain(text.strip().partition("\n")[0])


def plain(line: str) -> str:
    """A line of Spark's without Java's class name, the error class, SQL state and position."""
    line = re.sub(r"^([\w$]+\.[\w.$]+: )?(\[[A-Z_.0-9]+\] )?", "", line)
    line = re.sub(r"\s*(SQLSTATE: \w+.*|; line \d+ pos \d+;?|\(line \d+, pos \d+\))$", "", line)
    return line.rstrip(". ;") + "."


class HadoopPath:
    """A path on one of Spark's file systems. ``str`` gives it in full."""

    def __init__(self, spark: Any, path: str, settings: Any = None) -> None:
        self._spark, self._hadoop = spark, spark._jvm.org.apache.hadoop
        # The session's own, which include credentials set with spark.conf.set.
        self._settings = settings or spark._jsparkSession.sessionState().newHadoopConf()
        # Hadoop takes all before the first colon of a relative path for a scheme.
        is_bare = re.match("[^/]*:(?!/)", path)
        parsed = self._hadoop.fs.Path(f"./{path}" if is_bare else path)
        self._system = parsed.getFileSystem(self._settings)
        self._path = self._system.makeQualified(parsed)

    @classmethod
    def reach(cls, spark: Any, path: str) -> Self | None:
        """None where only Spark's readers and writers can go: on Connect, or a hidden volume."""
        if not has_jvm(spark):
            return None
        if (volume := VOLUME.match(path)) is None:
            return cls(spark, path)
        with suppress(Exception):
            if cls(spark, volume[0]).exists():
                return cls(spark, path)
        return None

    def __str__(self) -> str:
        return self._path.toString()

    @property
    def name(self) -> str:
        return self._path.getName()

    def _at(self, path: str) -> Self:
        return type(self)(self._spark, path, self._settings)

    # Names are joined as text: Hadoop's own joining, and so its globs, fail on a colon.
    def __truediv__(self, name: str) -> Self:
        return self._at(f"{self}/{name}")

    def beside(self, name: str) -> Self:
        return self._at(f"{str(self).removesuffix(self.name)}{name}")

    def siblings(self, prefix: str) -> list[Self]:
        glob = f"{literal_glob(prefix)}*"
        parent = self._path.getParent()
        if not self._system.exists(parent):
            return []
        found = self._system.listStatus(parent, self._hadoop.fs.GlobFilter(glob))
        return [self._at(status.getPath().toString()) for status in found]

    def behind_mounts(self) -> str:
        """With a viewfs mount replaced by the place that it leads to."""
        if not str(self).startswith("viewfs:"):
            return str(self)
        known = self._path
        while not self._system.exists(known):
            known = known.getParent()
        rest = str(self).removeprefix(known.toString().rstrip("/"))
        return self._system.resolvePath(known).toString().rstrip("/") + rest

    def files(self) -> Iterator[str]:
        """The files at or under this path, which may be a glob. The listing is lazy."""
        found = [self._path] if self.exists() else self._matches()
        for path in found:
            listing = self._system.listFiles(path, True)
            while listing.hasNext():
                yield listing.next().getPath().toString()

    def _matches(self) -> Iterator[Any]:
        return (status.getPath() for status in self._system.globStatus(self._path) or ())

    def status(self) -> tuple[int, int, int | None]:
        """A file's size, its time in milliseconds, and the id that HDFS gives it."""
        status = self._system.getFileStatus(self._path)
        file_id = status.getFileId() if "getFileId" in dir(status) else None
        return status.getLen(), status.getModificationTime(), file_id

    def exists(self) -> bool:
        return self._system.exists(self._path)

    def is_directory(self) -> bool:
        return self._system.isDirectory(self._path)

    def is_empty_directory(self) -> bool:
        return self.is_directory() and not self._system.listStatusIterator(self._path).hasNext()

    def read(self, most: int, decompress: bool = False) -> bytes:
        stream = self._system.open(self._path)
        if decompress:
            codecs = self._hadoop.io.compress.CompressionCodecFactory(self._settings)
            if (codec := codecs.getCodec(self._path)) is not None:
                stream = codec.createInputStream(stream)
        io = self._spark._jvm.org.apache.commons.io
        with closing(stream):
            return bytes(io.IOUtils.toByteArray(io.input.BoundedInputStream(stream, most)))

    def write(self, data: bytes) -> None:
        with closing(self._system.create(self._path)) as stream:
            stream.write(bytearray(data))

    def delete(self) -> None:
        self._system.delete(self._path, True)

    def rename(self, target: Self) -> None:
        # Hadoop reports most failed renames by its result alone.
        if not self._system.rename(self._path, target._path):
            raise FairRankError(f"Cannot rename {self} to {target}. Check the permissions.")

    def rename_into(self, target: Self) -> None:
        """Move what this directory holds into one that may have the same subdirectories."""
        for status in self._system.listStatus(self._path):
            name = status.getPath().getName()
            if (target / name).is_directory():
                (self / name).rename_into(target / name)
            else:
                (self / name).rename(target / name)
        self.delete()

    def rename_over(self, target: Self) -> None:
        """In one step, which not every file system can do."""
        kinds = self._hadoop.fs.Options.Rename
        overwrite = self._spark.sparkContext._gateway.new_array(kinds, 1)
        overwrite[0] = kinds.OVERWRITE
        context = self._hadoop.fs.FileContext.getFileContext(target._path.toUri(), self._settings)
        context.rename(self._path, target._path, overwrite)
