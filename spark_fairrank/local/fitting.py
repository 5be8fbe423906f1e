"""Fitting on pandas. docs/parameters.md lists the settings."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from spark_fairrank.core import checks
from spark_fairrank.core.settings import (
    SETTINGS_BY_METHOD,
    FitSettings,
    ThresholdSettings,
    XOrderSettings,
)
from spark_fairrank.local.model import Model
from spark_fairrank.local.reading import calibrate
from spark_fairrank.solvers import frontier as frontiers
from spark_fairrank.solvers.fit import fit_model


def fit_xorder(frame: pd.DataFrame, **settings: Any) -> Model:
    """Fit score maps. The settings are ``XOrder``'s Params in snake_case."""
    return _fit(frame, XOrderSettings.from_mapping(settings))


def fit_thresholds(frame: pd.DataFrame, **settings: Any) -> Model:
    """Fit threshold rules. The settings are ``FairThresholds``'s Params in snake_case."""
    return _fit(frame, ThresholdSettings.from_mapping(settings))


def _fit(frame: pd.DataFrame, settings: FitSettings) -> Model:
    return Model(fit_model(calibrate(frame, settings), settings))


def frontier(
    frame: pd.DataFrame,
    method: str = "xorder",
    *,
    tolerances: Sequence[float] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """What a fit gives at each tolerance: AUC for ``"xorder"``, loss for ``"thresholds"``."""
    kind = SETTINGS_BY_METHOD[checks.one_of(*SETTINGS_BY_METHOD)("method", method)]
    checked = kind.from_mapping(settings)
    return frontiers.frontier(calibrate(frame, checked).table, checked, tolerances)
