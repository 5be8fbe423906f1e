"""What the first release stored must open in every later one. Never regenerate these fixtures."""

from pathlib import Path

import pandas as pd
import pytest

from spark_fairrank import local

STORED = Path(__file__).parents[1] / "fixtures" / "format-1"
EXPECTED = pd.read_csv(STORED / "expected.csv", dtype=str).astype(
    {
        "id": int,
        "score": float,
        "fair_score": float,
        "fair_probability": float,
        "fair_decision": int,
    }
)
INPUT = EXPECTED[["id", "score", "group"]]


def test_the_model_files():
    ranker, decider = (local.load(STORED / f"{name}.json") for name in ("xorder", "thresholds"))
    assert decider.transform(ranker.transform(INPUT)).to_dict("list") == EXPECTED.to_dict("list")
    assert "AUC" in ranker.to_text() and "accept" in decider.explain()


@pytest.mark.parametrize("engine", ["pandas", "native"])
def test_the_fitted_pipeline(spark, engine):
    from pyspark.ml import PipelineModel

    pipeline = PipelineModel.load(str(STORED / "pipeline-model"))
    for stage in pipeline.stages:
        stage.setEngine(engine)
    result = pipeline.transform(spark.createDataFrame(INPUT)).toPandas()
    assert result.to_dict("list") == EXPECTED.to_dict("list")


def test_the_unfitted_pipeline(spark):
    from pyspark.ml import Pipeline

    ranker, decider = Pipeline.load(str(STORED / "pipeline")).getStages()
    assert (ranker.getMaxKnots(), decider.getIdCols(), decider.getSeed()) == (24, ["id"], 11)
