"""Each row's expected outcome, the total excess, and pay in logarithms."""

import numpy as np
import pytest

from spark_fairrank import FairRankError
from tests.disparities import lenders
from tests.disparities.lenders import review
from tests.disparities.test_like_rows import covers, second, staff

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning"),
]


def test_the_files_that_were_overcharged_have_the_highest_excess():
    rows, _ = lenders.loans("a rate sheet", "normal", 30_000, 0)
    rows.loc[:99, "y"] += 2
    result = review(rows)
    files = result.with_expected(rows.drop(columns="group"))
    assert list(files.columns[-2:]) == ["expected_outcome", "excess"] and "excess" not in rows
    assert (files["excess"].nlargest(100).index < 100).sum() >= 98
    assert (
        np.sqrt(np.mean((files["expected_outcome"] - lenders.RULES["a rate sheet"](rows)) ** 2))
        < 0.1 * rows["y"].std() + 0.02
    )
    total = second(result)["total_excess"]
    assert covers(total, 200) and covers(total, files["excess"][rows["group"] == "B"].sum())


def test_a_polars_table_gets_the_same_excesses():
    rows, _ = lenders.loans("a rate sheet", "normal", 2000, 0)
    result, table = lenders.review(rows), pytest.importorskip("polars").from_pandas(rows)
    np.testing.assert_allclose(
        result.with_expected(table)["excess"].to_numpy(), result.with_expected(rows)["excess"]
    )


def test_a_decisions_excess_counts_decisions():
    rows, _ = lenders.loans("hard cut-offs", "normal", 30_000, 0, effect=0.1)
    rows["action"] = np.where(rows["y"], "denied", "approved")
    result = review(rows, decision_col="action", positive_decision="denied")
    rows.loc[0, "action"] = "withdrawn"
    files = result.with_expected(rows)
    assert files["expected_outcome"].dropna().between(0, 1).all() and np.isnan(files["excess"][0])
    assert (files["excess"] + files["expected_outcome"] - rows["y"]).abs().max() < 1e-12
    assert covers(second(result)["total_excess"], 450)


def test_each_segment_has_its_own_and_what_is_unseen_has_none():
    rows, _ = lenders.loans("a rate sheet", "normal", 9000, 0)
    rows = rows.assign(
        country=rows.index % 30, product=np.resize(["car", "van", "car", "car"], 9000)
    )
    rows["y"] += rows["country"]
    result = review(rows, control_cols=[*lenders.CONTROLS, "product"], segment_cols="country")
    assert result.with_expected(rows)["excess"].std() < 0.32
    new = rows.loc[[5000] * 4].assign(
        country=[1, 99, 1, 1], product=["car", "car", "boat", "car"], fico=[700, 700, 700, 8888]
    )
    assert result.with_expected(new)["expected_outcome"].isna().tolist() == [
        False,
        True,
        True,
        True,
    ]
    assert result.with_expected(rows[:0])["excess"].empty


def test_pay_is_shown_in_percentages_and_owed_in_money():
    rows = staff(6000, 40)
    settings = {"control_cols": ["job", "years"], "category_cols": "job"}
    result, women = review(rows, log_outcome=True, **settings), rows["group"] == "B"
    found, plain = second(result), second(review(rows.assign(y=np.log(rows["y"])), **settings))
    assert found["adjusted_difference"] == pytest.approx(plain["adjusted_difference"])
    less = f"{-np.expm1(found['adjusted_difference']['value']):.1%}"
    gate = result.gate(fail_above={"adjusted_gap": 0.01})
    assert f"with the same controls, 'B' gets {less} less than 'A'" in str(gate)
    assert f"-{less} (" in result.to_text() and f"it is {less} lower" in result.to_html()
    owed = rows["y"][women].sum() * (1 - 1 / 0.97)
    excess = result.with_expected(rows)["excess"]
    assert covers(found["total_excess"], owed) and covers(
        found["total_excess"], excess[women].sum()
    )
    assert excess[~women].mean() == pytest.approx(0, abs=1)


def test_refusals():
    rows, _ = lenders.loans("a rate sheet", "normal", 500, 0)
    for result, given, message in (
        (review(rows, control_cols=None), rows, "Set controlCols"),
        (review(rows), rows.assign(Excess=1), "already have a column 'excess'"),
        (review(rows), rows.drop(columns="ltv"), r"no column 'ltv' \(controlCols\)"),
    ):
        with pytest.raises(FairRankError, match=message):
            result.with_expected(given)
