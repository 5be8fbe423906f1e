import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import FairRankError, local
from tests import naive
from tests.serving.awkward import FITS, fitted

ROWS = naive.scored_rows(2000, decimals=1)
MODEL = local.fit_thresholds(ROWS, group_cols=["group"], id_cols=["id"])


def test_serving_loads_no_solver_and_no_spark(tmp_path):
    for index, name in enumerate(FITS):
        fitted(name).to_json(tmp_path / f"{index}.json")
    code = """
import pathlib, sys
from spark_fairrank import local
for path in pathlib.Path(sys.argv[1]).iterdir():
    model = local.load(path)
    model.transform_row({"score": 0.5, "group": "white", "at": "card", "id": 1})
    model.to_sql()
print({"pyspark", "numba", "scipy", "matplotlib", "mlflow"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert printed.strip() == "set()"


def test_threads_share_a_fresh_model():
    model, interval = local.loads(MODEL.to_json()), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(model.transform_row, ROWS.to_dict("records")))
    finally:
        sys.setswitchinterval(interval)
    expected = MODEL.transform(ROWS)[["fair_probability", "fair_decision"]]
    assert (expected["fair_probability"] % 1).any() and found == expected.to_dict("records")


def test_values_and_names_are_read_as_in_a_table():
    row = MODEL.transform(ROWS).query("0.2 < fair_probability < 0.8").iloc[0]
    expected = {name: row[name] for name in ("fair_probability", "fair_decision")}
    for score in (str(row.score), np.array(row.score), [row.score], (0.0, row.score)):
        for key in (np.int32(row.id), float(row.id), str(row.id)):
            found = MODEL.transform_row({"SCORE": score, "Group": row.group, "id": key})
            assert found == expected and list(map(type, found.values())) == [float, int]
    assert MODEL.transform_row(row[["score", "group", "id"]]) == expected
    lenient = MODEL.with_settings(handle_invalid="null")
    for null in (None, np.nan, pd.NA, pd.NaT):
        for name in ("score", "group", "id"):
            assert lenient.transform_row(dict(row) | {name: null}) == dict.fromkeys(expected)


def test_a_group_blind_model_needs_no_group():
    row = {"score": 0.99, "at": "card", "id": 1}
    assert fitted("group-blind").transform_row(row)["fair_decision"] == 1


@pytest.mark.parametrize("handle_invalid", ["error", "keep"])
def test_a_float32_group_and_segment_survive_a_row(handle_invalid):
    rows = naive.scored_rows(1000, [0.7, 0.1], decimals=1).assign(at=[0.3, 1.1] * 500)
    rows = rows.astype({"group": "float32", "at": "float32"})
    keys = {"group_cols": ["group"], "segment_cols": ["at"], "id_cols": ["id"]}
    model = local.fit_thresholds(rows, handle_invalid=handle_invalid, **keys)
    records = rows.to_dict("records")
    assert float(np.float32(0.7)) in {float(row["group"]) for row in records}
    expected = model.transform(rows)[["fair_probability", "fair_decision"]].to_dict("records")
    assert list(map(model.transform_row, records)) == expected
    said = model.explain(0.5, float(np.float32(0.7)), 7, float(np.float32(0.3)))
    assert said == model.explain(0.5, 0.7, 7, 0.3)


def test_mistakes_are_named():
    with pytest.raises(FairRankError, match=r"no column 'score'.*Did you mean 'scor'"):
        MODEL.with_settings(handle_invalid="null").transform_row({"scor": 1, "group": "A", "id": 1})
    with pytest.raises(FairRankError, match=r"not pandas\.DataFrame"):
        MODEL.transform_row(ROWS)
    with pytest.raises(FairRankError, match="has rounded its id 'id'"):
        MODEL.transform_row(pd.DataFrame({"score": [0.5], "group": 1, "id": 2**53 + 1}).iloc[0])
    with pytest.raises(FairRankError, match="of type list"):
        MODEL.transform_row({"score": 0.5, "group": ["A"], "id": 1})
