"""Nobody can be read out of a result. The strongest test: their values change no output."""

import json
import pickle
import warnings
from functools import partial

import numpy as np
import pytest

from spark_fairrank import FairRankError, FairRankWarning, local
from tests.privacy import planted
from tests.privacy.planted import applicants, outputs, with_other_values

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

SHAPES = {
    "one column": {"group_cols": ["race"]},
    "two columns and weights": {"group_cols": ["sex", "race"], "weight_col": "weight"},
    "segments": {"group_cols": ["race"], "segment_cols": ["site"]},
    "both": {"group_cols": ["sex", "race"], "segment_cols": ["site"]},
}
RATIO = {"fail_below": {"impact_ratio": 0.6}}
ANALYSES = {
    "decisions": (partial(local.audit, decision_col="hired", adverse=False), RATIO),
    "scores": (local.audit, {"fail_above": {"prf_gap": 0.3, "calibration_gap": 0.6}}),
    "floors": (
        partial(local.audit, decision_col="hired"),
        {"fail_above": {"highest_fpr": 0.9, "npv_gap": 0.5}, "fail_below": {"lowest_tpr": 0.1}},
    ),
    "totals": (partial(local.audit, threshold=0.5), {"fail_above": {"error_rate": 0.5}}),
    "prices": (partial(local.disparity, outcome_col="price"), {"fail_above": {"mean_gap": 1}}),
    "rates": (partial(local.disparity, decision_col="hired"), {"fail_above": {"mean_gap": 0.4}}),
}
FITS = {
    "xorder": local.fit_xorder,
    "thresholds": partial(local.fit_thresholds, id_cols=["id"]),
    "group-blind": partial(local.fit_thresholds, constraint="group_blind", id_cols=["id"]),
    "parity": partial(local.fit_parity, label_col="label"),
    "calibration": local.fit_calibration,
}


def values_in(document):
    if isinstance(document, dict):
        return [own for item in document.values() for own in values_in(item)]
    if isinstance(document, list):
        return [own for item in document for own in values_in(item)]
    return [document] if isinstance(document, float) else []


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", ANALYSES)
def test_their_values_change_no_output_of_an_analysis(kind, shape):
    (analyse, limits), table = ANALYSES[kind], applicants(len(kind + shape))
    first, second = (analyse(own, **SHAPES[shape]) for own in (table, with_other_values(table)))
    texts = outputs(first)
    assert texts == outputs(second) and planted.drawn(first) == planted.drawn(second)
    for key, part in first.segments.items():
        assert part.to_json() == second.segments[key].to_json()
    hidden = {own["name"].split(" / ")[-1]: own["rows"] for own in first.to_dict()["hidden_groups"]}
    assert hidden == {"Lone": 1, "Trio": 3}

    for share in (None, 0.02):
        gate = first.gate(min_group_share=share, **limits)
        planted.assert_no_unusual_value(outputs(first, gate) if share else [str(gate)])
        # A verdict may rest on them. Any number beside it is one that the other groups give alone.
        alone = analyse(table[:-4], **SHAPES[shape])
        allowed = values_in(alone.to_dict(gate=alone.gate(min_group_share=share, **limits)))
        for number in values_in(first.to_dict(gate=gate)["gate"]):
            assert np.isclose(allowed, number, rtol=1e-3, atol=1e-3).any(), str(gate)


@pytest.mark.parametrize("shape", ["one column", "both"])
def test_like_for_like_they_have_no_figure_and_no_coefficient(shape):
    settings = {"outcome_col": "price", "control_cols": ["years"], **SHAPES[shape]}
    result = local.disparity(applicants(1), **settings)
    document = result.to_dict(gate=(gate := result.gate(fail_above={"adjusted_gap": 1})))
    planted.assert_no_unusual_value(outputs(result, gate))
    for part in (document, *document.get("segments", ())):
        named = json.dumps([part["groups"], part["coefficients"]])
        assert "Lone" not in named and "Trio" not in named
    assert gate.verdict != "pass" and document["figures"]["adjusted_gap"]["high"] < 1


