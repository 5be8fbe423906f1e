"""Both stages behind a real classifier: in a new process, through MLflow, and under tuning."""

import json
import sys

import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder

from spark_fairrank import FairnessEvaluator, FairThresholds, XOrder, datasets
from tests.integration.support import (
    ROOT,
    biased_rows,
    by_id,
    odds_gap,
    run,
    spark_process,
    xauc_gap,
)
from tools.examples import python_of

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


def follow_the_manual(spark):
    import mlflow

    mlflow.set_experiment("manual")
    names, uris = {}, []
    for example in python_of(ROOT / "docs" / "serving.md"):
        exec(example, names)
        uris += [names["logged"].model_uri] if "log_model" in example else []
    frame = names["frame"]
    piped = names["pipeline"].transform(spark.createDataFrame(frame))
    piped = by_id(piped.select("id", "prediction", "unadjusted").toPandas())
    decided = names["model"].transform(frame)["fair_decision"]
    by_udf = by_id(names["decided"].select("id", "fair.fair_decision").toPandas())
    assert by_udf["fair_decision"].equals(decided)
    return uris[0], list(names["decisions"]), list(decided), list(names["predictions"]), piped


def test_the_manuals_pyfunc_models_give_the_fair_decisions(processes, mlflow_variables):
    saver, _, folder = processes
    uri, decisions, decided, predictions, piped = saver(follow_the_manual)
    assert decisions == decided
    assert predictions == list(piped["prediction"]) != list(piped["unadjusted"])

    # As MLflow's server reads a request, where there is no Spark.
    code = """
import sys
sys.modules["pyspark"] = None
import mlflow
from mlflow.pyfunc.scoring_server import invocations
model = mlflow.pyfunc.load_model(sys.argv[1])
schema = model.metadata.get_input_schema()
for request in sys.argv[2:]:
    print(invocations(request, "application/json", model, schema).response)
"""
    rows = datasets.lending()[["id", "group", "score", "repaid"]][:200]
    requests = [{"dataframe_records": rows.to_dict("records")}, {"inputs": rows.to_dict("list")}]
    # Under a signature, MLflow refuses a lone row with a column that is not declared.
    requests.append({"inputs": rows.drop(columns="repaid").to_dict("records")[0]})
    arguments = sys.executable, "-c", code, uri, *map(json.dumps, requests)
    printed = run(*arguments, cwd=folder, env=mlflow_variables).splitlines()
    answers = [json.loads(line)["predictions"] for line in printed if line.startswith("{")]
    found = [[row["fair_decision"] for row in answer] for answer in answers]
    assert found == [decided[:200], decided[:200], decided[:1]]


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
