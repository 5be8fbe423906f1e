"""Counts inside queries: pairs, exposure and places, without listing any pair.

This module is sent to the executors by value, so it may import only numpy and others that are.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.core.scores.counts import Sums, summed_by

# As core.scores.table and core.scores.clusters have them.
_NEGATIVE, _POSITIVE, _UNLABELLED = range(3)
_BUCKETS = 32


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
    """numpy sorts 16-bit integers in linear time."""
    small = len(codes) and codes.max() < 2**16
    return np.argsort(codes.astype(np.uint16) if small else codes, kind="stable")


def best_first(query: np.ndarray, score: np.ndarray) -> np.ndarray:
    """The order of rows by query and then by falling score. Ties come in any order."""
    order = np.argsort(-score)
    return order[stable_order(query[order])]


def _before(values: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(values)))


class QueryRows(NamedTuple):
    """Whole queries, numbered from 0. Higher scores rank first, and no weight is 0."""

    query: np.ndarray
    score: np.ndarray
    group: np.ndarray
    label: np.ndarray
    weight: np.ndarray
    bucket: np.ndarray

    def at(self, chosen: np.ndarray | slice) -> "QueryRows":
        return QueryRows(*(column[chosen] for column in self))

    def mapped(self, maps: Any) -> "QueryRows":
        """With each group's scores sent through its own function."""
        order, score = stable_order(self.group), self.score.copy()
        for rows in np.split(order, run_starts(self.group[order])[1:]):
            score[rows] = maps[self.group[rows[0]]](score[rows])
        return self._replace(score=score)


@dataclass(frozen=True, eq=False)
class QueryCounts(Sums):
    """What an audit counts inside queries, summed over the queries."""

    # The weight of the pairs that a positive of g wins against a negative of h, and of them all.
    # Either is an array, or a Recounted that stands for one.
    wins: Any = summed_by("group", "group", "bucket")
    pairs: Any = summed_by("group", "group", "bucket")
    # The queries that hold such a pair.
    meetings: np.ndarray = summed_by("group", "group")
    # The exposure that a group gets, and that a random order would give it.
    exposure: np.ndarray = summed_by("group", "bucket")
    expected_exposure: np.ndarray = summed_by("group", "bucket")
    # The sum of the queries' nDCG, and the number that have one.
    ndcg: np.ndarray = summed_by("bucket")
    judged: np.ndarray = summed_by("bucket")
    # For the chance d of being in the first k, the terms are w, w², wd, w²d and w²d².
    selected: np.ndarray = summed_by("term", "label", "group", "bucket")
    # A group's weight at each place.
    places: np.ndarray = summed_by("group", "place")
    # All of a group's rows, and those whose query holds another group.
    rows: np.ndarray = summed_by("group")
    contested: np.ndarray = summed_by("group")


class Recounted:
    """The ``wins`` (0) or ``pairs`` (1) of QueryCounts, counted again whenever numpy reads them.

    With hundreds of groups in each of many segments, these sums are far larger than the rows.
    """

    def __init__(self, rows: QueryRows, groups: int, which: int) -> None:
        self._rows, self._groups, self._which = rows, groups, which

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return Ranked(self._rows, self._groups).pairs()[self._which]


