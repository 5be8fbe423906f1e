"""The stages that fit."""

from collections.abc import Sequence
from typing import Any, ClassVar

import pandas as pd
from pyspark import keyword_only
from pyspark.ml import Estimator
from pyspark.sql import DataFrame

from spark_fairrank.core.calibration import Calibration
from spark_fairrank.core.settings import FitSettings
from spark_fairrank.solvers.fit import fit_model
from spark_fairrank.solvers.frontier import frontier
from spark_fairrank.spark.histogram import count_into_bins
from spark_fairrank.spark.models import FairModel, FairThresholdsModel, XOrderModel
from spark_fairrank.spark.params import FitParams, ThresholdParams, XOrderParams
from spark_fairrank.spark.persistence import PUBLIC_MODULE, Persistent
from spark_fairrank.spark.sample import sample
from spark_fairrank.spark.source import Source


def _calibrate(dataset: DataFrame, settings: FitSettings) -> Calibration:
    source = Source(dataset, settings)
    return sample(source, settings) if settings.sample_size else count_into_bins(source)


class FairEstimator(Estimator[Any], FitParams, Persistent):
    _model_type: ClassVar[type[FairModel]]
    _input_kwargs: dict[str, Any]

    def _settings(self) -> FitSettings:
        return self._settings_type(**self._given())

    def _fit(self, dataset: DataFrame) -> Any:
        settings = self._settings()
        model = self._model_type._of(fit_model(_calibrate(dataset, settings), settings))
        return model._resetUid(self.uid)

    def frontier(
        self, dataset: DataFrame, tolerances: Sequence[float] | None = None
    ) -> pd.DataFrame:
        """What a fit gives at each tolerance, for the price of reading the data for one fit."""
        settings = self._settings()
        return frontier(_calibrate(dataset, settings).table, settings, tolerances)


class XOrder(FairEstimator, XOrderParams):
    """Fits a rising score map for each group that closes the xAUC or PRF gap at least cost in AUC.

    After Cui, Pan, Zhang and Wang (KDD 2021). ``explainParams()`` describes the Params.
    """

    __module__ = PUBLIC_MODULE
    _model_type = XOrderModel

    @keyword_only
    def __init__(
        self,
        *,
        scoreCol: str = "score",
        labelCol: str = "label",
        groupCols: Sequence[str] | None = None,
        weightCol: str | None = None,
        positiveLabel: Any = None,
        scoreDirection: str = "high",
        idCols: Sequence[str] | None = None,
        tolerance: float = 0.0,
        sampleSize: int = 1_000_000,
        poolBelow: int = 0,
        engine: str = "pandas",
        handleInvalid: str = "error",
        seed: int = 0,
        metric: str = "xauc",
        lam: float | None = None,
        solver: str = "auto",
        referenceGroup: Any = None,
        maxBins: int = 8192,
        maxKnots: int = 1024,
        outputCol: str = "fair_score",
    ) -> None:
        super().__init__()
        self.setParams(**self._input_kwargs)


class FairThresholds(FairEstimator, ThresholdParams):
    """Fits the thresholds for each group with the least loss under a fairness constraint.

    After Hardt, Price and Srebro (NeurIPS 2016). ``explainParams()`` describes the Params.
    """

    __module__ = PUBLIC_MODULE
    _model_type = FairThresholdsModel

    @keyword_only
    def __init__(
        self,
        *,
        scoreCol: str = "score",
        labelCol: str = "label",
        groupCols: Sequence[str] | None = None,
        weightCol: str | None = None,
        positiveLabel: Any = None,
        scoreDirection: str = "high",
        idCols: Sequence[str] | None = None,
        tolerance: float = 0.0,
        sampleSize: int = 1_000_000,
        poolBelow: int = 0,
        engine: str = "pandas",
        handleInvalid: str = "error",
        seed: int = 0,
        constraint: str = "equalized_odds",
        falsePositiveCost: float = 1.0,
        falseNegativeCost: float = 1.0,
        maxSelectionRate: float | None = None,
        randomize: bool = True,
        allowFlip: bool = False,
        probabilityCol: str = "fair_probability",
        predictionCol: str = "fair_decision",
    ) -> None:
        super().__init__()
        self.setParams(**self._input_kwargs)
