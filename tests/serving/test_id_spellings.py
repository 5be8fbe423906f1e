"""An id that an export has respelt is refused, wherever a coin is tossed. It never gets another."""

import datetime as dt
import json

import pandas as pd
import pytest

from spark_fairrank import FairRankError, FairThresholds, local
from spark_fairrank.spark.models import stage_of
from tests import naive
from tests.serving.scoring import Server, lists

ROWS = naive.scored_rows(600, decimals=1)
HOURS = pd.date_range("2024-01-01", periods=len(ROWS), freq="60min")
# The fit's ids, and the kind that its model records.
FITS = {
    "integers": (ROWS["id"], "number"),
    "floats": (ROWS["id"] / 2, "number"),
    "digits": (ROWS["id"].map(str), "number"),
    "padded": (ROWS["id"].map("{:06}".format), "padded:6"),
    "partly padded": (ROWS["id"].map("{:03}".format), "padded:3"),
    "from floats": (ROWS["id"].map("{}.0".format), "respelt"),
    "times": (HOURS, "time"),
    "codes": (ROWS["id"].map("u{}".format), "text"),
    "of several widths": (ROWS["id"].map("{:02}".format), "padded:2"),
}
# By the fit: ids that are taken, and ids that have changed.
LATER = {
    "integers": (
        ["7", "-7", "007", "u7.0", "7.0\n", "12e345"],
        ["7.0", "7,00", " 7", "1.2E+15", "2.0000001E7", "1,234", "7.", "+7"],
    ),
    "floats": (["7.5", "7"], ["7.50", "7.0"]),
    "padded": (["000007", "123456", "1234567"], ["7", "12345", "1234.0"]),
    "from floats": (["7.0"], ["7"]),
    "times": (
        ["2024-01-02", "2024-01-02 05:30:00"],
        ["2024-01-02T05:30:00", "2024-01-02 00:00:00"],
    ),
    "codes": (["7", "7.0", "007"], []),
}


def fitted(name, **settings):
    rows = ROWS.assign(id=FITS[name][0])
    return local.fit_thresholds(rows, group_cols=["group"], id_cols=["id"], **settings)


def later_rows(name):
    taken, changed = LATER[name]
    rows = pd.DataFrame({"id": taken + changed, "group": "A", "score": 0.5})
    return rows, [False] * len(taken) + [True] * len(changed)


@pytest.mark.parametrize("name", FITS)
def test_the_file_records_how_the_ids_were_spelt(name):
    model = fitted(name)
    document = json.loads(model.to_json())
    assert (document["format_version"], document["id_kinds"]) == (4, [FITS[name][1]])
    assert local.loads(model.to_json()).to_json() == model.to_json()
    assert model.transform(ROWS.assign(id=FITS[name][0]))["fair_decision"].notna().all()


def test_a_model_with_no_coin_records_nothing_and_takes_any_id():
    model = fitted("padded", constraint="none")
    assert json.loads(model.to_json())["format_version"] == 1
    assert len(model.transform(ROWS)) == len(ROWS)


@pytest.mark.parametrize("name", LATER)
def test_a_table_one_row_and_an_explanation(name):
    (rows, changed), model = later_rows(name), fitted(name)
    lenient = model.with_settings(handle_invalid="null")
    assert list(lenient.transform(rows)["fair_decision"].isna()) == changed
    for row, is_changed in zip(rows.to_dict("records"), changed, strict=True):
        assert (lenient.transform_row(row)["fair_decision"] is None) == is_changed
        for call in (model.transform_row, lambda row: model.explain(0.5, "A", row["id"])):
            if is_changed:
                with pytest.raises(FairRankError, match=r"another coin.*takes 'id' as"):
                    call(row)
            else:
                assert call(row)


def test_numbers_in_place_of_padded_text_under_any_name():
    model = fitted("padded").with_settings(id_cols=["person"])
    for kind in (int, float, "category"):
        with pytest.raises(FairRankError, match=r"600 rows.*'person' as text of 6 digits"):
            model.transform(ROWS.assign(person=ROWS["id"].astype(kind)))


@pytest.mark.parametrize("name", LATER)
def test_spark_refuses_the_same_rows(spark, name):
    rows, changed = later_rows(name)
    model, frame = fitted(name, handle_invalid="null"), spark.createDataFrame(rows).coalesce(1)
    frame.createOrReplaceTempView("scores")
    stage = stage_of(model._fitted)
    results = [stage.copy().setEngine(engine).transform(frame) for engine in ("pandas", "native")]
    for result in (*results, spark.sql(model.to_sql())):
        assert [row["fair_decision"] is None for row in result.collect()] == changed
    if any(changed):
        with pytest.raises(Exception, match="another coin"):
            stage.setHandleInvalid("error").transform(frame).collect()


@pytest.mark.parametrize("sample_size", [0, 1000])
def test_a_fit_on_spark_records_the_same(spark, tmp_path, sample_size):
    rows = ROWS.assign(**{name: ids for name, (ids, _) in FITS.items()})
    rows.loc[0, ["score", "padded"]] = None, "left out"
    rows.to_parquet(tmp_path / "rows.parquet", coerce_timestamps="us")
    stage = FairThresholds(groupCols=["group"], idCols=list(FITS), handleInvalid="null")
    model = stage.setSampleSize(sample_size).fit(spark.read.parquet(str(tmp_path / "rows.parquet")))
    kinds = [kind for _, kind in FITS.values()]
    assert json.loads(model.to_json())["id_kinds"] == kinds
    twin = local.fit_thresholds(
        rows, group_cols=["group"], id_cols=list(FITS), handle_invalid="null"
    )
    assert json.loads(twin.to_json())["id_kinds"] == kinds


@pytest.mark.filterwarnings("error::spark_fairrank.FairRankWarning")
@pytest.mark.parametrize("name", FITS)
def test_csv_sent_to_mlflow_with_no_signature(tmp_path, name):
    rows, model = ROWS.assign(id=FITS[name][0]), fitted(name)
    server = Server(tmp_path, model)
    if FITS[name][1] in ("number", "time") or name == "codes":
        assert server.csv(rows) == lists(model.transform(rows))
    else:
        with pytest.raises(FairRankError, match="another coin"):
            server.csv(rows)


def test_a_date_is_taken_as_a_date_or_as_its_text():
    model, day = fitted("times"), dt.date(2024, 1, 2)
    found = [model.transform_row({"id": id, "group": "A", "score": 0.5}) for id in (day, str(day))]
    assert found[0] == found[1]