class Ranked:
    """Rows in the order of their places. Positions count from the first row of the first query."""

    def __init__(self, rows: QueryRows, groups: int) -> None:
        self.rows, self.groups = rows.at(best_first(rows.query, rows.score)), groups
        count = len(rows.query)
        self.starts = run_starts(self.rows.query)
        self.sizes = np.diff(self.starts, append=count)
        self.start, self.end = (np.repeat(self.starts + n, self.sizes) for n in (0, self.sizes))
        ties = run_starts(self.rows.query, self.rows.score)
        tied = np.diff(ties, append=count)
        self.tie_start, self.tie_end = (np.repeat(ties + n, tied) for n in (0, tied))

    def pairs(self, buckets: int = _BUCKETS) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """``wins``, ``pairs`` and ``meetings``. A pair weighs the product of its rows."""
        rows, count = self.rows, self.groups
        is_negative, positives = rows.label == _NEGATIVE, np.flatnonzero(rows.label == _POSITIVE)
        # Each positive's query and tie, as positions among the negatives.
        passed = _before(is_negative)
        edges = (self.start, self.tie_start, self.tie_end, self.end)
        start, tie_start, tie_end, end = (passed[edge[positives]] for edge in edges)
        group, weight = rows.group[positives], rows.weight[positives]
        slot = group * buckets + rows.bucket[positives] % buckets
        order = stable_order(group)
        firsts = order[run_starts(group[order], rows.query[positives][order])]
        their_group, their_weight = rows.group[is_negative], rows.weight[is_negative]
        wins, pairs = np.zeros((2, count, count, buckets))
        meetings = np.zeros((count, count))
        for h in np.flatnonzero(np.bincount(their_group)):
            above = _before(their_weight * (their_group == h))
            beaten = above[end] - (above[tie_start] + above[tie_end]) / 2
            met = above[end] - above[start]
            for sums, terms in ((wins, beaten), (pairs, met)):
                sums[:, h] = np.bincount(slot, weight * terms, count * buckets).reshape(count, -1)
            meetings[:, h] = np.bincount(group[firsts], met[firsts] > 0, count)
        return wins, pairs, meetings

    def counts(self, top_k: int | None, places: int) -> QueryCounts:
        rows, longest = self.rows, int(self.sizes.max(initial=0))
        first, last = self.tie_start - self.start, self.tie_end - self.start
        place = np.arange(longest)
        shown = place < (top_k or longest)
        # Tied rows share the mean of their places.
        reached, counted = _before(shown / np.log2(place + 2)), _before(shown)
        exposure = (reached[last] - reached[first]) / (last - first)
        chance = (counted[last] - counted[first]) / (last - first)
        expected = np.repeat(reached[self.sizes] / self.sizes, self.sizes)

        w, slot, slots = rows.weight, rows.group * _BUCKETS + rows.bucket, self.groups * _BUCKETS
        got, due = (np.bincount(slot, w * each, slots) for each in (exposure, expected))
        terms = (w, w * w, w * chance, w * w * chance, (w * chance) ** 2)
        slot += rows.label * slots
        selected = np.array([np.bincount(slot, term, 3 * slots) for term in terms])
        return QueryCounts(
            *self.pairs(),
            got.reshape(-1, _BUCKETS),
            due.reshape(-1, _BUCKETS),
            *self._ndcg(exposure, reached),
            selected.reshape(len(terms), 3, -1, _BUCKETS),
            self._places(first, last, places),
            np.bincount(rows.group, minlength=self.groups),
            self._contested(),
        )

    def _contested(self) -> np.ndarray:
        group, query = self.rows.group, self.rows.query
        mixed = np.bincount(query, group != group[self.start]) > 0
        return np.bincount(group, mixed[query], self.groups)

    def _ndcg(self, exposure: np.ndarray, reached: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        query, label, count = self.rows.query, self.rows.label, len(self.starts)
        positives = np.bincount(query[label == _POSITIVE], minlength=count)
        judged = (positives > 0) & (np.bincount(query[label == _UNLABELLED], minlength=count) == 0)
        gain = np.bincount(query, exposure * (label == _POSITIVE))[judged]
        bucket = self.rows.bucket[self.starts[judged]]
        ndcg = np.bincount(bucket, gain / reached[positives[judged]], _BUCKETS)
        return ndcg, np.bincount(bucket, minlength=_BUCKETS)

    def _places(self, first: np.ndarray, last: np.ndarray, places: int) -> np.ndarray:
        near = np.flatnonzero(first < places)
        first, last, row = first[near], last[near], self.rows.group[near] * (places + 1)
        each, size = self.rows.weight[near] / (last - first), self.groups * (places + 1)
        steps = np.bincount(row + first, each, size)
        steps = steps - np.bincount(row + np.minimum(last, places), each, size)
        held = np.cumsum(steps.reshape(self.groups, -1), axis=1)[:, :places]
        return held * (np.arange(places) < self.sizes.max(initial=0))
