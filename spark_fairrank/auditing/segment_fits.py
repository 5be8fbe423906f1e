"""A fit, or a frontier, for each segment as if it were alone. Spark and pandas both end up here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import pandas as pd

from spark_fairrank.auditing import assurance
from spark_fairrank.core.errors import FairRankError, in_segment, warn_by_segment, warnings_held
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.canonical import GroupKey, group_name
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.methods.fitting import of_segments
from spark_fairrank.methods.progress import progress

Result = TypeVar("Result")


def fit(data: Tabulation, settings: FitSettings) -> FittedModel:
    if not settings.segment_cols:
        return assurance.fit(data, settings)
    return of_segments(data, settings, _each(data, settings, assurance.fit))


def frontier(
    data: Tabulation, settings: FitSettings, tolerances: Sequence[float] | None
) -> pd.DataFrame:
    if not settings.segment_cols:
        return assurance.frontier(data, settings, tolerances)
    parts = _each(data, settings, partial(assurance.frontier, tolerances=tolerances))
    joined = pd.concat(parts.values(), keys=list(map(group_name, parts)), names=["segment"])
    return joined.reset_index(level=0).reset_index(drop=True)


def _each(
    data: Tabulation, settings: FitSettings, work: Callable[[Tabulation, FitSettings], Result]
) -> dict[GroupKey, Result]:
    alone, results, warned = replace(settings, segment_cols=()), {}, []
    for key, part in progress(list(data.segments.items()), "segments"):
        with in_segment(key), warnings_held() as held:
            if part is None:
                raise FairRankError("Every row is invalid.")
            results[key] = work(part, alone)
        warned += [(key, message) for message in held]
    warn_by_segment(warned)
    return results
