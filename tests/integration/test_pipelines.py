"""Both stages behind a real classifier: in a new process, through MLflow, and under tuning."""

import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder

from spark_fairrank import FairnessEvaluator, FairThresholds, XOrder
from tests.integration.support import biased_rows, by_id, odds_gap, spark_process, xauc_gap

pytestmark = pytest.mark.integration

ROWS = biased_rows(3000)
KEYS = {"groupCols": ["group"], "idCols": ["id"]}


def outputs(spark, model):
    adjusted = model.transform(spark.createDataFrame(ROWS))
    return by_id(adjusted.drop("features", "rawPrediction", "probability").toPandas())


def fit_and_save(spark, folder):
    import mlflow.spark

    stages = [
        VectorAssembler(inputCols=["score"], outputCol="features"),
        LogisticRegression(maxIter=5),
        XOrder(scoreCol="probability", **KEYS),
        FairThresholds(scoreCol="fair_score", **KEYS),
    ]
    model = Pipeline(stages=stages).fit(spark.createDataFrame(ROWS))
    model.save(str(folder / "pipeline"))
    mlflow.set_experiment("pipelines")
    with mlflow.start_run():
        logged = mlflow.spark.log_model(model, "model", pip_requirements=["pyspark"])
    return logged.model_uri, outputs(spark, model)


def tune_and_save(spark, folder):
    ranker = XOrder(engine="native", **KEYS)
    tuned = CrossValidator(
        estimator=Pipeline(stages=[ranker, FairThresholds(scoreCol="fair_score", **KEYS)]),
        estimatorParamMaps=ParamGridBuilder().addGrid(ranker.tolerance, [0.9, 0.0]).build(),
        evaluator=FairnessEvaluator(metricName="xauc_gap", groupCols=["group"]),
        numFolds=2,
        parallelism=2,
        seed=1,
    ).fit(spark.createDataFrame(ROWS))
    tuned.save(str(folder / "tuned"))
    return tuned.avgMetrics, outputs(spark, tuned)


@pytest.fixture(scope="module")
def processes(spark_home, mlflow_variables, tmp_path_factory):
    """One process that saves, another that loads, and the folder between them."""
    folder = tmp_path_factory.mktemp("pipelines")
    arguments = folder, spark_home, {"spark.master": "local[2]"}, mlflow_variables
    with spark_process(*arguments) as saver, spark_process(*arguments) as loader:
        yield saver, loader, folder


@pytest.fixture(scope="module")
def saved(processes):
    saver, _, folder = processes
    return saver(fit_and_save, folder)


def load_pipeline(spark, folder):
    return outputs(spark, PipelineModel.load(str(folder / "pipeline")))


def test_pipeline_in_a_new_process(processes, saved):
    (_, loader, folder), (_, expected) = processes, saved
    pd.testing.assert_frame_equal(loader(load_pipeline, folder), expected, check_exact=True)
    assert xauc_gap(expected, "fair_score") < 0.002
    assert odds_gap(expected, "fair_probability") < 1e-6


def load_from_mlflow(spark, uri):
    import mlflow.spark

    return outputs(spark, mlflow.spark.load_model(uri))


def test_mlflow(processes, saved):
    (_, loader, _), (uri, expected) = processes, saved
    pd.testing.assert_frame_equal(loader(load_from_mlflow, uri), expected, check_exact=True)


def load_tuned(spark, folder):
    tuned = CrossValidatorModel.load(str(folder / "tuned"))
    tolerance = tuned.bestModel.stages[0].getTolerance()
    return tolerance, tuned.getEvaluator().getGroupCols(), outputs(spark, tuned)


def test_cross_validator_picks_the_smaller_gap(processes):
    saver, loader, folder = processes
    (loose_gap, tight_gap), expected = saver(tune_and_save, folder)
    tolerance, group_cols, rows = loader(load_tuned, folder)
    assert tight_gap < loose_gap
    assert (tolerance, group_cols) == (0.0, ["group"])
    pd.testing.assert_frame_equal(rows, expected, check_exact=True)
