"""Local search for tables with few distinct scores, where the gap moves in coarse steps.

A move takes one score of one group past, or level with, the scores of other groups nearby.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spark_fairrank.core.rules import ScoreMap
from spark_fairrank.core.scores.ranking import Ranking
from spark_fairrank.core.scores.table import Floats, Ints, running_total
from spark_fairrank.methods.xorder.knots import map_from_points
from spark_fairrank.methods.xorder.problem import Candidate, Problem

_MOST_CELLS = 1024
_MOST_GROUPS = 12
_MOST_STEPS = 60
# A step weighs about cells * groups³ numbers, so large tables get fewer steps.
_MOST_WORK = 8_000_000
_MOVES_TO_PAIR = 160
_TRIALS = 8


class Moves(NamedTuple):
    """For each move: the group's cell that goes to a score, and the change in ``_figures``."""

    group: Ints
    cell: Ints
    score: Floats
    change: Floats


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
    effects = _effects(problem)
    for _ in range(min(_MOST_STEPS, _MOST_WORK // work)):
        places = [m(group.low) for m, group in zip(current.maps, problem.groups, strict=True)]
        moves = _moves(problem, places, effects)
        promising = _promising(problem, _figures(problem, current.ranking), moves)
        trials = (_apply(problem, current, places, moves, chosen) for chosen in promising)
        needed = _merit_of(problem, current) + 1e-12
        better = next((t for t in trials if _merit_of(problem, t) > needed), None)
        if better is None:
            break
        current = better
    return current


def _apply(
    problem: Problem, current: Candidate, places: list[Floats], moves: Moves, chosen: Sequence[int]
) -> Candidate:
    maps: list[ScoreMap] = list(current.maps)
    places = [scores.copy() for scores in places]
    for move in chosen:
        g = moves.group[move]
        group, places[g][moves.cell[move]] = problem.groups[g], moves.score[move]
        maps[g] = map_from_points(problem, group.low, places[g], group.balanced_shares)
    return problem.judge(maps)


def _promising(problem: Problem, now: Floats, moves: Moves) -> list[list[int]]:
    """The best moves, alone or in pairs, if the effects of a pair simply add up."""
    if not len(moves.cell):
        return []
    order = _highest(_merit(problem, now[:, None] + moves.change), _MOVES_TO_PAIR)
    cell = (moves.group * _MOST_CELLS + moves.cell)[order]
    # A trial is judged exactly afterwards, so single precision will do.
    change: Any = np.ascontiguousarray(moves.change[:, order], np.float32)
    alone = change + now[:, None].astype(np.float32)
    merit = _merit(problem, alone[:, :, None] + change[:, None])
    merit[(cell[:, None] == cell) | np.tri(len(order), dtype=bool)] = -np.inf
    np.fill_diagonal(merit, _merit(problem, alone))
    best = [index for index in _highest(merit.ravel(), _TRIALS) if merit.flat[index] > -np.inf]
    paired = [sorted(set(order[[*divmod(index, len(order))]])) for index in best]
    return [*paired, [order[0]]]


def _highest(values: Floats, count: int) -> Ints:
    """The places of the highest values, from the highest down. Of equal ones the first wins."""
    least = np.partition(values, -count)[-count] if len(values) > count else -np.inf
    high = np.flatnonzero(values >= least)
    return high[np.argsort(-values[high], kind="stable")[:count]]


def _moves(problem: Problem, places: list[Floats], effects: Floats) -> Moves:
    groups, taken = problem.groups, np.unique(np.concatenate(places))
    margin = (taken[-1] - taken[0]) / len(taken) or 1.0
    ends = problem.bounds or (taken[0] - 2 * margin, taken[-1] + 2 * margin)
    marks = np.union1d(taken, ends)
    spots = np.union1d(taken, marks[:-1] / 2 + marks[1:] / 2)
    # By [label, cell] for each group, and then the shares below each spot by [label, group, spot].
    shares = [np.array([g.negative / g.negatives, g.positive / g.positives]) for g in groups]
    below = np.zeros((2, len(groups), len(spots)))
    for g, (own, share) in enumerate(zip(places, shares, strict=True)):
        before = running_total(share)
        for side in ("left", "right"):
            below[:, g] += before[:, np.searchsorted(own, spots, side)] / 2
    parts = []
    for g in sorted(set(range(len(groups))) - {problem.reference}):
        # A cell may take any spot between its neighbours.
        at: Ints = np.concatenate(([-1], np.searchsorted(spots, places[g]), [len(spots)]))
        counts = at[2:] - at[:-2] - 1
        cell: Ints = np.repeat(np.arange(len(counts)), counts.clip(0))
        spot: Ints = at[cell] + 1 + np.arange(len(cell)) - np.searchsorted(cell, cell)
        passed = below[:, :, spot] - below[:, :, at[cell + 1]]
        passed[:, g] = 0
        ahead, behind = shares[g][1, cell] * passed[0], -shares[g][0, cell] * passed[1]
        change = effects[:, g, :] @ ahead + effects[:, :, g] @ behind
        part = np.full(len(cell), g), cell, spots[spot], change
        parts.append([values[..., (ahead != 0).any(0) | (behind != 0).any(0)] for values in part])
    return Moves(*map(np.hstack, zip(*parts, strict=True)))


def _figures(problem: Problem, ranking: Ranking) -> Floats:
    """AUC, and then each pair's signed gap. Any stack of xAUC matrices gives the later axes."""
    g, h = np.triu_indices(len(problem.groups), 1)
    auc = ranking.prf @ ranking.pair_shares.sum(axis=1)
    gaps = ranking.differences(problem.settings.metric)[..., g, h]
    return np.concatenate((auc[None], np.moveaxis(gaps, -1, 0)))


def _effects(problem: Problem) -> Floats:
    """By [figure, g, h]: the figures are linear in xAUC(g, h), with these slopes."""
    count = len(problem.groups)
    units = np.eye(count**2).reshape((count,) * 4)
    return _figures(problem, replace(problem.unchanged.ranking, xauc=units))


def _merit_of(problem: Problem, candidate: Candidate) -> float:
    return float(_merit(problem, _figures(problem, candidate.ranking)))


def _merit(problem: Problem, figures: Floats) -> Floats:
    excess = np.abs(figures[1:])
    if allowed := problem.settings.allowed_gap:
        excess = np.maximum(excess - allowed, 0)
    # A little of the mean lets a move that helps the second-worst pair count as progress.
    return figures[0] - problem.price * (0.8 * excess.max(axis=0) + 0.2 * excess.mean(axis=0))
