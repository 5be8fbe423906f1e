"""The checks that a method inherits by being registered."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import spark_fairrank
from spark_fairrank import FairRankError, local
from spark_fairrank.core.declarations import camel_case
from spark_fairrank.local.fitting import fit_method
from spark_fairrank.methods.registry import METHODS
from tests import naive
from tests.methods import third_method

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

COMMON = {"group_cols": ["group"], "id_cols": ["id"]}
# Smoothing goes by rows, so only the other solvers treat a weight exactly as copies.
UNSMOOTHED = {"xorder": {"solver": "hull"}}
ROWS = naive.scored_rows(900, ["x' OR 1=1 --", "<b>é"], decimals=2, weighted=True)


@pytest.fixture(params=[*METHODS, "centre"])
def method(request, monkeypatch):
    if request.param not in METHODS:
        monkeypatch.setitem(METHODS, "centre", third_method.CentreMethod())
        for stage in (third_method.Centre, third_method.CentreModel):
            monkeypatch.setattr(spark_fairrank, stage.__name__, stage, raising=False)
    return request.param


def fit(method, rows=ROWS, **settings):
    return fit_method(rows, method, COMMON | settings)


def stage(method, **settings):
    params = {camel_case(name): value for name, value in (COMMON | settings).items()}
    return getattr(spark_fairrank, METHODS[method].stage)(**params)


def outputs(model, rows=ROWS):
    return model.transform(rows).drop(columns=list(rows))


def test_row_order_changes_nothing(method):
    rows = ROWS.assign(weight=np.random.default_rng(0).random(len(ROWS)) + 0.1)
    shuffled = rows.sample(frac=1, random_state=0)
    first, second = (fit(method, each, weight_col="weight") for each in (rows, shuffled))
    assert first.to_json() == second.to_json()


def test_weights_count_as_copies_and_their_scale_changes_nothing(method):
    settings = UNSMOOTHED.get(method, {})
    # Copies are more rows, which earn a group more of a curve of its own. With enough rows, the
    # two differ no more than that: tests/methods/test_calibration.py.
    like = ROWS, {"weight_col": "weight"}
    if method != "calibration":
        like = ROWS.loc[ROWS.index.repeat(ROWS["weight"])], settings
    copies = outputs(fit(method, like[0], **like[1]))
    for scale in (1, 2.0**-30, 2.0**-7, 2.0**12, 2.0**40):
        rows = ROWS.assign(weight=ROWS["weight"] * scale)
        assert outputs(fit(method, rows, weight_col="weight", **settings)).equals(copies)


def test_awkward_values(method):
    model = fit(method, handle_invalid="null")
    scores = [-1e300, -5, 0, 0.3, 0.3, 1, 900, 1e300]
    known = ROWS["group"][0]
    rising = outputs(model, pd.DataFrame({"id": 1, "score": scores, "group": known})).iloc[:, 0]
    assert np.isfinite(rising).all() and rising.is_monotonic_increasing and rising[3] == rising[4]

    bad = {
        "id": 1,
        "score": [np.nan, np.inf, "n/a", 0.5, 0.5],
        "group": [known] * 3 + ["new", None],
    }
    assert outputs(model, pd.DataFrame(bad)).isna().all(axis=None)
    for row in range(5):
        with pytest.raises(FairRankError, match="handleInvalid"):
            model.with_settings(handle_invalid="error").transform(pd.DataFrame(bad)[row : row + 1])
    assert list(outputs(model, ROWS[:0])) == list(outputs(model))
    for rows in (ROWS[:0], ROWS.assign(group="one")):
        with pytest.raises(FairRankError):
            fit(method, rows)


def test_low_scores_mirror_high_ones(method):
    high = local.audit(ROWS, model=fit(method))
    mirrored = ROWS.assign(score=-ROWS["score"])
    low = local.audit(mirrored, model=fit(method, mirrored, score_direction="low"))
    gap = METHODS[method].gap(METHODS[method].settings(**COMMON))
    assert low.figures[gap]["value"] == pytest.approx(high.figures[gap]["value"], abs=0.002)


def test_a_saved_or_pickled_model_is_the_same_model(method):
    model = fit(method)
    # A model that tosses coins also records how its ids were spelt.
    version = 4 if model._fitted.tosses_coins else METHODS[method].settings.since
    assert json.loads(model.to_json())["format_version"] == version
    for restored in (local.loads(model.to_json()), pickle.loads(pickle.dumps(model))):
        assert restored.to_json() == model.to_json()
        assert (restored.to_text(), restored.explain()) == (model.to_text(), model.explain())
        assert outputs(restored).equals(outputs(model))


def test_it_has_a_frontier_an_audit_and_a_report(method):
    if METHODS[method].has_frontier:
        points = local.frontier(ROWS, method, tolerances=[0, 0.05], **COMMON)
        assert {"tolerance", "gap", METHODS[method].cost.name} <= set(points) and len(points) == 2
    else:
        with pytest.raises(FairRankError, match=f"{METHODS[method].stage} has no tolerance"):
            local.frontier(ROWS, method, **COMMON)
    result = pickle.loads(pickle.dumps(local.audit(ROWS, model=fit(method))))
    document, page = json.loads(result.to_json()), result.to_html()
    gap = METHODS[method].gap(METHODS[method].settings(**COMMON))
    assert document["figures"][gap]["value"] < document["before"]["figures"][gap]["value"]
    assert f"{METHODS[method].stage} model" in page and "The adjustment lowers" in page
    assert "<b>" not in page


def test_spark_gives_what_local_gives_under_any_partitioning(spark, method, tmp_path):
    expected = fit(method, weight_col="weight", sample_size=500)
    ROWS.to_parquet(tmp_path / "rows.parquet")
    frame = spark.read.parquet(str(tmp_path / "rows.parquet"))
    estimator = stage(method, weight_col="weight", sample_size=500)
    model = estimator.fit(frame.repartition(5, "score"))
    assert model.to_json() == estimator.fit(frame).to_json() == expected.to_json()

    model.save(str(tmp_path / "stage"))
    model = type(model).load(str(tmp_path / "stage"))
    frame.createOrReplaceTempView("scores")
    results = [model.copy().setEngine(engine).transform(frame) for engine in ("pandas", "native")]
    for result in (*results, spark.sql(model.to_sql())):
        found = result.orderBy("id").toPandas()
        assert found.to_dict("list") == expected.transform(ROWS).to_dict("list")
