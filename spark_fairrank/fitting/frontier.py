"""The trade-off between fairness and accuracy: what a fit gives at each of several tolerances."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import isnan, nan

import pandas as pd

from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError, warnings_held
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.table import ScoreTable
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.fitting import confidence
from spark_fairrank.fitting.pooling import pool
from spark_fairrank.fitting.segments import each_segment
from spark_fairrank.methods.protocol import FrontierPoint
from spark_fairrank.methods.registry import METHODS

# An audit's frontier is a sketch, kept quick by these.
_MOST_CELLS = 2048
_MOST_GROUPS = 30


def frontier(
    data: Tabulation, settings: FitSettings, tolerances: Sequence[float] | None
) -> pd.DataFrame:
    """Return a row for each tolerance, and for each segment if there are any."""
    if tolerances is not None:
        listed = tolerances if isinstance(tolerances, Iterable) else [tolerances]
        tolerances = [checks.number(0, 1)("Each of tolerances", value) for value in listed]
    if not settings.segment_cols:
        return _of_one_segment(data, settings, tolerances)
    parts = each_segment(data, settings, partial(_of_one_segment, tolerances=tolerances))
    joined = pd.concat(parts.values(), keys=list(map(group_name, parts)), names=["segment"])
    return joined.reset_index(level=0).reset_index(drop=True)


def _of_one_segment(
    data: Tabulation, settings: FitSettings, tolerances: Sequence[float] | None
) -> pd.DataFrame:
    points = _points(data, settings, tolerances)
    if settings.confidence is not None:
        points = [_with_confidence(data, settings, point) for point in points]
    return pd.DataFrame(points)


def _points(
    data: Tabulation, settings: FitSettings, tolerances: Sequence[float] | None
) -> list[FrontierPoint]:
    groups = pool(data.table, settings, data.queries)
    return list(METHODS[settings.method].frontier(groups, settings, tolerances))


def _with_confidence(
    data: Tabulation, settings: FitSettings, plain: FrontierPoint
) -> FrontierPoint:
    """Return the point of the stricter fit that confidence needs, or NaN if it is out of reach."""
    asked, found = replace(settings, tolerance=plain["tolerance"]), dict.fromkeys(plain, nan)
    with suppress(confidence.OutOfReachError):
        inner = confidence.search(data, asked, METHODS[asked.method].limits(asked)).model.settings
        [found] = _points(data, inner, [inner.allowed_gap])
    return found | {"tolerance": plain["tolerance"]}


def refit_frontier(audited: ScoreTable, model: FittedModel) -> list[FrontierPoint] | None:
    """Return what a refit of the model on an audit's rows could reach, or None if it would fail."""
    table = ScoreTable({key: group for key, group in audited.groups.items() if key})
    if len(table.groups) < 2:
        return None
    method = METHODS[model.settings.method]
    then, now = (of.rows - of.unlabelled_rows for of in (model.basis, table))
    pool_below = round(model.settings.pool_below * now / max(then, 1))
    settings = replace(model.settings, pool_below=pool_below)
    try:
        with warnings_held():
            groups = pool(table, settings)
            if len(groups.scores) > _MOST_GROUPS:
                return None
            # Only after pooling: the bins of different groups overlap, and would merge in a chain.
            coarse = replace(groups, scores=[g.binned(_MOST_CELLS) for g in groups.scores])
            points = method.frontier(coarse, method.for_sketch(settings, len(groups.scores)), None)
            return [point for point in points if not isnan(point["gap"])]
    except FairRankError:
        return None
