"""What an audit counts inside queries: pairs, exposure, the first places and nDCG.

This module is sent to the executors by value, so it may import only numpy and others that are.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_fairrank.core.scores.counts import Sums, summed_by
from spark_fairrank.core.scores.queries import (
    BUCKETS,
    POSITIVE,
    UNLABELLED,
    QueryRows,
    Ranked,
    best_first,
    run_of,
    run_starts,
)

# The kinds of query. Only the first has an nDCG. One that is PAST_TOP_K has something to gain, and
# no logged place to gain it at. The last two have a row with no label.
JUDGED, NO_GAIN, PAST_TOP_K, UNLABELLED_NO_GAIN, UNLABELLED_WITH_GAIN = _KINDS = range(5)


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
    # The sum of the queries' nDCG, and the copies of the queries that have one.
    ndcg: np.ndarray = summed_by("bucket")
    judged: np.ndarray = summed_by("bucket")
    # The terms are the number of queries, their copies, and the squares of their copies.
    queries: np.ndarray = summed_by("term", "kind")
    # Those with one row, or with all their rows logged at one place.
    one_place_queries: np.ndarray = summed_by("term")
    # For the chance d of being in the first k, the terms are w, w², wd, w²d and w²d².
    selected: np.ndarray = summed_by("term", "label", "group", "bucket")
    # A group's weight at each place.
    places: np.ndarray = summed_by("group", "place")
    rows: np.ndarray = summed_by("group")
    # The weight of a group's rows whose query holds another group.
    contested: np.ndarray = summed_by("group")
    # The parts of ``exposure`` and its expectation, and of ``selected``, from the other queries.
    lone_exposure: np.ndarray = summed_by("term", "group", "bucket")
    lone_selected: np.ndarray = summed_by("term", "label", "group", "bucket")

    @property
    def weight(self) -> np.ndarray:
        """Each group's."""
        return self.selected[0].sum(axis=(0, 2))

    def among_rivals(self) -> "QueryCounts":
        """Return the exposure and the first k of only the queries that hold several groups."""

        def rest(whole: np.ndarray, lone: np.ndarray) -> np.ndarray:
            return (whole - lone) * (whole - lone > 1e-9 * whole)

        got, due = rest(np.array([self.exposure, self.expected_exposure]), self.lone_exposure)
        rows = self.rows * self.contested / np.where(self.rows, self.weight, 1)
        changed = {"exposure": got, "expected_exposure": due, "rows": rows}
        changed["selected"] = rest(self.selected, self.lone_selected)
        return QueryCounts(**vars(self) | changed)


class Recounted:
    """The ``wins`` (0) or ``pairs`` (1) of QueryCounts, counted again whenever numpy reads them.

    With hundreds of groups in each of many segments, these sums are far larger than the rows.
    """

    def __init__(self, ranked: Ranked, which: int) -> None:
        self._rows, self._groups, self._which = ranked.rows, ranked.groups, which

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return Ranked(self._rows, self._groups, in_order=True).pairs()[self._which]


