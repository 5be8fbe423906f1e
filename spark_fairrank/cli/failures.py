"""Tells the failures that a user caused from real crashes, and words them in one line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from spark_fairrank.core.errors import FairRankError, row_error_in
from spark_fairrank.runtime.spark_internals import first_line, full_text, is_spark_error, plain

_UNREADABLE_FILE = re.compile(
    r"(?:error while reading file|Could not read footer for file:?|column cannot be converted in "
    r"file|Malformed ORC file) (?:\S*path=)?(\S+?)[.;]?(?:\s|$)|(\S+) is not a Parquet file"
)
_BAD_DATA_OR_SETTING = re.compile(
    r"\[(?:CAST_INVALID_INPUT|CAST_OVERFLOW|DIVIDE_BY_ZERO|CANNOT_PARSE_TIMESTAMP|"
    r"DATA_SOURCE_NOT_FOUND|CODEC_NOT_AVAILABLE|"
    r"CONFLICTING_DIRECTORY_STRUCTURES|CONFLICTING_PARTITION_COLUMN_NAMES|"
    r"INVALID_PARAMETER_VALUE)[\w.]*\] (.*)"
    r"|(?:AccessControlException|AccessDeniedException|UnsupportedFileSystemException): (.*)"
)
# Follows a file's name, until the reader has found the place.
FURTHER_DOWN = ", past its first lines,"
# Spark 3.5 does not say in which file its parser stopped.
SOME_FILE = "An input file"
STRAY_QUOTE = (
    "a quote inside a quoted value. Double it, or set --input-option quote= for no quoting."
)
LONG_VALUE = (
    "a value that is too long, as after an open quote. Mend it, or raise maxCharsPerColumn."
)
# A parser's own message would quote the record.
_PARSER_FAULTS = {
    "Unescaped quote character": STRAY_QUOTE,
    "Length of parsed input|MALFORMED_CSV_RECORD": LONG_VALUE,
    "TextParsingException|MALFORMED_RECORD_IN_PARSING": (
        "a record that cannot be parsed. Mend or remove it."
    ),
}
_REAL_CRASH = re.compile(r"OutOfMemoryError|SocketException|SocketTimeoutException")


class GateNotPassed(FairRankError):
    """Ends the command as a failed gate does."""


class NeedsSpark(Exception):
    """Its text follows "because". ``way_on`` follows "or", and is how to do without Spark."""

    def __init__(self, reason: str, way_on: str) -> None:
        super().__init__(reason)
        self.way_on = way_on


def user_message(error: BaseException) -> str | None:
    """One line for an error of Spark's. None for a crash, which keeps its trace."""
    if not is_spark_error(error):
        return None
    text = full_text(error)
    if message := row_error_in(text):
        return message
    if _REAL_CRASH.search(text):
        return None
    found = _UNREADABLE_FILE.search(text)
    file = re.sub("^file:/+", "/", unquote(found[1] or found[2])) if found else SOME_FILE
    for sign, fault in _PARSER_FAULTS.items():
        if re.search(sign, text):
            return f"{file}{FURTHER_DOWN} has {fault}"
    if found:
        causes = re.findall(r"^Caused by: [\w.$]+: (.*)", text, re.MULTILINE)
        reason = f" ({plain(causes[-1])[:200].rstrip('.')})" if causes else ""
        return corrupt_file(file, reason)
    if found := _BAD_DATA_OR_SETTING.search(text):
        return plain(found[1] or found[2])
    return None


def corrupt_file(file: str, reason: str = "") -> str:
    return f"{file} is corrupt, or unlike the other input files{reason}. Mend or remove it."


@contextmanager
def spark_refusals(failure: str, *, runs_jobs: bool = False) -> Iterator[None]:
    """Where Spark is handed the user's paths, names and options, what it refuses is theirs to mend.

    With ``runs_jobs`` a Java exception may as well be a crash, so it is left for ``user_message``.
    """
    from pyspark.errors import AnalysisException, IllegalArgumentException

    try:
        yield
    except Exception as error:
        refused = not runs_jobs or isinstance(error, AnalysisException | IllegalArgumentException)
        if not (refused and is_spark_error(error)):
            raise
        text = full_text(error)
        message = user_message(error)
        if message is None and (_REAL_CRASH.search(text) or "Job aborted" in text):
            raise
        if row_error_in(text) or _UNREADABLE_FILE.search(text):
            raise FairRankError(message) from None
        raise FairRankError(f"{failure}: {message or first_line(error)}") from None
