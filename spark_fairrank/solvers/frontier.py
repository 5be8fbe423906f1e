"""The trade-off between fairness and accuracy: one fit for each of many tolerances."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.settings import HELD_RATES, FitSettings, ThresholdSettings, XOrderSettings
from spark_fairrank.core.table import ScoreTable
from spark_fairrank.solvers.decisions import outcomes, rules_by_tolerance
from spark_fairrank.solvers.pooling import FitGroups, pool
from spark_fairrank.solvers.progress import progress
from spark_fairrank.solvers.thresholds import OnlyTrivialError
from spark_fairrank.solvers.xorder import hulls_of, pose, solve

_POINTS = 11
_THRESHOLD_COLUMNS = ("gap", "loss", "selection_rate", "coin_share")


def frontier(
    table: ScoreTable, settings: FitSettings, tolerances: Sequence[float] | None = None
) -> pd.DataFrame:
    """Each row is what a fit with that ``tolerance`` gives."""
    if tolerances is not None:
        listed = tolerances if isinstance(tolerances, Iterable) else [tolerances]
        tolerances = [checks.number(0, 1)("Each of tolerances", value) for value in listed]
    return frontier_of_groups(pool(table, settings), settings, tolerances)


def frontier_of_groups(
    groups: FitGroups, settings: FitSettings, tolerances: Sequence[float] | None = None
) -> pd.DataFrame:
    if isinstance(settings, ThresholdSettings):
        return pd.DataFrame(_threshold_points(groups, settings, tolerances), dtype=float)
    assert isinstance(settings, XOrderSettings)
    return pd.DataFrame(_ranking_points(groups, settings, tolerances))


def _up_to(gap: float) -> list[float]:
    return sorted(set((np.ceil(np.linspace(0, min(gap, 1), _POINTS) * 1e4) / 1e4).tolist()))


def _ranking_points(
    groups: FitGroups, settings: XOrderSettings, tolerances: Sequence[float] | None
) -> Iterator[dict[str, Any]]:
    problem = pose(groups, replace(settings, lam=None))
    hulls = hulls_of(problem)
    if tolerances is None:
        tolerances = _up_to(max(problem.unchanged.gap, abs(hulls.merge(0).gap) if hulls else 0))
    for tolerance in progress(tolerances, "frontier"):
        point = replace(problem, settings=replace(problem.settings, tolerance=tolerance))
        kept, results = solve(point, hulls)
        best = results[kept]
        yield {
            "tolerance": tolerance,
            "gap": best.gap,
            "auc": best.auc,
            "upper_bound": hulls.upper_bound(max(tolerance, best.gap), None) if hulls else np.nan,
            "solver": kept,
        }


def _threshold_points(
    groups: FitGroups, settings: ThresholdSettings, tolerances: Sequence[float] | None
) -> Iterator[dict[str, Any]]:
    if not HELD_RATES[settings.constraint]:
        raise FairRankError(
            f"constraint={settings.constraint!r} has no tolerance to trade. Choose another."
        )
    rules_at = rules_by_tolerance(groups, settings)
    if tolerances is None:
        tolerances = _up_to(outcomes(groups, rules_at(1.0), settings)["gap"])
    for tolerance in progress(tolerances, "frontier"):
        figures = dict.fromkeys(_THRESHOLD_COLUMNS)
        with suppress(OnlyTrivialError):
            figures = outcomes(groups, rules_at(tolerance), settings)
        yield {"tolerance": tolerance} | {name: figures[name] for name in _THRESHOLD_COLUMNS}
