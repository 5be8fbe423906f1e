"""A served model gives what ``transform`` gives, or says that it cannot know."""

import datetime as dt
import json
import warnings
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spark_fairrank import FairRankError, FairRankWarning, local
from spark_fairrank.spark.models import stage_of
from tests import naive
from tests.serving.scoring import Server, lists

pytest.importorskip("mlflow")
# Whatever a test does not expect to be warned of must pass without a warning.
pytestmark = pytest.mark.filterwarnings("error::spark_fairrank.FairRankWarning")

FORMS = ("dataframe_records", "dataframe_split", "inputs", "columns", "instances")
COUNT = 1000


def case(groups=("A", "B"), ids=None, handle_invalid="error", **segments):
    """Rows, and a model that leaves many of them to the coin."""
    rows = naive.scored_rows(COUNT, groups, decimals=1).assign(**segments)
    rows["id"] = [f"{row:04d}" for row in range(COUNT)] if ids is None else ids
    settings = {"segment_cols": list(segments), "handle_invalid": handle_invalid}
    model = local.fit_thresholds(rows, group_cols=["group"], id_cols=["id"], **settings)
    assert model.transform(rows)["fair_probability"].between(0.05, 0.95).sum() > 30
    return model, rows.drop(columns="label").infer_objects()


def test_text_that_looks_like_numbers(tmp_path):
    model, rows = case(["01", "1", "1.0"])
    server, expected = Server(tmp_path, model, rows), lists(model.transform(rows))
    assert server.csv(rows) == server.parquet(rows) == expected
    assert lists(server.loaded.predict(rows)) == expected
    for form in FORMS:
        assert server.json(rows, form) == expected, form


def test_with_no_signature_csv_is_mended_or_refused(tmp_path):
    model, rows = case(["01", "2.50"], ids=[f"u{row}" for row in range(COUNT)])
    server = Server(tmp_path, model)
    assert server.csv(rows) == lists(model.transform(rows))

    model, rows = case(["01", "1"])
    server = Server(tmp_path, model)
    for form in FORMS:
        assert server.json(rows, form) == lists(model.transform(rows)), form
    with pytest.raises(FairRankError) as refusal:
        server.csv(rows)
    assert "could be any of '01', '1'" in refusal.value.serialize_as_json()
    assert refusal.value.get_http_status_code() == 400

    model, rows = case()
    with pytest.raises(FairRankError, match=r"'id'.*arrived as numbers.*another coin"):
        Server(tmp_path, model).csv(rows)


def test_a_model_that_does_not_know_its_ids_warns(tmp_path):
    """As one stored before format 4 does not."""
    model, rows = case()
    server = Server(tmp_path, local.Model(replace(model._fitted, id_kinds=())))
    with pytest.warns(FairRankWarning, match="'id'.*'007' as 7.*Refit"):
        server.csv(rows)
    with pytest.warns(FairRankWarning, match="looks like times, numbers.*Refit"):
        server.json(rows.assign(id="7.0"))


def test_a_known_group_in_another_spelling_is_refused(tmp_path):
    model, rows = case([1, 2], handle_invalid="keep")
    with pytest.raises(FairRankError, match=r"the text '[12]\.0', and the model knows"):
        Server(tmp_path, model).json(rows.astype({"group": float}).astype({"group": str}))


@pytest.mark.parametrize("signed", [True, False])
def test_csv_cannot_tell_the_group_na_from_a_null(tmp_path, signed):
    model, rows = case(["NA", "EU"], ids=[f"u{row}" for row in range(COUNT)])
    server = Server(tmp_path, model, rows if signed else None)
    assert server.json(rows) == lists(model.transform(rows))
    with pytest.raises(FairRankError, match=r"may be 'NA'.*Send JSON"):
        server.csv(rows)
    server = Server(tmp_path, model.with_settings(handle_invalid="keep"), rows if signed else None)
    with pytest.warns(FairRankWarning, match="may be 'NA'"):
        server.csv(rows)
    with pytest.warns(FairRankWarning, match="an id such as 'NA'"):
        server.csv(rows.assign(group="EU", id=["null", *rows["id"][1:]]))


