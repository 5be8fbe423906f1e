"""The disparity without Spark."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from spark_fairrank.analyses.audit.request import Request
from spark_fairrank.analyses.disparity.coded_rows import Coded, Rows
from spark_fairrank.analyses.disparity.disparity import Disparity
from spark_fairrank.analyses.disparity.findings import find, too_many_categories
from spark_fairrank.analyses.disparity.influences import Plan
from spark_fairrank.analyses.disparity.products import Tally
from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.core.limits import MAX_STRATA
from spark_fairrank.core.notices import recorded
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.core.signatures import arguments_of, takes
from spark_fairrank.local.columns import (
    NUMBER_TYPES,
    TIME_TYPES,
    amounts,
    combine,
    holds_durations,
    keys_of,
    texts,
)
from spark_fairrank.local.frames import Frame, frame_of
from spark_fairrank.local.grouped_rows import grouped_rows
from spark_fairrank.local.reading import count_every_row, decisions_in, groups_in


@takes(arguments_of(DisparitySettings))
def disparity(frame: Any, **settings: Any) -> Disparity:
    """Compare a price or a decision across groups, before and after legitimate factors.

    Each group's mean is compared with the reference group's. With ``control_cols``, a regression
    also gives the difference among rows with the same controls. Groups may be known, or given as
    probabilities.

    Parameters
    ----------
    frame : pandas or polars DataFrame, Arrow table, or dict of columns
        The rows.
    {settings}

    Returns
    -------
    Disparity
        Each group's differences and the notices, with a gate and a report.

    Examples
    --------
    >>> from spark_fairrank import datasets, local
    >>> prices = local.disparity(
    ...     datasets.lending(), outcome_col="apr", group_cols=["group"], reference_group="A",
    ...     control_cols=["ltv", "dti", "product"],
    ... )
    >>> {name: f"{figure['value']:.2f}" for name, figure in prices.figures.items()}
    {'mean_gap': '0.59', 'adjusted_gap': '0.30'}
    """
    chosen = DisparitySettings.of(settings)
    with recorded(chosen.accept) as notices:
        found = find(_Passes(frame_of(frame), chosen), chosen)
    return Disparity(found, {"pandas": pd.__version__}, notices)


class _Passes:
    def __init__(self, frame: Frame, settings: DisparitySettings) -> None:
        self._frame, self._settings, outcome = frame, settings, np.zeros(len(frame))
        if settings.outcome_col:
            outcome = amounts(frame.column(settings.outcome_col, "outcomeCol"))
        rows = grouped_rows(frame, settings, np.isnan(outcome), Fault.OUTCOME)
        if cuts := [settings.sign * cut for cut in settings.thresholds]:
            outcome = ((rows.scores >= cuts[0]) | (rows.scores == cuts[-1])).astype(float)
        decisions: Coded = np.zeros(1, dtype=np.int64), [None]
        if settings.decision_col:
            decisions = decisions_in(frame, settings.decision_col)
        strata = combine([groups_in(frame, settings), decisions, (rows.faults, range(len(Fault)))])
        controls = dict(enumerate(_control(frame, name) for name in settings.control_cols))
        self._rows = Rows(
            strata,
            rows.weight,
            rows.copies,
            np.nan_to_num(outcome),
            rows.probabilities,
            {place: own for place, own in controls.items() if isinstance(own, np.ndarray)},
            {place: own for place, own in controls.items() if isinstance(own, tuple)},
            keys_of(frame, settings.cluster_cols, "clusterCols")[0] if settings.clustered else None,
        )

    def tabulation(self, request: Request) -> Tabulation:
        return count_every_row(self._frame, request)

    def tally(self) -> Tally:
        tally = Tally(self._settings.unknown_groups)
        tally.add(self._rows)
        return tally

    def influences(self, plan: Plan) -> Floats:
        rows = self._rows
        return plan.summed([rows if rows.cluster is None else rows.at(np.argsort(rows.cluster))])


def _control(frame: Frame, name: str) -> Floats | Coded:
    """Read a control as numbers or as categories. A date or a time is a Unix time."""
    values = frame.column(name, "controlCols")
    kind = types.infer_dtype(values, skipna=True)
    if kind in NUMBER_TYPES or holds_durations(values):
        return amounts(values)
    if kind in TIME_TYPES:
        return (_times(values) - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    codes, levels = texts(values, MAX_STRATA)
    if len(levels) > MAX_STRATA:
        raise too_many_categories(name, MAX_STRATA)
    return codes, levels


def _times(values: pd.Series) -> np.ndarray:
    """In UTC, and in microseconds, since nanoseconds cannot reach the year 9999."""
    if types.is_datetime64_any_dtype(values):
        return values.to_numpy(dtype="datetime64[us]")
    codes, spelt = texts(values)
    return np.array(spelt, dtype="datetime64[us]")[codes]
