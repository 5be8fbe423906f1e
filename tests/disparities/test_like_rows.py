"""The adjusted difference against the truth of simulated lenders, and against exact matching."""

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import FairRankError, local
from spark_fairrank.analyses.disparity import census
from tests.disparities import lenders
from tests.disparities.lenders import CONTROLS, RULES, review
from tests.disparities.twins import assert_alike, codes

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning"),
]


def second(result):
    return result.to_dict()["groups"][1]


def covers(found, truth):
    return found["low"] <= truth <= found["high"]


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_that_bends_gives_no_gap_and_hides_none(rule):
    fair, unfair = (
        review(lenders.loans(rule, "lumpy", 40_000, 0, effect)[0]) for effect in (0, 0.05)
    )
    assert fair.gate(fail_above={"adjusted_gap": 0.025}).passed
    assert abs(second(fair)["linear_difference"]["value"]) > 0.02
    assert "regression_differs" in codes(fair) and "blames a cut-off" in fair.to_html()
    assert second(unfair)["adjusted_difference"]["value"] == pytest.approx(0.05, abs=0.02)
    assert unfair.gate(fail_above={"adjusted_gap": 0.02}).verdict == "fail"


def test_false_findings_are_rare():
    found = [lenders.estimates(25, rule, "normal", 1000) for rule in RULES]
    assert lenders.missed(np.vstack(found)) <= 0.09


@pytest.mark.parametrize(
    "how, settings",
    [
        ({"more": lenders.weighted}, {"weight_col": "weight"}),
        ({"more": lenders.clustered}, {"cluster_cols": "dealer"}),
        ({"more": lenders.with_categories}, {"control_cols": [*CONTROLS, "branch"]}),
        ({"share": 50 / 4000}, {}),
    ],
)
def test_intervals_are_about_as_wide_as_the_estimates_stray(how, settings):
    found = lenders.estimates(60, "a rate sheet", "normal", 4000, settings, **how)
    assert lenders.missed(found) <= 0.12
    assert np.median(found[:, 2] - found[:, 1]) / 3.92 < 1.6 * found[:, 0].std()


def prices(control, price, in_b, **settings):
    rows = pd.DataFrame({"group": np.where(in_b, "B", "A"), "c": control, "y": price})
    return review(rows, control_cols="c", **settings)


def test_one_control_of_categories_gives_the_mean_of_the_gaps_inside_them():
    rng = np.random.default_rng(0)
    in_b = rng.random(20_000) < 0.3
    product = np.where(
        rng.random(len(in_b)) < np.where(in_b, 0.6, 0.01), 0, rng.integers(1, 9, len(in_b))
    )
    price = product + 0.5 * (in_b & (product == 0)) + rng.normal(0, 0.5, len(in_b))
    found = second(prices(product, price, in_b, category_cols="c"))
    cells = pd.Series(price).groupby([in_b, product]).agg(["mean", "var", "size"])
    shares = cells["size"][True] / in_b.sum()
    exact = shares @ (cells["mean"][True] - cells["mean"][False])
    error = np.sqrt(shares**2 @ (cells["var"] / cells["size"]).groupby(level=1).sum())
    assert found["adjusted_difference"]["value"] == pytest.approx(exact, abs=1e-6)
    assert found["adjusted_standard_error"] == pytest.approx(error, rel=0.03)
    assert covers(found["adjusted_difference"], 0.3) and found["linear_difference"]["value"] < 0.05
    assert found["total_excess"]["value"] == pytest.approx(exact * in_b.sum())


@pytest.mark.parametrize("strays", [0, 3])
@pytest.mark.parametrize("kind", ["category", "null", "range", "code"])
def test_rows_with_no_like_rows_are_left_out_and_stop_a_pass(kind, strays):
    rng = np.random.default_rng(0)
    in_b, x = np.arange(9000) >= 6000, rng.normal(size=9000)
    apart = (in_b & (rng.random(9000) < 0.7)) | (np.arange(9000) < strays)
    control = {
        "category": np.where(apart, "south", np.where(x > 0, "north", "east")),
        "null": np.where(apart, np.nan, x),
        "range": x + 12 * apart,
        "code": np.where(apart, 8888, x),
    }[kind]
    result = prices(control, (x > 0) + apart + rng.normal(0, 0.3, 9000), in_b)
    found, gate = second(result), result.gate(fail_above={"adjusted_gap": 0.2})
    assert found["comparable_share"] == pytest.approx(1 - apart[in_b].mean(), abs=0.03)
    assert abs(found["adjusted_difference"]["value"]) < 0.06
    assert (
        gate.verdict == "too little data"
        and "no like rows in the reference group, most of all by 'c'" in str(gate)
    )
    assert result.gate(fail_above={"adjusted_gap": 0.2}, accept=["no_like_rows"]).passed
    assert result.gate(fail_above={"mean_gap": 2}).passed and "have like rows" in result.to_html()


