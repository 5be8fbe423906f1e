"""Make an existing model's scores fair across groups, without retraining it.

The Spark names load on first use, so that ``spark_fairrank.local`` needs no pyspark.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spark_fairrank.core.errors import FairRankError, FairRankWarning
from spark_fairrank.core.version import __version__

if TYPE_CHECKING:
    from spark_fairrank.auditing.audit import Audit
    from spark_fairrank.auditing.gate.verdict import Gate
    from spark_fairrank.spark.audit import audit
    from spark_fairrank.spark.estimators import FairThresholds, ScoreParity, XOrder
    from spark_fairrank.spark.evaluator import FairnessEvaluator
    from spark_fairrank.spark.models import FairThresholdsModel, ScoreParityModel, XOrderModel, load
    from spark_fairrank.spark.reranker import FairReranker

__all__ = [
    "Audit",
    "FairRankError",
    "FairRankWarning",
    "FairReranker",
    "FairThresholds",
    "FairThresholdsModel",
    "FairnessEvaluator",
    "Gate",
    "ScoreParity",
    "ScoreParityModel",
    "XOrder",
    "XOrderModel",
    "__version__",
    "audit",
    "load",
]

_HOMES = {
    "Audit": "auditing.audit",
    "FairReranker": "spark.reranker",
    "FairThresholds": "spark.estimators",
    "FairThresholdsModel": "spark.models",
    "FairnessEvaluator": "spark.evaluator",
    "Gate": "auditing.gate.verdict",
    "ScoreParity": "spark.estimators",
    "ScoreParityModel": "spark.models",
    "XOrder": "spark.estimators",
    "XOrderModel": "spark.models",
    "audit": "spark.audit",
    "load": "spark.models",
}


def __dir__() -> list[str]:
    return sorted({*__all__, *globals()})


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        if error.name != "pyspark":
            raise
        raise ModuleNotFoundError(
            f"spark_fairrank.{name} needs pyspark. Install this package with the extra [spark], "
            "or use spark_fairrank.local, which works on tables in memory.",
            name="pyspark",
        ) from error
