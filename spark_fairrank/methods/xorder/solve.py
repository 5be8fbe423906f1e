"""Pose the problem, run the solvers that suit it, and choose among their maps."""

from dataclasses import replace

import numpy as np

from spark_fairrank.checks.fits import UNDEFINED_PAIRS
from spark_fairrank.core.errors import FairRankError, count_of
from spark_fairrank.core.rules.grid_knots import MOST_AUC_LOST, on_grids
from spark_fairrank.core.scores.table import LABELLED
from spark_fairrank.methods.groups import FitGroups, is_constant
from spark_fairrank.methods.xorder.hull import Hulls, solve_hull
from spark_fairrank.methods.xorder.problem import GAP_SLACK, Candidate, Problem
from spark_fairrank.methods.xorder.settings import XOrderSettings
from spark_fairrank.methods.xorder.smooth import solve_smooth

_MOST_GAP_ADDED = GAP_SLACK / 5


def pose(groups: FitGroups, settings: XOrderSettings) -> Problem:
    if settings.solver in ("dp", "hull") and len(groups.scores) > 2:
        raise FairRankError(
            f"solver={settings.solver!r} works on two groups, and there are {len(groups.scores)}. "
            "Use solver='smooth', or leave it at 'auto'."
        )
    bounds = groups.bounds(settings)
    # The gaps are between pairs of labelled rows, so no others have a say.
    groups = replace(groups, scores=[group.part(LABELLED) for group in groups.scores])
    reference = groups.reference(settings.reference_group)
    if reference is None:
        reference = int(np.argmax([group.total for group in groups.scores]))
    problem = Problem(groups.scores, reference, settings, bounds, groups.queries)
    if groups.queries:
        _check_that_groups_meet(problem, groups.names)
    return problem


def _check_that_groups_meet(problem: Problem, names: list[str]) -> None:
    ranking, settings = problem.unchanged.ranking, problem.settings
    rivals = (ranking.pair_shares > 0) & ~np.eye(len(names), dtype=bool)
    unknown = np.argwhere(np.triu(np.isnan(ranking.differences(settings.metric)), 1))
    if not rivals.any() or 2 * len(unknown) == len(names) * (len(names) - 1):
        raise FairRankError(
            f"No two groups have positives and negatives that meet in the queries of queryCols "
            f"{list(settings.queries)}, so there is no gap to close. Check that it is not a row id."
        )
    if len(unknown):
        first, second = (names[index] for index in unknown[0])
        UNDEFINED_PAIRS.announce(
            f"The {settings.metric} gap is undefined for {count_of(len(unknown), 'pair')} of "
            f"groups, such as {first!r} and {second!r}, which meet in too few queries. The fit "
            "levels the others. Set poolBelow to join small groups.",
        )


def solve(problem: Problem, hulls: Hulls | None) -> tuple[str, dict[str, Candidate]]:
    """The name of the solver to keep, and the result of each one. "unchanged" wins a draw."""
    # dp wins on the fitting rows by following their noise, which confidence would pay for.
    automatic = ["smooth", "dp"] if hulls and not problem.settings.confidence else ["smooth"]
    names = automatic if problem.settings.solver == "auto" else [problem.settings.solver]
    results = {"unchanged": problem.unchanged}
    for name in [] if is_constant(problem.groups) else names:
        if name == "hull" and hulls is not None:
            results[name] = solve_hull(problem, hulls)
        elif name == "dp":
            # Imported here so that only a fit with this solver pays for loading numba.
            from spark_fairrank.methods.xorder.dp import solve_dp

            results[name] = solve_dp(problem)
        else:
            results[name] = solve_smooth(problem)

    def standing(name: str) -> tuple[bool, float]:
        met, value = problem.standing(results[name].auc, results[name].gap, slack_price=0)
        return met, value + (1e-12 if name == "unchanged" else 0)

    return max(results, key=standing), results


def on_a_grid(problem: Problem, exact: Candidate) -> Candidate:
    """Return the same maps on the coarsest grid that is as good, or else as they are."""
    settings = problem.settings
    if not problem.meets(exact.gap):
        return exact
    is_inside = exact.gap <= settings.allowed_gap
    widest = settings.allowed_gap if is_inside else exact.gap + _MOST_GAP_ADDED
    grids = on_grids(exact.maps, problem.groups, settings.sign, settings.max_knots)
    for found in map(problem.judge, grids):
        lost = exact.auc - found.auc + (settings.lam or 0) * max(found.gap - exact.gap, 0)
        if lost <= MOST_AUC_LOST and found.gap <= widest and problem.meets(found.gap):
            return found
    return exact


def hulls_of(problem: Problem) -> Hulls | None:
    return Hulls(problem.pair) if len(problem.groups) == 2 and not problem.queries else None