@pytest.mark.parametrize("shape", ["one column", "two columns and weights"])
@pytest.mark.parametrize("thresholds", [None, [0.5, 0.45]])
def test_a_search_is_that_of_the_other_rows(shape, thresholds):
    table = applicants(2)
    settings = {"score_cols": ["score", "rival"], "thresholds": thresholds, **SHAPES[shape]}
    first, second, alone = (
        local.alternatives(own, **settings) for own in (table, with_other_values(table), table[:-4])
    )
    assert outputs(first) == outputs(second)
    assert first.to_dict()["candidates"] == alone.to_dict()["candidates"]
    assert [own["rows"] for own in first.to_dict()["hidden_groups"]] == [1, 3]
    assert first.to_pandas(by_group=True).equals(second.to_pandas(by_group=True))
    limits = {"loss_change": 0.3, "fpr_change": 0.6}, {"ratio_change": -0.6, "tpr_change": -0.6}
    for share in (None, 0.02):
        found, allowed = (
            values_in(own.to_dict(gate=own.gate(*limits, min_group_share=share))["gate"])
            for own in (first, alone)
        )
        assert all(np.isclose(allowed, number, rtol=1e-3, atol=1e-3).any() for number in found)


def test_a_group_known_by_probabilities_is_hidden_too():
    table = applicants(3)
    columns = {race: f"p_{race}" for race in (*planted.RACES, "Lone", "Trio")}
    table = table.assign(**{name: 1.0 * (table["race"] == race) for race, name in columns.items()})
    given = {"group_probability_cols": columns}
    prices = local.disparity(table, outcome_col="price", **given)
    search = local.alternatives(table, score_cols=["score", "rival"], **given)
    planted.assert_no_unusual_value(outputs(prices) + outputs(search))
    assert "Lone" not in json.dumps([prices.to_dict()["groups"], search.to_dict()["candidates"]])


