"""Spark gives what ``local`` gives, which the other tests here hold to their twins."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.linalg import Vectors

from spark_fairrank import (
    FairnessEvaluator,
    FairRankError,
    FairRankWarning,
    FairReranker,
    XOrder,
    audit,
    local,
)
from spark_fairrank.cli.main import main
from spark_fairrank.core.limits import MAX_QUERY_ROWS
from tests.marks import slow_on_every_stack
from tests.queries import twins
from tests.released.test_release_0_1 import assert_holds

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

KEYS = {"groupCols": ["group"], "queryCols": ["query", "site"]}
LOCAL_KEYS = {"group_cols": ["group"], "query_cols": ["query", "site"]}


@pytest.fixture(scope="module")
def rows():
    """More than a task takes at once, with one query that is longer, and some invalid rows."""
    rows = twins.search_rows(3000, 60, inside=1, between=1, groups="ABC")
    rows["score"], rows["w"] = -rows["score"].round(2), 1.0 + rows["id"] % 3
    rows["query"] = rows["query"].clip(lower=1300).astype("Int64")
    rows["site"] = np.where(rows["id"] % 60 < 5, "é", "É")
    for place, column in enumerate(("score", "query", "site", "group", "label")):
        rows[column] = rows[column].mask(rows["id"] % 1000 == place)
    return rows


@pytest.fixture(scope="module")
def frame(spark, rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("search") / "rows.parquet"
    rows.to_parquet(path)
    return spark.read.parquet(str(path))


def test_fit_and_audit(frame, rows):
    shared = {"weightCol": "w", "scoreDirection": "low", "handleInvalid": "null"}
    own = {"weight_col": "w", "score_direction": "low", "handle_invalid": "null"}
    model = XOrder(sampleSize=20_000, **KEYS, **shared).fit(frame.repartition(3))
    expected = local.fit_xorder(rows, sample_size=20_000, **LOCAL_KEYS, **own)
    assert model.to_json() == expected.to_json() and model.summary["solver"] == "smooth"
    found = audit(frame.repartition(3), model=model, topK=10).to_dict()
    plain = local.audit(rows, model=expected, top_k=10).to_dict()
    assert_holds(found, {name: part for name, part in plain.items() if name != "versions"})
    evaluator = FairnessEvaluator(metricName="ndcg", topK=10, **KEYS, **shared)
    ndcg = evaluator.evaluate(model.setEngine("native").transform(frame))
    assert ndcg == pytest.approx(found["figures"]["ndcg"]["value"])
    with pytest.raises(FairRankError, match="must hold whole queries"):
        audit(frame.limit(500), model=model, clusterCols=["id"])


@pytest.mark.parametrize(
    ("targets", "top_k", "handling"), [(None, None, "keep"), ({"C": 0.4, "B": 0.29}, 20, "null")]
)
def test_rerank_under_any_partitioning(frame, rows, targets, top_k, handling):
    expected = local.rerank(
        rows,
        id_cols=["id"],
        target_shares=targets,
        top_k=top_k,
        handle_invalid=handling,
        score_direction="low",
        **LOCAL_KEYS,
    )
    stage = FairReranker(
        idCols=["id"],
        targetShares=targets,
        topK=top_k,
        handleInvalid=handling,
        scoreDirection="low",
        **KEYS,
    )
    for source in (frame, frame.repartition(5, "score")):
        ranked = stage.transform(source).toPandas().sort_values("id", ignore_index=True)
        assert list(ranked) == list(expected)
        assert ranked["fair_rank"].fillna(0).tolist() == expected["fair_rank"].fillna(0).tolist()
    plan = stage.transform(frame)._jdf.queryExecution().executedPlan().toString()
    assert plan.count("Exchange") == 1
    first = stage.transform(frame).where("label = 1 AND id % 1000 > 900").limit(9).collect()
    assert [row.fair_rank for row in first] == [expected["fair_rank"][row.id] for row in first]


def test_the_stage_keeps_every_column_and_is_saved_like_the_others(spark, tmp_path):
    data = [(i, 1, Vectors.dense([0.0, i / 9]), int(i < 4)) for i in range(8)]
    frame = spark.createDataFrame(data, ["id", "q", "p", "small.seller"]).selectExpr(
        "*",
        "map('a', array(id)) AS score",
        "TIMESTAMP'2024-03-31 02:30:00.5' AS t",
        "1.50 AS t",
        "NULL AS nothing",
    )
    frame = frame.select(frame["id"].alias("id", metadata={"unit": "row"}), "*")
    frame = frame.toDF("key", *frame.columns[1:])
    stage = FairReranker(
        scoreCol="p",
        groupCols=["small.seller"],
        queryCols=["q"],
        idCols=["id"],
        targetShares={1: 0.5},
    )
    Pipeline(stages=[stage]).fit(frame).save(str(tmp_path / "pipeline"))
    loaded = pickle.loads(pickle.dumps(PipelineModel.load(str(tmp_path / "pipeline")).stages[0]))
    assert loaded.getTargetShares() == {"1": 0.5}
    ranked = loaded.transform(frame)
    assert ranked.schema.fields[:-1] == frame.schema.fields
    found = ranked.orderBy("id").collect()
    assert [tuple(row)[:-1] for row in found] == list(map(tuple, frame.collect()))
    assert [row.fair_rank for row in found] == [8, 6, 4, 2, 7, 5, 3, 1]
    assert loaded.transform(frame.limit(0)).collect() == []
    with pytest.warns(FairRankWarning, match="'2', which never appears"):
        loaded.setTargetShares({1: 0.5, 2: 0.1}).transform(frame)
    with pytest.raises(FairRankError, match="foreachBatch"):
        loaded.transform(spark.readStream.format("rate").load())


@pytest.mark.integration
def test_a_query_past_the_limit_is_refused(spark):
    def query_of(size):
        return spark.range(size).selectExpr("id", "0 AS q", "id % 2 AS g", "id AS score")

    stage = FairReranker(groupCols=["g"], queryCols=["q"], idCols=["id"])
    with pytest.raises(Exception, match="more than 2,000,000 rows"):
        stage.transform(query_of(MAX_QUERY_ROWS + 1)).count()
    ranked = stage.transform(query_of(1_000_000))
    assert ranked.where("fair_rank + id = 1000000").count() == 1_000_000


@slow_on_every_stack
def test_the_command_line(spark, tmp_path, capsys):
    rows = twins.search_rows(200, 20, inside=1)
    source, model, report = (tmp_path / name for name in ("in.csv", "m.json", "a.json"))
    rows.to_csv(source, index=False)

    def run(command, *flags):
        return main([command, "--input", str(source), *map(str, flags)])

    keys = ["--group-cols", "group", "--query-cols", "query"]
    assert run("fit", *keys, "--method", "xorder", "--model", model, "--sample-size", 0) == 0
    gate = ["--top-k", 5, "--fail-below", "exposure_ratio=0.8"]
    assert (run("audit", *keys, *gate), run("audit", "--model", model, *gate)) == (3, 4)
    assert run("audit", "--model", model, *gate, "--accept", "fitted_rows") == 0
    assert run("audit", "--model", model, "--no-queries", "--json", report) == 0
    assert json.loads(report.read_text())["frontier"]

    flags = [*keys, "--output", tmp_path / "out", "--overwrite", "--target-shares", "B=0.5"]
    assert run("rerank", *flags, "--id-cols", "id") == 0
    expected = local.rerank(
        rows, group_cols=["group"], query_cols=["query"], id_cols=["id"], target_shares={"B": 0.5}
    )
    written = pd.read_parquet(tmp_path / "out").astype({"id": int}).sort_values("id")
    assert list(written["fair_rank"]) == list(expected["fair_rank"])
    capsys.readouterr()
    assert run("rerank", *flags, "--id-cols", "label") == 2
    assert capsys.readouterr().err.startswith("error: --id-cols ['label'] hold one id twice")
    rows.assign(query=rows["query"].mask(rows["id"] == 5)).to_csv(source, index=False)
    assert run("rerank", *flags, "--id-cols", "id") == 2
    assert "null or unusable query in column 'query'" in capsys.readouterr().err


@pytest.mark.parametrize("value", ["INTERVAL '1' MONTH", "array(struct(id, id))"])
def test_other_columns_never_go_to_python(frame, value):
    """Arrow can carry neither of these."""
    rows = frame.where("id BETWEEN 10 AND 29").selectExpr("*", f"{value} AS odd").alias("r")
    ranked = FairReranker(idCols=["id"], **KEYS).transform(rows)
    found = ranked.select(rows["id"], "r.score", ranked["odd"].cast("string"), "fair_rank")
    assert sorted(row.fair_rank for row in found.collect()) == list(range(1, 21))
    plan = ranked.select("fair_rank")._jdf.queryExecution().executedPlan().toString()
    [read] = re.findall("ReadSchema: struct<(.*)>", plan)
    assert sorted(re.findall(r"(\w+):", read)) == ["group", "id", "query", "score", "site"]


def test_a_repeated_id_is_named_before_any_rank_of_its_query_is_seen(spark):
    frame = spark.createDataFrame(
        [(7, 1, "A", 0.5), (7, 2, "B", 0.9), (7, 2, "B", 0.1), (7, 3, "A", 0.2)],
        "query int, id int, group string, score double",
    )
    ranked = FairReranker(groupCols=["group"], queryCols=["query"], idCols=["id"]).transform(frame)
    for use in (ranked.limit(1), ranked.where("group = 'A' AND fair_rank = 1")):
        with pytest.raises(Exception, match=r"one id twice in a query.* are: '7', '2'"):
            use.collect()


def test_no_later_step_changes_a_rank(spark):
    """Spark would move each of these under a UDF, where they would cut the queries."""
    # Ids past 2**53 differ by less than a double can tell, and a null makes pandas use doubles.
    rows = pd.DataFrame({"id": 2**60 + np.arange(300), "score": np.arange(300) / 300})
    rows = rows.assign(query=2**60 + rows.index // 100, group=rows.index // 50 % 2)
    frame = spark.createDataFrame(rows).selectExpr(
        "id", "score", "group", "IF(score > 0, query, NULL) AS query"
    )
    rows["query"] = rows["query"].astype("Int64").mask(rows["score"] == 0)
    keys = {"group_cols": ["group"], "query_cols": ["query"], "id_cols": ["id"]}
    expected = local.rerank(rows, handle_invalid="null", **keys)["fair_rank"].fillna(0)
    expected = dict(zip(rows["id"], expected, strict=True))
    stage = FairReranker(groupCols=["group"], queryCols=["query"], idCols=["id"])
    ranked, thirds = stage.setHandleInvalid("null").transform(frame), frame.where("id % 3 = 0")
    uses = [
        (ranked.limit(7), 7),
        (ranked.select("id", "fair_rank").limit(7).repartition(2), 7),
        (ranked.where("group = 1"), 150),
        (ranked.where("group = 1 AND fair_rank <= 10"), 6 + 5 + 5),
        (ranked.join(thirds, "id", "semi"), 100),
        (ranked.join(thirds.select("id"), "id"), 100),
        (ranked.repartition(3).orderBy("score"), 300),
        (ranked.groupBy("id").max("fair_rank").toDF("id", "fair_rank"), 300),
    ]
    for use, count in uses:
        found = {row.id: row.fair_rank or 0 for row in use.collect()}
        assert len(found) == count and found.items() <= expected.items()


def test_the_re_ranker_has_the_stated_limit_of_groups(spark, tmp_path):
    rows = pd.DataFrame({"id": range(3000)}).eval("query = id // 20").eval("score = id * 0.5")
    rows = rows.assign(most=rows["id"] % 250, too_many=rows["id"] % 251)
    rows.to_parquet(tmp_path / "rows.parquet")
    frame, limit = spark.read.parquet(str(tmp_path / "rows.parquet")), "more than 250 groups"

    def on_spark(table, group):
        return FairReranker(groupCols=[group], queryCols=["query"], idCols=["id"]).transform(table)

    def in_memory(table, group):
        return local.rerank(table, group_cols=[group], query_cols=["query"], id_cols=["id"])

    assert len(on_spark(frame, "most").collect()) == len(in_memory(rows, "most"))
    for rerank, table in ((on_spark, frame), (in_memory, rows)):
        with pytest.raises(FairRankError, match=limit):
            rerank(table, "too_many")
    # After a shuffle the first rows are not looked at, and the tasks count.
    with pytest.raises(Exception, match=limit):
        on_spark(frame.repartition(2), "id").collect()
