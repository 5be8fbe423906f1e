"""Errors and warnings that a user can cause, and the phrases they share."""

import difflib
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from spark_fairrank.core.rows.canonical import GroupKey, group_name

logger = logging.getLogger("spark_fairrank")

READ_DIFFERENTLY = (
    "The input gave different rows when it was read again. If it is random or still being "
    "written, save it to a table first."
)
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
    """Raised for bad input or settings. The message names the cause and the fix.

    Attributes
    ----------
    code : str
        Where a check refused the call, its code, which ``accept`` takes. Otherwise empty.

    Examples
    --------
    >>> from spark_fairrank import FairRankError, datasets, local
    >>> try:
    ...     local.audit(datasets.lending(), label_col="repaid")
    ... except FairRankError as error:
    ...     print(error)
    groupCols is required: name the column that holds the group.
    """

    code: str = ""


class FairRankWarning(UserWarning):
    """Warns that a result stands, but that a reviewer should know something about it.

    The result's ``notices`` hold the same text, so a program need not catch warnings.

    Attributes
    ----------
    code : str
        The notice's code, which stays the same in every release.

    Examples
    --------
    >>> import warnings
    >>> from spark_fairrank import FairRankWarning, datasets, local
    >>> loans = datasets.lending()
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     warnings.simplefilter("always")
    ...     result = local.audit(loans, group_cols=["group"])
    >>> [each.message.code for each in caught if isinstance(each.message, FairRankWarning)]
    ['no_label_column']
    """

    code: str = ""


@contextmanager
def in_segment(segment: GroupKey) -> Iterator[None]:
    """An error names the segment that it is about, if there is one."""
    try:
        yield
    except FairRankError as error:
        if not segment:
            raise
        raise type(error)(
            f"In segment {group_name(segment)!r}: {error} If the segment is too small to be fitted "
            "alone, filter it out, or give it and others one value in segmentCols."
        ) from None


def row_error_in(trace: str) -> str | None:
    return found[1] if (found := _ROW_ERROR.search(trace)) else None


def require(condition: object, problem: str) -> None:
    if not condition:
        raise FairRankError(problem)


def suggest(name: str, known: Iterable[str]) -> str:
    """Name the nearest of the user's own columns or values, or list them when none is near."""
    by_folded = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(by_folded.values(), most=20)}."


def kind_of(value: object) -> str:
    """With its library, since several have a DataFrame."""
    library = type(value).__module__.partition(".")[0]
    return f"{library}.{type(value).__name__}".removeprefix("builtins.")


def listing(values: Iterable[object], most: int = 8, spell: Callable[[object], str] = repr) -> str:
    items = list(values)
    shown = ", ".join(map(spell, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def count_of(number: float, noun: str = "row") -> str:
    return f"{int(number):,} {noun}{'' if number == 1 else 's'}"
