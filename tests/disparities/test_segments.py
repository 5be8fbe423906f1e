"""A disparity for each officer, product or country."""

import json

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import local
from tests.disparities import lenders, twins
from tests.disparities.lenders import review
from tests.disparities.twins import CONTROLS, PROBABILITIES, assert_alike, codes

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning"),
]


@pytest.mark.parametrize(
    "settings",
    [
        {"outcome_col": "price", "group_cols": "group", "control_cols": CONTROLS[:4]},
        {
            "decision_col": "approved",
            "group_cols": "group",
            "weight_col": "weight",
            "cluster_cols": "person",
        },
        {"decision_col": "approved", "group_cols": "group"},
        {"outcome_col": "price", "group_probability_cols": PROBABILITIES, "control_cols": ["ltv"]},
    ],
)
def test_a_large_segment_gets_what_its_rows_alone_would(settings):
    rows, settings = twins.loans(9000), settings | {"reference_group": "a"}
    result = local.disparity(rows, segment_cols="insured", **settings)
    assert_alike(result.to_dict()["groups"], local.disparity(rows, **settings).to_dict()["groups"])
    for (value,), part in result.segments.items():
        alone = local.disparity(rows[rows["insured"] == (value == "true")], **settings)
        assert_alike(part.to_dict()["groups"], alone.to_dict()["groups"], 1e-6)
    table = result.to_pandas()
    assert list(table.columns[:3]) == ["insured", "segment", "group"] and len(table) == 8


def test_the_officers_who_overcharge_are_named_and_no_other():
    rows, _ = lenders.loans("a rate sheet", "normal", 20_000, 0, more=lenders.with_officers)
    unfair = rows["officer"].value_counts().index[10:16]
    rows["y"] += 0.4 * (rows["officer"].isin(unfair) & (rows["group"] == "B"))
    limits = {"fail_above": {"adjusted_gap": 0.1}}
    assert review(rows).gate(**limits).passed
    result = review(rows, segment_cols="officer")
    gate, table = result.gate(**limits), result.to_pandas()
    assert set(table["officer"][table["segment_differs"]]) == set(map(str, unfair))
    failed = [
        own["segment"]
        for own in json.loads(result.to_json(gate=gate))["gate"]["limits"]
        if own["verdict"] == "fail"
    ]
    assert failed and {int(own) for (own,) in failed} <= set(unfair)
    assert "In 6 of 60 segments" in result.to_text() and "In 6 of 60 segments" in result.to_html(
        gate=gate
    )
    assert "together" not in str(gate)


def test_fair_officers_are_seldom_named():
    assert lenders.officers_named(10, "a rate sheet", 8000).max() <= 0.1


def test_small_segments_with_rules_of_their_own_give_no_gap():
    """In each country pay goes another way with the years, and so do the groups' years."""
    rng = np.random.default_rng(0)
    country, in_b = rng.integers(12, size=9000), rng.random(9000) < 0.4
    slope = np.linspace(-1, 1, 12)[country]
    years = rng.normal(0.8 * slope * in_b, 1)
    rows = pd.DataFrame({"group": np.where(in_b, "B", "A"), "country": country, "years": years})
    rows["y"] = 5 * country + slope * years + rng.normal(0, 0.2, 9000)
    table = review(rows, control_cols="years", segment_cols="country").to_pandas()
    assert table["adjusted_difference"].abs().max() < 0.06 and not table["segment_differs"].any()


def test_small_segments_may_price_each_product_their_own_way():
    rng = np.random.default_rng(0)
    branch, in_b = rng.integers(10, size=10_000), rng.random(10_000) < 0.3
    product = rng.integers(np.where(rng.random(10_000) < 0.4 * in_b, 3, 12))
    rows = pd.DataFrame({"group": np.where(in_b, "B", "A"), "branch": branch, "product": product})
    rows["y"] = rng.normal(0, 0.3, (10, 12))[branch, product] + rng.normal(0, 0.1, 10_000)
    result = review(rows, control_cols="product", category_cols="product", segment_cols="branch")
    assert result.to_pandas()["adjusted_difference"].abs().max() < 0.025


