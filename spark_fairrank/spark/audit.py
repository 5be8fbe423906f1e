"""The audit on Spark."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from pyspark import __version__ as pyspark_version
from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame

from spark_fairrank.auditing.analysis.request import Request
from spark_fairrank.auditing.audit import Audit
from spark_fairrank.core.notices import Notice, recorded
from spark_fairrank.core.settings import AuditSettings, camel_case
from spark_fairrank.fitting.frontier import refit_frontier
from spark_fairrank.spark.columns import schema_of
from spark_fairrank.spark.histogram import Histogram
from spark_fairrank.spark.pipelines import at_last_model
from spark_fairrank.spark.queries import count_in_queries
from spark_fairrank.spark.source import Source

_UNSET: Any = ...


def audit(
    dataset: DataFrame,
    *,
    scoreCol: str | None = None,
    labelCol: str | None = _UNSET,
    groupCols: Sequence[str] | None = None,
    weightCol: str | None = _UNSET,
    positiveLabel: Any = None,
    scoreDirection: str | None = None,
    handleInvalid: str | None = None,
    decisionCol: str | None = None,
    probabilityCol: str | None = None,
    threshold: float | None = None,
    confidence: float = 0.95,
    adverse: bool | None = None,
    positiveDecision: Any = None,
    clusterCols: Sequence[str] | None = None,
    queryCols: Sequence[str] | None = None,
    topK: int | None = None,
    segmentCols: Sequence[str] | None = None,
    referenceGroup: Any = None,
    model: Any = None,
) -> Audit:
    """Measure the fairness of scores, and of decisions, in a pass or two over any number of rows.

    With a ``model``, the audit compares before and after, and unset columns are the model's. Of a
    PipelineModel, that is the last of our models, and the stages before it are run first.
    ``labelCol=None`` gives only the figures that need no labels. With ``queryCols``, pairs and
    places are counted inside queries, in one more pass.
    """
    arguments = dict(locals())
    given = {f.name: arguments[camel_case(f.name)] for f in fields(AuditSettings)}
    return audit_with(dataset, {name: v for name, v in given.items() if v is not _UNSET}, model)


def audit_with(
    dataset: DataFrame,
    settings: Mapping[str, Any],
    model: Any = None,
    default_score_col: str = "score",
    read_notices: Sequence[Notice] = (),
) -> Audit:
    """``read_notices`` are about the files that the rows were read from."""
    with recorded() as notices:
        if isinstance(model, PipelineModel):
            dataset, model = at_last_model(dataset, model)
        request = Request.of(settings, model, schema_of(dataset).names, default_score_col)
        source = Source(dataset, request.settings)
        own_cuts = request.model and request.model.segments
        histogram = Histogram(source, None if own_cuts else request.cuts(()))
        query_counts = (
            count_in_queries(source, histogram.first_pass, request)
            if request.settings.queries
            else None
        )
        data = histogram.tabulation(request.cuts, query_counts)
    return Audit(
        data, request, {"pyspark": pyspark_version}, refit_frontier, [*read_notices, *notices]
    )
