"""The canonical text of a value. Model format 1 fixes it: never change it.

docs/model-file.md has the rules and test vectors; dialects/ has the twins in SQL.
"""

import datetime as dt
import json
import math
import re
from collections.abc import Container, Iterable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from uuid import UUID

import numpy as np

GroupKey = tuple[str, ...]

# What counts as a number in a text column: Python and Spark each accept more, but not the same.
NUMBER_PATTERN = "[ \t]*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?[ \t]*"
FLOAT_PLACES = 22

_NUMBER = re.compile(NUMBER_PATTERN)
# The lower half of a float32's digits.
_LOW_BITS = 2**12 - 1
_WIDE = Context(prec=80, rounding=ROUND_HALF_UP)


def canonical_text(value: object) -> str | None:
    """One spelling for a group, label or id, whatever its type. None if it has no spelling."""
    if isinstance(value, str | UUID):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int | np.integer):
        return str(int(value))
    if isinstance(value, float | np.floating):
        return _float_text(value)
    if isinstance(value, Decimal):
        return _decimal_text(value) if value.is_finite() else None
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if isinstance(value, dt.datetime):
        return _timestamp_text(value) if value == value else None
    if isinstance(value, dt.date):
        return value.isoformat()
    return None


def text_of(value: object) -> str | None:
    """The canonical text or, for pandas's bands and periods, what ``astype(str)`` makes of them."""
    is_range = type(value).__name__ in ("Interval", "Period")
    return str(value) if is_range else canonical_text(value)


def _float_text(value: float | np.floating) -> str | None:
    if not abs(float(value)) < 2.0**63:
        return None
    if float(value).is_integer():
        return str(int(value))
    return _decimal_text(_WIDE.quantize(Decimal(str(value)), Decimal(1).scaleb(-FLOAT_PLACES)))


def _decimal_text(value: Decimal) -> str:
    return format(_WIDE.normalize(value), "f") if value else "0"


def _timestamp_text(value: dt.datetime) -> str:
    if value.tzinfo is not None:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    text = value.isoformat(" ", "microseconds").rstrip("0").rstrip(".")
    return text.removesuffix(" 00:00:00")


def parse_number(text: str) -> float:
    return float(text) if _NUMBER.fullmatch(text) else math.nan


def is_float32(value: float) -> bool:
    with np.errstate(over="ignore"):
        return float(np.float32(value)) == value


def float32_twin(value: float) -> float:
    """A float32 becomes one double when widened, and another through its text: 0.699999988 and 0.7.

    Given either, this is the other. Any other number is its own twin.
    """
    with np.errstate(over="ignore"):
        widened, spelt = float(np.float32(value)), float(str(np.float32(value)))
    return {widened: spelt, spelt: widened}.get(value, value)


def as_float32(value: float) -> float:
    """What a float32 column makes of a double: 0.699999988 of 0.7.

    A result that is whole or has few bits, as 0.5 has, could as well be a score of its own. The
    double is then given back, unless it is that float32's own text.
    """
    with np.errstate(over="ignore"):
        narrow = np.float32(value)
    widened = float(narrow)
    is_round = not narrow.view(np.uint32) & _LOW_BITS
    if widened.is_integer() or (is_round and float32_twin(widened) != value):
        return value
    return widened


def known_spelling(text: str, value: object, known: Container[str]) -> str:
    """A value's text or, if only that is ``known``, its text as a float32.

    Python has no float32, so a row that leaves its table turns the group 0.7 into 0.699999988.
    """
    if text in known or not (isinstance(value, float) and is_float32(value)):
        return text
    narrow = _float_text(np.float32(value))
    return narrow if narrow is not None and narrow in known else text


def exact_text(value: float) -> str:
    """Every digit, so that a reader can redo a comparison."""
    return repr(float(value)).removesuffix(".0")


def group_name(key: Sequence[str]) -> str:
    """A group as people read it. Different keys always get different names."""
    if len(key) == 1:
        return key[0]
    return " / ".join(
        json.dumps(part, ensure_ascii=False) if "/" in part or '"' in part else part for part in key
    )


def unused_name(name: str, taken: Iterable[str]) -> str:
    """A label of the library's own, bracketed until it differs from every real group."""
    names = set(taken)
    while name in names:
        name = f"({name})"
    return name


def pooled_name(keys: Iterable[GroupKey]) -> str:
    return unused_name("(pooled)", map(group_name, keys))