@pytest.mark.parametrize("side", [1, -1])
def test_one_reference_row_does_not_stand_for_all_the_rows_past_it(side):
    for seed in range(20):
        rng, in_b = np.random.default_rng(seed), np.arange(18_000) >= 12_000
        x = side * (1 / (1 + np.exp(rng.normal(size=18_000))) + 0.08 * in_b)
        found = second(prices(x, 3 * x + rng.normal(0, 0.4, 18_000), in_b))
        difference = found["adjusted_difference"]
        # With the same controls in both groups, the interval would be 0.025 wide.
        assert difference["high"] - difference["low"] < 0.035
        assert 0.95 < found["comparable_share"] < 0.995


def test_a_pattern_of_nulls_that_the_reference_group_lacks_has_no_like_rows():
    rng = np.random.default_rng(0)
    in_b, lacking = np.arange(6000) >= 4000, rng.integers(4, size=6000)
    both = in_b & (lacking == 3)
    x, z = (np.where(both | (lacking == own), np.nan, rng.normal(size=6000)) for own in (1, 2))
    rows = pd.DataFrame(
        {"group": np.where(in_b, "B", "A"), "x": x, "z": z, "y": both + rng.normal(size=6000)}
    )
    found = second(review(rows, control_cols=["x", "z"]))
    assert found["comparable_share"] == pytest.approx(1 - both[in_b].mean(), abs=0.005)


def test_a_large_group_has_like_rows_in_a_small_reference_group():
    rows, _ = lenders.loans("a rate sheet", "normal", 60_000, 0, share=0.97)
    assert second(review(rows, control_cols=["dti"]))["comparable_share"] > 0.99


def test_a_pass_says_how_much_of_a_group_it_leaves_out():
    rng = np.random.default_rng(0)
    in_b, steered = np.arange(9000) >= 6000, np.arange(9000) >= 8880
    result = prices(np.where(steered, "own", "usual"), 5 * steered + rng.normal(0, 0.1, 9000), in_b)
    gate = result.gate(fail_above={"adjusted_gap": 0.05})
    assert gate.passed and "4.0% of 'B' have no like rows, and were not compared" in str(gate)


def test_an_exact_pay_scale_passes():
    grade = np.resize([0, 1, 2, 2, 1], 3000)
    result = prices(grade, 50_000.0 + 10_000 * grade, np.arange(3000) % 3 == 0, category_cols="c")
    assert result.gate(fail_above={"adjusted_gap": 100}).passed


@pytest.mark.parametrize(
    "states, products, rows", [(8, 5, 8000), (50, 20, 12_000), (900, 3, 30_000)]
)
def test_a_table_of_prices_by_two_categories_hides_no_gap(states, products, rows):
    rng = np.random.default_rng(0)
    state, product = rng.integers(states, size=rows), rng.integers(products, size=rows)
    price = rng.normal(size=(states, products))[state, product]
    in_b = rng.random(rows) < 1 / (1 + np.exp(1 + 0.5 * price))
    table = pd.DataFrame({"group": np.where(in_b, "B", "A"), "state": state, "product": product})
    table["y"] = 0.3 * price + 0.1 * in_b + rng.normal(0, 0.1, rows)
    settings = dict.fromkeys(["control_cols", "category_cols"], ("state", "product"))
    found = second(review(table, **settings))
    assert found["adjusted_difference"]["value"] == pytest.approx(0.1, abs=0.006)
    assert found["linear_difference"]["value"] < 0.04
    only_b = table.assign(product=table["product"].mask(in_b & (state < states / 2), 0))
    only_b = only_b[in_b | (state >= states / 2) | (product > 0)]
    assert "by 'state' with 'product'" in review(only_b, **settings).to_text()


def test_each_job_may_have_its_own_return_on_the_years():
    rng = np.random.default_rng(0)
    job, in_b = rng.integers(40, size=10_000), rng.random(10_000) < 0.4
    slope = rng.uniform(0, 0.04, 40)[job]
    years = rng.gamma(4, (10 - 3 * in_b * (slope > 0.02)) / 4)
    rows = pd.DataFrame({"group": np.where(in_b, "B", "A"), "job": job, "years": years})
    rows["y"] = job / 40 + slope * years + rng.normal(0, 0.05, 10_000)
    found = second(review(rows, control_cols=["job", "years"], category_cols="job"))
    assert covers(found["adjusted_difference"], 0) and found["linear_difference"]["high"] < -0.005


def test_round_amounts_may_have_a_price_of_their_own():
    rng = np.random.default_rng(0)
    in_b = rng.random(20_000) < 0.3
    is_round = rng.random(20_000) < np.where(in_b, 0.1, 0.4)
    amount = np.where(
        is_round, 1000 * rng.integers(1, 50, 20_000), rng.uniform(1000, 50_000, 20_000)
    )
    found = second(prices(amount, 5 - 0.25 * is_round + rng.normal(0, 0.1, 20_000), in_b))
    assert covers(found["adjusted_difference"], 0) and found["linear_difference"]["low"] > 0.05


