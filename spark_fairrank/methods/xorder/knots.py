"""From an interleaving of two groups to a score map with few knots."""

import numpy as np

from spark_fairrank.core.rules import ScoreMap
from spark_fairrank.core.rules.score_map import valid_knots
from spark_fairrank.core.scores.table import Floats, GroupScores, Ints, running_total
from spark_fairrank.methods.xorder.problem import Problem


def map_from_slots(problem: Problem, slots: Ints) -> ScoreMap:
    """A cell of b has as its slot twice the cells of a below it, plus 1 if it ties the next."""
    a, b = problem.pair.a, problem.pair.b
    slots = np.clip(slots, *_reachable_slots(problem))
    scores, shares = b.low, b.balanced_shares
    if not b.exact:
        wide = np.column_stack((np.ones(len(b), dtype=bool), b.high > b.low))
        copies = wide.sum(axis=1)
        scores = np.column_stack((b.low, b.high))[wide]
        slots, shares = np.repeat(slots, copies), np.repeat(shares / copies, copies)
    return map_from_points(problem, scores, _place(scores, slots, a, problem.bounds), shares)


def pinned_ends(problem: Problem) -> tuple[bool, bool]:
    """Whether the reference's lowest and highest scores leave no room beyond them."""
    reference = problem.groups[problem.reference]
    low, high = problem.bounds or (-np.inf, np.inf)
    return bool(reference.low[0] <= low), bool(reference.high[-1] >= high)


def _reachable_slots(problem: Problem) -> tuple[Ints, Ints]:
    """Against a pinned end, b's own last cell may tie with it, and the others stay inside."""
    cells, top = len(problem.pair.b), 2 * len(problem.pair.a)
    lowest, highest = np.zeros(cells, dtype=np.int64), np.full(cells, top)
    bottom_pinned, top_pinned = pinned_ends(problem)
    if bottom_pinned:
        lowest[:], lowest[0] = 2, 1
    if top_pinned:
        highest[:], highest[-1] = top - 2, top - 1
    return lowest, highest


def _place(
    scores: Floats, slots: Ints, a: GroupScores, bounds: tuple[float, float] | None
) -> Floats:
    """Space each run of b evenly between its neighbours in a."""
    starts = np.flatnonzero(np.diff(slots, prepend=-1))
    lengths = np.diff(starts, append=len(slots))
    below, tied = slots[starts] // 2, slots[starts] % 2 == 1
    bottom, top = bounds or (a.low[0], a.high[-1])
    floor = np.where(tied, np.append(a.low, top)[below], np.append(bottom, a.high)[below])
    ceiling = np.where(tied, np.append(a.high, top)[below], np.append(a.low, top)[below])
    place_in_run = np.arange(1, len(slots) + 1) - np.repeat(starts, lengths)
    step = ceiling / (lengths + 1) - floor / (lengths + 1)
    placed = np.repeat(floor, lengths) + place_in_run * np.repeat(step, lengths)
    if bounds is None:
        under, over = int((slots == 0).sum()), int((slots == 2 * len(a)).sum())
        placed[:under] = -_past_end(-scores[::-1], under, -bottom)[::-1]
        placed[len(slots) - over :] = _past_end(scores, over, top)
    return placed


def _past_end(scores: Floats, count: int, end: float) -> Floats:
    """The last ``count`` scores moved above ``end``, with their own spacing."""
    run = scores[len(scores) - count :]
    if count == 0 or run[0] > end:
        return run
    first = max(len(scores) - count, 1)
    spacing = scores[first] - scores[first - 1] if len(scores) > 1 else max(abs(end), 1.0) / 1000
    return max(end + spacing, np.nextafter(end, np.inf)) + (run - run[0])


def map_from_points(problem: Problem, x: Floats, y: Floats, shares: Floats) -> ScoreMap:
    """A valid map through (nearly) these points. ``shares`` says how much each one matters."""
    x, y, shares = valid_knots(x, y, shares, problem.bounds)
    most = problem.settings.max_knots
    if 0 < most < len(x):
        kept = _thin(x, y, shares, problem.groups[problem.reference], most)
        x, y = x[kept], y[kept]
    return ScoreMap(x, y)


def _thin(x: Floats, y: Floats, shares: Floats, reference: GroupScores, most: int) -> Ints:
    """The knots that best keep each score's rank among the reference's scores."""
    ranks = reference.weight_below(y, reference.balanced_shares)
    moves = np.diff(ranks) > 0
    # Inside a run between two reference scores, only the ends decide any rank.
    pool = np.flatnonzero(np.concatenate(([True], moves[1:] | moves[:-1], [True])))
    if len(pool) <= most:
        return pool
    own = running_total(shares)[1:]
    progress = own + ranks
    if len(pool) > 16 * most:
        even = _evenly(progress[pool], 8 * most)
        pool = pool[np.union1d(even, np.maximum(even - 1, 0))]
    x, y, ranks, shares = x[pool], y[pool], ranks[pool], np.diff(own[pool], prepend=0)
    kept = _evenly(progress[pool], max(most // 8, 2))
    while len(kept) < most:
        reached = reference.weight_below(ScoreMap(x[kept], y[kept])(x), reference.balanced_shares)
        errors = np.abs(reached - ranks) * shares
        errors[kept] = 0
        piece = np.searchsorted(kept, np.arange(len(x)), "right") - 1
        worst = np.lexsort((errors, piece))[np.append(kept[1:], len(x)) - 1]
        totals = np.add.reduceat(errors, kept)
        wanted = min(most - len(kept), len(kept) // 3 + 1, np.count_nonzero(totals))
        if wanted == 0:
            break
        kept = np.union1d(kept, worst[np.argsort(-totals, kind="stable")[:wanted]])
    return pool[kept]


def _evenly(progress: Floats, count: int) -> Ints:
    inner = np.searchsorted(progress, np.linspace(progress[0], progress[-1], count)[1:-1])
    return np.union1d(inner, [0, len(progress) - 1])