@pytest.mark.parametrize("signed", [True, False])
def test_long_ids_beside_a_null(tmp_path, signed):
    ids = pd.array([None, *range(2**53 + 1, 2**53 + COUNT)], dtype="Int64")
    model, rows = case(ids=ids, handle_invalid="null")
    server, expected = Server(tmp_path, model, rows if signed else None), model.transform(rows)
    for send in (server.csv, server.json, lambda rows: server.json(rows, "dataframe_split")):
        with pytest.raises(FairRankError, match=r"arrived as floats.*as strings"):
            send(rows)
    as_text = rows.assign(id=pd.Series([None, *map(str, ids[1:])], dtype=object))
    with warnings.catch_warnings():
        # From pandas 3 on, a null among strings is NaN, as it would be from CSV.
        warnings.filterwarnings("ignore", ".*has nulls")
        assert server.json(as_text) == lists(expected)
    if signed:
        assert server.parquet(rows) == lists(server.loaded.predict(rows)) == lists(expected)
        assert server.csv(rows[1:]) == server.json(rows[1:]) == lists(expected[1:])


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize(
    "days",
    [
        pd.to_datetime(["2024-01-02", "2024-01-03"]),
        [dt.date(2024, 1, 2), dt.date(2024, 1, 3)],
        pd.to_datetime(["2024-01-02 05:30:00.25", "2024-01-03 05:30:00.00"]).tz_localize("+05:30"),
    ],
    ids=["midnights", "dates", "zoned"],
)
def test_a_date_as_pandas_writes_it_and_a_null_in_the_reply(tmp_path, signed, days):
    model, rows = case(handle_invalid="null", day=[*days] * (COUNT // 2))
    rows["id"], rows.loc[0, "score"] = "u" + rows["id"], np.nan
    server, expected = Server(tmp_path, model, rows if signed else None), model.transform(rows)
    assert lists(expected)["fair_decision"][0] is None
    for form in ("dataframe_records", "inputs"):
        body = {form: json.loads(rows.to_json(orient="records", date_format="iso"))}
        assert server.post(json.dumps(body)) == lists(expected)
    assert server.csv(rows) == lists(expected)
    assert server.loaded.predict(rows).equals(expected[["fair_probability", "fair_decision"]])
    with pytest.raises(FairRankError, match="date_format='iso'"):
        server.json(rows.assign(day=1704153600000), "inputs")


def test_a_lone_row_with_no_signature(tmp_path):
    model, rows = case()
    row = rows.assign(note=1).to_dict("records")[0]
    found = Server(tmp_path, model).post(json.dumps({"inputs": row}))
    assert found == lists(model.transform(rows[:1]))


def test_times_as_ids(tmp_path):
    model, rows = case(ids=pd.date_range("2024-01-01", periods=COUNT, freq="90min", tz="UTC"))
    server = Server(tmp_path, model, rows)
    assert server.json(rows) == server.csv(rows) == lists(model.transform(rows))
    with pytest.warns(FairRankWarning, match="has lost its time zone"):
        server.json(rows.assign(id=rows["id"].dt.tz_localize(None)))
    assert Server(tmp_path, model).json(rows) == lists(model.transform(rows))


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.astype({"group": "category"}),
        lambda rows: rows.assign(group=np.float32(0.7) * (rows["group"] == "A").astype("float32")),
        lambda rows: rows.assign(group=rows["group"] == "A"),
        lambda rows: rows.assign(id=[Decimal(10**25 + row) / 2 for row in rows["id"]]),
        lambda rows: rows.assign(score=(10 * rows["score"]).astype(int)),
        lambda rows: rows.astype({"score": "float32", "id": "uint64"}),
        lambda rows: rows.rename(columns=str.upper),
    ],
    ids=["category", "float32", "boolean", "decimal", "whole scores", "narrow", "upper case"],
)
def test_the_signature_takes_the_frame_that_it_was_made_from(tmp_path, change):
    rows = change(naive.scored_rows(COUNT, decimals=1))
    model = local.fit_thresholds(rows, group_cols=["group"], id_cols=["id"])
    server, expected = Server(tmp_path, model, rows), lists(model.transform(rows))
    assert lists(server.loaded.predict(rows)) == server.csv(rows) == server.json(rows) == expected
    assert lists(server.loaded.predict(rows.to_dict("records"))) == expected
    keys = [name for name in rows if name.lower() in ("id", "group")]
    assert server.json(rows.astype(dict.fromkeys(keys, str))) == expected


