"""Reads segments as dates, so that they are listed in time and the latest can be found."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from dateutil.parser import parse

from spark_fairrank.core.errors import listing
from spark_fairrank.core.notices import Notice, note
from spark_fairrank.core.rows.canonical import GroupKey

_YEAR, _NUMBER = r"(?:19|20)\d\d", r"\d\d?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_ZONE = r"(?: ?(?:z|utc|[-+]\d\d:?(?:\d\d)?))?"
_TIME = rf"(?:[t ,]+{_NUMBER}(?::\d\d(?::\d\d(?:\.\d+)?)?)?(?: ?[ap]m)?{_ZONE})?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_SPELLINGS = (
    rf"{_YEAR}[-/.]{_NUMBER}[-/.]{_NUMBER}",
    rf"{_YEAR}[-/](?:0?[1-9]|1[0-2])",
    rf"{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d",
    rf"{_YEAR}[-/ ]{_MONTH}(?:[-/ ]{_NUMBER})?",
    rf"(?:{_NUMBER}[-/. ]*)?{_MONTH}[-/, ]*{_YEAR}",
    rf"{_NUMBER}[-/ ]{_MONTH}[-/ ]\d\d",
    rf"{_MONTH} {_NUMBER},? {_YEAR}",
)
# The parser finds a date in nearly anything, such as "1-5" or "may", so these say what is one.
_PLAIN = re.compile(rf"{_WEEKDAY}(?:{'|'.join(_SPELLINGS)}){_TIME}", re.I)
_YEAR_LAST = re.compile(rf"({_NUMBER})[-/.]({_NUMBER})[-/.](?:({_YEAR})|\d\d){_TIME}", re.I)
_FIRST_OF_MONTH = datetime(2000, 1, 1)


class Dates(NamedTuple):
    """The instant, in UTC, of each segment that has one, and notices on how they were read."""

    instants: dict[GroupKey, datetime]
    notices: tuple[Notice, ...] = ()

    def in_order(self, keys: Sequence[GroupKey]) -> list[GroupKey]:
        """Sort by time. Other values come last, in the order that they had."""
        return sorted(keys, key=lambda key: self.instants.get(key, datetime.max))

    def latest(self, count: int) -> list[GroupKey]:
        """List the segments of the latest dates, or none if that would be all of them."""
        instants = sorted(set(self.instants.values()))
        if len(instants) <= count:
            return []
        return [key for key, instant in self.instants.items() if instant >= instants[-count]]


def date_columns(keys: Sequence[GroupKey]) -> list[Dates]:
    """Read each segment column. One has no instants unless most of its values are dates."""
    found = []
    for column in zip(*keys, strict=True):
        instants, notices = _read(frozenset(column))
        if len(instants) <= len(set(column)) / 2:
            instants = {}
        own = {key: instants[t] for key, t in zip(keys, column, strict=True) if t in instants}
        found.append(Dates(own, tuple(notices)))
    return found


def dates_of(keys: Sequence[GroupKey]) -> Dates:
    """Read the segments as dates, if they have one column."""
    columns = date_columns(keys)
    return columns[0] if len(columns) == 1 else Dates({})


@lru_cache(maxsize=4)
def _read(texts: frozenset[str]) -> tuple[dict[str, datetime], list[Notice]]:
    instants = dict(_parsed([text for text in texts if _PLAIN.fullmatch(text.strip())], False))
    numeric = {
        text: found for text in sorted(texts) if (found := _YEAR_LAST.fullmatch(text.strip()))
    }
    if len(numeric) <= len(texts) / 2:
        return instants, []
    by_day, by_month = ([t for t, found in numeric.items() if int(found[i]) > 12] for i in (1, 2))
    if bool(by_day) == bool(by_month) or not all(found[3] for found in numeric.values()):
        return {}, [
            Notice(
                "ambiguous_dates",
                f"Segments such as {listing(list(numeric)[:1])} were not read as dates, since day "
                "and month could be swapped. So they are not in order of time, and no gate tests "
                "the latest. Write them as 2026-03-14, or make the column a date type.",
            )
        ]
    first, proof = ("day", by_day[0]) if by_day else ("month", by_month[0])
    said = note(
        "date_order", f"Segments were read as dates with the {first} first, as in {proof!r}."
    )
    return instants | dict(_parsed(list(numeric), bool(by_day))), [said]


def _parsed(texts: Sequence[str], day_first: bool) -> Iterator[tuple[str, datetime]]:
    for text in texts:
        try:
            found = parse(text, default=_FIRST_OF_MONTH, dayfirst=day_first)
        except (ValueError, OverflowError):
            continue
        yield text, found.astimezone(UTC).replace(tzinfo=None) if found.tzinfo else found
