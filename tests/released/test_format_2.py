"""Files of format 2 must open in every later release. Never regenerate these fixtures."""

import pickle
from pathlib import Path

import pyarrow.csv
import pytest

from spark_fairrank import local

STORED = Path(__file__).parents[1] / "fixtures" / "format-2"
EXPECTED = pyarrow.csv.read_csv(STORED / "expected.csv").to_pandas()
INPUT = EXPECTED[["id", "score", "group", "product"]]


def test_the_model_files():
    rows = INPUT
    for name in ("parity", "queries", "segments"):
        model = local.load(STORED / f"{name}.json")
        assert model.to_json() == (STORED / f"{name}.json").read_text()
        rows = model.transform(rows)
    assert rows.to_dict("list") == EXPECTED.to_dict("list")


def test_a_logged_pyfunc_model():
    pytest.importorskip("mlflow")
    model = pickle.loads((STORED / "pyfunc.pickle").read_bytes())
    assert model.predict(None, INPUT).equals(EXPECTED[["parity"]])
