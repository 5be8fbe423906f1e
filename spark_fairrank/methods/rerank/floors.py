"""The order that meets every group's floor in every first k, and gives up the least score.

A group's j-th row is due by place ceil(j / share). Taken from the lowest score up, each row gets
the last free place at which it is not late. No order that meets the floors has a larger sum of
scores in any first k.

This module is sent to the executors by value, so it may import only numpy and others that are.
"""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from spark_fairrank.core.scores.queries import best_first, run_of, run_starts, stable_order

# The code of a row that has no group, and so no floor.
NO_GROUP = -1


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
    count, starts = len(query), run_starts(query)
    if not count:
        return np.zeros(0, dtype=np.int64)
    order = best_first(query, score)
    ties = run_starts(query, score[order])
    if len(ties) < count:
        order = np.sort(run_of(ties, count) * count + order) % count
    start, size = starts[query], np.diff(starts, append=count)[query]
    due = _due_places(query, group[order], size, shares)
    due = np.where(due > (top_k or count), size, np.minimum(due, size))
    ranks = np.empty(count, dtype=np.int64)
    ranks[order] = _last_free_places(start + due - 1, np.arange(count) - start) - start + 1
    return ranks


def _due_places(
    query: np.ndarray, group: np.ndarray, size: np.ndarray, shares: Mapping[int, Fraction] | None
) -> np.ndarray:
    order = stable_order(group - NO_GROUP)
    starts = run_starts(group[order], query[order])
    run = run_of(starts, len(order))
    nth, members = np.empty((2, len(order)), dtype=np.int64)
    nth[order] = np.arange(1, len(order) + 1) - starts[run]
    members[order] = np.diff(starts, append=len(order))[run]
    if shares is None:
        return np.where(group == NO_GROUP, size, -(-nth * size // members))
    due, longest = size.copy(), int(size.max())
    for code, share in shares.items():
        # Python's integers, since a share of many digits overflows numpy's.
        places = [
            -(-j * share.denominator // share.numerator) for j in range(1, int(share * longest) + 1)
        ]
        rows = np.flatnonzero((group == code) & (nth <= len(places)))
        due[rows] = np.array(places, dtype=np.int64)[nth[rows] - 1]
    return due


def _last_free_places(due: np.ndarray, by_score: np.ndarray) -> np.ndarray:
    """The same places as one row at a time would give, in a step for each bit of ``by_score``.

    Which places the lower half of a query's rows take does not depend on their order. That parts
    the rows and the places into two smaller problems of the same kind. ``due`` is an index into
    ``places``, where each problem's places lie together and in order.
    """
    count = len(due)
    places, due, by_score = (a.astype(np.int32) for a in (np.arange(count), due, by_score))
    for bit in reversed(range(int(by_score.max()).bit_length())):
        is_lower = by_score & (1 << bit) != 0
        # From the last place back, a place stays free whenever no row is waiting for one.
        waiting = np.cumsum(np.bincount(due[is_lower], minlength=count)[::-1] - 1, dtype=np.int32)
        free_from = -np.minimum(np.minimum.accumulate(waiting), 0)[::-1]
        free_up_to = free_from[0] - np.append(free_from[1:], np.int32(0))
        is_free = np.diff(free_up_to, prepend=np.int32(0)) > 0
        places = np.concatenate((places[is_free], places[~is_free]))
        free_before = free_up_to[due]
        due = np.where(is_lower, free_from[0] + due - free_before, free_before - 1)
    return places[due]
