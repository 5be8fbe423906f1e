"""The stages that fit."""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

import pandas as pd
from pyspark.ml import Estimator
from pyspark.sql import DataFrame

from spark_fairrank.core.rows.tabulation import Tabulation
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.fitting.fit import fit
from spark_fairrank.fitting.frontier import frontier
from spark_fairrank.methods.parity.settings import ParitySettings
from spark_fairrank.methods.thresholds.settings import ThresholdSettings
from spark_fairrank.methods.xorder.settings import XOrderSettings
from spark_fairrank.spark.histogram import Histogram
from spark_fairrank.spark.models import (
    FairModel,
    FairThresholdsModel,
    ScoreParityModel,
    XOrderModel,
    stage_of,
)
from spark_fairrank.spark.params import SettingParams
from spark_fairrank.spark.persistence import PUBLIC_MODULE, Persistent
from spark_fairrank.spark.sample import sample, sample_whole_queries
from spark_fairrank.spark.source import Source

Fitted = TypeVar("Fitted", bound=FairModel)


def _tabulate(dataset: DataFrame, settings: FitSettings) -> Tabulation:
    source = Source(dataset, settings)
    for name, column in zip(settings.coin_cols, source.ids, strict=False):
        if column.is_a("float"):
            settings.warn_of_float32_id(name)
    if settings.queries:
        return sample_whole_queries(source, settings)
    if settings.sample_size:
        return sample(source, settings)
    return Histogram(source).tabulation()


class FairEstimator(SettingParams, Estimator[Fitted], Persistent):
    def _fit(self, dataset: DataFrame) -> Fitted:
        settings = self._settings_type(**self._given())
        fitted, notices = fit(partial(_tabulate, dataset), settings)
        return stage_of(fitted)._with_notices(notices)._resetUid(self.uid)

    def frontier(
        self, dataset: DataFrame, tolerances: Sequence[float] | None = None
    ) -> pd.DataFrame:
        """What a fit gives at each tolerance, for the price of reading the data for one fit."""
        settings = self._settings_type(**self._given())
        return frontier(_tabulate(dataset, settings), settings, tolerances)


class XOrder(FairEstimator[XOrderModel], settings=XOrderSettings):
    """Fits a rising score map for each group that closes the xAUC or PRF gap at least cost in AUC.

    After Cui, Pan, Zhang and Wang (KDD 2021). ``explainParams()`` describes the Params.
    """

    __module__ = PUBLIC_MODULE


class FairThresholds(FairEstimator[FairThresholdsModel], settings=ThresholdSettings):
    """Fits the thresholds for each group with the least loss under a fairness constraint.

    After Hardt, Price and Srebro (NeurIPS 2016). ``explainParams()`` describes the Params.
    """

    __module__ = PUBLIC_MODULE


class ScoreParity(FairEstimator[ScoreParityModel], settings=ParitySettings):
    """Fits a rising score map for each group, so that the groups' rates match at every threshold.

    With ``among="all"`` it needs no labels. ``explainParams()`` describes the Params.
    """

    __module__ = PUBLIC_MODULE
