"""Finds the segments in which something stopped varying, which an average would take as fair."""

from collections.abc import Callable

import numpy as np

from spark_fairrank.core.errors import count_of, listing
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.evidence.evidence import Share
from spark_fairrank.evidence.scored import Scored
from spark_fairrank.evidence.study import Study

# Chance seldom gives a handful where so many were to be expected.
EXPECTED_ROWS = 40
# Segments are stuck if they have under this much of the exceptions that the others lead to expect.
_STUCK = 0.02
# Earlier segments matter once they hold this share of the rows. The latest dates always do.
_MATERIAL = 0.05


def where_stuck(study: Study, exceptions: Callable[[Scored], Share | None]) -> str | None:
    """Say where hardly any row is an exception, such as a declined one, though elsewhere many are.

    ``exceptions`` gives their share of a segment's rows.
    """
    shares = {key: own for key, part in study.scored_parts.items() if (own := exceptions(part))}
    rows = np.array([own.rows for own in shares.values()])
    seen = rows * [own.value for own in shares.values()]
    for dates in study.date_columns:
        dated = [(dates.instants[key], i) for i, key in enumerate(shares) if key in dates.instants]
        if dated:
            instants, at = map(list, zip(*dated, strict=True))
            date = np.unique(np.array(instants, dtype="datetime64[us]"), return_inverse=True)[1]
            if count := _latest_stuck(np.bincount(date, seen[at]), np.bincount(date, rows[at])):
                return f"on the latest {count_of(count, 'date')}"
    if (lively := seen >= EXPECTED_ROWS / 2).any():
        stuck = _is_stuck(seen, rows * seen[lively].sum() / rows[lively].sum())
        if rows[stuck].sum() >= _MATERIAL * rows.sum():
            names = [group_name(key) for key, own in zip(shares, stuck, strict=True) if own]
            return f"in the segment{'s' * (len(names) > 1)} {listing(names, 3)}"
    return None


def _is_stuck(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return (expected >= EXPECTED_ROWS) & (seen <= _STUCK * expected)


def _latest_stuck(seen: np.ndarray, rows: np.ndarray) -> int:
    """Return the longest run of the latest dates that is stuck, by the dates before it."""
    seen_before, rows_before = np.cumsum(seen)[:-1], np.cumsum(rows)[:-1]
    expected = seen_before / rows_before * (rows.sum() - rows_before)
    stuck = _is_stuck(seen.sum() - seen_before, expected) & (seen_before >= EXPECTED_ROWS / 2)
    return len(stuck) - int(stuck.argmax()) if stuck.any() else 0
