import pytest
from pyspark.ml import PipelineModel
from pyspark.ml.feature import Imputer, SQLTransformer, VectorAssembler

from spark_fairrank import FairRankError, FairRankWarning, FairReranker, audit, local
from spark_fairrank.spark.models import stage_of
from tests import naive

ROWS = naive.scored_rows(600)
HALVED = ROWS.assign(score=ROWS["score"] / 2)
RANKER = local.fit_xorder(HALVED, group_cols=["group"], engine="native")
DECIDER = local.fit_thresholds(
    RANKER.transform(HALVED), group_cols=["group"], id_cols=["id"], score_col="fair_score"
)


def test_the_last_model_is_audited_on_the_rows_that_reach_it(spark, tmp_path):
    ROWS.to_parquet(tmp_path / "rows.parquet")
    rows = spark.read.parquet(str(tmp_path / "rows.parquet"))
    # It leaves no new column to show that it has run.
    halve = SQLTransformer(statement="SELECT id, `group`, label, score / 2 AS score FROM __THIS__")
    wrap = VectorAssembler(inputCols=["score"], outputCol="wrapped")
    inner = PipelineModel([halve, wrap, stage_of(RANKER._fitted).setScoreCol("wrapped")])
    expected = local.audit(HALVED, model=RANKER).figures
    found = audit(rows, model=inner).figures
    assert found["xauc_gap"] == pytest.approx(expected["xauc_gap"], abs=1e-12)

    halved, plain = halve.transform(rows), PipelineModel(inner.stages[1:])
    stale = plain.transform(rows).withColumn("score", rows["score"] / 2)
    for given in (plain.transform(halved), stale, stale.drop("fair_score")):
        with pytest.warns(FairRankWarning, match="'wrapped', which the audit computes afresh"):
            found = audit(given, model=plain).figures
        assert found["xauc_gap"] == pytest.approx(expected["xauc_gap"], abs=1e-12)
    with pytest.raises(FairRankError, match="whether its SQLTransformer has changed them"):
        audit(inner.transform(rows), model=inner)

    impute = Imputer(inputCol="score", outputCol="score").fit(halved)
    filling = PipelineModel([impute, *plain.stages])
    holed = halved.selectExpr("id", "`group`", "label", "IF(id % 3 = 0, NULL, score) AS score")
    filled = HALVED.assign(score=HALVED["score"].mask(ROWS["id"] % 3 == 0, HALVED["score"].mean()))
    found = audit(holed, model=filling).figures
    assert found["auc"] == pytest.approx(local.audit(filled, model=RANKER).figures["auc"])
    with pytest.raises(FairRankError, match="whether its ImputerModel"):
        audit(filling.transform(holed), model=filling)

    with pytest.warns(FairRankWarning, match="audit is of the last, FairThresholdsModel"):
        found = audit(rows, model=PipelineModel([inner, stage_of(DECIDER._fitted)])).figures
    expected = local.audit(RANKER.transform(HALVED), model=DECIDER).figures
    assert found["equalized_odds_gap"] == pytest.approx(expected["equalized_odds_gap"], abs=1e-12)
    with pytest.raises(FairRankError, match="no fitted fairness model: it holds SQLTransformer"):
        audit(rows, model=PipelineModel([halve]))


def test_a_pipeline_that_reranks_last_is_refused_with_a_way_to_audit_it(spark):
    rows = spark.createDataFrame(HALVED.assign(query=ROWS["id"] // 20))
    ranker, shares = stage_of(RANKER._fitted), {"A": 0.9, "B": 0.1}
    reranker = FairReranker(
        scoreCol="fair_score",
        queryCols=["query"],
        groupCols=["group"],
        idCols=["id"],
        targetShares=shares,
    )
    way = r"rankCol='fair_rank' and queryCols=\['query'\]"
    for stages in ([ranker, reranker], [PipelineModel([ranker, reranker])], [reranker]):
        with pytest.raises(FairRankError, match=f"sets the order that is shown.*{way}"):
            audit(rows, model=PipelineModel(stages))
    shown = PipelineModel([ranker, reranker]).transform(rows)
    given = {"rankCol": "fair_rank", "queryCols": ["query"], "topK": 5}
    gate = audit(shown, groupCols=["group"], **given).gate(fail_below={"impact_ratio": 0.8})
    assert gate.verdict == "fail"

    later = PipelineModel([ranker, SQLTransformer(statement="SELECT * FROM __THIS__")])
    [said] = [n["text"] for n in audit(rows, model=later).notices if n["code"] == "later_stages"]
    assert "'SQLTransformer', were not run" in said
