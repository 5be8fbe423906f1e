"""Fit score maps: choose the solver, and report what its maps achieve."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spark_fairrank.core.errors import FairRankError, suggest, warn
from spark_fairrank.core.rules import ScoreMap
from spark_fairrank.core.settings import XOrderSettings
from spark_fairrank.core.text import group_name
from spark_fairrank.solvers.dp import solve_dp
from spark_fairrank.solvers.hull import Hulls, solve_hull
from spark_fairrank.solvers.pooling import FitGroups, is_constant
from spark_fairrank.solvers.problem import Candidate, Problem
from spark_fairrank.solvers.smooth import solve_smooth

_LARGEST_SCORE = 1e300


def pose(groups: FitGroups, settings: XOrderSettings) -> Problem:
    if settings.solver in ("dp", "hull") and len(groups.scores) > 2:
        raise FairRankError(
            f"solver={settings.solver!r} works on two groups, and there are {len(groups.scores)}. "
            "Use solver='smooth', or leave it at 'auto'."
        )
    if max(max(-group.low[0], group.high[-1]) for group in groups.scores) > _LARGEST_SCORE:
        raise FairRankError(
            f"Column {settings.score_col!r} holds a score of size over {_LARGEST_SCORE:g}, which "
            "leaves no room to move scores past it. Clip the scores."
        )
    low, high = sorted((0.0, settings.sign))
    within = all(low <= group.low[0] and group.high[-1] <= high for group in groups.scores)
    return Problem(
        groups.scores, _reference(groups, settings), settings, (low, high) if within else None
    )


def _reference(groups: FitGroups, settings: XOrderSettings) -> int:
    wanted = settings.reference_group
    if wanted is None:
        return int(np.argmax([group.total for group in groups.scores]))
    for key, index in groups.index_of.items():
        if wanted in (key, (group_name(key),)):
            return index
    hint = suggest(group_name(wanted), map(group_name, groups.index_of))
    raise FairRankError(f"referenceGroup {group_name(wanted)!r} is not in the data. {hint}")


def solve(problem: Problem, hulls: Hulls | None) -> tuple[str, dict[str, Candidate]]:
    """The name of the solver to keep, and the result of each one. "unchanged" wins a draw."""
    automatic = ["smooth", "dp"] if hulls else ["smooth"]
    names = automatic if problem.settings.solver == "auto" else [problem.settings.solver]
    results = {"unchanged": problem.unchanged}
    for name in [] if is_constant(problem.groups) else names:
        if name == "hull" and hulls is not None:
            results[name] = solve_hull(problem, hulls)
        else:
            results[name] = solve_dp(problem) if name == "dp" else solve_smooth(problem)

    def standing(name: str) -> tuple[bool, float]:
        met, value = problem.standing(results[name].auc, results[name].gap, slack_price=0)
        return met, value + (1e-12 if name == "unchanged" else 0)

    return max(results, key=standing), results


def hulls_of(problem: Problem) -> Hulls | None:
    return Hulls(problem.pair) if len(problem.groups) == 2 else None


def fit_maps(
    groups: FitGroups, settings: XOrderSettings
) -> tuple[Sequence[ScoreMap], dict[str, Any]]:
    problem = pose(groups, settings)
    hulls = hulls_of(problem)
    kept, results = solve(problem, hulls)
    best = results[kept]
    if not problem.meets(best.gap):
        cells, name = min(zip(map(len, groups.scores), groups.names, strict=True))
        warn(
            f"tolerance={settings.allowed_gap:g} was not met: the smallest {settings.metric} gap "
            f"reached is {best.gap:.4f}. Few distinct scores or small groups limit it; "
            f"group {name!r} has the fewest scores, {cells:,}. Raise tolerance, or set poolBelow."
        )

    def objective(candidate: Candidate) -> float:
        return candidate.auc - (settings.lam or 0) * candidate.gap

    allowed = 0.0 if settings.lam is not None else max(settings.allowed_gap, best.gap)
    summary = {
        "metric": settings.metric,
        "solver": kept,
        "reference_group": groups.names[problem.reference],
        "before": problem.unchanged.ranking.figures(),
        "after": best.ranking.figures(),
        "objective": objective(best),
        "upper_bound": hulls and hulls.upper_bound(allowed, settings.lam),
        "tolerance_met": None if settings.lam is not None else problem.meets(best.gap),
        "solvers": {
            name: {"auc": result.auc, "gap": result.gap, "objective": objective(result)}
            for name, result in results.items()
        },
    }
    return best.maps, summary
