"""The order that meets every group's floor in every first k, and gives up the least score.

A group's j-th row is due by place ceil(j / share). Taken from the lowest score up, each row gets
the last free place at which it is not late. No order that meets the floors has a larger sum of
scores in any first k.

Floors round down, so they push a small group down for a large one and seldom pull it up. Under the
default shares, small groups therefore keep their places, and the others' floors wait for them.

This module is sent to the executors by value, so it may import only numpy and others that are.
"""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from spark_fairrank.core.scores.queries import (
    best_first,
    blocks_of,
    run_of,
    run_starts,
    stable_order,
)

# The code of a row that has no group, and so no floor.
NO_GROUP = -1
# Under the default shares, these groups are placed first, in turn: those under a tiny share of the
# query, under a small one, and under a minor one that are also so much smaller than the largest.
_TINY, _SMALL, _MINOR, _DWARFED = 0.05, 0.15, 0.25, 0.45
_UNPLACED = 0


def fair_ranks(
    query: np.ndarray,
    score: np.ndarray,
    group: np.ndarray,
    shares: Mapping[int, Fraction] | None,
    top_k: int | None,
) -> np.ndarray:
    """Each row's rank, from 1. Rows come query by query, numbered from 0, in the order of ties.

    Without ``shares``, a group's is its share of the query's rows.
    """
    ranks = np.empty(len(query), dtype=np.int64)
    for at in blocks_of(query):
        ranks[at] = _ranks(query[at] - query[at.start], score[at], group[at], shares, top_k)
    return ranks


def _ranks(
    query: np.ndarray,
    score: np.ndarray,
    group: np.ndarray,
    shares: Mapping[int, Fraction] | None,
    top_k: int | None,
) -> np.ndarray:
    count, starts = len(query), run_starts(query)
    order = best_first(query, score)
    start, size = starts[query], np.diff(starts, append=count)[query]
    group = group[order]
    due, members = _due_places(query, group, size, shares)
    due = np.where(due > (top_k or count), size, np.minimum(due, size))
    places = np.full(count, _UNPLACED)
    placed_first = np.zeros(count, dtype=bool)
    for most in _small_sizes(members, group, starts, query, size) if shares is None else ():
        small = (members < most) & (group != NO_GROUP)
        # Only the queries with a group of this size need the work.
        at, placed_first = np.flatnonzero(np.bincount(query, small > placed_first)[query]), small
        if len(at):
            own = np.arange(len(at)) - (at - start[at])
            kept = _filled(places[at], np.where(small, due, size)[at], own)
            staying = _within_their_share(np.flatnonzero(small[at]), kept, own, size[at])
            places[at[staying]] = kept[staying]
    ranks = np.empty(count, dtype=np.int64)
    ranks[order] = _filled(places, due, start)
    return ranks


def _small_sizes(
    members: np.ndarray, group: np.ndarray, starts: np.ndarray, query: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Return the numbers of rows under which a group is tiny, small, or dwarfed by another."""
    largest = np.maximum.reduceat(members * (group != NO_GROUP), starts)[query]
    return _TINY * size, _SMALL * size, (_DWARFED * largest).clip(_SMALL * size, _MINOR * size)


def _within_their_share(
    rows: np.ndarray, places: np.ndarray, start: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """Return those of the rows that are at most a row ahead of their share, rounded up."""
    rows = rows[np.argsort(start[rows] + places[rows])]
    starts = run_starts(start[rows])
    run = run_of(starts, len(rows))
    before, members = np.arange(len(rows)) - starts[run], np.diff(starts, append=len(rows))[run]
    return rows[places[rows] > (before - 1) * size[rows] // members]


def _filled(places: np.ndarray, due: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Give the unplaced rows the free places. Where those are too few, a row is due at the next.

    ``places`` and ``due`` count from 1 in each query, and ``start`` is the query's first row.
    """
    rows, due = np.flatnonzero(places == _UNPLACED), start + due - 1
    if len(rows) in (0, len(places)):
        return _last_free_places(due, rows - start) - start + 1 if len(rows) else places
    is_free, filled = np.ones(len(places), dtype=bool), places.copy()
    is_free[(start + places - 1)[places != _UNPLACED]] = False
    free_up_to = np.cumsum(is_free)
    own, by_due = free_up_to[due[rows]] - 1, stable_order(due[rows])
    own[by_due] = np.maximum(own[by_due], np.arange(len(rows)))
    by_score = np.arange(len(rows)) - (free_up_to - is_free)[start[rows]]
    filled[rows] = np.flatnonzero(is_free)[_last_free_places(own, by_score)] - start[rows] + 1
    return filled


def _due_places(
    query: np.ndarray, group: np.ndarray, size: np.ndarray, shares: Mapping[int, Fraction] | None
) -> tuple[np.ndarray, np.ndarray]:
    """Also return the size of each row's group in its query."""
    order = stable_order(group - NO_GROUP)
    starts = run_starts(group[order], query[order])
    run = run_of(starts, len(order))
    nth, members = np.empty((2, len(order)), dtype=np.int64)
    nth[order] = np.arange(1, len(order) + 1) - starts[run]
    members[order] = np.diff(starts, append=len(order))[run]
    if shares is None:
        return np.where(group == NO_GROUP, size, -(-nth * size // members)), members
    due, longest = size.copy(), int(size.max())
    for code, share in shares.items():
        # Python's integers, since a share of many digits overflows numpy's.
        places = [
            -(-j * share.denominator // share.numerator) for j in range(1, int(share * longest) + 1)
        ]
        rows = np.flatnonzero((group == code) & (nth <= len(places)))
        due[rows] = np.array(places, dtype=np.int64)[nth[rows] - 1]
    return due, members


def _last_free_places(due: np.ndarray, by_score: np.ndarray) -> np.ndarray:
    """The same places as one row at a time would give, in a step for each bit of ``by_score``.

    Which places the lower half of a query's rows take does not depend on their order. That parts
    the rows and the places into two smaller problems of the same kind. ``due`` is an index into
    ``places``, where each problem's places lie together and in order.
    """
    count = len(due)
    # Counted from the back, the last free place up to a row's is the first free place from it.
    places, due = np.arange(count, dtype=np.int32)[::-1], count - 1 - due
    free = np.zeros(count + 1, dtype=np.int64)
    for bit in reversed(range(int(by_score.max()).bit_length())):
        is_lower = by_score & (1 << bit) != 0
        # A place stays free whenever no row is waiting for one. This counts those before each.
        np.cumsum(1 - np.bincount(due.compress(is_lower), minlength=count), out=free[1:])
        np.fmax.accumulate(free, out=free)
        is_free, before = free[1:] > free[:-1], free.take(due)
        places = np.concatenate((places.compress(is_free), places.compress(~is_free)))
        # Arithmetic, since ``where`` is slow on a mask that the processor cannot guess.
        due = before + is_lower * (free[-1] + due - 2 * before)
    return places.take(due)
