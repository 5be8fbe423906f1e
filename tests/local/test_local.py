import numpy as np
import pandas as pd
import pytest

from spark_fairrank import FairRankError, FairRankWarning, local
from tests import naive

FRAME = naive.scored_rows()
MODEL = local.fit_thresholds(FRAME, group_cols=["group"], id_cols=["id"])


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


def test_bands_from_cut_are_groups_and_other_objects_are_refused():
    banded = FRAME.assign(group=pd.cut(FRAME["id"], [-1, 299, 599]))
    assert list(local.audit(banded, group_cols=["group"]).to_pandas()["group"]) == [
        "(-1, 299]",
        "(299, 599]",
    ]
    with pytest.raises(FairRankError, match="of type bytes"):
        local.audit(FRAME.assign(group=FRAME["group"].map(str.encode)), group_cols=["group"])


def test_text_without_a_path_and_a_file_with_one(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    result = local.audit(FRAME, model=MODEL)
    for save in (result.to_html, result.to_json, MODEL.to_json):
        save("~/saved")
        assert (tmp_path / "saved").read_text(encoding="utf-8") == save()
    assert local.load("~/saved").settings == local.loads(MODEL.to_json()).settings


def test_a_sample_is_not_biased_by_scores_from_the_same_seed():
    score = np.random.default_rng(0).random(20_000)
    label = np.random.default_rng(1).random(20_000) < score
    frame = pd.DataFrame({"score": score, "label": label, "group": np.arange(20_000) % 2})
    model = local.fit_xorder(frame, group_cols=["group"], sample_size=2000, tolerance=1)
    assert model.summary["before"]["auc"] == pytest.approx(5 / 6, abs=0.03)


def test_rows_that_share_an_id_are_sampled_together():
    frame = naive.scored_rows(20_000)
    settings = {"group_cols": ["group"], "id_cols": ["id"], "sample_size": 4000, "tolerance": 1}
    model = local.fit_xorder(frame.assign(id=frame["id"] % 8), **settings)
    assert model.summary["before"]["auc"] == pytest.approx(naive.ranking(frame)["auc"], abs=0.02)
    with pytest.raises(FairRankError, match="too few distinct values"):
        local.fit_xorder(frame.assign(id=1), **settings)


def test_scores_at_the_ends_of_the_floats():
    frame = naive.scored_rows(4000)
    tiny = frame.assign(score=10.0 ** (-323 * (1 - frame["score"].rank(pct=True))))
    adjusted = local.fit_xorder(tiny, group_cols=["group"]).transform(tiny)
    assert naive.ranking(adjusted.assign(score=adjusted["fair_score"]))["xauc_gap"] < 0.002
    frame.loc[0, "score"] = np.finfo(float).max
    with pytest.raises(FairRankError, match="Clip the scores"):
        local.fit_xorder(frame, group_cols=["group"])


def test_one_small_group_has_nothing_to_pool_with():
    with pytest.warns(FairRankWarning, match="fitted alone"):
        local.fit_thresholds(naive.scored_rows(600, "AAB"), group_cols=["group"], pool_below=300)
