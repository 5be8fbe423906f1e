"""What a model does to the audited rows: its cost, who gains and loses, and the frontier."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spark_fairrank.auditing.view import AuditedScores
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rules import Rule, ScoreMap, ThresholdRule
from spark_fairrank.core.settings import ThresholdSettings, XOrderSettings
from spark_fairrank.core.table import Floats, GroupScores, ScoreTable
from spark_fairrank.solvers.frontier import frontier_of_groups
from spark_fairrank.solvers.pooling import pool

_FRONTIER_CELLS = 2048
_FRONTIER_GROUPS = 30
_MAP_POINTS = 128


def loss_per_row(view: dict[str, Any], settings: ThresholdSettings) -> float:
    groups = view["groups"]
    if "false_positives" not in groups[0]:
        return np.nan
    costs = (
        settings.false_positive_cost * g["false_positives"]
        + settings.false_negative_cost * g["false_negatives"]
        for g in groups
    )
    return float(sum(costs) / sum(g["weight"] for g in groups))


def gains_and_losses(
    group: GroupScores, before: Floats, after: Floats, chances: bool
) -> dict[str, float]:
    """The share whose score rises or falls or, for chances, is newly selected or rejected."""
    change = after - before if chances else np.sign(after - before)
    shares = group.weight / group.total
    return {"gain": float(shares @ change.clip(0)), "lose": float(shares @ (-change).clip(0))}


def map_points(group: GroupScores, oriented_map: ScoreMap, sign: float) -> dict[str, Floats]:
    """Points of a group's map across the scores that it has here, for a plot."""
    scores = np.append(group.binned(_MAP_POINTS).low, group.high[-1])
    return {"scores": sign * scores, "fair_scores": sign * oriented_map(scores)}


def bands(rule: Rule) -> dict[str, Floats]:
    """A threshold rule from the lowest scores to the highest, for a plot."""
    assert isinstance(rule, ThresholdRule)
    return {"cuts": rule.cuts[:: int(rule.sign)], "chances": rule.probabilities[:: int(rule.sign)]}


def frontier_on(scores: AuditedScores, model: FittedModel) -> Sequence[dict[str, Any]] | None:
    """What a refit on these very rows could reach. None where they cannot be fitted."""
    table = ScoreTable({k: g for k, g in zip(scores.keys, scores.groups, strict=True) if k})
    if len(table.groups) < 2:
        return None
    settings = replace(model.settings, pool_below=_pool_below(table, model))
    try:
        with warnings.catch_warnings(action="ignore"):
            groups = pool(table, settings)
            if len(groups.scores) > _FRONTIER_GROUPS:
                return None
            if isinstance(settings, XOrderSettings):
                solver = "hull" if len(groups.scores) == 2 else "smooth"
                settings = replace(settings, solver=solver, reference_group=None)
            # Only after pooling: the bins of different groups overlap, and would merge in a chain.
            coarse = replace(groups, scores=[g.binned(_FRONTIER_CELLS) for g in groups.scores])
            points = frontier_of_groups(coarse, settings)
    except FairRankError:
        return None
    return points.dropna(subset=["gap"]).to_dict("records")


def _pool_below(table: ScoreTable, model: FittedModel) -> int:
    """The model's poolBelow, scaled to the size of the audited data."""
    rows_now = sum(group.rows for group in table.parts)
    return round(model.settings.pool_below * rows_now / sum(r.rows for r in model.groups.values()))
