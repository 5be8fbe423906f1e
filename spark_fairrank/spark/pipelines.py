"""Finding our model in a fitted Pipeline, and the rows that reach it."""

from collections.abc import Iterator
from typing import Any

from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame

from spark_fairrank.core.errors import FairRankError, warn
from spark_fairrank.core.rows.columns import has_column
from spark_fairrank.spark.columns import schema_of
from spark_fairrank.spark.models import FairModel

_OUTPUT_PARAMS = ("outputCol", "outputCols", "predictionCol", "probabilityCol", "rawPredictionCol")


def at_last_model(dataset: DataFrame, pipeline: PipelineModel) -> tuple[DataFrame, FairModel]:
    """The last of our models, and the rows after those earlier stages that have not yet run."""
    stages = list(_flattened(pipeline))
    ours = [index for index, stage in enumerate(stages) if isinstance(stage, FairModel)]
    if not ours:
        held = ", ".join(type(stage).__name__ for stage in stages) or "no stages"
        raise FairRankError(
            f"The PipelineModel has no fitted fairness model: it holds {held}. "
            "Audit its output without a model."
        )
    model = stages[ours[-1]]
    if len(ours) > 1:
        warn(
            f"The PipelineModel holds {len(ours)} fairness models, and the audit is of the last, "
            f"{type(model).__name__}. For another, pass PipelineModel(stages) up to that one."
        )
    # Rows that are the pipeline's own output must not go through a stage twice.
    if not has_column(model._fitted.settings.output_cols[0], schema_of(dataset).names):
        for stage in stages[: ours[-1]]:
            dataset = dataset if _has_run(stage, dataset) else stage.transform(dataset)
    return dataset, model


def _flattened(pipeline: PipelineModel) -> Iterator[Any]:
    for stage in pipeline.stages:
        yield from _flattened(stage) if isinstance(stage, PipelineModel) else [stage]


def _has_run(stage: Any, dataset: DataFrame) -> bool:
    defined = (name for name in _OUTPUT_PARAMS if stage.hasParam(name) and stage.isDefined(name))
    outputs = [stage.getOrDefault(name) for name in defined]
    names = (name for each in outputs for name in ([each] if isinstance(each, str) else each))
    return any(has_column(name, schema_of(dataset).names) for name in names)
