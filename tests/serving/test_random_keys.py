"""Seeded tables of awkward ids and groups get one answer, wherever the model is applied."""

import datetime as dt
import io
import warnings
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from spark_fairrank import FairRankError, local
from spark_fairrank.spark.models import stage_of
from tests import naive
from tests.serving.scoring import Server

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

ROWS = 400
SCRAPS = ["0", "00", "7", "1.0", "e3", "-", " ", "NA", "null", "nan", "True", "é", "e\u0301", "😀"]
SCRAPS += ["'", '"', "\\", ",", "\n", "\t", "%s", "${x}", "2024-01-02", "T00:00:00", "", "A", "a"]
START = dt.datetime(2024, 1, 1)
# By Spark's type: Arrow's, and how to draw a value.
KINDS = {
    "string": (pa.string(), lambda r: "".join(r.choice(SCRAPS, r.integers(1, 4)))),
    "bigint": (pa.int64(), lambda r: int(r.choice([0, 2**53, -(2**62)])) + int(r.integers(999))),
    "decimal(30,4)": (
        pa.decimal128(30, 4),
        lambda r: Decimal(10 ** int(r.integers(22)) + int(r.integers(999))) / 8,
    ),
    "double": (pa.float64(), lambda r: int(r.integers(-999, 999)) / 8),
    "date": (pa.date32(), lambda r: START.date() + dt.timedelta(int(r.integers(9999)))),
    "timestamp": (
        pa.timestamp("us", "UTC"),
        lambda r: (START + int(r.integers(999)) * dt.timedelta(hours=r.choice([6, 1e-5]))).replace(
            tzinfo=dt.UTC
        ),
    ),
    # No id: widened, it cannot be told from a double.
    "float": (pa.float32(), lambda r: np.float32(int(r.integers(99)) / 10)),
}
# Each type as the group, the segment and the id, and text more often than the rest.
CYCLE = [*KINDS, "string"]
SEEDS = [
    seed if seed < len(CYCLE) // 2 else pytest.param(seed, marks=pytest.mark.integration)
    for seed in range(2 * len(CYCLE))
]


@cache
def drawn(seed):
    """A model, an Arrow table with unseen values and nulls, its columns, and the outputs."""
    random = np.random.default_rng(seed)
    kinds = {name: CYCLE[(seed + step) % len(CYCLE)] for name, step in (("group", 0), ("at", 4))}
    kinds["id"] = CYCLE[(seed + 1 + seed // len(CYCLE)) % len(CYCLE)].replace("float", "string")
    values = {"id": [KINDS[kinds["id"]][1](random) for _ in range(ROWS)]}
    rows, unseen = naive.scored_rows(ROWS, range(3), seed, decimals=1), {}
    for name, codes in (("group", rows["group"]), ("at", rows["id"] % 2)):
        pool = dict.fromkeys(KINDS[kinds[name]][1](random) for _ in range(30))
        unseen[name], *seen = pool
        values[name] = [seen[code] for code in codes]
    kinds["score"], values["score"] = "double", rows["score"].tolist()

    def table():
        return pa.table({name: pa.array(values[name], KINDS[kinds[name]][0]) for name in kinds})

    model = local.fit_thresholds(
        table().append_column("label", pa.array(rows["label"])),
        group_cols=["group"],
        segment_cols=["at"],
        id_cols=["id"],
        handle_invalid=("null", "keep")[seed % 2],
    )
    for place, (name, value) in enumerate([*unseen.items(), *dict.fromkeys(kinds).items()]):
        values[name][place] = value
    expected = model.transform(table()).select(["fair_probability", "fair_decision"]).to_pydict()
    assert sum(0 < (chance or 0) < 1 for chance in expected["fair_probability"]) > 10
    return model, table(), {name: (kinds[name], values[name]) for name in kinds}, expected


@pytest.mark.parametrize("seed", SEEDS)
def test_spark_and_one_row(spark, tmp_path, seed):
    model, table, _, expected = drawn(seed)
    one_by_one = [model.transform_row(row) for row in table.to_pylist()]
    assert {name: [row[name] for row in one_by_one] for name in expected} == expected

    pq.write_table(table, tmp_path / "rows.parquet")
    frame, stage = spark.read.parquet(str(tmp_path / "rows.parquet")), stage_of(model._fitted)
    frame.createOrReplaceTempView("scores")
    results = [stage.copy().setEngine(engine).transform(frame) for engine in ("pandas", "native")]
    results.append(spark.sql(model.to_sql("scores", frame.schema)))
    if "timestamp" not in dict(frame.dtypes).values():
        results.append(spark.sql(model.to_sql()))
    for result in results:
        rows = result.select(*expected).collect()
        assert {name: [row[name] for row in rows] for name in expected} == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_a_warehouse(warehouse, seed):
    model, _, columns, expected = drawn(seed)
    assert warehouse.outputs(model, columns) == {"fair_probability": expected["fair_probability"]}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_mlflow_server(tmp_path, seed):
    model, table, _, expected = drawn(seed)
    rows = pd.DataFrame(table.to_pydict(), dtype=object)
    as_strings = rows.copy()
    for name in ("id", "group", "at"):
        if table[name].type == pa.int64():
            as_strings[name] = [None if value is None else str(value) for value in rows[name]]
    signed, bare = Server(tmp_path, model, table), Server(tmp_path, model)
    # The form that the manual calls safe.
    for form in ("dataframe_records", "dataframe_split"):
        assert signed.json(as_strings, form) == expected

    # Any other gives that answer or is refused, but for the one loss that no server can see.
    parsed, nulled = pd.read_csv(io.StringIO(rows.to_csv()), dtype=str), table
    for place, name in enumerate(table.column_names):
        kept = pc.if_else(parsed[name].notna().to_numpy(), table[name], None)
        nulled = nulled.set_column(place, name, kept)
    from_csv = model.transform(nulled).select(list(expected)).to_pydict()
    for send, wanted in ((signed.json, expected), (signed.csv, from_csv), (bare.csv, from_csv)):
        with warnings.catch_warnings(record=True, action="always") as said:
            try:
                found = send(rows)
            except FairRankError:
                continue
        assert found == wanted
        if found != expected:
            assert "request_keys_as_nulls" in [getattr(each.message, "code", "") for each in said]
