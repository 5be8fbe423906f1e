"""Rows in the order of their queries, and their pairs, counted without listing any.

This module is sent to the executors by value, so it may import only numpy and others that are.
"""

from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.core.scores.sorting import sort

# As core.scores.table and core.scores.clusters have them.
NEGATIVE, POSITIVE, UNLABELLED = range(3)
BUCKETS = 32


def run_starts(*keys: np.ndarray) -> np.ndarray:
    """Where any of the keys changes, from the first row on."""
    changes = np.zeros(len(keys[0]), dtype=bool)
    changes[:1] = True
    for key in keys:
        changes[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(changes)


def run_of(starts: np.ndarray, count: int) -> np.ndarray:
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=count))


def stable_order(codes: np.ndarray) -> np.ndarray:
    """Codes count from 0. numpy sorts integers of 8 or 16 bits in linear time."""
    if (most := codes.max(initial=0)) >= 2**16:
        return sort(codes.astype(np.int64, copy=False))[0]
    return np.argsort(codes.astype(np.min_scalar_type(most)), kind="stable")


def best_first(query: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The order of rows by query and then by falling score. Ties keep their order."""
    return sort(np.negative(score, dtype=float), query)[0]


def _before(values: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(values) + 1, dtype=np.result_type(values, int))
    np.cumsum(values, out=totals[1:])
    return totals


def blocks_of(query: np.ndarray, rows: int = 50_000) -> list[slice]:
    """Cut rows that come query by query into blocks of whole queries, which fit in the cache."""
    starts = np.unique(np.searchsorted(query, query[::rows])).tolist()
    return list(map(slice, starts, [*starts[1:], len(query)]))


def members_of(codes: np.ndarray) -> list[np.ndarray]:
    """The positions of each code that occurs, from the lowest code up."""
    order = stable_order(codes - codes.min(initial=0))
    return np.split(order, run_starts(codes[order])[1:]) if len(codes) else []


def mapped(scores: np.ndarray, codes: np.ndarray, maps: Any) -> np.ndarray:
    """Send each score through the function that its code picks."""
    scores = scores.copy()
    for rows in members_of(codes):
        scores[rows] = maps[codes[rows[0]]](scores[rows])
    return scores


class QueryRows(NamedTuple):
    """Whole queries, numbered from 0. Higher scores rank first, and no weight is 0."""

    query: np.ndarray
    score: np.ndarray
    group: np.ndarray
    label: np.ndarray
    weight: np.ndarray
    bucket: np.ndarray
    # The copies that a row's query counts as. They are a factor of ``weight`` already.
    copies: np.ndarray | None = None
    # A graded label, of which a negative one gains nothing. Without grades, a positive gains 1.
    gain: np.ndarray | None = None

    def at(self, chosen: np.ndarray | slice) -> "QueryRows":
        return QueryRows._make(None if column is None else column[chosen] for column in self)

    def mapped(self, maps: Any) -> "QueryRows":
        """With each group's scores sent through its own function."""
        return self._replace(score=mapped(self.score, self.group, maps))


class Ranked:
    """Rows in the order of their places. Positions count from the first row of the first query."""

    def __init__(self, rows: QueryRows, groups: int, in_order: bool = False) -> None:
        self.order = slice(None) if in_order else best_first(rows.query, rows.score)
        self.rows, self.groups = rows.at(self.order), groups
        count = len(rows.query)
        self.starts = run_starts(self.rows.query)
        self.sizes = np.diff(self.starts, append=count)
        self.start, self.end = (np.repeat(self.starts + n, self.sizes) for n in (0, self.sizes))
        self.ties = run_starts(self.rows.query, self.rows.score)
        self.tie_start, self.tie_end = self.ties, self.ties + 1
        if len(self.ties) < count:
            tied = np.diff(self.ties, append=count)
            self.tie_start, self.tie_end = (np.repeat(self.ties + n, tied) for n in (0, tied))

    def pairs(self, buckets: int = BUCKETS) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """``wins``, ``pairs`` and ``meetings``. A pair weighs the product of its rows.

        Rows of different copies of a query never meet, so the copies count once.
        """
        rows, count = self.rows, self.groups
        is_negative, positives = rows.label == NEGATIVE, np.flatnonzero(rows.label == POSITIVE)
        # Each positive's query and tie, as positions among the negatives.
        passed = _before(is_negative)
        edges = (self.start, self.tie_start, self.tie_end, self.end)
        start, tie_start, tie_end, end = (passed[edge[positives]] for edge in edges)
        group, weight = rows.group[positives], rows.weight[positives]
        if rows.copies is not None:
            weight = weight / rows.copies[positives]
        slot = group * buckets + rows.bucket[positives] % buckets
        order = stable_order(group)
        firsts = order[run_starts(group[order], rows.query[positives][order])]
        their_group, their_weight = (own.compress(is_negative) for own in (rows.group, rows.weight))
        if (their_weight == 1).all():
            # Integers add up ten times as fast.
            their_weight = np.ones(len(their_weight), dtype=np.int64)
        wins, pairs = np.zeros((2, count, count, buckets))
        meetings = np.zeros((count, count))
        for h in np.flatnonzero(np.bincount(their_group)):
            above = _before(their_weight * (their_group == h))
            last, passed = above.take(end), above.take(tie_start)
            if len(self.ties) < len(rows.query):
                passed = (passed + above.take(tie_end)) / 2
            beaten, met = last - passed, last - above.take(start)
            for sums, terms in ((wins, beaten), (pairs, met)):
                sums[:, h] = np.bincount(slot, weight * terms, count * buckets).reshape(count, -1)
            meetings[:, h] = np.bincount(group[firsts], met[firsts] > 0, count)
        return wins, pairs, meetings
