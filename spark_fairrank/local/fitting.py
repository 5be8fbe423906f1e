"""Fitting without Spark. docs/parameters.md lists the settings."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import pandas as pd

from spark_fairrank.core import checks
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.core.signatures import arguments_of, takes
from spark_fairrank.fitting.fit import fit
from spark_fairrank.fitting.frontier import frontier as frontier_of
from spark_fairrank.local.model import Model
from spark_fairrank.local.reading import sample
from spark_fairrank.methods.registry import METHODS


@takes(arguments_of(METHODS["xorder"].settings))
def fit_xorder(frame: Any, **settings: Any) -> Model:
    """Fit score maps. The settings are ``XOrder``'s Params in snake_case."""
    return _fit(frame, "xorder", settings)


@takes(arguments_of(METHODS["thresholds"].settings))
def fit_thresholds(frame: Any, **settings: Any) -> Model:
    """Fit threshold rules. The settings are ``FairThresholds``'s Params in snake_case."""
    return _fit(frame, "thresholds", settings)


@takes(arguments_of(METHODS["parity"].settings))
def fit_parity(frame: Any, **settings: Any) -> Model:
    """Fit maps to common quantiles. The settings are ``ScoreParity``'s Params in snake_case."""
    return _fit(frame, "parity", settings)


def _fit(frame: Any, method: str, settings: dict[str, Any]) -> Model:
    checked = METHODS[method].settings.from_mapping(settings)
    fitted, notices = fit(partial(sample, frame), checked)
    return Model(fitted)._with_notices(notices)


@takes(arguments_of(FitSettings))
def frontier(
    frame: Any,
    method: Literal["xorder", "thresholds", "parity"] = "xorder",
    *,
    tolerances: Sequence[float] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """What a fit gives at each tolerance: the gap, and what the method gives up for it."""
    checked = METHODS[checks.one_of(*METHODS)("method", method)].settings.from_mapping(settings)
    return frontier_of(sample(frame, checked), checked, tolerances)
