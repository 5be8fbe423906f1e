"""Every way to apply a model gives the same outputs, to the last bit."""

import pickle

import pandas as pd
import pytest

from spark_fairrank import FairRankError
from spark_fairrank.spark.models import stage_of
from tests.backends import Local
from tests.serving.awkward import FITS, fitted, in_local, one_by_one, rows_for

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

FAULTS = [("score", None), ("score", float("nan")), ("group", "new"), ("at", None), ("id", None)]


@pytest.fixture(params=FITS)
def name(request):
    return request.param


@pytest.fixture(params=["null", "keep"])
def case(request, name):
    model = fitted(name).with_settings(handle_invalid=request.param)
    columns = rows_for(model)
    expected = in_local(model, columns)
    first = next(iter(expected.values()))
    assert None in first and len(set(first)) > 2
    return model, columns, expected


def test_one_row(case):
    model, columns, expected = case
    found = [model.transform_row(row) for row in one_by_one(columns)]
    assert {name: [row[name] for row in found] for name in found[0]} == expected


def test_pyfunc(case):
    pytest.importorskip("mlflow")
    model, columns, expected = case
    served = pickle.loads(pickle.dumps(model.to_pyfunc()))
    for rows in (Local().frame(columns), one_by_one(columns)):
        found = served.predict(None, rows)
        assert {n: [None if pd.isna(v) else v for v in found[n]] for n in found} == expected
    whole = one_by_one(columns)[1]
    with pytest.raises(FairRankError, match="no column 'score'"):
        served.predict(None, [whole, {name: v for name, v in whole.items() if name != "score"}])


def test_a_warehouse(warehouse, case):
    model, columns, expected = case
    if model._fitted.tosses_coins:
        del expected["fair_decision"]
    assert warehouse.outputs(model, columns) == expected


def test_spark(spark, name, tmp_path):
    model = fitted(name).with_settings(handle_invalid="keep" if "low" in name else "null")
    columns, stage = rows_for(model), stage_of(model._fitted)
    expected = in_local(model, columns)
    Local().frame(columns).to_parquet(tmp_path / "rows.parquet")
    frame = spark.read.parquet(str(tmp_path / "rows.parquet"))
    frame.createOrReplaceTempView("scores")
    results = [stage.copy().setEngine(engine).transform(frame) for engine in ("pandas", "native")]
    for result in (*results, spark.sql(model.to_sql())):
        rows = result.collect()
        assert {output: [row[output] for row in rows] for output in expected} == expected
    assert stage.transform_row(rows[1]) == {output: v[1] for output, v in expected.items()}


def test_what_local_refuses_is_refused_everywhere_in_the_same_words(warehouse, name):
    model, refused = fitted(name), 0
    sound = {"id": 1, "score": 0.5, "group": "white", "at": "card"}
    for column, value in FAULTS:
        values = sound | {column: value}
        columns = {key: (kind, [values[key]]) for key, (kind, _) in rows_for(model).items()}
        [row] = one_by_one(columns)
        try:
            expected = in_local(model, columns)
        except FairRankError as error:
            cause, refused = str(error).removeprefix("Found 1 row with "), refused + 1
            with pytest.raises(FairRankError) as in_a_row:
                model.transform_row(row)
            with pytest.raises(warehouse.error) as in_sql:
                warehouse.outputs(model, columns)
            assert cause in str(in_a_row.value)
            assert cause.replace(": None", ": null") in str(in_sql.value)
        else:
            assert model.transform_row(row) == {key: v for key, [v] in expected.items()}
            assert warehouse.outputs(model, columns).items() <= expected.items()
    assert refused >= 3


def test_scores_as_a_model_wraps_them(spark, tmp_path):
    from pyspark.ml.linalg import Vectors

    model = fitted("xorder").with_settings(handle_invalid="null")
    plain = {
        "score": ("double", [0.25, 0.75, 0.0, 0.5, None, None]),
        "group": ("string", ["white"] * 6),
    }
    expected = in_local(model, plain)
    vectors = [Vectors.dense(0.25), Vectors.dense(0.25, 0.75), Vectors.sparse(2, {0: 1})]
    vectors += [Vectors.sparse(2, {1: 0.5}), Vectors.dense(1, 2, 3), None]
    frame = spark.createDataFrame([(v, "white") for v in vectors], ["score", "group"]).coalesce(1)
    on_spark = stage_of(model._fitted).setEngine("native").transform(frame).collect()
    assert [row.fair_score for row in on_spark] == expected["fair_score"]
    assert [model.transform_row(row)["fair_score"] for row in on_spark] == expected["fair_score"]
    frame.write.parquet(str(tmp_path / "rows"))
    stored = pd.read_parquet(tmp_path / "rows")
    assert in_local(model, {name: ("object", stored[name]) for name in stored}) == expected
