"""The smooth solver, for any number of groups: rank everyone by shifted log-odds."""

import numpy as np

from spark_fairrank.core.rules import UNCHANGED, ScoreMap
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.methods.xorder.curves import Curves
from spark_fairrank.methods.xorder.knots import map_from_points
from spark_fairrank.methods.xorder.nudge import nudge
from spark_fairrank.methods.xorder.problem import GAP_SLACK, Candidate, Problem
from spark_fairrank.methods.xorder.query_shifts import QueryShifts
from spark_fairrank.methods.xorder.shifts import MANY_GROUPS, Shifts

# With more than two groups xAUC has more pairs than offsets, so shifts may then bend this often.
_BENT_POINTS = 4
_CORRECTIONS, _FRUITLESS_ROUNDS = 8, 3
_BISECTIONS = 24
_ROWS_PER_COARSE_SCORE = 10
_CLOSE_ENOUGH = GAP_SLACK / 20


def solve_smooth(problem: Problem) -> Candidate:
    knots = problem.settings.max_knots and problem.settings.max_knots - 2
    if not problem.queries:
        return _solve(problem, Curves(problem.groups, knots), Shifts)
    # Where levels vary by query, the groups' own curves differ for reasons that no query sees.
    choices = (Curves(problem.groups, knots, alike) for alike in (True, False))
    return problem.best(_solve(problem, curves, QueryShifts) for curves in choices)


def _solve(problem: Problem, curves: Curves, stand_in: type[Shifts]) -> Candidate:
    settings = problem.settings
    shifts = stand_in(problem, curves, points=1)
    chosen, may_bend = shifts.levelled(), settings.metric == "xauc" and len(problem.groups) > 2
    # Offsets alone never close the gaps of very many groups.
    if not (may_bend and len(problem.groups) > MANY_GROUPS and not settings.allowed_gap):
        chosen = shifts.optimise(chosen, 0.0, radius=0.25)
    if may_bend:
        reached = shifts.ranking(shifts.estimate(chosen)[0]).gap("xauc")
        if reached > settings.allowed_gap + _CLOSE_ENOUGH:
            shifts = stand_in(problem, curves, _BENT_POINTS)
            chosen = shifts.optimise(np.repeat(chosen, _BENT_POINTS, axis=1), 0.0, radius=0.1)

    def realise(values: Floats) -> Candidate:
        return problem.judge(_maps(problem, curves, shifts.shifted(values)))

    # The stand-in differs a little from the table. Measure by how much, and solve again with that.
    candidates: list[Candidate] = []
    correction: Floats | float = 0.0
    # With many groups a round is slow, and pays only for a gap that a rough stand-in left open.
    pays = len(problem.groups) <= 20 or (problem.queries and settings.metric == "prf")
    for attempt in range(_CORRECTIONS if pays else 2):
        if attempt:
            chosen = shifts.optimise(chosen, correction, radius=0.05 * 0.6**attempt)
        candidates.append(realise(chosen))
        earlier, correction = correction, candidates[-1].ranking.xauc - shifts.estimate(chosen)[0]
        settled = np.nanmax(np.abs(correction - earlier)) < _CLOSE_ENOUGH
        if settled or problem.best(candidates) not in candidates[-_FRUITLESS_ROUNDS:]:
            break

    if len(problem.groups) == 2 and settings.lam is None:
        wanted = np.clip(
            problem.signed_gap(candidates[-1]), -settings.allowed_gap, settings.allowed_gap
        )
        other = np.array([[0.0], [1.0]])[:: 1 if problem.reference == 0 else -1]
        step, offset = 0.125 * shifts.scale, 0.0
        sides = set()
        # On a rough table that may not settle, but the gap falls as the offset rises: bisect.
        for _ in range(_BISECTIONS):
            miss = problem.signed_gap(candidates[-1]) - wanted
            if abs(miss) < 2 * _CLOSE_ENOUGH:
                break
            sides.add(miss > 0)
            step *= 0.5 if len(sides) == 2 else 2
            offset += np.copysign(step, miss)
            candidates.append(realise(chosen + offset * other))
    best = problem.best(candidates)
    # Moving single scores would follow the noise, unless each score stands for many rows.
    coarse = all(group.rows >= _ROWS_PER_COARSE_SCORE * len(group) for group in problem.groups)
    return nudge(problem, candidates) if coarse or not problem.meets(best.gap) else best


def _maps(problem: Problem, curves: Curves, shifted: Floats) -> list[ScoreMap]:
    maps = []
    for group, log_odds in enumerate(shifted):
        if group == problem.reference:
            maps.append(UNCHANGED)
            continue
        fair = curves.scores_at(log_odds, problem.reference, problem.bounds)
        if problem.bounds is not None:
            fair = _spread_off_bounds(fair, problem)
        maps.append(map_from_points(problem, curves.scores, fair, curves.shares))
    return maps


def _spread_off_bounds(fair: Floats, problem: Problem) -> Floats:
    """Where several scores pile up on a bound, space them out towards the nearest other score."""
    assert problem.bounds is not None
    low, high = problem.bounds
    reference = problem.groups[problem.reference].middle
    others = np.concatenate((fair, reference[:2], reference[-2:], [low / 2 + high / 2]))
    inside = others[(others > low) & (others < high)]
    under, over = np.count_nonzero(fair <= low), np.count_nonzero(fair >= high)
    fair[:under] = np.linspace(low, inside.min(), under, endpoint=False)
    fair[len(fair) - over :] = np.linspace(high, inside.max(), over, endpoint=False)[::-1]
    return fair
