"""What a disparity and a search for alternatives both read of a frame."""

from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.grouping import LIKE_A_PERCENTAGE, SUM_TOLERANCE
from spark_fairrank.analyses.disparity.settings import GroupSettings
from spark_fairrank.core.rows.faults import Fault
from spark_fairrank.core.scores.table import Bools, Floats, Ints
from spark_fairrank.local.columns import numbers
from spark_fairrank.local.frames import Frame
from spark_fairrank.local.reading import check_rows


class GroupedRows(NamedTuple):
    scores: Floats
    faults: Ints
    weight: Floats
    copies: Floats
    # By [row, group]. The last is what the others leave. Invalid ones are all 0.
    probabilities: Floats


def grouped_rows(
    frame: Frame, settings: GroupSettings, invalid: Bools, fault: Fault
) -> GroupedRows:
    """``invalid`` marks the rows that have the caller's own ``fault``."""
    scores, faults, weight, copies, _ = check_rows(frame, settings)
    faults[(faults == 0) & invalid] = fault
    probabilities = np.zeros((len(frame), 0))
    if names := settings.probability_cols:
        given = np.column_stack([numbers(frame.column(n, "groupProbabilityCols")) for n in names])
        total = given.sum(axis=1, keepdims=True)
        valid, whole = (
            (given >= 0).all(axis=1) & (total[:, 0] <= 1 + SUM_TOLERANCE),
            total >= 1 - SUM_TOLERANCE,
        )
        large = (given > LIKE_A_PERCENTAGE).any(axis=1)
        faults = np.where(
            (faults > 0) | valid, faults, np.where(large, Fault.PERCENTAGE, Fault.PROBABILITY)
        )
        completed = np.hstack([given / np.where(whole, total, 1), np.where(whole, 0, 1 - total)])
        probabilities = np.where(valid[:, None], completed, 0)
    ones = np.ones(len(frame))
    weight = ones if weight is None else np.nan_to_num(weight)
    return GroupedRows(scores, faults, weight, ones if copies is None else copies, probabilities)
