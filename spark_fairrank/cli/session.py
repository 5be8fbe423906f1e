"""The Spark session of one command: borrowed, set up by spark-submit, or started here."""

import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from typing import IO, TYPE_CHECKING, Any, Self
from urllib.parse import unquote, urlsplit

from spark_fairrank.cli.failures import FURTHER_DOWN, NeedsSpark, user_message
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import usable_memory
from spark_fairrank.runtime import remote_files
from spark_fairrank.runtime.paths import local_path
from spark_fairrank.runtime.spark_internals import has_jvm, java_trace

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_PYSPARK_FIX = "Run pip install 'pyspark[sql]', which also needs Java 17."
_JAVA_FIX = (
    "Install Java 17 (apt install openjdk-17-jre-headless, or brew install openjdk@17), "
    "and put java on PATH or set JAVA_HOME."
)
# Set by spark-submit, or by someone who has chosen the master and its settings.
_LAUNCHER_VARIABLES = ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE")
_LOG_TAIL_BYTES = 200_000


class Session:
    """Starts Spark on first use, so that bad settings are refused without waiting for it."""

    def __init__(self) -> None:
        # Until the config is read, which may itself need Spark, tables cannot be ruled out.
        self.needs_catalog = True
        self._spark: SparkSession | None = None
        self.started = False
        # Why Spark is used, unless the command always does.
        self.need: NeedsSpark | None = None
        self._java_log: IO[bytes] | None = None
        self._cleanup = ExitStack()
        # Set by a reader whose executors cannot tell where in its file a bad record is.
        self.with_place: Callable[[str], str] = lambda message: message

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._cleanup:
            # Reading a Java exception needs the session, so this comes before stopping it.
            message = user_message(error) if error else None
            if isinstance(error, ModuleNotFoundError) and str(error.name).startswith("pyspark"):
                message = self._lacking("PySpark is not installed", _PYSPARK_FIX)
            if message is None and isinstance(error, FairRankError) and FURTHER_DOWN in str(error):
                message = str(error)
            if message is not None:
                # A trace from here would show Spark's own error, which may quote the record.
                with suppress(Exception):
                    message = self.with_place(message)
            if self._spark and self.started:
                with suppress(Exception):
                    self._spark.stop()
            if message is not None:
                raise FairRankError(message) from None
            if isinstance(error, Exception) and not isinstance(error, FairRankError):
                print(self._java_output() or java_trace(error), file=sys.stderr)

    @property
    def spark(self) -> "SparkSession":
        if self._spark is None:
            self._spark = self._open()
            _silence_query_echo(self._cleanup)
            if self.started and has_jvm(self._spark):
                _take_over(self._spark.sparkContext, self._cleanup, self._java_log is not None)
        return self._spark

    def reach(self, path: str) -> str:
        """Starts Spark for a small file that is not on the local disk."""
        try:
            check_is_local("a file of this run", path)
        except NeedsSpark as need:
            self.need = self.need or need
            self.spark  # noqa: B018
        return path

    @property
    def is_provided(self) -> bool:
        """Whether a session is running, or spark-submit or SPARK_REMOTE has set one up."""
        return _has_launcher() or _active_session() is not None

    def _lacking(self, what: str, fix: str) -> str:
        if self.need is None:
            return f"This command needs Spark, and {what}. {fix}"
        return (
            f"This run needs Spark, because {self.need}, and {what}. {fix} Or {self.need.way_on}."
        )

    def locate(self, path: str) -> str:
        """Where a config or model is, which may be among spark-submit's --files."""
        local = local_path(self.reach(path))
        if local is not None and not os.path.exists(local) and self.is_provided:
            return self._shipped_file(path) or path
        return path

    def _shipped_file(self, name: str) -> str | None:
        if not has_jvm(self.spark):
            return None
        from pyspark import SparkFiles

        if os.path.isfile(SparkFiles.get(name)):
            return SparkFiles.get(name)
        # A driver in YARN's client mode gets no copy, and only executors see a #name.
        for key in ("spark.files", "spark.yarn.dist.files"):
            for uri in (self.spark.sparkContext.getConf().get(key) or "").split(","):
                parts = urlsplit(uri)
                if name == (parts.fragment or os.path.basename(unquote(parts.path))):
                    return uri.partition("#")[0]
        return None

    def _open(self) -> "SparkSession":
        from pyspark.sql import SparkSession

        if active := _active_session():
            return active
        self.started = True
        if _has_launcher():
            return SparkSession.builder.getOrCreate()
        return self._start_local(SparkSession.builder.appName("spark-fairrank"))

    def _start_local(self, builder: Any) -> "SparkSession":
        if not find_spec("py4j"):
            raise FairRankError("This PySpark is only a client. Set SPARK_REMOTE to its server.")
        home = os.environ.get("JAVA_HOME")
        if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
            where = f"in JAVA_HOME, {home}" if home else "on PATH"
            raise FairRankError(self._lacking(f"there is no Java {where}", _JAVA_FIX))
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        if "PYSPARK_SUBMIT_ARGS" not in os.environ:
            os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
            megabytes = int(min(max(usable_memory() / 2**20 / 3, 512), 8192))
            builder = (
                builder.master("local[*]")
                .config("spark.driver.memory", f"{megabytes}m")
                .config("spark.sql.shuffle.partitions", 2 * (os.cpu_count() or 1))
                .config("spark.ui.enabled", "false")
                .config("spark.ui.showConsoleProgress", "false")
            )
        if self.needs_catalog:
            # The default catalog forgets its tables when the command ends.
            builder = builder.enableHiveSupport()
        self._java_log = self._cleanup.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115
        try:
            with _children_write_to(self._java_log):
                return builder.getOrCreate()
        except Exception as error:
            lines = self._java_output().splitlines()
            causes = [line for line in lines if "Error" in line or "Exception" in line]
            reason = (causes or lines or [str(error).partition("\n")[0]])[-1].strip()
            raise FairRankError(f"Spark did not start: {reason}. {_JAVA_FIX}") from None

    def _java_output(self) -> str:
        if self._java_log is None:
            return ""
        self._java_log.seek(0)
        return self._java_log.read()[-_LOG_TAIL_BYTES:].decode("utf-8", "replace")


