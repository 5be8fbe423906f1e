"""Each kind of table gives what pandas gives, and comes back as it came."""

import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from spark_fairrank import FairRankError, local
from tests import naive

FRAME = naive.scored_rows(400, decimals=1).assign(query=lambda rows: rows["id"] // 10)
# Beside a null, these ids would be rounded as floats, and get other coins.
FRAME["id"] = pd.array([None, *(2**53 + FRAME["id"][1:])], dtype="Int64")
KEYS = {"group_cols": ["group"], "id_cols": ["id"], "handle_invalid": "null"}


def arrow(frame):
    table = pa.Table.from_pandas(frame.astype({"group": "category"}), preserve_index=False)
    return pa.concat_tables([table[:100], table[100:]]).replace_schema_metadata()


def polars(frame):
    return pytest.importorskip("polars").from_arrow(arrow(frame))


def lists(frame):
    return arrow(frame).to_pydict()


def lists_with_nan(frame):
    return lists(frame) | {"id": [np.nan if v is None else v for v in lists(frame)["id"]]}


def arrow_columns(frame):
    table = arrow(frame)
    return dict(zip(table.column_names, table.columns, strict=True))


def polars_columns(frame):
    return polars(frame).to_dict()


def indexed(frame):
    return frame.set_index(["id", "group"])


def with_arrow_dtypes(table):
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def dict_of_series(table):
    return dict(with_arrow_dtypes(table).items())


def values(table, name):
    column = table[name]
    items = column.to_pylist() if isinstance(column, pa.ChunkedArray) else list(column)
    return [None if pd.isna(item) else item for item in items]


@pytest.mark.parametrize(
    "convert", [arrow, polars, lists, lists_with_nan, arrow_columns, polars_columns, indexed]
)
def test_every_function_takes_it(convert):
    given = convert(FRAME)
    for fit in (local.fit_xorder, local.fit_parity, local.fit_thresholds):
        model = fit(given, **KEYS)
        assert model.to_json() == fit(FRAME, **KEYS).to_json()
    assert str(local.audit(given, model=model)) == str(local.audit(FRAME, model=model))
    assert local.frontier(given, "parity", **KEYS).equals(local.frontier(FRAME, "parity", **KEYS))
    for apply, outputs in (
        (model.transform, ["fair_probability", "fair_decision"]),
        (lambda rows: local.rerank(rows, query_cols=["query"], **KEYS), ["fair_rank"]),
    ):
        result = apply(given)
        assert type(result) is type(given) and values(result, "score") == values(FRAME, "score")
        for name in outputs:
            assert values(result, name) == values(apply(FRAME), name)
            assert values(result, name)[0] is None
    assert len(model.transform(convert(FRAME[:0]))["fair_decision"]) == 0


def test_a_null_in_arrow_is_a_null_and_not_nan():
    result = local.fit_thresholds(FRAME, **KEYS).transform(arrow(FRAME))
    assert [(c.type, c.null_count) for c in result.columns[-2:]] == [("double", 1), ("int32", 1)]


def test_a_dict_takes_a_matrix_of_scores_and_goes_by_position():
    model, score = local.fit_xorder(FRAME, **KEYS), FRAME["score"].to_numpy()
    group = FRAME["group"].set_axis(FRAME.index[::-1])
    pairs = np.column_stack([1 - score, score])
    for matrix in (score[:, None], pairs, pairs.view(np.matrix)):
        found = model.transform({"score": matrix, "group": group})["fair_score"]
        assert found.tolist() == model.transform(FRAME)["fair_score"].tolist()
    with pytest.raises(FairRankError, match="one length"):
        model.transform({"score": score, "group": ["A"]})
    with pytest.raises(FairRankError, match="transform_row"):
        model.transform({"score": 0.5, "group": "A"})


@pytest.mark.parametrize(
    "groups", [pd.period_range("2026-01", periods=2, freq="M"), pd.interval_range(0, 2)]
)
def test_a_group_is_named_as_its_column_holds_it(groups):
    rows = FRAME.assign(group=groups[(FRAME["group"] == "B").to_numpy(int)])
    model = local.fit_xorder(rows, reference_group=groups[1], **KEYS)
    assert "stays as it is" in model.explain(0.5, groups[1])
    assert model.transform_row({"score": 0.5, "group": groups[1]}) == {"fair_score": 0.5}
    audited = local.audit(rows, group_cols=["group"], threshold=0.5, reference_group=groups[1])
    assert audited.to_pandas()["reference_ratio"][1] == 1
    by_value, by_text = (
        local.rerank(rows, query_cols=["query"], target_shares={name: 0.8}, **KEYS)
        for name in (groups[0], str(groups[0]))
    )
    assert by_value.equals(by_text)


def test_the_wrong_kind_of_frame_is_named_with_its_library(spark):
    from spark_fairrank import audit

    with pytest.raises(FairRankError, match=r"not pyspark\.DataFrame"):
        local.audit(spark.range(1), group_cols=["id"])
    with pytest.raises(FairRankError, match=r"not pandas\.DataFrame"):
        audit(FRAME, groupCols=["group"])
    with pytest.raises(FairRankError, match=r"not polars\.LazyFrame. Collect"):
        local.fit_xorder(polars(FRAME).lazy(), **KEYS)


@pytest.mark.skipif(not hasattr(pa, "uuid"), reason="these types came with pyarrow 18")
@pytest.mark.parametrize("wrap", [lambda table: table, dict_of_series, with_arrow_dtypes])
def test_string_views_and_uuids(wrap):
    ids = [None, *(uuid.UUID(int=7**row % 2**128) for row in range(1, len(FRAME)))]
    plain = FRAME.assign(id=[each and str(each) for each in ids], day="Monday")
    columns = {
        "id": pa.array([each and each.bytes for each in ids], pa.uuid()),
        "score": pa.array(plain["score"].map(repr).tolist(), pa.string_view()),
        "label": pa.array(plain["label"]),
        "group": pa.array(plain["group"].tolist(), pa.string_view()),
        "day": pa.array(plain["day"].tolist(), pa.string_view()).dictionary_encode(),
        "query": pa.array(plain["query"].map(str).tolist(), pa.string_view()),
    }
    given, keys = wrap(pa.table(columns)), KEYS | {"segment_cols": ["day"]}
    model = local.fit_thresholds(given, **keys)
    assert model.to_json() == local.fit_thresholds(plain, **keys).to_json()
    decided = values(model.transform(plain), "fair_decision")
    assert values(model.transform(given), "fair_decision") == decided
    ranks = [local.rerank(each, query_cols=["query"], **KEYS) for each in (given, plain)]
    assert values(ranks[0], "fair_rank") == values(ranks[1], "fair_rank")
    by_person = {"group_cols": ["group"], "cluster_cols": ["id"], "handle_invalid": "null"}
    assert local.audit(given, **by_person).figures == local.audit(plain, **by_person).figures