def test_a_group_beyond_its_segments_range_borrows_no_other_segments_rule():
    rng = np.random.default_rng(0)
    branch, in_b = rng.integers(10, size=10_000), rng.random(10_000) < 0.3
    x = rng.normal(3.0 * ((branch == 1) | ((branch == 0) & in_b)))
    rows = pd.DataFrame({"group": np.where(in_b, "B", "A"), "branch": branch, "x": x})
    rows["y"] = 0.5 * ((x > 2.5) & (branch > 0)) + rng.normal(0, 0.1, 10_000)
    table = review(rows, control_cols="x", segment_cols="branch").to_pandas()
    assert not table["segment_differs"].any() and table["comparable_share"][1] < 0.7


@pytest.mark.parametrize("outcome", [{"outcome_col": "price"}, {"decision_col": "approved"}])
@pytest.mark.parametrize(
    "groups", [{"group_cols": "group"}, {"group_probability_cols": PROBABILITIES}]
)
@pytest.mark.parametrize(
    "more", [{}, {"control_cols": ["ltv", "product"], "cluster_cols": "person"}]
)
def test_a_segment_that_lacks_a_side_cannot_pass(outcome, groups, more):
    rows = twins.loans(3000).assign(site="main")
    of_a, of_b = (rows.index[rows["group"] == own] for own in "ab")
    sites = {
        "no a": of_b[:30],
        "only a": of_a[:30],
        "one each": [of_a[30], of_b[30]],
        "invalid": of_a[31:40],
    }
    for site, chosen in (sites | {"no group": of_a[40:50], None: of_b[40:43]}).items():
        rows.loc[chosen, "site"] = site
    apart = rows["site"] != "main"
    for group, column in PROBABILITIES.items():
        rows.loc[apart, column] = 1.0 * (rows["group"][apart] == group)
    rows.loc[rows["site"] == "invalid", ["price", "approved"]] = np.nan
    rows.loc[rows["site"] == "no group", ["group", "p_a"]] = None
    result = local.disparity(
        rows,
        segment_cols="site",
        reference_group="a",
        handle_invalid="null",
        **outcome,
        **groups,
        **more,
    )
    limits = {"mean_gap": 0.9} | ({"adjusted_gap": 0.9} if more and "group_cols" in groups else {})
    gate = result.gate(fail_above=limits, min_group_share=0.02)
    judged = [
        own for own in result.to_dict(gate=gate)["gate"]["limits"] if own.get("segment") != ["main"]
    ]
    assert {own["segment"][0] for own in judged} == {*sites, "no group"}
    assert all(
        own["verdict"] == "too little data" for own in judged if own["segment"] != ["one each"]
    )
    assert not gate.passed and "invalid_segment" in codes(gate)
    assert result.to_html(gate=gate) and result.to_text() and len(result.to_pandas())
    assert all(part.to_html() and part.to_text() for part in result.segments.values())


def test_the_segment_may_be_a_control_too():
    rows, _ = lenders.loans("a rate sheet", "normal", 6000, 0, more=lenders.with_officers)
    settings = {"control_cols": [*lenders.CONTROLS, "officer"], "category_cols": "officer"}
    both, alone = (review(rows, segment_cols="officer", **own) for own in (settings, {}))
    assert_alike(both.figures, review(rows, **settings).figures)
    found, expected = (own.to_pandas() for own in (both, alone))
    assert (found["adjusted_difference"] - expected["adjusted_difference"]).abs().median() < 0.01


def test_old_rows_cannot_pass_for_today():
    rows, _ = lenders.loans("a rate sheet", "normal", 9000, 0)
    rows["month"] = np.resize(["2026-01", "2026-02", "2026-03"], len(rows))
    result, limits = review(rows, segment_cols="month"), {"fail_above": {"adjusted_gap": 0.2}}
    assert result.gate(as_of="2026-04-02", **limits).passed
    assert "stale_evidence" in codes(result.gate(as_of="2026-12-01", **limits))