class Places:
    """What each row gets from its place in its query, and what each query's order is worth.

    A query's places are 1, 2, 3 and so on. If they are ``logged``, each score is minus the place.
    """

    def __init__(self, ranked: Ranked, top_k: int | None = None, logged: bool = False) -> None:
        self._ranked, rows, count = ranked, ranked.rows, len(ranked.rows.query)
        self._query = query = run_of(ranked.starts, count)
        place = -rows.score - 1 if logged else np.arange(count) - ranked.start
        shown = (place < (top_k or np.inf)).astype(float)
        worth = shown / np.log2(place + 2)
        self._exposure, self._chance = worth, shown
        # A row lies at the places from its first to just before its last, counted from 0.
        self._first, self._last = place, place + 1
        if not logged and len(ranked.ties) < count:
            # Tied rows share the mean of their places.
            self._first, self._last = ranked.tie_start - ranked.start, ranked.tie_end - ranked.start
            tie, tied = run_of(ranked.ties, count), self._last - self._first
            self._exposure, self._chance = (np.bincount(tie, x)[tie] / tied for x in (worth, shown))
        self._expected = np.bincount(query, worth) / ranked.sizes
        self._mixed = np.bincount(query, rows.group != rows.group[ranked.start]) > 0
        self._has_one_place = place[ranked.starts] == place[ranked.starts + ranked.sizes - 1]
        self._ndcg, self._kind = self._judge(worth)

    def _judge(self, worth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's nDCG and kind. The ideal order gives the best places to the best."""
        rows, count = self._ranked.rows, len(self._ranked.starts)
        gains = (rows.label == POSITIVE).astype(float) if rows.gain is None else rows.gain
        gaining = np.flatnonzero(gains > 0)
        query, gain = self._query[gaining], gains[gaining]
        got = np.bincount(query, gain * self._exposure[gaining], count)
        if rows.gain is not None:
            gain = gain[best_first(query, gain)]
        firsts = run_starts(query)
        nth = np.arange(len(query)) - firsts[run_of(firsts, len(query))]
        ideal = np.bincount(query, gain * worth[self._ranked.start[gaining] + nth], count)
        kind, unlabelled = np.full(count, NO_GAIN), self._query[rows.label == UNLABELLED]
        kind[query] = PAST_TOP_K
        kind[ideal > 0] = JUDGED
        lacks_gain = kind[unlabelled] == NO_GAIN
        kind[unlabelled] = np.where(lacks_gain, UNLABELLED_NO_GAIN, UNLABELLED_WITH_GAIN)
        return np.divide(got, ideal, out=np.zeros(count), where=kind == JUDGED), kind

    def counts(
        self, depth: int, part: Ranked | None = None, at: np.ndarray | slice = slice(None)
    ) -> QueryCounts:
        """Count all the rows, or the ``part`` that lies ``at`` these positions among them.

        Each group's weight is counted at the first ``depth`` places.
        """
        part = part or self._ranked
        rows, groups, query, chance = part.rows, part.groups, self._query[at], self._chance[at]
        w, slot, slots = rows.weight, rows.group * BUCKETS + rows.bucket, groups * BUCKETS
        exposures = self._exposure[at], self._expected[query]
        ww, wd = w * w, w * chance
        terms = (w, ww, wd, ww * chance, wd * wd)
        labelled, worth = slot + rows.label * slots, [w * each for each in exposures]

        def sums(own: Any) -> tuple[np.ndarray, np.ndarray]:
            exposure = [np.bincount(slot[own], each[own], slots) for each in worth]
            selected = [np.bincount(labelled[own], term[own], 3 * slots) for term in terms]
            return (
                np.array(exposure, float).reshape(2, groups, BUCKETS),
                np.array(selected, float).reshape(len(terms), 3, groups, BUCKETS),
            )

        (exposure, selected), mixed = sums(slice(None)), self._mixed[query]
        return QueryCounts(
            *part.pairs(),
            exposure[0],
            exposure[1],
            *self._by_query(query[part.starts], rows.at(part.starts)),
            selected,
            _weight_at_places(part, self._first[at], self._last[at], depth),
            np.bincount(rows.group, minlength=groups),
            np.bincount(rows.group, w * mixed, groups),
            *sums(np.flatnonzero(~mixed)),
        )

    def _by_query(self, query: np.ndarray, firsts: QueryRows) -> tuple[Any, Any, Any, Any]:
        kind, ones = self._kind[query], np.ones(len(query))
        copies = ones if firsts.copies is None else firsts.copies
        # The squares serve only an interval's floor, and must stay finite.
        terms = np.array([ones, copies, np.minimum(copies, 1e100) ** 2])
        return (
            np.bincount(firsts.bucket, copies * self._ndcg[query], BUCKETS),
            np.bincount(firsts.bucket, copies * (kind == JUDGED), BUCKETS),
            np.array([np.bincount(kind, term, len(_KINDS)) for term in terms]),
            terms[:, self._has_one_place[query]].sum(axis=1),
        )


def _weight_at_places(part: Ranked, first: np.ndarray, last: np.ndarray, depth: int) -> np.ndarray:
    near = np.flatnonzero(first < depth)
    first, last = first[near].astype(int), last[near].astype(int)
    row, size = part.rows.group[near] * (depth + 1), part.groups * (depth + 1)

    def held(each: np.ndarray | None) -> np.ndarray:
        steps = np.bincount(row + first, each, size)
        steps = steps - np.bincount(row + np.minimum(last, depth), each, size)
        return np.cumsum(steps.reshape(part.groups, -1), axis=1)[:, :depth]

    # Rounding must leave no weight at a place that has no row.
    return held(part.rows.weight[near] / (last - first)) * (held(None) > 0)
