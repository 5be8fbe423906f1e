"""The order in which groups and segments are listed."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Sequence[str | None])

# A number, a date, or a band such as (50, 100], 18-25, <18 or 65+.
_OPENS_WITH_NUMBER = re.compile(
    r"([(\[<>=≤≥ ]*)(-?(?:inf\b|\d+(?:\.\d+)?(?:e[-+]?\d{1,3}\b)?))(.*)"
)


def in_order(keys: Iterable[Key]) -> list[Key]:
    """Each once. Numbers, dates and bands go by value, then other text, then what is unknown."""
    return sorted(set(keys), key=lambda key: list(map(_place, key)))


def _place(text: str | None) -> tuple[Any, ...]:
    found = _OPENS_WITH_NUMBER.fullmatch(text or "")
    if not found:
        return (1, text) if text is not None else (2,)
    opening, first, rest = found.groups()
    side = (">" in opening or "≥" in opening) - ("<" in opening or "≤" in opening)
    return 0, Decimal(first), side, list(map(Decimal, re.findall(r"inf|\d+(?:\.\d+)?", rest))), text
