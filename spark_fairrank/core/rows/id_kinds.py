"""How a fit's ids were spelt, by which a model knows an id that an export has changed.

The coin is keyed on an id's text, so 7, 7.0 and 000007 each get another. The patterns here mean the
same to Python, Arrow and Spark.
"""

import re
from typing import Annotated

from msgspec import Meta

# Model files hold these, so none may change. "padded:6" is six digits or more, with zeros in front.
IdKind = Annotated[str, Meta(pattern=r"^(number|padded:([2-9]|[1-3][0-9])|respelt|time|text)\Z")]

# What a float column, a spreadsheet or a fixed width makes of a number. Each has one of the marks.
RESPELT = (
    " *-?[0-9]+[.,]([0-9]*0)? *|-?[0-9]([.,][0-9]+[eE][+]?|[eE][+])[0-9]+|[0-9]{1,3}(,[0-9]{3})+"
    "|[+][0-9]+| +[0-9]+ *|[0-9]+ +"
)
RESPELT_MARKS = "., +"
_RESPELT_TIME = ".*[^-0-9 :.].*|.* 00:00:00|.*[.][0-9]*0|[0-9]+|[0-9]{1,2}[-.].*"

# A text id sets one bit for its spelling and one for its length. Unless it is respelt, its start
# gives the spelling: it lies in the first of these ranges, or in none. A pattern for every row
# would double a fit's time, and codes that all start like numbers lose nothing by counting as such.
_NUMBER, _PADDED, IS_RESPELT, OTHER = 1, 2, 4, 8
STARTS = {_PADDED: ("00", "0:"), _NUMBER: ("-", ":")}
LENGTH_SHIFT, LONGEST = 4, 40


def kind_of_texts(bits: int) -> str:
    """``bits`` are those that any id of a text column has set."""
    lengths, spellings = divmod(bits, 2**LENGTH_SHIFT)
    width = (lengths & -lengths).bit_length() - 1
    if spellings in (_PADDED, _PADDED | _NUMBER) and 1 < width < LONGEST:
        return f"padded:{width}"
    return {_NUMBER: "number", IS_RESPELT: "respelt"}.get(spellings, "text")


def width_of(kind: str) -> int:
    """The number of digits of a padded id, and otherwise 0."""
    return int(kind.partition(":")[2] or 0)


def changed_pattern(kind: str) -> re.Pattern[str] | None:
    """What matches the whole canonical text of an id that was of this kind, and is no longer."""
    if width := width_of(kind):
        return re.compile(f"(?:{RESPELT}|0|[1-9][0-9]{{0,{width - 2}}})")
    pattern = {"number": RESPELT, "respelt": "-?[0-9]+", "time": _RESPELT_TIME}.get(kind)
    return re.compile(f"(?:{pattern})") if pattern else None


def as_expected(kind: str) -> str:
    """Worded to follow "The model takes"."""
    if width := width_of(kind):
        return f"text of {width} digits or more, with zeros in front"
    return {
        "number": "plain numbers such as 7, and not 7.0",
        "respelt": "text such as '7.0', and not 7",
        "time": "dates or times, or text such as '2024-02-29 12:30:00'",
    }.get(kind, "text")
