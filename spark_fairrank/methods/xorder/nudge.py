"""Local search for tables with few distinct scores, where the gap moves in coarse steps.

A move takes one score of one group past, or level with, the scores of other groups nearby.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spark_fairrank.core.rules import ScoreMap
from spark_fairrank.core.scores.ranking import Ranking
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.methods.xorder.knots import map_from_points
from spark_fairrank.methods.xorder.problem import Candidate, Problem

_MOST_CELLS = 1024
_MOST_GROUPS = 12
_MOST_STEPS = 60
# A step weighs about cells * groups³ numbers, so large tables get fewer steps.
_MOST_WORK = 8_000_000
_MOVES_TO_PAIR = 160
_TRIALS = 8


class Move(NamedTuple):
    group: int
    cell: int
    score: float
    xauc_change: Floats


def nudge(problem: Problem, candidates: Sequence[Candidate]) -> Candidate:
    """The best candidate, improved by single and paired moves when the table is small."""
    groups = problem.groups
    small = sum(map(len, groups)) <= _MOST_CELLS and len(groups) <= _MOST_GROUPS
    # A move is weighed against all rows, which says little of what it does inside queries.
    if problem.queries or not small or not all(group.exact for group in groups):
        return problem.best(candidates)
    start = max(candidates, key=lambda candidate: _merit_of(problem, candidate))
    best = problem.best([*candidates, _descend(problem, start)])
    if problem.meets(best.gap):
        return best
    return problem.best([best, _descend(problem, problem.unchanged)])


def _descend(problem: Problem, current: Candidate) -> Candidate:
    work = sum(map(len, problem.groups)) * len(problem.groups) ** 3
    for _ in range(min(_MOST_STEPS, _MOST_WORK // work)):
        places = [m(group.low) for m, group in zip(current.maps, problem.groups, strict=True)]
        trials = (_apply(problem, current, places, m) for m in _promising(problem, current, places))
        needed = _merit_of(problem, current) + 1e-12
        better = next((t for t in trials if _merit_of(problem, t) > needed), None)
        if better is None:
            break
        current = better
    return current


def _apply(
    problem: Problem, current: Candidate, places: list[Floats], moves: Sequence[Move]
) -> Candidate:
    maps: list[ScoreMap] = list(current.maps)
    places = [scores.copy() for scores in places]
    for move in moves:
        group = problem.groups[move.group]
        places[move.group][move.cell] = move.score
        maps[move.group] = map_from_points(
            problem, group.low, places[move.group], group.balanced_shares
        )
    return problem.judge(maps)


def _promising(problem: Problem, current: Candidate, places: list[Floats]) -> list[list[Move]]:
    """The best moves, alone or in pairs, if the effects of a pair simply add up."""
    moves = _moves(problem, places)
    if not moves:
        return []
    ranking = current.ranking
    changes = np.array([move.xauc_change for move in moves])
    order = np.argsort(-_merit(problem, ranking, changes), kind="stable")[:_MOVES_TO_PAIR]
    first, second = (order[side] for side in np.triu_indices(len(order)))
    cell = np.array([move.group * _MOST_CELLS + move.cell for move in moves])
    possible = (first == second) | (cell[first] != cell[second])
    first, second = first[possible], second[possible]
    merit = _merit(
        problem, ranking, changes[first] + (first != second)[:, None, None] * changes[second]
    )
    best = np.argsort(-merit, kind="stable")[:_TRIALS]
    paired = [[moves[index] for index in sorted({first[k], second[k]})] for k in best]
    return [*paired, [moves[order[0]]]]


def _moves(problem: Problem, places: list[Floats]) -> list[Move]:
    groups = problem.groups
    taken = np.unique(np.concatenate(places))
    margin = (taken[-1] - taken[0]) / len(taken) or 1.0
    ends = problem.bounds or (taken[0] - 2 * margin, taken[-1] + 2 * margin)
    marks = np.union1d(taken, ends)
    spots = np.union1d(taken, marks[:-1] / 2 + marks[1:] / 2)
    # For each spot, the shares of every group's negatives and positives below it.
    order = np.sign(spots[:, None] - np.concatenate(places)[None, :]) / 2 + 0.5
    starts = np.cumsum([0] + [len(group) for group in groups[:-1]])
    negative = np.concatenate([group.negative / group.negatives for group in groups])
    positive = np.concatenate([group.positive / group.positives for group in groups])
    negatives_below = np.add.reduceat(order * negative, starts, axis=1)
    positives_below = np.add.reduceat(order * positive, starts, axis=1)
    moves = []
    for g in sorted(set(range(len(groups))) - {problem.reference}):
        own = np.concatenate(([-1], np.searchsorted(spots, places[g]), [len(spots)]))
        for cell, here in enumerate(own[1:-1]):
            for spot in range(own[cell] + 1, own[cell + 2]):
                change = np.zeros((len(groups), len(groups)))
                index = starts[g] + cell
                change[g, :] = positive[index] * (negatives_below[spot] - negatives_below[here])
                change[:, g] = negative[index] * (positives_below[here] - positives_below[spot])
                change[g, g] = 0
                if change.any():
                    moves.append(Move(g, cell, spots[spot], change))
    return moves


def _merit_of(problem: Problem, candidate: Candidate) -> float:
    no_change = np.zeros((1, *candidate.ranking.xauc.shape))
    return float(_merit(problem, candidate.ranking, no_change)[0])


def _merit(problem: Problem, ranking: Ranking, changes: Floats) -> Floats:
    moved = replace(ranking, xauc=ranking.xauc + changes)
    g, h = np.triu_indices(len(ranking.xauc), 1)
    gaps = np.abs(moved.differences(problem.settings.metric)[:, g, h])
    excess = np.maximum(gaps - problem.settings.allowed_gap, 0)
    # A little of the mean lets a move that helps the second-worst pair count as progress.
    penalty = 0.8 * excess.max(axis=1) + 0.2 * excess.mean(axis=1)
    return moved.prf @ ranking.pair_shares.sum(axis=1) - problem.price * penalty
