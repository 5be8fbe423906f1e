"""Drift and the frontier, which compare the audited rows with a fit."""

import numpy as np
import pytest

from spark_fairrank import FairRankWarning, local
from tests import naive


def test_sampling_at_the_fit_is_not_taken_for_drift():
    rows = naive.scored_rows(60_000)
    model = local.fit_thresholds(rows, group_cols=["group"], sample_size=600)
    drift = local.audit(rows, model=model).figures["score_drift"]
    assert drift["low"] == 0 and drift["value"] > 0.02


def test_uneven_weights_are_not_taken_for_drift():
    def rows(seed):
        weights = np.random.default_rng(seed + 100).lognormal(sigma=1.5, size=3000)
        return naive.scored_rows(3000, seed=seed).assign(w=weights)

    alarms = {"score_drift": 0, "share_drift": 0}
    for seed in range(0, 40, 2):
        model = local.fit_thresholds(rows(seed), group_cols=["group"], weight_col="w")
        figures = local.audit(rows(seed + 1), model=model).figures
        alarms = {name: count + (figures[name]["low"] > 0) for name, count in alarms.items()}
    assert max(alarms.values()) <= 2


def test_drift_shows_where_nearly_all_had_the_top_score():
    rows = naive.scored_rows(4000)
    in_a = rows["group"] == "A"
    rows["score"] = (rows["score"] > np.where(in_a, 0.1, 0.5)) * 1
    assert rows.loc[in_a, "score"].mean() > 0.95
    model = local.fit_thresholds(rows, group_cols=["group"], constraint="none")
    moved = rows.assign(score=rows["score"].mask(in_a, 0))
    assert local.audit(moved, model=model).figures["score_drift"]["low"] > 0.9


def test_the_frontier_of_pooled_groups_starts_where_the_fit_is():
    rows = naive.scored_rows(120_000, "ABCDEFGHZZZZZZZZ")
    model = local.fit_thresholds(rows, group_cols=["group"], pool_below=30_000)
    first = local.audit(rows, model=model).to_dict()["frontier"][0]
    assert first["loss"] == pytest.approx(model.summary["after"]["loss"], abs=5e-4)


@pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")
def test_a_report_on_a_figure_that_only_the_model_makes_defined():
    rows = naive.scored_rows(2000)
    rows["score"] = rows["score"].clip(upper=rows["score"].quantile(0.4))
    model = local.fit_xorder(rows, group_cols=["group"])
    result = local.audit(rows, model=model, label_col=None)
    assert result.to_dict()["before"]["figures"]["above_median_ratio"]["value"] is None
    assert "top-half ratio is " in result.to_html()


def test_an_audit_warns_of_one_group_and_of_reversed_scores():
    rows = naive.scored_rows()
    with pytest.warns(FairRankWarning, match="fewer than two groups"):
        assert local.audit(rows.assign(group="A"), group_cols=["group"]).xauc_gap is None
    with pytest.warns(FairRankWarning, match="scoreDirection='low'"):
        local.audit(rows.assign(score=-rows["score"]), group_cols=["group"])
