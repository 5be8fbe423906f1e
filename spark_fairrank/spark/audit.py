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
from spark_fairrank.core.signatures import audit_arguments, check_keywords, takes
from spark_fairrank.fitting.frontier import refit_frontier
from spark_fairrank.local.serving import ServedModel
from spark_fairrank.spark.columns import schema_of
from spark_fairrank.spark.histogram import Histogram
from spark_fairrank.spark.pipelines import at_last_model
from spark_fairrank.spark.queries import count_in_queries
from spark_fairrank.spark.source import Source


@takes(audit_arguments(camel_case), others=False)
def audit(
    dataset: DataFrame, *, model: ServedModel | PipelineModel | None = None, **settings: Any
) -> Audit:
    names = {camel_case(setting.name): setting.name for setting in fields(AuditSettings)}
    check_keywords("audit", settings, [*names, "model"])
    return audit_with(dataset, {names[name]: value for name, value in settings.items()}, model)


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