def check_is_local(name: str, path: str) -> None:
    if local_path(path) is None:
        scheme = path.partition(":")[0]
        raise NeedsSpark(f"{name} is on {scheme}", "use a path on this machine")


def _has_launcher() -> bool:
    return any(name in os.environ for name in _LAUNCHER_VARIABLES)


def _active_session() -> "SparkSession | None":
    return remote_files.active_session() if "pyspark" in sys.modules else None


def _silence_query_echo(undo: ExitStack) -> None:
    """PySpark 4 logs a failed query, trace and all, and then raises the same as an exception."""
    if find_spec("pyspark.logger"):
        from pyspark.logger import PySparkLogger

        for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
            logger = PySparkLogger.getLogger(name)
            undo.callback(setattr, logger, "disabled", logger.disabled)
            logger.disabled = True


def _take_over(context: Any, undo: ExitStack, log_is_hidden: bool) -> None:
    """Keeps a bad row, and Ctrl-C, to one line."""
    if not (log_is_hidden or context.getConf().contains("spark.log.level")):
        context.setLogLevel("FATAL")

    def interrupt(*_: object) -> None:
        # py4j logs an interrupted call, and fails if the thread that is in it makes another.
        logging.disable()
        undo.callback(logging.disable, logging.NOTSET)
        cancelling = threading.Thread(target=context.cancelAllJobs)
        cancelling.start()
        cancelling.join()
        raise KeyboardInterrupt

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, interrupt)
        undo.callback(signal.signal, signal.SIGINT, signal.default_int_handler)


@contextmanager
def _children_write_to(log: IO[bytes]) -> Iterator[None]:
    """A JVM started meanwhile keeps the log as its stderr: no setting silences its start-up."""
    sys.stderr.flush()
    terminal = os.dup(2)
    os.dup2(log.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
