"""The rates of the confusion matrix and the AUC gap: their values, intervals and gates."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from scipy.stats import binom, norm
from sklearn import metrics

from spark_fairrank import local
from spark_fairrank.figures import FIGURES
from tests import naive

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

ORACLES = {
    "tpr": metrics.recall_score,
    "fpr": fair.false_positive_rate,
    "fnr": fair.false_negative_rate,
    "precision": metrics.precision_score,
    "npv": partial(metrics.precision_score, pos_label=0),
    "error_rate": metrics.zero_one_loss,
}


def figures_from(rates):
    """``rates`` has a row for each group."""
    low, high = rates.min(), rates.max()
    gaps = {f"{n}_gap": high[n] - low[n] for n in ("precision", "npv", "error_rate", "auc")}
    ratios = {f"{n}_ratio": low[n] / high[n] for n in ("tpr", "fpr", "fnr", "precision", "adverse")}
    worst = {"lowest_tpr": low["tpr"], "lowest_precision": low["precision"]}
    return gaps | ratios | worst | {"highest_fpr": high["fpr"]}


def by_the_oracles(frame, weight):
    rates = fair.MetricFrame(
        metrics=ORACLES,
        y_true=frame["label"],
        y_pred=frame["d"],
        sensitive_features=frame["group"],
        sample_params={name: {"sample_weight": weight} for name in ORACLES},
    ).by_group
    for group, own in frame.groupby("group"):
        w = weight[own.index]
        rates.loc[group, "auc"] = metrics.roc_auc_score(own["label"], own["score"], sample_weight=w)
        rates.loc[group, "adverse"] = 1 - np.average(own["d"], weights=w)
    return rates


def scored(seed=0):
    frame, rng = naive.scored_rows(1500, "ABC", seed, decimals=2), np.random.default_rng(seed)
    more = {"w": 3 * rng.random(1500), "n": rng.integers(1, 5, 1500), "person": frame["id"] // 3}
    return frame.assign(d=(frame["score"] >= 0.55) * 1, **more)


def values(figures, names):
    return {name: figures[name]["value"] for name in names}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("source", [{"decision_col": "d"}, {"threshold": 0.55}])
def test_each_figure_is_that_of_fairlearn_or_scikit_learn(seed, source):
    frame = scored(seed)
    settings = {"group_cols": "group", "weight_col": "w", "count_col": "n", **source}
    rates = by_the_oracles(frame, frame["w"] * frame["n"])
    result, expected = local.audit(frame, cluster_cols="person", **settings), figures_from(rates)
    assert values(result.figures, expected) == pytest.approx(expected)
    assert result.to_pandas()[list(ORACLES)].to_numpy() == pytest.approx(rates[list(ORACLES)])
    flagged = local.audit(frame, adverse=True, **settings).figures["adverse_ratio"]
    selected = 1 - rates["adverse"]
    assert flagged["value"] == pytest.approx(selected.min() / selected.max())


def test_spark_and_its_evaluator_give_the_same(spark):
    from spark_fairrank import FairnessEvaluator, audit

    frame = scored()
    rows, expected = spark.createDataFrame(frame), figures_from(by_the_oracles(frame, frame["w"]))
    settings = {"groupCols": ["group"], "weightCol": "w", "scoreCol": "score", "decisionCol": "d"}
    assert values(audit(rows, **settings).figures, expected) == pytest.approx(expected)
    for name, is_larger_better in (("fnr_ratio", True), ("highest_fpr", False)):
        evaluator = FairnessEvaluator(metricName=name, **settings)
        assert evaluator.evaluate(rows) == pytest.approx(expected[name])
        assert evaluator.isLargerBetter() is is_larger_better


def test_a_model_with_a_coin_has_the_rates_of_its_chances():
    frame = scored()
    model = local.fit_thresholds(frame, group_cols="group")
    chance = model.transform(frame)["fair_probability"]
    both = pd.concat([frame.assign(d=1, w=chance), frame.assign(d=0, w=1 - chance)]).reset_index()
    expected = figures_from(by_the_oracles(both, both["w"]))
    assert values(local.audit(frame, model=model).figures, expected) == pytest.approx(expected)


def population(rng, rows, strengths, shifts, copies=1, weighted=False):
    """With ``copies``, a person's rows share a label and most of their noise."""
    person = np.arange(rows) // copies
    group, label = rng.integers(len(shifts), size=rows)[person], (rng.random(rows) < 0.4)[person]
    noise = 0.9 * rng.normal(size=rows)[person] + np.sqrt(0.19) * rng.normal(size=rows)
    columns = {"group": group, "label": label, "person": person + rng.integers(10**9)}
    columns |= {"day": rng.integers(8, size=rows), "w": rng.lognormal(0, 0.6 * weighted, rows)}
    score = label * np.take(strengths, group) + np.take(shifts, group) + noise
    return pd.DataFrame(columns | {"score": score})


