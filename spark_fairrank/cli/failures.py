"""Tells the failures that a user caused from real crashes, and words them in one line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from spark_fairrank.core.errors import ROW_ERROR_END, ROW_ERROR_START, FairRankError

_SPARK_PACKAGES = ("pyspark", "py4j")
# A raised message follows its exception's name. In a printed plan it follows a bracket or comma.
_ROW_ERROR = re.compile(
    rf"(?:^|Error: |Exception: |_EXCEPTION\] ){re.escape(ROW_ERROR_START)}"
    rf"(.*?){re.escape(ROW_ERROR_END)}",
    re.DOTALL,
)
_UNREADABLE_FILE = re.compile(
    r"(?:error while reading file|Could not read footer for file:?|column cannot be converted in "
    r"file|Malformed ORC file) (?:\S*path=)?(\S+?)[.;]?(?:\s|$)|(\S+) is not a Parquet file"
)
_BAD_DATA_OR_SETTING = re.compile(
    r"\[(?:CAST_INVALID_INPUT|CAST_OVERFLOW|DIVIDE_BY_ZERO|CANNOT_PARSE_TIMESTAMP|"
    r"DATA_SOURCE_NOT_FOUND|MALFORMED_RECORD_IN_PARSING|CODEC_NOT_AVAILABLE|"
    r"CONFLICTING_DIRECTORY_STRUCTURES|CONFLICTING_PARTITION_COLUMN_NAMES|"
    r"INVALID_PARAMETER_VALUE)[\w.]*\] (.*)"
    r"|(?:AccessControlException|AccessDeniedException|UnsupportedFileSystemException): (.*)"
)
_REAL_CRASH = re.compile(r"OutOfMemoryError|SocketException|SocketTimeoutException")


def user_message(error: BaseException) -> str | None:
    """What to tell the user, or None for a crash, which keeps its trace."""
    if isinstance(error, FairRankError):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and str(error.name).startswith(_SPARK_PACKAGES):
        return "This command needs pyspark. Install it: pip install 'spark-fairrank[spark]'."
    if not type(error).__module__.startswith(_SPARK_PACKAGES):
        return None
    text = _full_text(error)
    if found := _ROW_ERROR.search(text):
        return found[1]
    if _REAL_CRASH.search(text):
        return None
    if found := _UNREADABLE_FILE.search(text):
        file = re.sub("^file:/+", "/", unquote(found[1] or found[2]))
        causes = re.findall(r"^Caused by: [\w.$]+: (.*)", text, re.MULTILINE)
        reason = f" ({_plain(causes[-1])[:200].rstrip('.')})" if causes else ""
        return f"{file} is corrupt, or unlike the other input files{reason}. Mend or remove it."
    if found := _BAD_DATA_OR_SETTING.search(text):
        return _plain(found[1] or found[2])
    return None


def first_line(error: BaseException) -> str:
    java_error = getattr(error, "java_exception", None)
    text = str(error) if java_error is None else java_error.toString()
    return _plain(text.strip().partition("\n")[0])


@contextmanager
def spark_refusals(failure: str, *, runs_jobs: bool = False) -> Iterator[None]:
    """Where Spark is handed the user's paths, names and options, what it refuses is theirs to mend.

    With ``runs_jobs`` a Java exception may as well be a crash, so it is left for ``user_message``.
    """
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import AnalysisException, IllegalArgumentException, PySparkException

    refusals = (
        (AnalysisException, IllegalArgumentException)
        if runs_jobs
        else (PySparkException, Py4JJavaError)
    )
    try:
        yield
    except refusals as error:
        text = _full_text(error)
        message = user_message(error)
        if message is None and (_REAL_CRASH.search(text) or "Job aborted" in text):
            raise
        if _ROW_ERROR.search(text) or _UNREADABLE_FILE.search(text):
            raise FairRankError(message) from None
        raise FairRankError(f"{failure}: {message or first_line(error)}") from None


def _full_text(error: BaseException) -> str:
    # Spark leaves the Java causes out of str(), and 3.5 and 4 keep them under different names.
    traces = (getattr(error, name, None) for name in ("stackTrace", "_stackTrace", "_stacktrace"))
    return "\n".join([str(error), *(trace for trace in traces if isinstance(trace, str))])


def _plain(line: str) -> str:
    """Without Java's class name, Spark's error class, SQL state and position."""
    line = re.sub(r"^([\w$]+\.[\w.$]+: )?(\[[A-Z_.0-9]+\] )?", "", line)
    line = re.sub(r"\s*(SQLSTATE: \w+.*|; line \d+ pos \d+;?|\(line \d+, pos \d+\))$", "", line)
    return line.rstrip(". ;") + "."
