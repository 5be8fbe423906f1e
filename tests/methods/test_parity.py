"""ScoreParity, and the gaps at any threshold that it closes."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp, norm

from spark_fairrank import FairRankError, FairRankWarning, local
from tests import naive

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BY_GROUP = {"group_cols": ["group"]}
FIGURES = {"all": "ks_gap", "positives": "positives_ks_gap", "negatives": "negatives_ks_gap"}


def ks(rows, score="score", among="all", group="group"):
    if among != "all":
        rows = rows[rows["label"] == (among == "positives")]
    parts = [part[score] for _, part in rows.groupby(group)]
    return max(ks_2samp(a, b, method="asymp").statistic for a, b in combinations(parts, 2))


def shifted(rows, shifts, seed=0):
    rng = np.random.default_rng(seed)
    group = np.arange(rows) % len(shifts)
    return pd.DataFrame({"group": group, "score": rng.normal(np.array(shifts)[group])})


@pytest.mark.parametrize("decimals", [1, 9])
def test_the_figures_are_scipys(decimals):
    rows = naive.scored_rows(900, "ABC", decimals=decimals, weighted=True)
    figures = local.audit(rows, weight_col="weight", **BY_GROUP).figures
    copies = rows.loc[rows.index.repeat(rows["weight"])]
    for among, name in FIGURES.items():
        assert figures[name]["value"] == pytest.approx(ks(copies, among=among), abs=1e-12)


@pytest.mark.parametrize("shift, copies", [(0, 1), (0.3, 1), (0.3, 5)])
def test_intervals_cover_the_truth(shift, copies):
    truth, covered = 2 * norm.cdf(shift / 2) - 1, 0
    settings = {"cluster_cols": ["index"]} if copies > 1 else {}
    for seed in range(100):
        rows = shifted(400, [0, shift], seed).reset_index()
        rows = rows.loc[rows.index.repeat(copies)]
        found = local.audit(rows, label_col=None, **BY_GROUP, **settings).figures["ks_gap"]
        covered += found["low"] <= truth <= found["high"]
        assert found["high"] - found["low"] < 0.35
    assert covered >= 92


def test_a_group_without_positives_passes_no_gate():
    rows = naive.scored_rows(3000, "ABC")
    rows.loc[rows["group"] == "C", "label"] = 0
    assert not local.audit(rows, **BY_GROUP).gate({"positives_ks_gap": 0.9}).passed


@pytest.mark.parametrize("among", FIGURES)
@pytest.mark.parametrize("reference", [None, "B"])
def test_the_gap_closes_and_each_order_stays(among, reference):
    rows = naive.scored_rows(9000, "ABC", decimals=9)
    model = local.fit_parity(rows, among=among, reference_group=reference, **BY_GROUP)
    fair = model.transform(rows)
    assert model.summary["after"]["ks_gap"] == pytest.approx(ks(fair, "fair_score", among))
    assert model.summary["after"]["ks_gap"] < 0.005 < model.summary["before"]["ks_gap"]
    ranks = fair.groupby("group")[["score", "fair_score"]].rank()
    assert ranks["score"].equals(ranks["fair_score"]) and fair["fair_score"].between(0, 1).all()
    kept = (fair["score"] == fair["fair_score"]).groupby(fair["group"]).all()
    assert list(kept[kept].index) == ([reference] if reference else [])


def test_a_regression_needs_no_label_and_meets_in_the_middle():
    rows = shifted(40_000, [1000, 1000, 1000, 1004]).assign(label=lambda f: f["score"])
    model = local.fit_parity(rows, **BY_GROUP)
    assert model.to_json() == local.fit_parity(rows.drop(columns="label"), **BY_GROUP).to_json()
    means = model.transform(rows).groupby("group")["fair_score"].mean()
    assert means.to_numpy() == pytest.approx(1001, abs=0.03)
    result = local.audit(rows, model=model, label_col=None)
    assert "The adjustment lowers the KS gap" in result.to_html()
    with pytest.raises(FairRankError, match="labelCol"):
        local.fit_parity(rows.drop(columns="label"), among="positives", **BY_GROUP)


def test_a_tolerance_moves_scores_no_further_than_it_must():
    rows = shifted(30_000, [0, 0.5, 1])
    whole = local.fit_parity(rows, **BY_GROUP).transform(rows)["fair_score"]
    model = local.fit_parity(rows, tolerance=0.1, **BY_GROUP)
    assert 0.098 < ks(model.transform(rows), "fair_score") <= 0.1
    less = rows["score"] + (model.summary["fraction"] - 0.005) * (whole - rows["score"])
    assert ks(rows.assign(score=less)) > 0.1
    loose = local.fit_parity(rows, tolerance=0.5, **BY_GROUP)
    assert loose.transform(rows)["fair_score"].equals(rows["score"])
    points = local.frontier(rows, "parity", tolerances=[0.1], **BY_GROUP)
    assert points["gap"][0] == model.summary["after"]["ks_gap"]


@pytest.mark.parametrize("seed", range(6))
def test_ties_are_reported_and_never_widen_the_gap(seed):
    rows = shifted(2000, [0, seed / 4 + 0.2], seed).round()
    with pytest.warns(FairRankWarning, match="cannot split a tie"):
        model = local.fit_parity(rows, **BY_GROUP)
    fair = model.transform(rows)
    assert ks(fair, "fair_score") <= ks(rows) and not model.summary["tolerance_met"]
    distinct = fair.groupby("group").nunique()
    assert distinct["score"].equals(distinct["fair_score"])


def test_confidence_holds_on_the_population():
    population, broken = shifted(60_000, [0, 1], seed=999), 0
    for seed in range(30):
        model = local.fit_parity(
            shifted(3000, [0, 1], seed), tolerance=0.1, confidence=0.95, **BY_GROUP
        )
        broken += ks(model.transform(population), "fair_score") > 0.1
        assert model.summary["assured"]["tolerance"]["inner"] > 0.04
    assert broken <= 2


def test_segments_and_pooling_without_labels():
    rows = shifted(8000, [0, 1, 3, 0]).assign(day=lambda f: f["group"] // 2)
    rows["group"] %= 2
    model = local.loads(local.fit_parity(rows, segment_cols=["day"], **BY_GROUP).to_json())
    assert all(ks(part, "fair_score") < 0.005 for _, part in model.transform(rows).groupby("day"))
    result = local.audit(rows, model=model, label_col=None, accept="fitted_rows")
    assert result.gate({"ks_gap": 0.05}).passed
    rows.loc[:19, "group"] = [7, 8] * 10
    assert len(local.fit_parity(rows, pool_below=50, **BY_GROUP)._fitted.rules) == 3


def test_a_million_rows_in_twenty_groups():
    rows = shifted(1_000_000, np.linspace(0, 2, 20))
    assert local.fit_parity(rows, **BY_GROUP).summary["after"]["ks_gap"] <= 0.003


@pytest.mark.parametrize("name, group", [("adult", "sex"), ("compas", "group")])
def test_public_data(dataset, name, group):
    fitted, unseen = dataset(name, "calibration"), dataset(name, "test")
    model = local.fit_parity(fitted, group_cols=[group])
    assert ks(model.transform(fitted), "fair_score", group=group) <= 0.005
    sizes = pd.concat([fitted[group].value_counts(), unseen[group].value_counts()])
    noise = 1.63 * np.sqrt((1 / sizes).sum())
    assert ks(model.transform(unseen), "fair_score", group=group) < noise