@pytest.mark.parametrize("pool_below", [0, 450])
@pytest.mark.parametrize("shape", ["one column", "segments", "two columns and weights"])
@pytest.mark.parametrize("method", FITS)
def test_their_values_change_no_model(method, shape, pool_below):
    table = applicants(len(method + shape))
    settings = SHAPES[shape] | {"pool_below": pool_below // (2 if shape == "segments" else 1)}
    model, other, alone = (
        FITS[method](own, **settings) for own in (table, with_other_values(table), table[:-4])
    )
    texts = [model.to_json(), model.to_text(), model.explain(), str(model.notices)]
    assert texts == [other.to_json(), other.to_text(), other.explain(), str(other.notices)]
    assert json.loads(texts[0])["format_version"] == 4
    planted.assert_no_unusual_value(texts)

    # They constrain nobody, and are served without a refusal by a model that was stored.
    served, output = local.loads(texts[0]).transform(table), model._fitted.settings.output_cols[0]
    assert served[output][:-4].tolist() == alone.transform(table[:-4])[output].tolist()
    for row in table[-4:].to_dict("records"):
        part = model._fitted.segments.get((row["site"],), model._fitted)
        is_pooled = part.small.rule is not None
        assert is_pooled == (method == "group-blind" or bool(part.pooled))
        rule = part.rules[part.small.rule] if is_pooled else part.fallback
        assert model.transform_row(row)[output] == rule(np.array([row["score"]]))[0]

    fresh = applicants(99)
    first, second = (local.audit(own, model=model) for own in (fresh, with_other_values(fresh)))
    assert (
        first.to_json() == second.to_json()
        and first.levelled.to_text() == second.levelled.to_text()
    )


def test_many_tiny_groups_are_fitted_as_a_pool_and_stored_as_one():
    table = applicants(4)
    table.loc[table["race"] == "Asian", "race"] = [
        f"t{i // 5}" for i in range((table["race"] == "Asian").sum())
    ]
    model = local.fit_thresholds(table, group_cols="race", id_cols="id", pool_below=50)
    stored, is_tiny = json.loads(model.to_json()), ~table["race"].isin(planted.RACES)
    assert [own["key"] for own in stored["groups"]] == [["Black"], ["White"]]
    assert stored["small_groups"]["together"]["rows"] == is_tiny.sum()
    chances = model.transform(table)[table["label"] == 1].groupby(table["race"].mask(is_tiny, "t"))
    assert np.ptp(chances["fair_probability"].mean().to_numpy()) < 1e-6
    result = local.audit(table, model=model).levelled
    assert (
        result.gate(fail_above={"tpr_gap": 0.2}, accept="fitted_rows").passed and result.to_html()
    )


@pytest.mark.parametrize("method", FITS)
def test_a_segment_left_with_one_group_gets_the_group_blind_rule(method):
    table = applicants(5)
    table.loc[table.index[table["race"] == "White"][:200].union(table.index[-3:]), "site"] = "south"
    table.loc[table.index[-4], "site"] = "alone"
    model = FITS[method](table, **SHAPES["segments"])
    assert ("nothing was levelled" in str(model.notices)) == (method != "group-blind")
    assert model.to_json() == FITS[method](with_other_values(table), **SHAPES["segments"]).to_json()
    loaded, south = local.loads(model.to_json()), table[table["site"].isin(["south", "alone"])]
    served = loaded.transform(south)[model._fitted.settings.output_cols[0]]
    assert served.tolist() == model._fitted.fallback(south["score"].to_numpy()).tolist()
    assert loaded.to_text() and loaded.explain() and loaded.plot() and loaded.to_sql("t")
    assert loaded.explain(0.5, "Trio", 7, "south")
    result = local.audit(table, model=loaded)
    planted.assert_no_unusual_value(outputs(result))
    assert all(part.to_html() and part.plot() for part in result.segments.values())


def test_an_older_model_gives_no_small_group_away_through_its_audit():
    table = applicants(6)
    table.loc[table.index[-4:], ["race", "label"]] = [["Trio", own] for own in (0, 1, 0, 1)]
    older = local.fit_thresholds(
        table, group_cols="race", constraint="none", min_group_rows=0, id_cols="id"
    )
    assert "Trio" in older.summary["after"]["groups"]
    assert "Trio" not in json.dumps(
        local.audit(table, model=older, min_group_rows=11).to_dict()["model"]
    )


def test_clusters_count_in_place_of_rows():
    table = applicants(7).assign(person=lambda rows: rows["id"] // 2)
    table.loc[:199, "race"], table.loc[:199, "person"] = "Few", -(np.arange(200) % 4)
    given = {"group_cols": "race", "cluster_cols": "person"}
    for result in (
        local.audit(table, **given),
        local.disparity(table, outcome_col="price", **given),
        local.disparity(table, decision_col="hired", **given),
        local.alternatives(table, score_cols=["score", "rival"], **given),
    ):
        assert {own["name"]: own["rows"] for own in result.to_dict()["hidden_groups"]} == {
            "Few": 200,
            "Lone": 1,
            "Trio": 3,
        }


@pytest.mark.parametrize(
    "call",
    [
        local.audit,
        partial(local.disparity, outcome_col="price"),
        partial(local.alternatives, score_cols=["score", "rival"]),
        partial(local.fit_parity, tolerance=0.2),
        partial(local.frontier, method="thresholds"),
    ],
)
def test_a_toy_table_is_told_how_to_go_on(call):
    toy = applicants(8)[:20].assign(race=["A", "B"] * 10, label=[0, 0, 1, 1] * 5)
    toy["score"] = toy["rival"] = (toy["score"] + toy["label"]) / 2
    with pytest.raises(FairRankError, match="minGroupRows=0"):
        call(toy, group_cols="race")
    assert call(toy, group_cols="race", min_group_rows=0) is not None
    is_told = pytest.raises((FairRankError, FairRankWarning), match="minGroupRows=0")
    with warnings.catch_warnings(action="error"), is_told:
        call(toy.assign(race=["A"] * 12 + ["B"] * 8), group_cols="race")


def test_a_point_of_a_calibration_curve_is_of_enough_rows():
    table = applicants(9)
    table.loc[:24, "race"] = "Small"
    groups = {own["name"]: own for own in local.audit(table, group_cols="race").to_dict()["groups"]}
    curve, own = groups["Small"]["calibration"], table[:25]
    assert len(curve["share"]) in (1, 2) and min(curve["share"]) * 25 >= 11 - 1e-9
    assert np.dot(curve["share"], curve["positive_rate"]) == pytest.approx(own["label"].mean())
    assert len(groups["White"]["calibration"]["share"]) == 10


def test_the_table_lists_them_with_their_size_alone():
    result = local.audit(applicants(10), group_cols="race", decision_col="hired")
    table = pickle.loads(pickle.dumps(result)).to_pandas().set_index("group")
    assert table["hidden"].to_dict() == dict.fromkeys(planted.RACES, False) | {
        "Lone": True,
        "Trio": True,
    }
    assert table.loc["Trio"].dropna().to_dict() == {"rows": 3, "hidden": True}
    assert table["rows"].sum() == result.to_dict()["rows"]
