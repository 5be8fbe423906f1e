"""Finding our model in a fitted Pipeline, and the rows that reach it."""

from collections.abc import Iterator, Sequence
from typing import Any

from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame

from spark_fairrank.checks.calls import LATER_STAGES, SEVERAL_MODELS, STALE_COLUMNS
from spark_fairrank.core.errors import FairRankError, listing
from spark_fairrank.core.rows.columns import has_column
from spark_fairrank.spark.columns import schema_of
from spark_fairrank.spark.models import FairModel
from spark_fairrank.spark.reranker import FairReranker

_INPUT_PARAMS = ("inputCol", "inputCols")
_OUTPUT_PARAMS = ("outputCol", "outputCols", "predictionCol", "probabilityCol", "rawPredictionCol")


def at_last_model(dataset: DataFrame, pipeline: PipelineModel) -> tuple[DataFrame, FairModel]:
    """The last of our models, and the rows after the stages before it."""
    stages = list(_flattened(pipeline))
    ours = [index for index, stage in enumerate(stages) if isinstance(stage, FairModel)]
    later = stages[ours[-1] + 1 if ours else 0 :]
    if rerankers := [stage for stage in later if isinstance(stage, FairReranker)]:
        rank, queries = (rerankers[-1].getOrDefault(name) for name in ("outputCol", "queryCols"))
        raise FairRankError(
            "The PipelineModel has a FairReranker after any fairness model, so that stage sets the "
            "order that is shown. Audit the Pipeline's output without a model, with "
            f"rankCol={rank!r} and queryCols={queries}."
        )
    if not ours:
        held = ", ".join(type(stage).__name__ for stage in stages) or "no stages"
        raise FairRankError(
            f"The PipelineModel has no fitted fairness model: it holds {held}. "
            "Audit its output without a model."
        )
    model = stages[ours[-1]]
    if len(ours) > 1:
        SEVERAL_MODELS.announce(
            f"The PipelineModel holds {len(ours)} fairness models, and the audit is of the last, "
            f"{type(model).__name__}. For another, pass PipelineModel(stages) up to that one.",
        )
    if later:
        names = listing(type(stage).__name__ for stage in later)
        text = f"The PipelineModel's later stages, {names}, were not run. If they change the "
        LATER_STAGES.announce(f"{text}scores or decisions, audit its output too.")
    earlier = stages[: ours[-1]]
    dataset = _without_outputs(dataset, earlier, model)
    for stage in earlier:
        dataset = stage.transform(dataset)
    return dataset, model


def _without_outputs(dataset: DataFrame, earlier: list[Any], model: FairModel) -> DataFrame:
    """A column's name does not show which model wrote it, so none is taken on trust."""
    columns = schema_of(dataset).names
    present = [n for stage in (*earlier, model) for n in _added(stage) if has_column(n, columns)]
    if not present:
        return dataset
    fix = "Pass the rows as they were before the Pipeline, or pass its fairness model alone."
    stale = [name for name in present if name not in _added(model)]
    for stage in earlier:
        if not _added(stage) or _added(stage) != _named(stage, _OUTPUT_PARAMS):
            raise FairRankError(
                f"The rows already have {listing(present)} of the Pipeline's outputs, and nothing "
                f"shows whether its {type(stage).__name__} has changed them. {fix}"
            )
    if stale:
        STALE_COLUMNS.announce(
            f"The rows already have {listing(stale)}, which the audit computes afresh. {fix}",
        )
    return dataset.drop(*stale)


def _flattened(pipeline: PipelineModel) -> Iterator[Any]:
    for stage in pipeline.stages:
        yield from _flattened(stage) if isinstance(stage, PipelineModel) else [stage]


def _added(stage: Any) -> list[str]:
    inputs = _named(stage, _INPUT_PARAMS)
    return [name for name in _named(stage, _OUTPUT_PARAMS) if not has_column(name, inputs)]


def _named(stage: Any, params: Sequence[str]) -> list[str]:
    defined = (name for name in params if stage.hasParam(name) and stage.isDefined(name))
    values = [stage.getOrDefault(name) for name in defined]
    return [name for each in values for name in ([each] if isinstance(each, str) else each)]
