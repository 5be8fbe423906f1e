"""A fit on a table of counts is the fit on the rows that it stands for."""

import json

import numpy as np
import pytest

from spark_fairrank import FairRankError, local
from spark_fairrank.methods.registry import METHODS
from tests import naive
from tests.backends import Spark

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

ROWS = naive.scored_rows(30_000, "ABC", decimals=1).assign(
    w=lambda own: 1 + own["id"] % 2, shop=lambda own: own["id"] % 3 == 0
)
COUNTS = ROWS.groupby(["group", "score", "label", "w", "shop"]).size().reset_index(name="n")
NEW = ROWS[:500].assign(score=np.linspace(0, 1, 500))


def output(model):
    return model.transform(NEW).drop(columns=NEW.columns).to_numpy(dtype=float)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("more", [{}, {"weight_col": "w", "segment_cols": "shop"}])
def test_counts_give_the_model_of_their_rows(method, more):
    fit, more = getattr(local, f"fit_{method}"), {"group_cols": "group", **more}
    if method != "calibration":
        more |= {"tolerance": 0.15 if method == "parity" else 0.08, "confidence": 0.9}
    found = fit(COUNTS, count_col="n", sample_size=100, **more)
    assert output(found) == pytest.approx(output(fit(ROWS, **more)), abs=1e-9)
    assert found.summary["rows"] == len(ROWS) and found.summary["sampled_rows"] is None
    assert json.loads(found.to_json())["format_version"] == 4
    assert np.array_equal(output(local.loads(found.to_json())), output(found))


def test_counts_need_no_ids_and_the_audit_takes_counts_or_rows():
    settings = {"group_cols": "group", "id_cols": "id"}
    model = local.fit_thresholds(COUNTS, count_col="n", **settings)
    assert np.array_equal(output(model), output(local.fit_thresholds(ROWS, **settings)))
    of_counts, of_rows = (local.audit(own, model=model).to_dict() for own in (COUNTS, ROWS))
    assert of_counts["rows"] == of_rows["rows"] == len(ROWS)
    assert of_counts["figures"]["tpr_gap"] == pytest.approx(of_rows["figures"]["tpr_gap"], abs=1e-9)


@pytest.mark.parametrize(
    "more, message",
    [
        ({"count_col": "score"}, "not a whole number"),
        ({"weight_col": "n"}, "would count twice"),
        ({"query_cols": "shop"}, "cannot be used with queryCols"),
    ],
)
def test_bad_counts_are_refused(more, message):
    with pytest.raises(FairRankError, match=message):
        local.fit_xorder(COUNTS, **{"group_cols": "group", "count_col": "n"} | more)


def test_spark_fits_counts_and_listed_labels_as_local_does(spark):
    table = COUNTS.assign(label=np.where(COUNTS["label"] == 1, COUNTS["w"], 7))
    kinds = {"group": "string", "score": "double", "label": "int", "n": "bigint"}
    columns = {name: (kind, table[name].tolist()) for name, kind in kinds.items()}
    settings = {"count_col": "n", "positive_label": [1, 2], "id_cols": ["id"]}
    for method in METHODS:
        more = settings | ({"min_tpr": 0.9} if method == "thresholds" else {})
        found = local.loads(Spark(spark).fit(method, columns, **more).to_json())
        expected = getattr(local, f"fit_{method}")(table, group_cols="group", **more)
        assert output(found) == pytest.approx(output(expected), abs=1e-9)
