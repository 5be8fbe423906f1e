"""How far the audited rows have moved from those that a model was fitted on."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spark_fairrank.auditing.intervals import Estimates, Figure, largest_gap
from spark_fairrank.core.model import FittedModel, GroupRecord
from spark_fairrank.core.table import GroupScores, ScoreTable
from spark_fairrank.core.text import GroupKey

# A value and its variance.
Estimate = tuple[float, float]


def drift(
    table: ScoreTable, model: FittedModel, confidence: float
) -> tuple[list[dict[str, Any]], dict[str, Figure]]:
    """Of each group's share, and of its scores at the calibration deciles; then overall."""
    shares_now, shares_then = _shares(table.groups), _shares(model.groups)
    by_key: dict[GroupKey, dict[str, Any]] = {}
    moves, shares = [], []
    for key in {**table.groups, **model.groups}:
        group, record = table.groups.get(key), model.groups.get(key)
        now, now_variance = shares_now.get(key, (0.0, 0.0))
        then, then_variance = shares_then.get(key, (0.0, 0.0))
        shares.append((now - then, now_variance + then_variance))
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
    return [by_key[key] for key in table.groups], overall


def _shares(groups: Mapping[GroupKey, GroupScores | GroupRecord]) -> dict[GroupKey, Estimate]:
    totals, rows = np.array([(group.total, group.effective_rows) for group in groups.values()]).T
    shares = totals / totals.sum()
    squares = shares**2 / rows
    variances = (1 - shares) ** 2 * squares + shares**2 * (squares.sum() - squares)
    return dict(zip(groups, zip(shares.tolist(), variances.tolist(), strict=True), strict=True))


def _score_moves(group: GroupScores, record: GroupRecord, sign: float) -> list[Estimate]:
    just_under = np.nextafter(sign * np.array(record.marks), -np.inf)
    now = group.weight_below(just_under, group.weight / group.total)
    then = np.array(record.shares_below_marks)
    rows_now, rows_then = group.effective_rows, record.effective_rows
    common = (now * rows_now + then * rows_then + 1) / (rows_now + rows_then + 2)
    variances = common * (1 - common) * (1 / rows_now + 1 / rows_then)
    return list(zip((now - then).tolist(), variances.tolist(), strict=True))