def staff(rows, titles, seed=0):
    """Women hold the worse paid jobs, and are paid 3% less in each."""
    rng = np.random.default_rng(seed)
    job, years = rng.integers(titles, size=rows), rng.exponential(6, rows)
    level = rng.normal(0, 0.4, titles)[job]
    woman = rng.random(rows) < 1 / (1 + np.exp(1.5 * level))
    pay = (
        60_000
        * np.exp(level + 0.1 * np.log1p(years) + rng.normal(0, 0.08, rows))
        * (1 - 0.03 * woman)
    )
    return pd.DataFrame({"group": np.where(woman, "B", "A"), "job": job, "years": years, "y": pay})


def test_thousands_of_job_titles():
    rows = staff(19_000, 4000)
    settings = {"control_cols": ["job", "years"], "category_cols": "job", "log_outcome": True}
    found, women = second(review(rows, **settings)), rows[rows["group"] == "B"]
    assert covers(found["adjusted_difference"], np.log(0.97))
    assert found["comparable_share"] == pytest.approx(
        women["job"].isin(rows["job"][rows["group"] == "A"]).mean(), abs=0.005
    )
    # The twin takes each job's means off, which leaves the same coefficient.
    columns = pd.DataFrame(
        {"b": 1.0 * (rows["group"] == "B"), "years": rows["years"], "y": np.log(rows["y"])}
    )
    left = columns - columns.groupby(rows["job"]).transform("mean")
    expected = np.linalg.lstsq(left[["b", "years"]], left["y"], rcond=None)[0][0]
    assert found["linear_difference"]["value"] == pytest.approx(expected)
    with pytest.raises(FairRankError, match="Only one of controlCols may have thousands"):
        review(
            rows.assign(site=rows["job"].astype(str) + "s"),
            **settings | {"control_cols": ["job", "site"]},
        )


@pytest.mark.parametrize(
    "rule, more, settings",
    [
        ("hard cut-offs", lenders.weighted, {"weight_col": "weight"}),
        ("a rate sheet", lenders.clustered, {"cluster_cols": "dealer"}),
        ("a rate sheet", lenders.with_categories, {"control_cols": [*CONTROLS, "branch"]}),
    ],
)
def test_models_of_a_sample_give_about_what_those_of_all_rows_do(rule, more, settings, monkeypatch):
    rows, _ = lenders.loans(rule, "lumpy", 60_000, 0, 0.03, more=more)
    whole = second(review(rows, **settings))
    monkeypatch.setattr(census, "SAMPLE_ROWS", 20_000)
    sampled, error = second(review(rows, **settings)), whole["adjusted_standard_error"]
    assert sampled["adjusted_difference"] != whole["adjusted_difference"]
    assert sampled["adjusted_difference"] == pytest.approx(
        whole["adjusted_difference"], abs=1.5 * error
    )
    assert sampled["comparable_share"] == pytest.approx(whole["comparable_share"], abs=0.01)
    assert_alike(sampled["linear_difference"], whole["linear_difference"])


def test_the_order_of_the_rows_changes_nothing():
    rows, _ = lenders.loans("hard cut-offs", "lumpy", 5000, 0, more=lenders.with_categories)
    settings = {"control_cols": [*CONTROLS, "branch"]}
    each = (
        review(own, **settings).to_dict()["groups"]
        for own in (rows, rows.sample(frac=1, random_state=0))
    )
    assert_alike(*each, 1e-6)


def test_with_probabilities_the_controls_bend_too():
    rng = np.random.default_rng(0)
    chance = rng.beta(0.3, 0.7, 60_000)
    in_b = rng.random(len(chance)) < chance
    x = rng.normal(-2 * chance, 1)
    rows = pd.DataFrame(
        {"p": chance, "q": 1 - chance, "x": x, "y": x**2 + 0.2 * in_b + rng.normal(size=len(x))}
    )
    result = local.disparity(
        rows, outcome_col="y", group_probability_cols={"A": "q", "B": "p"}, control_cols="x"
    )
    found = second(result)
    assert covers(found["adjusted_difference"], 0.2) and found["linear_difference"]["low"] > 0.4
    assert found["comparable_share"] is None
    assert np.average(result.with_expected(rows)["excess"].dropna()) == pytest.approx(
        0.2 * in_b.mean(), abs=0.02
    )


@pytest.mark.parametrize("settings", [{}, {"control_cols": "x"}], ids=["raw", "adjusted"])
@pytest.mark.parametrize("name", lenders.SMALL_GROUPS)
def test_small_groups_of_a_fair_system_seldom_fail(name, settings):
    assert lenders.small_groups_failing(20, name, **settings) <= 0.05
