"""The way into a fit: for each segment, meet the confidence, pool small groups, run the method."""

from collections.abc import Callable

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.fitting.confidence import fit_segment
from spark_fairrank.fitting.segments import each_segment, model_of_segments


def fit(read: Callable[[FitSettings], Tabulation], settings: FitSettings) -> FittedModel:
    """Fit a model on the rows that ``read`` gives."""
    data = read(settings)
    if not settings.segment_cols:
        return fit_segment(data, settings)
    return model_of_segments(data, settings, each_segment(data, settings, fit_segment))
