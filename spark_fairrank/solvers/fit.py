"""A table and settings in, a fitted model out. Spark and pandas both end up here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spark_fairrank.core.calibration import Calibration
from spark_fairrank.core.errors import warn
from spark_fairrank.core.json_values import jsonable
from spark_fairrank.core.model import FittedModel, GroupRecord
from spark_fairrank.core.rules import Rule, ScoreMap
from spark_fairrank.core.screening import warn_if_reversed
from spark_fairrank.core.settings import FitSettings, ThresholdSettings, XOrderSettings
from spark_fairrank.core.table import GroupScores, running_total
from spark_fairrank.core.version import __version__
from spark_fairrank.solvers.decisions import fit_rules
from spark_fairrank.solvers.pooling import FitGroups, is_constant, pool
from spark_fairrank.solvers.xorder import fit_maps

# A bin that holds more of a group than this, and more than one score, is too coarse to pass over.
_CROWDED_BIN = 0.02


def fit_model(calibration: Calibration, settings: FitSettings) -> FittedModel:
    table = calibration.table
    groups = pool(table, settings)
    _warn_about_scores(groups, settings)
    rules: Sequence[Rule]
    fallback: Rule
    summary: dict[str, Any]
    if isinstance(settings, ThresholdSettings):
        rules, fallback, summary = fit_rules(groups, settings)
    else:
        assert isinstance(settings, XOrderSettings)
        (rules, summary), fallback = fit_maps(groups, settings), ScoreMap()
    summary |= {
        "rows": sum(group.rows for group in table.parts),
        "sampled_rows": calibration.sampled_rows,
        "binned": not table.exact,
        "left_out": calibration.left_out,
    }
    return FittedModel(
        settings,
        {key: _record(g, groups.index_of[key], settings.sign) for key, g in table.groups.items()},
        tuple(rule.oriented(settings.sign) for rule in rules),
        fallback.oriented(settings.sign),
        jsonable(summary),
        __version__,
    )


def _record(group: GroupScores, rule: int, sign: float) -> GroupRecord:
    below = running_total(group.weight) / group.total
    deciles = np.searchsorted(below[:-1], np.arange(1, 10) / 10 - 1e-9)
    cells = np.unique(np.minimum(deciles, len(group) - 1))
    marks = sign * group.low[cells] + 0.0
    shares = np.round(below[cells], 12)
    return GroupRecord(
        rule,
        group.rows,
        round(group.effective_rows, 1),
        group.positives,
        group.negatives,
        *(tuple(x.tolist()) for x in (marks, shares)),
    )


def _warn_about_scores(groups: FitGroups, settings: FitSettings) -> None:
    column = settings.score_col
    if is_constant(groups.scores):
        warn(f"Column {column!r} holds one constant score, so there is nothing to rank.")
        return
    warn_if_reversed(groups.auc, settings)
    for name, group in zip(groups.names, groups.scores, strict=True):
        if (
            not group.exact
            and (share := (group.weight / group.total)[group.high > group.low].max()) > _CROWDED_BIN
        ):
            warn(
                f"One bin holds {share:.0%} of group {name!r}, whose scores lie very close "
                "together, so the fit is coarse there. A sample (sampleSize above 0) has no bins."
            )
