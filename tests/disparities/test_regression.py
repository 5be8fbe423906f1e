"""A disparity's figures against statsmodels, scipy and the audit."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from spark_fairrank import local
from spark_fairrank.analyses.disparity import regression
from spark_fairrank.analyses.disparity.rowwise import rows as rowwise_rows
from tests.disparities import twins
from tests.disparities.twins import CONTROLS, PROBABILITIES, assert_alike, codes

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

LOANS = twins.loans()
KNOWN = {"group_cols": ["group"], "reference_group": "a"}
GUESSED = {"group_probability_cols": PROBABILITIES, "reference_group": "a"}
WAYS = [(None, None), ("weight", None), (None, "person"), ("weight", "person")]


def assert_equals_statsmodels(result, frame, outcome, members, controls, weight, cluster):
    others = [own for own in result.to_dict()["groups"][1:] if own["key"]]
    for prefix, own in (("", ()), ("linear_", controls)):
        expected = twins.by_statsmodels(frame, outcome, members, own, weight, cluster)
        found = [(g[f"{prefix}difference"]["value"], g[f"{prefix}standard_error"]) for g in others]
        np.testing.assert_allclose(np.transpose(found), expected, rtol=1e-8, atol=1e-11)
    if "odds_ratio" in others[0]:
        expected = twins.odds_ratios(frame, outcome, members, controls, weight, cluster)
        found = [list(group["odds_ratio"].values()) for group in others]
        np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("weight, cluster", WAYS)
@pytest.mark.parametrize("groups", [KNOWN, GUESSED], ids=["known", "probabilities"])
@pytest.mark.parametrize(
    "setting, outcome", [("outcome_col", "price"), ("decision_col", "approved")]
)
def test_coefficients_and_errors_are_those_of_statsmodels(
    setting, outcome, groups, weight, cluster, monkeypatch
):
    # Several chunks, so that sums are merged and a cluster goes on from one to the next.
    monkeypatch.setattr(rowwise_rows, "_CHUNK_NUMBERS", 1)
    frame = twins.loans(7000, seed=1)
    result = local.disparity(
        frame,
        control_cols=CONTROLS,
        weight_col=weight,
        cluster_cols=cluster,
        **groups,
        **{setting: outcome},
    )
    members = (
        pd.get_dummies(frame["group"]) if groups is KNOWN else frame[[*PROBABILITIES.values()]]
    )
    assert_equals_statsmodels(
        result, frame, outcome, members.to_numpy(dtype=float), CONTROLS, weight, cluster
    )


@pytest.mark.parametrize("weight, cluster", WAYS)
def test_on_adult(dataset, weight, cluster):
    adult = dataset("adult")
    adult = adult.assign(person=adult["id"] // 4, race=adult["race"].replace("White", "A"))
    controls = ["score", "sex", "split", "id"]
    result = local.disparity(
        adult,
        decision_col="label",
        group_cols="race",
        control_cols=controls,
        weight_col=weight,
        cluster_cols=cluster,
    )
    members = pd.get_dummies(adult["race"]).to_numpy(dtype=float)
    assert_equals_statsmodels(result, adult, "label", members, controls, weight, cluster)


@pytest.mark.parametrize("weight, cluster", [WAYS[0], WAYS[3]])
def test_the_widest_control_can_be_taken_out_of_the_others(weight, cluster, monkeypatch):
    settings = {"decision_col": "approved", "weight_col": weight, "cluster_cols": cluster, **KNOWN}
    listed = local.disparity(LOANS, control_cols=CONTROLS, **settings).to_dict()
    monkeypatch.setattr(regression, "_MOST_LISTED", 5)
    taken_out = local.disparity(LOANS, control_cols=CONTROLS, **settings).to_dict()
    assert_alike(taken_out["groups"], listed["groups"], 1e-5)
    for model, terms in listed["coefficients"].items():
        kept = [own for own in terms if own["control"] != "branch" and own["kind"] != "intercept"]
        assert_alike(taken_out["coefficients"][model], kept, 1e-5)


def test_both_models_coefficients_are_in_the_controls_own_units():
    result = local.disparity(
        LOANS, decision_col="approved", control_cols=["ltv", "income", "insured"], **KNOWN
    )
    columns = pd.DataFrame(
        {
            "intercept": 1.0,
            "ltv": LOANS["ltv"],
            "income": LOANS["income"].fillna(0),
            "no income": LOANS["income"].isna(),
            "insured": LOANS["insured"],
            **{group: LOANS["group"] == group for group in "bcd"},
        }
    ).astype(float)
    fits = {
        "linear": sm.OLS(LOANS["approved"], columns).fit(cov_type="HC1"),
        "logistic": sm.Logit(LOANS["approved"], columns).fit(disp=False),
    }
    for model, terms in result.to_dict()["coefficients"].items():
        assert [(own["kind"], own["control"], own["category"]) for own in terms] == [
            ("intercept", None, None),
            ("number", "ltv", None),
            ("number", "income", None),
            ("missing", "income", None),
            ("category", "insured", "true"),
            *(("group", None, group) for group in "bcd"),
        ]
        found = [(own["value"], own["standard_error"]) for own in terms]
        np.testing.assert_allclose(np.transpose(found), [fits[model].params, fits[model].bse], 1e-5)


def test_a_rare_categorys_coefficient_is_not_listed():
    rows = LOANS.assign(job=["chief", *["clerk"] * 11, *["teller"] * (len(LOANS) - 12)])
    result = local.disparity(rows, outcome_col="price", control_cols="job", **KNOWN)
    assert all(
        "clerk" in own and "chief" not in own for own in (result.to_json(), result.to_html())
    )


def test_an_odds_ratio_that_runs_off_to_infinity_is_undefined():
    def odds(approved):
        rows = LOANS.assign(approved=approved)
        found = local.disparity(rows, decision_col="approved", control_cols="ltv", **KNOWN)
        return found.to_pandas()["odds_ratio"].isna().tolist()[1:]

    assert odds(LOANS["approved"].mask(LOANS["group"] == "d", 1)) == [False, False, True]
    assert odds(LOANS["ltv"] < 0.8) == [True] * 3


def test_a_thousand_columns_and_many_groups():
    rng = np.random.default_rng(0)
    frame = twins.loans(6000).assign(
        zip=rng.integers(1100, size=6000).astype(str), group=rng.integers(30, size=6000)
    )
    result = local.disparity(
        frame,
        outcome_col="price",
        group_cols="group",
        reference_group=0,
        control_cols=["zip", "branch"],
    )
    members = pd.get_dummies(frame["group"]).to_numpy(dtype=float)
    assert_equals_statsmodels(result, frame, "price", members, ["zip", "branch"], None, None)


def test_rows_with_no_group_take_no_part_in_the_regression():
    hidden = LOANS["group"].mask(LOANS.index % 9 == 0, None).mask(LOANS.index % 9 == 1, "Declined")
    settings = {"outcome_col": "price", "control_cols": CONTROLS, **KNOWN}
    found = local.disparity(
        LOANS.assign(group=hidden), unknown_groups="Declined", **settings
    ).to_dict()
    expected = local.disparity(LOANS[LOANS.index % 9 > 1], **settings).to_dict()
    assert_alike(found["figures"], expected["figures"])
    unknown, rows = found["groups"][-1], LOANS[LOANS.index % 9 < 2]
    assert (unknown["name"], unknown["rows"], found["rows"]) == ("(unknown)", len(rows), len(LOANS))
    assert unknown["mean"]["value"] == pytest.approx(rows["price"].mean())
    assert unknown["difference"]["value"] is unknown["adjusted_p_value"] is None


@pytest.mark.parametrize("weight, cluster", WAYS)
@pytest.mark.parametrize("outcome", [{"outcome_col": "price"}, {"decision_col": "approved"}])
def test_probabilities_of_0_and_1_and_counts_change_nothing(outcome, weight, cluster):
    settings = {"control_cols": CONTROLS, "weight_col": weight, "cluster_cols": cluster, **outcome}
    expected = local.disparity(
        LOANS.loc[LOANS.index.repeat(LOANS["count"])], **KNOWN, **settings
    ).to_dict()
    certain = LOANS.assign(**{column: LOANS["group"] == g for g, column in PROBABILITIES.items()})
    found = local.disparity(certain, count_col="count", **GUESSED, **settings).to_dict()
    found["notices"] = [notice for notice in found["notices"] if notice["code"] != "counted"]
    assert_alike(found, expected)


@pytest.mark.parametrize("adverse", [False, True])
@pytest.mark.parametrize(
    "decision",
    [{"decision_col": "approved"}, {"score_col": "s1", "threshold": 0.3, "score_direction": "low"}],
)
def test_a_decision_has_the_audits_rates_ratios_and_tests(decision, adverse):
    settings = {"adverse": adverse, **KNOWN, **decision}
    found, audit = (
        run(LOANS[:300], **settings).to_dict() for run in (local.disparity, local.audit)
    )
    assert_alike(found["figures"]["reference_ratio"], audit["figures"]["reference_ratio"])
    for own, audited in zip(found["groups"], audit["groups"], strict=True):
        assert_alike(own["mean"], audited["selection_rate"])
        assert_alike(
            [own["reference_ratio"], own["p_value"]],
            [audited["reference_ratio"], audited["p_value"]],
        )


def test_a_number_has_welchs_test_and_interval():
    rows = pd.concat([LOANS[LOANS["group"] == "a"], LOANS[LOANS["group"] == "d"][:12]])
    own = local.disparity(rows, outcome_col="price", confidence=0.9, **KNOWN).to_dict()["groups"][1]
    test = stats.ttest_ind(rows["price"][-12:], rows["price"][:-12], equal_var=False)
    found = own["p_value"], own["difference"]["low"], own["difference"]["high"]
    assert found == pytest.approx([test.pvalue, *test.confidence_interval(0.9)], rel=1e-3)


def test_the_weighted_estimator_is_shown_and_the_interval_spans_both():
    result = local.disparity(LOANS, decision_col="approved", weight_col="weight", **GUESSED)
    for own, column in zip(result.to_dict()["groups"], PROBABILITIES.values(), strict=True):
        rate = np.average(LOANS["approved"], weights=LOANS["weight"] * LOANS[column])
        assert own["weighted"]["mean"]["value"] == pytest.approx(rate)
        for name in ("mean", "difference", "reference_ratio"):
            both = own["regression"][name], own["weighted"][name]
            low, high = min(each["low"] for each in both), max(each["high"] for each in both)
            assert own[name] == {"value": both[0]["value"], "low": low, "high": high}
    assert "group_probabilities" in codes(result)


def test_each_controls_part_adds_up_and_has_no_order():
    def parts(controls):
        return local.disparity(
            LOANS, outcome_col="price", control_cols=controls, **KNOWN
        ).to_dict()["groups"][3]

    own = parts(CONTROLS)
    assert own["explained"] == pytest.approx(
        own["difference"]["value"] - own["adjusted_difference"]["value"]
    )
    assert sum(own["explained_by"].values()) == pytest.approx(
        own["difference"]["value"] - own["linear_difference"]["value"]
    )
    assert parts(CONTROLS[::-1])["explained_by"] == pytest.approx(own["explained_by"])
    # The price rises by 4 for each unit of ltv, and the group's ltv is 0.09 higher.
    assert own["explained_by"]["ltv"] == pytest.approx(0.36, abs=0.08)


def test_a_date_or_a_time_enters_as_a_unix_time():
    times = pd.to_datetime(LOANS["time"], unit="s")
    days = pd.to_datetime(LOANS["time"] % 999, unit="D").dt.date
    frame = LOANS.assign(
        stamp=times, zoned=times.dt.tz_localize("Asia/Tokyo"), day=days, days=LOANS["time"] % 999
    )

    def figures(control):
        return local.disparity(frame, outcome_col="price", control_cols=control, **KNOWN).figures

    for control, number in (("stamp", "time"), ("zoned", "time"), ("day", "days")):
        assert_alike(figures(control), figures(number))
