"""The tolerance of a classifier's plain thresholds, where the user sets none."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from spark_fairrank import local
from spark_fairrank.core.errors import FairRankError, FairRankWarning

# Plain thresholds seldom match rates exactly. They get the first of these tolerances at which
# their loss is within so many times that of the exact rule, which needs a coin.
_TOLERANCES, _NEAR_LOSS = (0.01, 0.02, 0.03, 0.05), 1.02


def with_tolerance(rows: pd.DataFrame, settings: dict[str, Any]) -> dict[str, Any]:
    """Choose the tolerance of plain thresholds, if it is unset."""
    is_free = settings["constraint"] in ("none", "group_blind")
    if settings["randomize"] or settings["tolerance"] is not None or is_free:
        return settings

    def loss(**changes: Any) -> float:
        with warnings.catch_warnings(), suppress(FairRankError):
            warnings.simplefilter("ignore", FairRankWarning)
            return local.fit_thresholds(rows, **settings | changes).summary["after"]["loss"]
        return np.inf

    exact = loss(randomize=True, confidence=None)
    near = (own for own in _TOLERANCES[:-1] if loss(tolerance=own) / _NEAR_LOSS < exact + 1e-12)
    return settings | {"tolerance": next(near, _TOLERANCES[-1])}
