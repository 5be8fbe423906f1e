"""Holds back Spark's task-failure logging until it is known whether a bad row caused it."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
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
def held_logs(jvm: Any) -> Iterator[None]:
    """Prints what was held on leaving, unless it is left by the error that words a bad input."""
    held, undo = jvm.java.io.StringWriter(), ExitStack()
    # A platform with a logging backend of its own keeps its logs as they are.
    with suppress(Py4JError, TypeError):
        _divert(jvm.org.apache.logging.log4j, held, undo)
    try:
        yield
    finally:
        with suppress(Py4JError, OSError):
            undo.close()
    with suppress(Py4JError, OSError):
        sys.stderr.write(held.toString())


def silence_query_echo(undo: ExitStack) -> None:
    """PySpark 4 logs a failed query, trace and all, and then raises the same as an exception."""
    if find_spec("pyspark.logger"):
        from pyspark.logger import PySparkLogger

        for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
            logger = PySparkLogger.getLogger(name)
            undo.callback(setattr, logger, "disabled", logger.disabled)
            logger.disabled = True


def _divert(log4j: Any, held: Any, undo: ExitStack) -> None:
    """Warnings and errors of these loggers go to ``held``; their progress lines pass as before."""
    core, warn = log4j.core, log4j.Level.WARN
    deny, neutral = core.Filter.Result.DENY, core.Filter.Result.NEUTRAL
    context = log4j.LogManager.getContext(False)
    configuration = context.getConfiguration()
    layout = core.layout.PatternLayout.newBuilder().withPattern("%d %p %c{1}: %m%n%ex").build()
    buffer = core.appender.WriterAppender.createAppender(
        layout, None, held, "spark-fairrank", False, True
    )
    buffer.start()
    # The scheduler repeats a failed task's trace at level INFO.
    traces = core.filter.RegexFilter.createFilter("(?s).*\n\tat .*", None, False, deny, neutral)
    progress = core.filter.CompositeFilter.createFilters(None).addFilter(traces)
    progress = progress.addFilter(core.filter.ThresholdFilter.createFilter(warn, deny, neutral))
    undo.callback(context.updateLoggers)
    for name in (*_LOGGERS, _HEADER_CHECKER):
        if configuration.getLoggers().containsKey(name):
            continue
        logger = core.config.LoggerConfig(name, None, False)
        if name != _HEADER_CHECKER:
            logger.addAppender(buffer, warn, None)
        for appender in configuration.getRootLogger().getAppenders().values():
            logger.addAppender(appender, None, progress)
        configuration.addLogger(name, logger)
        undo.callback(configuration.removeLogger, name)
    context.updateLoggers()
