import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import FairRankError, local
from tests import naive

FRAME = naive.scored_rows()
MODEL = local.fit_thresholds(FRAME, group_cols=["group"], id_cols=["id"])


def test_importing_loads_neither_spark_nor_numba():
    code = "import sys, spark_fairrank.local; print({'pyspark', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_transform_returns_a_copy_and_keeps_the_index():
    frame = FRAME.set_index(FRAME["id"] % 7)
    result = MODEL.transform(frame)
    assert list(frame) == list(FRAME) and result.index.equals(frame.index)
    assert result["fair_decision"].tolist() == MODEL.transform(FRAME)["fair_decision"].tolist()


def test_one_row_gets_what_it_gets_in_a_table():
    whole = MODEL.transform(FRAME)
    for index in np.flatnonzero(whole["fair_probability"] % 1)[:10]:
        assert MODEL.transform(FRAME.iloc[[index]]).equals(whole.iloc[[index]])


def test_the_coin_is_fair_and_follows_the_seed():
    row = MODEL.transform(FRAME).query("0.05 < fair_probability < 0.95").iloc[0]
    rows = pd.DataFrame({"id": range(20_000), "score": row["score"], "group": row["group"]})
    first, second = (
        MODEL.with_settings(seed=seed).transform(rows)["fair_decision"] for seed in (0, 1)
    )
    assert first.mean() == pytest.approx(row["fair_probability"], abs=0.012)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03


@pytest.mark.parametrize(
    "convert",
    [
        lambda f: f.convert_dtypes(),
        lambda f: f.astype({"group": "category", "id": "category", "label": "category"}),
        lambda f: f.astype(object),
        lambda f: f.assign(score=[np.array([1 - s, s]) for s in f["score"]]),
    ],
    ids=["nullable", "categorical", "object", "two-class probabilities"],
)
def test_pandas_types(convert):
    frame = convert(FRAME)
    result = local.fit_thresholds(frame, group_cols=["group"], id_cols=["id"]).transform(frame)
    assert result["fair_decision"].equals(MODEL.transform(FRAME)["fair_decision"])


def test_mistakes_are_named():
    with pytest.raises(FairRankError, match="Did you mean 'group_cols'"):
        local.fit_xorder(FRAME, groupCols=["group"])
    with pytest.raises(FairRankError, match="fixed once a model is fitted"):
        MODEL.with_settings(constraint="none")
    with pytest.raises(FairRankError, match="pandas DataFrame"):
        MODEL.transform(FRAME.to_dict())
