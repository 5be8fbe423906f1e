"""Fits each segment as if it were alone, and puts the segments' models into one."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from spark_fairrank.core.errors import FairRankError, in_segment
from spark_fairrank.core.json_values import jsonable
from spark_fairrank.core.model import FittedModel, Stored
from spark_fairrank.core.notices import across_segments, announce, recorded
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.scores.table import GroupScores
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.core.version import __version__
from spark_fairrank.fitting.one_fit import basis_of
from spark_fairrank.methods.progress import progress
from spark_fairrank.methods.registry import METHODS

Result = TypeVar("Result")


def each_segment(
    data: Tabulation, settings: FitSettings, work: Callable[[Tabulation, FitSettings], Result]
) -> dict[GroupKey, Result]:
    """Run ``work`` on each segment. Its errors and notices then name the segment."""
    alone, results, notices = replace(settings, segment_cols=()), {}, []
    for key, part in progress(list(data.segments.items()), "segments"):
        with in_segment(key), recorded(silent=True) as held:
            if part is None:
                raise FairRankError("Every row is invalid.")
            results[key] = work(part, alone)
        notices += [(key, notice) for notice in held]
    announce(across_segments(notices))
    return results


def model_of_segments(
    data: Tabulation, settings: FitSettings, segments: dict[GroupKey, FittedModel]
) -> FittedModel:
    everyone, basis = GroupScores.union(data.table.parts), basis_of(data, settings)
    fallback = METHODS[settings.method].fallback(everyone, settings).oriented(settings.sign)
    stored = Stored(settings.to_mapping(), jsonable(basis))
    return FittedModel(settings, {}, (), fallback, basis, None, __version__, stored, segments)