def test_text_that_is_not_what_the_signature_declares(tmp_path):
    model, rows = case(ids=pd.date_range("2024-01-01", periods=COUNT, freq="60min"))
    server = Server(tmp_path, model, rows)
    for spelling in ("%Y%m%dT%H%M%S", "%Y-%m-%dT%H", "%Y-%m-%dT%H:%M:%S,000"):
        spelt = rows.assign(id=rows["id"].dt.strftime(spelling))
        assert server.json(spelt) == lists(model.transform(rows))
    with pytest.raises(FairRankError, match=r"ISO 8601.*'01/01/2024 00:00'"):
        server.json(rows.assign(id=rows["id"].dt.strftime("%d/%m/%Y %H:%M")))

    model, rows = case(ids=np.arange(COUNT) / 2, handle_invalid="null")
    with pytest.raises(FairRankError, match=r"holds numbers.*'nan'.*as null"):
        Server(tmp_path, model, rows).json(rows.assign(id="nan"))
    with pytest.raises(FairRankError, match="as plain numbers"):
        Server(tmp_path, model.with_settings(handle_invalid="error")).json(
            rows[1:].astype({"id": str})
        )


def test_a_float32_id_is_narrowed_again(tmp_path):
    with pytest.warns(FairRankWarning, match="float32"):
        model, rows = case(ids=np.arange(COUNT, dtype="float32") / 10)
    server = Server(tmp_path, model, rows)
    assert server.json(rows) == server.csv(rows) == lists(model.transform(rows))


def test_long_fractions_as_ids_are_refused(tmp_path):
    model, rows = case(ids=np.arange(COUNT) / 7)
    with pytest.raises(FairRankError, match="holds long fractions"):
        Server(tmp_path, model, rows).csv(rows)


def test_what_the_signature_holds(spark):
    pytest.importorskip("mlflow", "2.19")
    model, rows = case(handle_invalid="null", day=[dt.date(2024, 1, 2)] * COUNT)
    signature = model.mlflow_signature(rows.assign(note="unused"))
    inputs = [(each["name"], each["type"], each["required"]) for each in signature.inputs.to_dict()]
    types = {"id": "string", "score": "double", "group": "string", "day": "any"}
    assert inputs == [(name, kind, False) for name, kind in types.items()]
    assert signature.outputs.input_names() == ["fair_probability", "fair_decision"]
    never_read = spark.sql("SELECT string(raise_error('')) id, 1D score, '' group, date'2024' day")
    assert stage_of(model._fitted).mlflow_signature(never_read) == signature
    assert model.mlflow_signature(pa.Table.from_pandas(rows)) == signature

    strict = model.with_settings(handle_invalid="error").mlflow_signature(rows)
    assert strict.inputs.required_input_names() == list(types)
    assert [each["type"] for each in strict.outputs.to_dict()] == ["double", "integer"]
    blind = local.fit_thresholds(
        naive.scored_rows(), group_cols=["group"], constraint="group_blind", randomize=False
    )
    assert blind.mlflow_signature(rows).inputs.input_names() == ["score"]
    with pytest.raises(FairRankError, match="no column 'id'"):
        model.mlflow_signature(rows.drop(columns="id"))
    with pytest.raises(FairRankError, match="no value to show its type"):
        model.mlflow_signature(rows.head(0))


@pytest.mark.filterwarnings("ignore")
def test_spark_udf_with_a_null_score(spark, tmp_path):
    import mlflow
    from pyspark.sql.functions import struct

    model, rows = case(ids=2**53 + np.arange(COUNT), handle_invalid="null")
    rows.loc[0, "score"] = np.nan
    rows.to_parquet(tmp_path / "rows.parquet")
    frame = spark.read.parquet(str(tmp_path / "rows.parquet"))
    signed, bare = Server(tmp_path, model, frame).path, Server(tmp_path, model).path

    def outputs(path, *columns, **options):
        udf = mlflow.pyfunc.spark_udf(spark, path, **options)
        return lists(frame.select(udf(*columns).alias("out")).select("out.*").toPandas())

    expected, both = lists(model.transform(rows)), "fair_probability double, fair_decision double"
    assert outputs(signed, struct(*frame.columns)) == outputs(signed, *frame.columns) == expected
    assert outputs(bare, struct(*frame.columns), result_type=both) == expected
    with pytest.raises(Exception, match=r"columns have no names.*one struct"):
        outputs(bare, *frame.columns, result_type=both)
