import json

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from sklearn.metrics import precision_score, roc_auc_score

from spark_fairrank import FairRankError, FairRankWarning, local
from tests import naive


def audit(frame, **settings):
    return local.audit(frame, group_cols=["group"], **settings)


@pytest.mark.parametrize("seed", range(4))
def test_figures_match_scikit_learn_and_fairlearn(seed):
    frame = naive.scored_rows(900, "ABCD", seed, decimals=1)
    frame = frame.assign(w=np.random.default_rng(seed).random(900) * 3, d=frame["score"] >= 0.6)
    y, d, weighted = frame["label"], frame["d"] * 1, {"sample_weight": frame["w"]}
    by_group = {"sensitive_features": frame["group"]}
    functions = {
        "selection_rate": fair.selection_rate,
        "tpr": fair.true_positive_rate,
        "fpr": fair.false_positive_rate,
        "precision": precision_score,
    }
    expected = fair.MetricFrame(
        metrics=functions,
        y_true=y,
        y_pred=d,
        sample_params=dict.fromkeys(functions, weighted),
        **by_group,
    ).by_group
    overall = naive.ranking(frame, weight="w") | {
        "auc": roc_auc_score(y, frame["score"], **weighted),
        "equalized_odds_gap": fair.equalized_odds_difference(y, d, **by_group, **weighted),
        "selection_rate_gap": fair.demographic_parity_difference(y, d, **by_group, **weighted),
        "impact_ratio": fair.demographic_parity_ratio(y, d, **by_group, **weighted),
        "error_rate": np.average(y != d, weights=frame["w"]),
    }
    for source in ({"decision_col": "d"}, {"probability_col": "d"}, {"threshold": 0.6}):
        result = audit(frame, weight_col="w", **source)
        assert {name: result.figures[name]["value"] for name in overall} == pytest.approx(overall)
        assert result.to_pandas()[list(functions)].to_numpy() == pytest.approx(expected.to_numpy())


def test_median_share_and_calibration():
    frame = naive.scored_rows(1001)
    table = audit(frame.assign(score=frame["score"] / 2)).to_pandas()
    above = (frame["score"] > frame["score"].median()).groupby(frame["group"]).mean()
    assert table["above_median"].tolist() == pytest.approx(above.tolist())
    halved = (frame["label"] - frame["score"] / 2).groupby(frame["group"]).mean()
    assert table["calibration_error"].tolist() == pytest.approx(halved.tolist(), abs=0.01)


def test_scaling_the_weights_changes_no_interval():
    frame = naive.scored_rows(weighted=True)
    first, second = (
        pd.DataFrame(
            audit(
                frame.assign(weight=frame["weight"] * k), weight_col="weight", threshold=0.5
            ).figures
        )
        for k in (1, 1000)
    )
    assert first.to_numpy() == pytest.approx(second.to_numpy())


def test_undefined_figures_are_never_zero():
    frame = naive.scored_rows().assign(label=lambda f: f["label"] * (f["group"] == "A"))
    result = audit(frame, threshold=2)
    document = json.loads(result.to_json())
    assert result.xauc_gap is None and document["xauc"][1] == [None, None]
    assert [
        document["groups"][1][name]["value"] for name in ("tpr", "precision", "impact_ratio")
    ] == [None] * 3
    assert document["groups"][1]["fpr"]["value"] == 0
    assert "undefined" in result.to_text()
    assert result.gate({"xauc_gap": 0.99}).exit_status == 4


def test_rows_with_no_group_are_counted_and_in_no_gap():
    frame = naive.scored_rows(900, "ABC")
    result = audit(frame.assign(group=frame["group"].where(frame["group"] != "C"))).to_dict()
    assert (
        result["unknown_group_rows"] == result["groups"][0]["rows"] == (frame["group"] == "C").sum()
    )
    assert result["xauc_gap"] == pytest.approx(
        naive.ranking(frame[frame["group"] != "C"])["xauc_gap"]
    )
    assert result["auc"] == pytest.approx(naive.ranking(frame)["auc"])


