"""What a model does to the audited rows: its cost, who gains and loses, drift, and the frontier."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spark_fairrank.auditing.intervals import Estimates, Figure, largest_gap
from spark_fairrank.auditing.view import Scores
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.model import FittedModel, GroupRecord
from spark_fairrank.core.rules import Rule, ScoreMap, ThresholdRule
from spark_fairrank.core.settings import ThresholdSettings, XOrderSettings
from spark_fairrank.core.table import Floats, GroupScores, ScoreTable
from spark_fairrank.solvers.frontier import frontier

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


def drift(
    scores: Scores, model: FittedModel, confidence: float
) -> tuple[list[dict[str, Any]], dict[str, Figure]]:
    """How far each group's share, and its scores at the calibration deciles, have moved."""
    fitted_total = sum(r.positive_weight + r.negative_weight for r in model.groups.values())
    rows_then = sum(record.rows for record in model.groups.values())
    total, rows_now = (sum(getattr(g, name) for g in scores.groups) for name in ("total", "rows"))
    present = dict(zip(scores.keys, scores.groups, strict=True))
    by_key: dict[Any, dict[str, Any]] = {}
    moves, shares = [], []
    for key in {**present, **model.groups}:
        group, record = present.get(key), model.groups.get(key)
        then = (record.positive_weight + record.negative_weight) / fitted_total if record else 0.0
        now = group.total / total if group else 0.0
        shares.append((now - then, now * (1 - now) / rows_now + then * (1 - then) / rows_then))
        moved = _score_moves(group, record, model.settings.sign) if group and record else []
        moves += moved
        by_key[key] = {
            "share_at_fit": then,
            "share_change": now - then,
            "score_drift": max((abs(change) for change, _ in moved), default=None),
        }
    overall = {
        name: largest_gap(Estimates(*np.array(pairs).reshape(-1, 2).T), confidence)
        for name, pairs in (("score_drift", moves), ("share_drift", shares))
    }
    return [by_key[key] for key in scores.keys], overall


def _score_moves(group: GroupScores, record: GroupRecord, sign: float) -> list[tuple[float, float]]:
    just_under = np.nextafter(sign * np.array(record.marks), -np.inf)
    now = group.weight_below(just_under, group.weight / group.total)
    then = np.array(record.shares_below_marks)
    common = (now * group.rows + then * record.rows + 1) / (group.rows + record.rows + 2)
    variances = common * (1 - common) * (1 / group.rows + 1 / record.rows)
    return list(zip((now - then).tolist(), variances.tolist(), strict=True))


def map_points(group: GroupScores, oriented_map: ScoreMap, sign: float) -> dict[str, Floats]:
    """Points of a group's map across the scores that it has here, for a plot."""
    scores = np.append(group.binned(_MAP_POINTS).low, group.high[-1])
    return {"scores": sign * scores, "fair_scores": sign * oriented_map(scores)}


def bands(rule: Rule) -> dict[str, Floats]:
    """A threshold rule from the lowest scores to the highest, for a plot."""
    assert isinstance(rule, ThresholdRule)
    return {"cuts": rule.cuts[:: int(rule.sign)], "chances": rule.probabilities[:: int(rule.sign)]}


def frontier_on(scores: Scores, model: FittedModel) -> Sequence[dict[str, Any]] | None:
    """What a refit on these very rows could reach. None where they cannot be fitted."""
    settings = model.settings
    table = ScoreTable(
        {k: g.binned(_FRONTIER_CELLS) for k, g in zip(scores.keys, scores.groups, strict=True) if k}
    )
    if not 2 <= len(table.groups) <= _FRONTIER_GROUPS:
        return None
    if isinstance(settings, XOrderSettings):
        solver = "hull" if len(table.groups) == 2 else "smooth"
        settings = replace(settings, solver=solver, reference_group=None)
    try:
        with warnings.catch_warnings(action="ignore"):
            points = frontier(table, replace(settings, pool_below=_pool_below(table, model)))
    except FairRankError:
        return None
    return points.dropna(subset=["gap"]).to_dict("records")


def _pool_below(table: ScoreTable, model: FittedModel) -> int:
    """The model's poolBelow, scaled to the size of the audited data."""
    rows_now = sum(group.rows for group in table.parts)
    return round(model.settings.pool_below * rows_now / sum(r.rows for r in model.groups.values()))
