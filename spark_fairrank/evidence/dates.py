"""Reads segments as dates, so that they are listed in time and the latest can be found."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import compress, pairwise
from statistics import median, median_low
from typing import Any, NamedTuple

import numpy as np
from dateutil.parser import parse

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
_MONTH_OR_WEEK = re.compile(rf"({_YEAR})(0[1-9]|[1-4]\d|5[0-3])")
_WEEK = re.compile(rf"({_YEAR})[- ]?w({_NUMBER})(?:-?([1-7]))?", re.I)
_QUARTER = re.compile(rf"({_YEAR})[- ]?q([1-4])|q([1-4])[-/ ]?({_YEAR})", re.I)
# Seconds or milliseconds since 1970. They must fall on a quarter of an hour, or they may be ids.
_EPOCH = re.compile(r"([1-3]\d{9})(?:000)?")
# As pandas spells a week.
_SPAN = re.compile(rf"({_YEAR}-\d\d-\d\d)/{_YEAR}-\d\d-\d\d")
# A date with under this share of a busy date's rows is a trickle, and no sign that a feed is alive.
_TRICKLE = 0.1
# A pause of more days than this is an outage, and no reason to allow another.
_LONGEST_PAUSE = 7
_FIRST_OF_MONTH = datetime(2000, 1, 1)


class Timeline(NamedTuple):
    """The dates that have rows, in order, with their spellings and their rows."""

    instants: list[datetime]
    texts: list[str]
    rows: list[int]

    def until(self, end: datetime) -> "Timeline":
        count = bisect_right(self.instants, end)
        return Timeline(self.instants[:count], self.texts[:count], self.rows[:count])

    def without_trickles(self) -> "Timeline":
        busy = np.quantile(self.rows or [0], 0.9, method="lower")
        kept = [rows >= _TRICKLE * busy for rows in self.rows]
        return Timeline._make(list(compress(own, kept)) for own in self)

    @property
    def usual_lag_days(self) -> float:
        """Twice the usual step between dates, or the longest pause that is no outage."""
        steps = _days_between(self.instants) or [_days_in(self.texts[0])]
        usual = median_low(steps)
        return max(2 * usual, *(step for step in steps if step <= max(usual, _LONGEST_PAUSE)))


def _days_in(period: str) -> float:
    """Return about how long the period lasts that a text names."""
    text = period.strip()
    if found := _MONTH_OR_WEEK.fullmatch(text):
        return 7 if int(found[2]) > 12 else 31
    if _QUARTER.fullmatch(text):
        return 92
    if _SPAN.fullmatch(text) or ((found := _WEEK.fullmatch(text)) and not found[3]):
        return 7
    is_month = (
        _PLAIN.fullmatch(text)
        and parse(text, default=_FIRST_OF_MONTH).day
        != parse(text, default=_FIRST_OF_MONTH.replace(day=2)).day
    )
    return 31 if is_month else 1


def _days_between(instants: Iterable[datetime]) -> list[float]:
    return [(last - first) / timedelta(days=1) for first, last in pairwise(sorted(set(instants)))]


class Dates(NamedTuple):
    """One segment column, with each segment's instant in UTC. A period's is its start."""

    instants: dict[GroupKey, datetime]
    # Three columns are one date if they hold its year, month and day.
    columns: range = range(1)
    # A value whose day and month could be swapped, if that kept the column from being read.
    ambiguous: str | None = None
    # Where the year comes last: whether the day or the month is first, and a value that shows it.
    order: tuple[str, str] | None = None

    @property
    def usual_step(self) -> float:
        return median(_days_between(self.instants.values()) or [np.inf])

    def timeline(self, rows: Mapping[GroupKey, int]) -> Timeline:
        totals, texts = Counter[datetime](), {}
        for key, instant in self.instants.items():
            totals[instant] += rows.get(key, 0)
            texts[instant] = "-".join(key[at] for at in self.columns)
        held = sorted(+totals)
        return Timeline(held, [texts[own] for own in held], [totals[own] for own in held])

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
    """Read the segment columns. One has no instants unless most of its values are dates."""
    found: list[Dates] = []
    for position, column in enumerate(zip(*keys, strict=True)):
        if found and position in found[-1].columns:
            continue
        if parted := _year_month_day(keys, position):
            found.append(Dates(parted, range(position, position + 3)))
            continue
        instants, *reading = _read(frozenset(column))
        if len(instants) <= len(set(column)) / 2:
            instants = {}
        own = {key: instants[t] for key, t in zip(keys, column, strict=True) if t in instants}
        found.append(Dates(own, range(position, position + 1), *reading))
    return found


def _year_month_day(keys: Sequence[GroupKey], first: int) -> dict[GroupKey, datetime]:
    """Read three columns as one date, as the partitions of a table often are."""
    if not all(re.fullmatch(_YEAR, key[first]) for key in keys):
        return {}
    try:
        parts = {key: map(int, key[first : first + 3]) for key in keys}
        found = {key: datetime(year, month, day) for key, (year, month, day) in parts.items()}
    except ValueError:
        return {}
    # Small numbers beside a year may as well be codes of a region and a product.
    return found if any(instant.day > 12 for instant in found.values()) else {}


def unix_times(texts: Sequence[str]) -> dict[str, float]:
    """Read those texts that are dates, in any form that segments take."""
    instants = dict(_read(frozenset(texts))[0])
    # Such as 9999-12-31, which stands for no end.
    for text in set(texts) - instants.keys() if instants else ():
        with suppress(ValueError):
            instants[text] = datetime.strptime(text.strip(), "%Y-%m-%d")
    return {text: own.replace(tzinfo=UTC).timestamp() for text, own in instants.items()}


def dates_of(keys: Sequence[GroupKey]) -> Dates:
    """Read the segments as dates, if they have one column."""
    columns = date_columns(keys)
    return columns[0] if len(columns) == 1 else Dates({})


@lru_cache(maxsize=4)
def _read(texts: frozenset[str]) -> tuple[dict[str, datetime], Any, Any]:
    instants = dict(_parsed([text for text in texts if _PLAIN.fullmatch(text.strip())], False))
    instants |= _periods(texts)
    numeric = {
        text: found for text in sorted(texts) if (found := _YEAR_LAST.fullmatch(text.strip()))
    }
    if len(numeric) <= len(texts) / 2:
        return instants, None, None
    by_day, by_month = ([t for t, found in numeric.items() if int(found[i]) > 12] for i in (1, 2))
    if bool(by_day) == bool(by_month) or not all(found[3] for found in numeric.values()):
        return {}, next(iter(numeric)), None
    order = ("day", by_day[0]) if by_day else ("month", by_month[0])
    return instants | dict(_parsed(list(numeric), bool(by_day))), None, order


def _periods(texts: Collection[str]) -> dict[str, datetime]:
    """Read 202601, 2025-W05, 2025Q1 and the periods of pandas."""
    numbered = {text: own for text in texts if (own := _MONTH_OR_WEEK.fullmatch(text.strip()))}
    are_weeks, found = any(int(own[2]) > 12 for own in numbered.values()), {}
    for text in texts:
        with suppress(ValueError):
            if own := numbered.get(text):
                year, number = map(int, own.groups())
                found[text] = (
                    datetime.fromisocalendar(year, number, 1)
                    if are_weeks
                    else datetime(year, number, 1)
                )
            elif own := _WEEK.fullmatch(text.strip()):
                found[text] = datetime.fromisocalendar(int(own[1]), int(own[2]), int(own[3] or 1))
            elif own := _QUARTER.fullmatch(text.strip()):
                found[text] = datetime(int(own[1] or own[4]), 3 * int(own[2] or own[3]) - 2, 1)
            elif (own := _EPOCH.fullmatch(text.strip())) and not int(own[1]) % 900:
                found[text] = datetime.fromtimestamp(int(own[1]), UTC).replace(tzinfo=None)
            elif own := _SPAN.fullmatch(text.strip()):
                found[text] = datetime.fromisoformat(own[1])
    return found


def _parsed(texts: Sequence[str], day_first: bool) -> Iterator[tuple[str, datetime]]:
    for text in texts:
        try:
            found = parse(text, default=_FIRST_OF_MONTH, dayfirst=day_first)
        except (ValueError, OverflowError):
            continue
        yield text, found.astimezone(UTC).replace(tzinfo=None) if found.tzinfo else found
