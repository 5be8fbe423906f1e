import inspect
import pickle
from dataclasses import fields

import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler

from spark_fairrank import (
    FairnessEvaluator,
    FairRankError,
    FairThresholds,
    FairThresholdsModel,
    XOrder,
    XOrderModel,
    local,
)
from spark_fairrank.core.declarations import camel_case
from tests import naive

ROWS = naive.scored_rows(800)


@pytest.fixture(scope="module")
def frame(spark):
    return spark.createDataFrame(ROWS).localCheckpoint()


@pytest.mark.parametrize("kind", [XOrder, FairThresholds])
def test_every_setting_is_a_param_with_one_default(kind):
    stage, arguments = kind(), inspect.signature(kind).parameters
    assert set(arguments) == {camel_case(setting.name) for setting in fields(kind._settings_type)}
    for name, argument in arguments.items():
        title = name[0].upper() + name[1:]
        assert getattr(stage, f"get{title}")() == argument.default
        assert getattr(stage, f"set{title}")(argument.default) is stage


def test_a_pipeline_after_a_classifier_survives_save_and_load(frame, tmp_path):
    common = {"scoreCol": "probability", "groupCols": ["group"], "idCols": ["id"]}
    stages = [
        VectorAssembler(inputCols=["score"], outputCol="features"),
        LogisticRegression(maxIter=5),
        XOrder(lam=1.0, **common),
        FairThresholds(engine="native", **common),
    ]
    Pipeline(stages=stages).save(str(tmp_path / "unfitted"))
    fitted = Pipeline.load(str(tmp_path / "unfitted")).fit(frame)
    fitted.save(str(tmp_path / "fitted"))
    outputs = ["label", "group", "fair_score", "fair_probability", "fair_decision"]
    result = (
        PipelineModel.load(str(tmp_path / "fitted")).transform(frame).select(outputs).toPandas()
    )
    assert result.equals(fitted.transform(frame).select(outputs).toPandas())
    assert naive.ranking(result, "fair_score")["xauc_gap"] < 0.002
    assert naive.outcomes(result, result["fair_probability"])["tpr"] < 1e-6


def test_loading_as_the_wrong_class_is_refused(frame, tmp_path):
    model = XOrder(groupCols=["group"]).fit(frame)
    model.save(str(tmp_path / "stage"))
    model.setOutputCol("renamed").write().overwrite().save(str(tmp_path / "stage"))
    assert XOrderModel.load(str(tmp_path / "stage")).transform(frame).columns[-1] == "renamed"
    for kind in (XOrder, FairThresholdsModel):
        with pytest.raises(FairRankError, match="XOrderModel"):
            kind.load(str(tmp_path / "stage"))
    model.to_json(tmp_path / "model.json")
    assert local.load(tmp_path / "model.json").settings["output_col"] == "renamed"
    with pytest.raises(FairRankError, match="'xorder', not 'thresholds'"):
        FairThresholdsModel.from_json(tmp_path / "model.json")
    with pytest.raises(FairRankError, match="fixed once a model is fitted"):
        model.setTolerance(0.1)


def test_a_field_of_a_struct_and_columns_of_the_wrong_type(frame):
    nested = frame.selectExpr("named_struct('p', score) AS m", "label", "group")
    expected = local.fit_xorder(ROWS, group_cols=["group"]).summary
    assert XOrder(scoreCol="m.p", groupCols=["group"]).fit(nested).summary == expected
    with pytest.raises(FairRankError, match=r"'m' \(scoreCol\) has type struct"):
        XOrder(scoreCol="m", groupCols=["group"]).fit(nested)
    with pytest.raises(FairRankError, match="could be any"):
        XOrder(groupCols=["group"]).fit(frame.selectExpr("*", "1 AS SCORE"))


@pytest.mark.parametrize("kind, method", [(XOrder, "xorder"), (FairThresholds, "thresholds")])
def test_the_frontier_equals_locals(frame, kind, method):
    expected = local.frontier(ROWS, method, tolerances=[0, 0.05], group_cols=["group"])
    pd.testing.assert_frame_equal(kind(groupCols=["group"]).frontier(frame, [0, 0.05]), expected)


def test_the_evaluator(frame):
    expected = naive.ranking(ROWS)
    evaluator = FairnessEvaluator(scoreCol="score", groupCols=["group"])
    assert evaluator.evaluate(frame) == pytest.approx(expected["xauc_gap"])
    assert not evaluator.isLargerBetter()
    evaluator.setMetricName("auc_minus_prf_gap").setLam(0.5)
    assert evaluator.evaluate(frame) == pytest.approx(expected["auc"] - 0.5 * expected["prf_gap"])
    assert evaluator.isLargerBetter()
    with pytest.raises(FairRankError, match="undefined"):
        evaluator.evaluate(frame.where("label = 1"))


def test_the_evaluator_gives_the_loss_of_decisions_alone(frame):
    decided = frame.selectExpr("label", "group", "score > 0.4 AS fair_decision")
    evaluator = FairnessEvaluator(
        metricName="loss", groupCols=["group"], decisionCol="fair_decision", falseNegativeCost=3
    )
    expected = naive.outcomes(ROWS, ROWS["score"] > 0.4, costs=(1, 3))["loss"]
    assert evaluator.evaluate(decided) == pytest.approx(expected) and not evaluator.isLargerBetter()


def test_sql_of_a_group_blind_model_needs_no_group(spark, frame):
    model = FairThresholds(groupCols=["group"], constraint="group_blind", randomize=False).fit(
        frame
    )
    blind = frame.drop("group")
    blind.createOrReplaceTempView("scores")
    for query in (model.to_sql(), model.to_sql("scores", blind.schema)):
        assert spark.sql(query).collect() == model.transform(frame).drop("group").collect()


def test_stages_can_be_pickled():
    for stage in (XOrder(groupCols=["g"], lam=1), FairnessEvaluator(groupCols=["g"], lam=1)):
        assert pickle.loads(pickle.dumps(stage)).getLam() == 1


def test_a_model_file_is_not_a_saved_stage(spark, tmp_path):
    path = tmp_path / "model.json"
    local.fit_xorder(naive.scored_rows(), group_cols=["group"]).to_json(path)
    with pytest.raises(FairRankError, match="from_json"):
        XOrderModel.load(str(path))
    model = XOrderModel.from_json(path)
    with pytest.raises(FairRankError, match="fixed once a model is fitted"):
        model.copy({model.tolerance: 0.1}).to_json()
