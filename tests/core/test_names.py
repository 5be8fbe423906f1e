"""What a wrong name is told."""

import pytest

from spark_fairrank import FairRankError, local
from spark_fairrank.core.names import SETTINGS_OF, advice_on
from spark_fairrank.figures import EVERY_FIGURE, FIGURES
from spark_fairrank.methods.thresholds.settings import HELD_RATES


@pytest.mark.parametrize(
    "name, known, meant",
    [
        ("predictive_parity", FIGURES, "precision_gap"),
        ("fnr_gap", FIGURES, "tpr_gap"),
        ("specificity_difference", FIGURES, "fpr_gap"),
        ("falseNegativeRateRatio", FIGURES, "fnr_ratio"),
        ("disparate impact", FIGURES, "impact_ratio"),
        ("detection_rate_gap", FIGURES, "tpr_gap"),
        ("trp_gap", FIGURES, "tpr_gap"),
        ("precison-gap", FIGURES, "precision_gap"),
        ("true_positive_rate_parity", HELD_RATES, "equal_opportunity"),
        ("statistical_parity", HELD_RATES, "demographic_parity"),
        ("equalised_odds", HELD_RATES, "equalized_odds"),
        ("sensitive_features", SETTINGS_OF["audit"], "group_cols"),
        ("lable", SETTINGS_OF["audit"], "label_col"),
        ("--min-recall", ["--min-tpr", "--min-impact-ratio"], "--min-tpr"),
        ("group_cols", ["groupCols", "scoreCol"], "groupCols"),
    ],
)
def test_another_name_or_a_slip_gets_ours(name, known, meant):
    assert advice_on(name, known) == f"Did you mean {meant!r}?"


@pytest.mark.parametrize(
    "name",
    [
        "tpx_gap",
        "frp_gap",
        "npv_ratio",
        "tnr_ratio",
        "fdr_ratio",
        "lowest_fpr",
        "auc_ratio",
        "auprc_gap",
        "pauc_gap",
        "max_fnr",
        "accuracy",
    ],
)
def test_a_criterion_that_we_lack_gets_no_other(name):
    assert advice_on(name, FIGURES).startswith("Choose from")


@pytest.mark.parametrize("name", ["unfavorable_label", "unprivileged_groups", "account_col"])
def test_a_setting_that_we_lack_gets_no_other(name):
    assert advice_on(name, SETTINGS_OF["audit"]).startswith("Choose from")


def test_no_name_of_ours_is_taken_for_a_slip_of_another():
    for name in EVERY_FIGURE.keys() - {"auc", "error_rate", "selection_rate", "ks_gap"}:
        assert "Did you mean" not in advice_on(name, EVERY_FIGURE.keys() - {name}), name
    for name in HELD_RATES:
        assert "Did you mean" not in advice_on(name, HELD_RATES.keys() - {name}), name


def test_the_calls_say_where_a_name_belongs():
    with pytest.raises(FairRankError, match="calls that 'precision_gap', which is not offered"):
        local.fit_thresholds({}, group_cols="g", constraint="predictive_parity")
    with pytest.raises(FairRankError, match=r"It is a setting of audit, .*disparity"):
        local.alternatives({"a": [1]}, segment_cols="s")
