"""Scores that were doubles at the fit get the same decisions once they are stored as float32."""

import numpy as np
import pandas as pd
import pytest

import spark_fairrank
from spark_fairrank import local
from spark_fairrank.core.rows.canonical import as_float32
from spark_fairrank.spark.models import stage_of
from tests import naive
from tests.released.record import FIXTURES
from tests.serving.scoring import lists

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

SCALES = {"tenths": lambda x: x, "sevenths": lambda x: x / 0.7, "credit": lambda x: 300.3 + 551 * x}


@pytest.fixture(scope="module", params=[(s, d) for s in SCALES for d in ("high", "low")], ids=str)
def case(request):
    """A model with a cut that float32 falls short of, the rows as float32, and their outputs."""
    scale, direction = request.param
    rows = naive.scored_rows(1500, "ABCDE", decimals=1)
    rows["score"] = SCALES[scale](rows["score"]) * (1 if direction == "high" else -1)
    model = local.fit_thresholds(
        rows, group_cols=["group"], id_cols=["id"], score_direction=direction
    )
    cuts = np.abs(np.hstack([rule.cuts for rule in model._fitted.rules]))
    assert (cuts.astype("float32").astype(float) < cuts).any()
    return model, rows.astype({"score": "float32"}), lists(model.transform(rows))


def test_in_memory(case):
    model, rows, expected = case
    assert lists(model.transform(rows)) == expected
    as_text = rows.assign(score=[str(score) for score in rows["score"].to_numpy()])
    assert lists(model.transform(as_text)) == expected
    widened = rows.to_dict("records")
    assert lists(pd.DataFrame(map(model.transform_row, widened))) == expected
    said = [model.explain(row["score"], row["group"], row["id"]).lower() for row in widened[:200]]
    assert [int("accepted" in text) for text in said] == expected["fair_decision"][:200]


def test_on_spark(spark, case, tmp_path, monkeypatch):
    model, rows, expected = case
    rows.to_parquet(tmp_path / "rows.parquet")
    frame, stage = spark.read.parquet(str(tmp_path / "rows.parquet")), stage_of(model._fitted)
    frame.createOrReplaceTempView("scores")
    results = [stage.copy().setEngine(engine).transform(frame) for engine in ("pandas", "native")]
    for result in (*results, spark.sql(model.to_sql())):
        assert lists(result.toPandas()) == expected
    rates = pd.Series(expected["fair_probability"]).groupby(rows["group"]).mean()
    monkeypatch.setattr("spark_fairrank.spark.histogram.EXACT_ROWS", 0)
    for audit in (spark_fairrank.audit(frame, model=stage), local.audit(rows, model=model)):
        assert audit.figures["selection_rate_gap"]["value"] == pytest.approx(
            rates.max() - rates.min(), abs=1e-12
        )


def test_in_a_warehouse(warehouse, case):
    model, rows, expected = case
    kinds = {"id": "bigint", "group": "string", "score": "float"}
    found = warehouse.outputs(model, {name: (kinds[name], rows[name].tolist()) for name in kinds})
    assert found == {"fair_probability": expected["fair_probability"]}


def test_a_model_of_an_earlier_release():
    folder = FIXTURES / "release-0.2"
    rows = pd.read_csv(folder / "rows.csv")
    for name in ("equalized-odds", "plain", "segments"):
        model = local.load(folder / "models" / f"thresholds-{name}.json")
        narrow = rows.astype({"score": "float32", "risk": "float32"})
        assert lists(model.transform(narrow)) == lists(model.transform(rows))


def test_a_cut_just_past_a_round_number():
    rows = pd.DataFrame({"label": [0, 1] * 100, "group": list("AABB") * 50})
    rows["score"] = np.nextafter(0.25, 1) * rows["label"]
    model = local.fit_thresholds(rows, group_cols=["group"], randomize=False)
    decided = model.transform(rows.astype({"score": "float32"}))
    assert list(decided["fair_decision"]) == list(rows["label"])


def test_compas(dataset):
    rows = dataset("compas")
    model = local.fit_thresholds(rows, group_cols=["group"], id_cols=["id"])
    assert lists(model.transform(rows.astype({"score": "float32"}))) == lists(model.transform(rows))


@pytest.mark.parametrize("base", [0.0, 0.5, 0.7, 1.0, 2.0**24])
def test_no_tie_is_invented_among_doubles(base):
    step = max(1e-12, base * 1e-12)
    rows = pd.DataFrame({"label": [0, 1] * 100, "group": list("AABB") * 50})
    rows["score"] = base + step * rows["label"]
    model = local.fit_thresholds(rows, group_cols=["group"], randomize=False)
    assert list(model.transform(rows)["fair_decision"]) == list(rows["label"])


def test_only_the_float32_itself_meets_the_cut():
    rows = pd.DataFrame({"label": [0, 1] * 100, "group": list("AABB") * 50})
    model = local.fit_thresholds(
        rows.assign(score=0.7 * rows["label"]), group_cols=["group"], randomize=False
    )
    narrow = as_float32(0.7)
    scores = [np.nextafter(narrow, 0), narrow, np.nextafter(narrow, 1), np.nextafter(0.7, 0), 0.7]
    found = model.transform(pd.DataFrame({"score": scores, "group": "A"}))["fair_decision"]
    assert list(found) == [0, 1, 0, 0, 1]
    assert "= 0.699999988079071e0 THEN" in model.to_sql(dialect="duckdb")
