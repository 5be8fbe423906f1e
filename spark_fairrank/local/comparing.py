"""The disparity without Spark."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spark_fairrank.analyses.disparity.census import Census, Chances
from spark_fairrank.analyses.disparity.controls import Kind
from spark_fairrank.analyses.disparity.disparity import Disparity
from spark_fairrank.analyses.disparity.findings import find
from spark_fairrank.analyses.disparity.grouping import Sizes
from spark_fairrank.analyses.disparity.rowwise.design import Factor
from spark_fairrank.analyses.disparity.rowwise.plan import Plan
from spark_fairrank.analyses.disparity.rowwise.rows import Coding, Columns
from spark_fairrank.analyses.disparity.settings import DisparitySettings
from spark_fairrank.core.notices import Notice, recorded
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.rows.screening import Stratum
from spark_fairrank.core.scores.table import Floats, Ints, sums_by
from spark_fairrank.core.signatures import arguments_of, takes
from spark_fairrank.local.columns import combine
from spark_fairrank.local.controls import ControlColumns, outcomes_in, without_missing_values
from spark_fairrank.local.frames import Frame, frame_of
from spark_fairrank.local.grouped_rows import grouped_rows
from spark_fairrank.local.ids import Keys
from spark_fairrank.local.reading import coded_faults, decisions_in, groups_in, segments_in


@takes(arguments_of(DisparitySettings))
def disparity(frame: Any, **settings: Any) -> Disparity:
    """Compare a price or a decision across groups, before and after legitimate factors.

    Each group's mean is compared with the reference group's. With ``control_cols``, it also gives
    how much more a group gets than the reference group would with the same controls. Groups may be
    known, or given as probabilities.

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
    return disparity_with(frame, DisparitySettings.of(settings))


def disparity_with(
    frame: Any,
    settings: DisparitySettings,
    read_notices: Sequence[Notice] = (),
    of_texts: Mapping[str, Kind] | None = None,
) -> Disparity:
    """``read_notices`` are about the files that the rows were read from.

    ``of_texts`` says what the controls hold that such a file stores as text.
    """
    with recorded(settings.accept) as notices:
        rows = without_missing_values(frame_of(frame), settings)
        found = find(_Passes(rows, settings, of_texts), settings)
    return Disparity(*found, {"pandas": pd.__version__}, [*read_notices, *notices])


class _Passes:
    def __init__(
        self, frame: Frame, settings: DisparitySettings, of_texts: Mapping[str, Kind] | None
    ) -> None:
        outcome = outcomes_in(frame, settings)
        if settings.log_outcome:
            outcome = np.log(np.where(outcome > 0, outcome, np.nan))
        self._rows = rows = grouped_rows(frame, settings, np.isnan(outcome), Fault.OUTCOME)
        decisions: Any = np.zeros(1, dtype=np.int64), [None]
        if settings.decision_col:
            decisions = decisions_in(frame, settings.decision_col)
        keys = segments_in(frame, settings), groups_in(frame, settings), decisions
        stratum, self._strata = combine([*keys, coded_faults(rows.faults)])
        self._controls = ControlColumns.of(frame, settings, of_texts=of_texts)
        self.kinds = self._controls.kinds
        self._columns = {
            "stratum": stratum,
            "outcome": np.nan_to_num(outcome),
            **self._controls.columns,
        }
        self._columns |= {f"probability_{g}": own for g, own in enumerate(rows.probabilities.T)}
        self._columns |= {"weight": rows.weight} if settings.weight_col else {}
        self._columns |= {"copies": rows.copies} if settings.count_col else {}
        if settings.clustered:
            self._columns["cluster"] = _clusters_in(frame, settings)

    def census(self) -> Census:
        stratum, rows = Factor(self._columns["stratum"], len(self._strata)), self._rows
        total = partial(sums_by, stratum.codes, size=stratum.levels)
        shares, outcome = rows.probabilities.T, self._columns["outcome"]
        with np.errstate(all="ignore"):
            mass = rows.weight * rows.copies
            sizes = zip(
                self._strata, total(rows.copies).tolist(), total(mass).tolist(), strict=True
            )
            strata = [
                Stratum(segment, group, None, decision, False, fault, round(count), weight)
                for (segment, group, decision, fault), count, weight in sizes
            ]
            products = [stratum.sums(shares, mass * own).T for own in shares]
            return Census(
                Sizes(strata, stratum.sums(shares, rows.copies).T, stratum.sums(shares, mass).T),
                total(None),
                total(mass * outcome),
                stratum.sums(shares, mass * outcome).T,
                np.stack(products, axis=1) if products else np.zeros((len(strata), 0, 0)),
                self._controls.levels,
                self._level_rows,
            )

    def _level_rows(self, control: int, group: GroupKey) -> Floats:
        side = np.array([own[1] != group for own in self._strata])[self._columns["stratum"]]
        count, level = len(self._controls.levels[control]), self._columns[f"control_{control}"]
        return sums_by(side * count + level, self._rows.copies, 2 * count).reshape(2, count)

    def columns(self, coding: Coding, chances: Chances | None) -> Columns:
        return self._columns

    def summed(self, plan: Plan) -> None:
        return None


def _clusters_in(frame: Frame, settings: DisparitySettings) -> Ints:
    keys = Keys(frame, settings.cluster_cols, "clusterCols")
    # The low bits give the bucket that an audit gives, and the high ones keep clusters apart.
    return keys.codes << 32 | keys.cluster_hashes() if settings.of_decisions else keys.codes
