"""The pyspark.ml Params. Their defaults, meanings and checks come from core/settings.py."""

from collections.abc import Callable
from dataclasses import Field, fields
from functools import partial
from typing import Any, ClassVar, Self

from pyspark.ml.param import Param, Params

from spark_fairrank.core.errors import FairRankError, suggest
from spark_fairrank.core.settings import (
    AuditSettings,
    DataSettings,
    FitSettings,
    ThresholdSettings,
    XOrderSettings,
    camel_case,
    checked_value,
)

Declared = tuple[Param[Any], Callable[[Any], Any], Callable[[Any, Any], Any]]


def _setting_named(settings: type[DataSettings], name: str) -> Field[Any]:
    return next(field for field in fields(settings) if field.name == name)


def _converted(settings: type[DataSettings], name: str, value: Any) -> Any:
    checked = checked_value(_setting_named(settings, name), value)
    # A data value is kept as given where JSON can hold it, so that the getter returns it so.
    if name in ("positive_label", "reference_group") and type(value) in (str, int, float, bool):
        return value
    return list(checked) if isinstance(checked, tuple) else checked


def declare(settings: type[DataSettings], name: str) -> Declared:
    """A setting's Param, getter and setter."""
    param_name, meaning = camel_case(name), _setting_named(settings, name).metadata["help"]
    # A closure would keep the stages from being pickled.
    convert = partial(_converted, settings, name)

    def getter(self: Any) -> Any:
        return self.getOrDefault(param_name) if self.isDefined(param_name) else None

    def setter(self: Any, value: Any) -> Any:
        return self.setParams(**{param_name: value})

    getter.__doc__, setter.__doc__ = (
        f"Get {param_name}: {meaning}.",
        f"Set {param_name}: {meaning}.",
    )
    return Param(Params._dummy(), param_name, meaning, convert), getter, setter


class DataParams(Params):
    _settings_type: ClassVar[type[DataSettings]]

    scoreCol, getScoreCol, setScoreCol = declare(DataSettings, "score_col")
    labelCol, getLabelCol, setLabelCol = declare(DataSettings, "label_col")
    groupCols, getGroupCols, setGroupCols = declare(DataSettings, "group_cols")
    weightCol, getWeightCol, setWeightCol = declare(DataSettings, "weight_col")
    positiveLabel, getPositiveLabel, setPositiveLabel = declare(DataSettings, "positive_label")
    scoreDirection, getScoreDirection, setScoreDirection = declare(DataSettings, "score_direction")
    handleInvalid, getHandleInvalid, setHandleInvalid = declare(DataSettings, "handle_invalid")

    def __init__(self) -> None:
        super().__init__()
        for setting in fields(self._settings_type):
            name = camel_case(setting.name)
            if setting.default not in (None, ()) and self.hasParam(name):
                self._setDefault(**{name: setting.default})

    def setParams(self, **params: Any) -> Self:
        """Set several Params by name. None unsets one."""
        for name, value in params.items():
            if not self.hasParam(name):
                hint = suggest(name, (param.name for param in self.params))
                raise FairRankError(f"{type(self).__name__} has no Param {name!r}. {hint}")
            if value is None:
                self.clear(self.getParam(name))
            else:
                self._set(**{name: value})
        return self

    def _given(self) -> dict[str, Any]:
        """The settings that are set, by their snake_case names."""
        names = {setting.name: camel_case(setting.name) for setting in fields(self._settings_type)}
        return {
            name: self.getOrDefault(param)
            for name, param in names.items()
            if self.hasParam(param) and self.isSet(param)
        }


class FitParams(DataParams):
    _settings_type: ClassVar[type[FitSettings]]

    idCols, getIdCols, setIdCols = declare(FitSettings, "id_cols")
    tolerance, getTolerance, setTolerance = declare(FitSettings, "tolerance")
    sampleSize, getSampleSize, setSampleSize = declare(FitSettings, "sample_size")
    poolBelow, getPoolBelow, setPoolBelow = declare(FitSettings, "pool_below")
    engine, getEngine, setEngine = declare(FitSettings, "engine")
    seed, getSeed, setSeed = declare(FitSettings, "seed")

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(tolerance=0.0)


class XOrderParams(FitParams):
    _settings_type = XOrderSettings

    metric, getMetric, setMetric = declare(XOrderSettings, "metric")
    lam, getLam, setLam = declare(XOrderSettings, "lam")
    solver, getSolver, setSolver = declare(XOrderSettings, "solver")
    referenceGroup, getReferenceGroup, setReferenceGroup = declare(
        XOrderSettings, "reference_group"
    )
    maxBins, getMaxBins, setMaxBins = declare(XOrderSettings, "max_bins")
    maxKnots, getMaxKnots, setMaxKnots = declare(XOrderSettings, "max_knots")
    outputCol, getOutputCol, setOutputCol = declare(XOrderSettings, "output_col")


class ThresholdParams(FitParams):
    _settings_type = ThresholdSettings

    constraint, getConstraint, setConstraint = declare(ThresholdSettings, "constraint")
    falsePositiveCost, getFalsePositiveCost, setFalsePositiveCost = declare(
        ThresholdSettings, "false_positive_cost"
    )
    falseNegativeCost, getFalseNegativeCost, setFalseNegativeCost = declare(
        ThresholdSettings, "false_negative_cost"
    )
    maxSelectionRate, getMaxSelectionRate, setMaxSelectionRate = declare(
        ThresholdSettings, "max_selection_rate"
    )
    randomize, getRandomize, setRandomize = declare(ThresholdSettings, "randomize")
    allowFlip, getAllowFlip, setAllowFlip = declare(ThresholdSettings, "allow_flip")
    probabilityCol, getProbabilityCol, setProbabilityCol = declare(
        ThresholdSettings, "probability_col"
    )
    predictionCol, getPredictionCol, setPredictionCol = declare(ThresholdSettings, "prediction_col")


class AuditParams(DataParams):
    _settings_type = AuditSettings

    decisionCol, getDecisionCol, setDecisionCol = declare(AuditSettings, "decision_col")
    probabilityCol, getProbabilityCol, setProbabilityCol = declare(AuditSettings, "probability_col")
    threshold, getThreshold, setThreshold = declare(AuditSettings, "threshold")