def test_without_labels_it_gives_what_needs_none():
    frame = naive.scored_rows()
    with pytest.warns(FairRankWarning, match="no column 'label'"):
        result = audit(frame.drop(columns="label"), threshold=0.5)
    assert result.auc is None and "tpr_gap" not in result.figures
    assert result.figures["impact_ratio"] == audit(frame, threshold=0.5).figures["impact_ratio"]
    with pytest.raises(FairRankError, match="Did you mean 'label'"):
        audit(frame, label_col="lable")


@pytest.mark.parametrize("sign, direction", [(1, "high"), (-1, "low")])
def test_a_model_is_audited_as_its_transform_would_be(sign, direction):
    old, new = (
        naive.scored_rows(3000, seed=s).assign(score=lambda f: sign * f["score"]) for s in (0, 1)
    )
    common = {"group_cols": ["group"], "score_direction": direction}
    ranker = local.fit_xorder(old, **common)
    decider = local.fit_thresholds(old, id_cols=["id"], **common)
    out = decider.transform(ranker.transform(new))

    ranked = local.audit(new, model=ranker, threshold=sign * 0.5).to_dict()
    direct = local.audit(out, score_col="fair_score", threshold=sign * 0.5, **common).to_dict()
    assert ranked["groups"] == direct["groups"]
    assert ranked["model"]["cost"]["cost"] == pytest.approx(
        local.audit(new, **common).auc - direct["auc"]
    )
    gains = (sign * (out["fair_score"] - out["score"]) > 0).groupby(out["group"]).mean()
    assert [group["gain"] for group in ranked["model"]["groups"]] == pytest.approx(gains.tolist())

    decided = local.audit(new, model=decider).to_dict()
    expected = naive.outcomes(new, out["fair_probability"])
    assert decided["figures"]["tpr_gap"]["value"] == pytest.approx(expected["tpr"])
    assert decided["figures"]["coin_share"]["value"] == pytest.approx(expected["coin"])
    assert decided["model"]["cost"]["after"] == pytest.approx(expected["loss"])
    blind = sign * new["score"] >= sign * decided["model"]["group_blind"]["threshold"]
    assert decided["model"]["group_blind"]["loss"] == pytest.approx(
        naive.outcomes(new, blind)["loss"]
    )
    assert len(decided["frontier"]) > 5
    for group in decided["model"]["groups"]:
        rows, bands = out[out["group"] == group["name"]], group["bands"]
        chances = np.array(bands["chances"])[np.searchsorted(bands["cuts"], rows["score"])]
        assert chances.tolist() == rows["fair_probability"].tolist()
    assert local.audit(new.assign(group=None), model=decider).to_dict()["frontier"] is None


def test_drift_is_zero_on_the_calibration_data_and_shows_a_shift():
    frame = naive.scored_rows(4000, decimals=2)
    model = local.fit_thresholds(frame, group_cols=["group"])
    same = local.audit(frame, model=model).figures
    assert (same["score_drift"]["value"], same["share_drift"]["value"]) == pytest.approx(
        (0, 0), abs=1e-9
    )
    moved = frame.assign(score=frame["score"] ** np.where(frame["group"] == "B", 2, 1))
    moved = moved[(moved["group"] == "B") | (moved["id"] % 2 == 0)]
    a, b = local.audit(moved, model=model).to_dict()["model"]["groups"]
    assert a["score_drift"] < 0.04 and b["score_drift"] > 0.2
    assert b["share_change"] == pytest.approx(1 / 6, abs=0.02)


def test_the_gate_judges_the_whole_interval():
    result = audit(naive.scored_rows(2000))
    gap, auc = result.figures["xauc_gap"], result.figures["auc"]
    limits = (gap["high"], gap["value"], gap["low"] - 1e-6)
    assert [result.gate({"xauc_gap": limit}).exit_status for limit in limits] == [0, 4, 3]
    limits = (auc["low"], auc["value"], auc["high"] + 1e-6)
    assert [result.gate(fail_below={"auc": limit}).exit_status for limit in limits] == [0, 4, 3]
    assert result.gate({"xauc_gap": gap["value"]}, {"auc": 1}).verdict == "fail"
    with pytest.raises(FairRankError, match="Did you mean 'xauc_gap'"):
        result.gate({"xauc-gap": 0.1})
    with pytest.raises(FairRankError, match="needs labels and decisions"):
        result.gate({"tpr_gap": 0.1})
