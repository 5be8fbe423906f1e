"""An audit's figure as a pyspark.ml Evaluator, for CrossValidator."""

from collections.abc import Sequence
from typing import Any, Self

from pyspark import keyword_only
from pyspark.ml.evaluation import Evaluator
from pyspark.ml.param import Param, Params
from pyspark.sql import DataFrame

from spark_fairrank.auditing.gate import MODEL_FIGURES, NEEDS, figure_named
from spark_fairrank.core import checks
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.spark.audit import audit_with
from spark_fairrank.spark.params import AuditParams
from spark_fairrank.spark.persistence import PUBLIC_MODULE, Persistent

_PRICED = {"auc_minus_xauc_gap": "xauc_gap", "auc_minus_prf_gap": "prf_gap"}
_METRICS = [*(name for name in NEEDS if name not in MODEL_FIGURES), *_PRICED]
_LARGER_IS_BETTER = {"auc", "impact_ratio", "above_median_ratio", "selection_rate", *_PRICED}


def _checked_metric(value: Any) -> str:
    return checks.one_of(*_METRICS)("metricName", value)


def _checked_lam(value: Any) -> float:
    return checks.number(0)("lam", value)


class FairnessEvaluator(Evaluator, AuditParams, Persistent):
    """One of the audit's overall figures, or AUC minus ``lam`` times a gap.

    ``scoreCol`` defaults to ``"fair_score"``, so that tuning does not judge the unadjusted score.
    """

    __module__ = PUBLIC_MODULE
    _input_kwargs: dict[str, Any]

    metricName: Param[str] = Param(
        Params._dummy(),
        "metricName",
        ", ".join(_METRICS),
        _checked_metric,
    )
    lam: Param[float] = Param(
        Params._dummy(),
        "lam",
        "the price of the gap in the auc_minus metrics",
        _checked_lam,
    )

    @keyword_only
    def __init__(
        self,
        *,
        metricName: str = "xauc_gap",
        lam: float = 1.0,
        scoreCol: str = "fair_score",
        labelCol: str = "label",
        groupCols: Sequence[str] | None = None,
        weightCol: str | None = None,
        positiveLabel: Any = None,
        scoreDirection: str = "high",
        handleInvalid: str = "error",
        decisionCol: str | None = None,
        probabilityCol: str | None = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__()
        self._setDefault(metricName="xauc_gap", lam=1.0, scoreCol="fair_score")
        self.setParams(**self._input_kwargs)

    def getMetricName(self) -> str:
        return self.getOrDefault(self.metricName)

    def setMetricName(self, value: str) -> Self:
        return self.setParams(metricName=value)

    def getLam(self) -> float:
        return self.getOrDefault(self.lam)

    def setLam(self, value: float) -> Self:
        return self.setParams(lam=value)

    def isLargerBetter(self) -> bool:
        return self.getMetricName() in _LARGER_IS_BETTER

    def _evaluate(self, dataset: DataFrame) -> float:
        figures = audit_with(dataset, self._given() | {"score_col": self.getScoreCol()}).figures

        def value(name: str) -> float:
            result = figure_named(figures, name)["value"]
            if result is None:
                raise FairRankError(
                    f"{name} is undefined on these rows: it needs two groups and, where it uses "
                    "labels, both label values in each. Check labelCol, or use fewer folds."
                )
            return result

        name = self.getMetricName()
        return (
            value("auc") - self.getLam() * value(_PRICED[name]) if name in _PRICED else value(name)
        )
