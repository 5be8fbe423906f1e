"""Holds back Spark's task-failure logging until it is known whether a bad row caused it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

from py4j.protocol import Py4JError

_LOGGERS = (
    "org.apache.spark.executor.Executor",
    "org.apache.spark.scheduler.TaskSetManager",
    "org.apache.spark.scheduler.DAGScheduler",
    "org.apache.spark.util.Utils",
    "org.apache.spark.api.python",
    "org.apache.spark.sql.execution.python",
    "org.apache.spark.sql.execution.datasources",
    "org.apache.spark.sql.execution.adaptive",
    "org.apache.spark.sql.execution.streaming.FileStreamSink",
    "org.apache.spark.sql.execution.streaming.sinks.FileStreamSink",
)
# It warns of every CSV file, since the reader gives Spark columns by position and names them after.
_HEADER_CHECKER = "org.apache.spark.sql.catalyst.csv.CSVHeaderChecker"


@contextmanager
def no_query_echo() -> Iterator[None]:
    """PySpark 4 logs a failed query, trace and all, and then raises the same as an exception."""
    loggers = []
    if find_spec("pyspark.logger"):
        from pyspark.logger import PySparkLogger

        names = ("DataFrameQueryContextLogger", "SQLQueryContextLogger")
        loggers = [log for log in map(PySparkLogger.getLogger, names) if not log.disabled]
    for logger in loggers:
        logger.disabled = True
    try:
        yield
    finally:
        for logger in loggers:
            logger.disabled = False


class HeldLogs:
    """Warnings and errors of these loggers go to a buffer; their progress lines pass as before."""

    def __init__(self, jvm: Any) -> None:
        self._held: list[str] = []
        self._buffer = jvm.java.io.StringWriter()
        # A platform with a logging backend of its own keeps its logs as they are.
        with suppress(Py4JError, TypeError):
            self._hold(jvm.org.apache.logging.log4j)

    def release(self) -> str:
        """Puts the logging back as it was, and returns what was held."""
        with suppress(Py4JError, OSError):
            for name in self._held:
                self._context.getConfiguration().removeLogger(name)
            if self._held:
                self._context.updateLoggers()
            return str(self._buffer.toString())
        return ""

    def _hold(self, log4j: Any) -> None:
        core, warn = log4j.core, log4j.Level.WARN
        deny, neutral = core.Filter.Result.DENY, core.Filter.Result.NEUTRAL
        self._context = log4j.LogManager.getContext(False)
        configuration = self._context.getConfiguration()
        layout = core.layout.PatternLayout.newBuilder().withPattern("%d %p %c{1}: %m%n%ex").build()
        buffer = core.appender.WriterAppender.createAppender(
            layout, None, self._buffer, "spark-fairrank", False, True
        )
        buffer.start()
        # The scheduler repeats a failed task's trace at level INFO.
        traces = core.filter.RegexFilter.createFilter("(?s).*\n\tat .*", None, False, deny, neutral)
        progress = core.filter.CompositeFilter.createFilters(None).addFilter(traces)
        progress = progress.addFilter(core.filter.ThresholdFilter.createFilter(warn, deny, neutral))
        for name in (*_LOGGERS, _HEADER_CHECKER):
            if configuration.getLoggers().containsKey(name):
                continue
            logger = core.config.LoggerConfig(name, None, False)
            if name != _HEADER_CHECKER:
                logger.addAppender(buffer, warn, None)
            for appender in configuration.getRootLogger().getAppenders().values():
                logger.addAppender(appender, None, progress)
            configuration.addLogger(name, logger)
            self._held.append(name)
        self._context.updateLoggers()
