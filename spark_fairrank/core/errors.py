"""Errors and warnings that a user can cause, and the phrases they share."""

import difflib
import logging
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("spark_fairrank")

# Spark wraps an error raised on an executor in a Java trace. These mark where ours starts and ends.
ROW_ERROR_START = "[spark-fairrank] "
ROW_ERROR_END = " [end]"
# A raised message follows its exception's name. In a printed plan it follows a bracket or comma.
_ROW_ERROR = re.compile(
    rf"(?:^|Error: |Exception: |_EXCEPTION\] ){re.escape(ROW_ERROR_START)}"
    rf"(.*?){re.escape(ROW_ERROR_END)}",
    re.DOTALL,
)


class FairRankError(ValueError):
    """Bad input or settings. The message names the cause and the fix."""


class FairRankWarning(UserWarning):
    """The result stands, but a reviewer should know this about it."""


_held: ContextVar[list[str] | None] = ContextVar("held warnings", default=None)


def warn(message: str) -> None:
    if (held := _held.get()) is None:
        warnings.warn(message, FairRankWarning, stacklevel=3)
    else:
        held.append(message)


@contextmanager
def warnings_held() -> Iterator[list[str]]:
    """For trial fits. ``catch_warnings`` would also silence other threads, perhaps for good."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


def row_error_in(trace: str) -> str | None:
    return found[1] if (found := _ROW_ERROR.search(trace)) else None


def require(condition: object, problem: str) -> None:
    if not condition:
        raise FairRankError(problem)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence with the nearest known name, or with the known names when none is near."""
    by_folded = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(by_folded.values(), most=20)}."


def listing(values: Iterable[object], most: int = 8) -> str:
    items = list(values)
    shown = ", ".join(repr(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def count_of(number: float, noun: str = "row") -> str:
    return f"{int(number):,} {noun}{'' if number == 1 else 's'}"