def truth(strengths, shifts):
    tpr, fpr = norm.sf(0.5 - np.add(strengths, shifts)), norm.sf(0.5 - np.array(shifts))
    selected = 0.4 * tpr + 0.6 * fpr
    rates = {"tpr": tpr, "fpr": fpr, "fnr": 1 - tpr, "precision": 0.4 * tpr / selected}
    rates |= {"npv": 0.6 * (1 - fpr) / (1 - selected), "error_rate": 0.4 * (1 - tpr) + 0.6 * fpr}
    rates |= {"auc": norm.cdf(np.array(strengths) / np.sqrt(2)), "adverse": 1 - selected}
    return figures_from(pd.DataFrame(rates))


def of_gate(result, names, **terms):
    above = {name: 0.5 for name in names if not FIGURES[name].higher_is_better}
    gate = result.gate(above, dict.fromkeys(names - above.keys(), 0.001), **terms)
    limits = (limit for limit in gate._limits if not limit.segment)
    return {limit.name: vars(limit.found) for limit in limits}


@pytest.mark.integration
@pytest.mark.parametrize(
    "strengths, shifts, rows, kind",
    [
        ([1, 1], [0, 0], 1000, ""),
        ([1.4, 0.8], [0, 0.4], 150, ""),
        ([1] * 5, [0] * 5, 1500, "weights"),
        ([1.4, 1, 0.6], [0, 0.1, -0.5], 3000, "clusters"),
        ([1.4, 0.8], [0, 0.4], 1500, "together"),
        ([1.4, 0.8], [0, 0.4], 3000, "together clusters weights"),
    ],
)
def test_intervals_cover_the_truth(strengths, shifts, rows, kind):
    rng, true, runs = np.random.default_rng(0), truth(strengths, shifts), []
    settings = {"group_cols": "group", "threshold": 0.5, "adverse": False}
    settings |= {"weight_col": "w"} if "weights" in kind else {}
    settings |= {"cluster_cols": "person"} if "clusters" in kind else {}
    for _ in range(400):
        copies = 5 if "clusters" in kind else 1
        frame = population(rng, rows, strengths, shifts, copies, "weights" in kind)
        if "together" in kind:
            study = local.audit(frame, segment_cols="day", **settings)._results.review.study
            runs.append({name: vars(study.together.figures[name]) for name in true})
        else:
            runs.append(local.audit(frame, **settings).figures)
    for name, value in true.items():
        found = pd.DataFrame([run[name] for run in runs])
        covered = ((found["low"] <= value + 1e-12) & (value - 1e-12 <= found["high"])).sum()
        assert binom.cdf(covered, len(runs), 0.93) > 0.05, (name, covered)
        error = np.sqrt(np.mean((found["value"] - value) ** 2))
        assert np.mean(found["high"] - found["low"]) <= 6 * error, name


def test_one_segment_together_is_the_plain_audit_and_a_mix_of_segments_is_no_gap():
    frame, names = scored().assign(day=1), set(truth([1], [0]))
    settings = {"group_cols": "group", "threshold": 0.55, "adverse": False}
    found = of_gate(local.audit(frame, segment_cols="day", **settings), names, segments="together")
    plain = local.audit(frame, **settings).figures
    for name in names:
        assert found[name] == pytest.approx(plain[name], abs=0.004), name
    # The score is sharp in one product and weak in the other, and the groups differ in their mix.
    rng = np.random.default_rng(0)
    mixed = population(rng, 200_000, [2.5, 0.5], [-0.7, 0.3]).rename(columns={"group": "product"})
    mixed["group"] = rng.random(len(mixed)) < 0.2 + 0.6 * mixed["product"]
    result = local.audit(mixed, group_cols="group", threshold=0.5, segment_cols="product")
    limits = dict.fromkeys(["precision_gap", "npv_gap", "error_rate_gap", "auc_gap"], 0.03)
    assert all(result.figures[name]["low"] > 0.1 for name in limits)
    assert result.gate(limits, {"precision_ratio": 0.95}, segments="together").passed


def test_a_floor_names_its_group_and_sees_a_small_one():
    frame = population(np.random.default_rng(0), 30_000, [2, 2, 1], [0, 0, 0])
    result = local.audit(frame, group_cols="group", threshold=0.5)
    gate = result.gate(fail_below={"lowest_tpr": 0.8})
    [limit] = result.to_dict(gate=gate)["gate"]["limits"]
    assert limit["verdict"] == "fail" and limit["group"] == "2"
    assert f"{limit['value']:.1%} of the positives of '2' are selected" in str(gate)
    assert "of the positives of “2” are selected" in result.to_html(gate=gate)
    assert "lowest_tpr" in result.to_text(gate=gate) and "lowest_tpr" not in result.to_text()
    assert result.gate(fail_below={"lowest_tpr": 0.65}).passed
    few = frame[(frame["group"] < 2) | (frame.index < 330)]
    small = local.audit(few, group_cols="group", threshold=0.5)
    for limits in ({"lowest_tpr": 0.75}, {"fnr_ratio": 0.3}):
        gate = small.gate(fail_below=limits, min_group_share=0.02)
        assert not gate.passed and "small_group_harmed" in str(gate)


def test_a_lender_can_gate_precision_without_the_outcomes_of_the_declined():
    frame = population(np.random.default_rng(0), 60_000, [1.5, 1.5], [0, -0.1])
    frame["d"] = frame["score"] >= 0.5
    settings = {"group_cols": "group", "decision_col": "d", "handle_invalid": "null"}

    def gate(labelled, **limits):
        rows = frame.assign(label=frame["label"].where(labelled))
        return local.audit(rows, **settings).gate(limits)

    assert gate(frame["d"], precision_gap=0.05).passed
    assert gate(frame["d"], precision_gap=0.001).verdict == "fail"
    for name in ("npv_gap", "error_rate_gap", "auc_gap"):
        assert gate(frame["d"], **{name: 0.5}).verdict == "too little data"
    assert gate(frame["d"] & (frame.index % 5 > 0), precision_gap=0.05).passed
    assert local.audit(frame[frame["d"]], **settings).gate({"precision_gap": 0.05}).passed
    for labelled in (frame["score"] >= 0.6, frame["d"] & ((frame["group"] == 0) | frame["label"])):
        assert "selected_lack_labels" in str(gate(labelled, precision_gap=0.5))
        assert not gate(labelled, precision_gap=0.5).passed


def test_precision_cannot_pass_for_rows_that_were_declined_before():
    frame = population(np.random.default_rng(0), 60_000, [1.5, 1.5], [0, -0.1])
    approved, settings = frame["score"] >= 0.5, {"group_cols": "group", "handle_invalid": "null"}
    for fill, code in ((np.nan, "selected_lack_labels"), (0, "labels_follow_decision")):
        rows = frame.assign(label=(frame["label"] * 1).where(approved, fill))
        gate = local.audit(rows, threshold=0.42, **settings).gate({"precision_gap": 0.5})
        assert not gate.passed and code in str(gate)
    rows = frame.assign(label=frame["label"] | ~approved)
    gate = local.audit(rows, threshold=0.5, **settings).gate({"npv_gap": 0.5})
    assert not gate.passed and "labels_follow_decision" in str(gate)


def test_a_floor_cannot_pass_on_one_group():
    result = local.audit(scored().query("group == 'A'"), group_cols="group", threshold=0.55)
    assert result.gate(fail_below={"lowest_tpr": 0.1}).verdict == "too little data"


def test_labels_that_copy_the_decision_pass_no_gate():
    frame = scored().assign(label=lambda own: own["d"])
    result = local.audit(frame, group_cols="group", decision_col="d")
    for name in ("precision_gap", "npv_gap", "error_rate_gap", "highest_fpr"):
        assert "labels_follow_decision" in str(result.gate({name: 0.1})), name
    for name in ("tpr_ratio", "lowest_tpr", "lowest_precision", "precision_ratio"):
        assert "labels_follow_decision" in str(result.gate(fail_below={name: 0.8})), name


def test_only_a_figure_of_who_is_flagged_lifts_the_doubt_of_a_rare_adverse_decision():
    frame = population(np.random.default_rng(0), 100_000, [1, 1], [-2.6, -2])
    result = local.audit(frame, group_cols="group", threshold=0.5, adverse=True)
    ratio = {"impact_ratio": 0.8}
    assert "adverse_hides_gap" in str(result.gate({"npv_gap": 0.03}, ratio))
    assert result.gate(fail_below=ratio | {"adverse_ratio": 0.8}).verdict == "fail"
    assert result.gate(fail_below=ratio | {"adverse_ratio": 0.1}).passed
