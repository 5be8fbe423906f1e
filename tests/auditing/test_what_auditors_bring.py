"""Tables of counts, named unknown groups, several decisions, and decisions with no score."""

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import FairRankError, FairRankWarning, local
from tests import naive
from tests.released.test_release_0_1 import assert_holds

pytestmark = [
    pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]

ROWS = naive.scored_rows(400, "ABC", decimals=1).assign(
    decided=lambda rows: (rows["score"] + rows["id"] % 3 / 5 > 0.7).astype(int),
    chance=lambda rows: rows["id"] % 5 / 4,
    n=lambda rows: rows["id"] * 7 % 11,
    w=lambda rows: 1 + rows["id"] % 4 / 2,
    person=lambda rows: rows["id"] // 2,
    day=lambda rows: rows["id"] % 3,
    sex=lambda rows: np.where(rows["id"] % 7 < 3, "F", np.where(rows["id"] % 7 < 6, "M", "?")),
)
KEYS = {"group_cols": ["group"]}
OF_DECISIONS = ["impact_ratio", "selection_rate", "equalized_odds_gap", "error_rate"]


def findings(result):
    found = result.to_dict()
    for part in (found, *found.get("segments", ())):
        for name in ("settings", "notices", "versions"):
            part.pop(name, None)
    return found


def notice(result, code):
    return next((each["text"] for each in result.notices if each["code"] == code), None)


@pytest.mark.parametrize(
    "settings",
    [
        {"decision_col": "decided", "reference_group": "A"},
        {"decision_col": "decided", "weight_col": "w", "segment_cols": ["day"]},
        {"threshold": 0.5, "cluster_cols": ["person"], "group_cols": ["group", "sex"]},
        {"model": local.fit_thresholds(ROWS, **KEYS), "decision_col": "decided"},
    ],
)
def test_counts_give_the_audit_of_the_rows_that_they_stand_for(settings):
    expanded = local.audit(ROWS.loc[ROWS.index.repeat(ROWS["n"])], **KEYS | settings)
    assert_holds(findings(local.audit(ROWS, count_col="n", **KEYS | settings)), findings(expanded))


def test_a_table_of_rates_has_the_intervals_of_its_people():
    given = {"group_cols": ["group"], "count_col": "n", "label_col": None}
    rates = {"group": ["F", "M"], "n": [12, 20], "rate": [5 / 12, 0.5]}
    people = {"group": list("FFMM"), "n": [5, 7, 10, 10], "decided": [1, 0, 1, 0]}
    assert_holds(
        local.audit(rates, probability_col="rate", **given).figures,
        local.audit(people, decision_col="decided", **given).figures,
    )


def test_counts_that_are_no_counts_are_refused():
    for bad in (-1, 2.5, None, np.inf, 1e13):
        rows = ROWS.assign(n=ROWS["n"].mask(ROWS["id"] < 2, bad))
        with pytest.raises(FairRankError, match="2 rows with a count that is not a whole number"):
            local.audit(rows, count_col="n", handle_invalid="null", **KEYS)
    with pytest.raises(FairRankError, match="a count or weight of 0"):
        local.audit(ROWS.assign(n=0), count_col="n", **KEYS)
    with pytest.raises(FairRankError, match="countCol cannot be used with queryCols"):
        local.audit(ROWS, count_col="n", query_cols=["person"], **KEYS)
    with pytest.raises(FairRankError, match="both countCol and weightCol"):
        local.audit(ROWS, count_col="n", weight_col="N", **KEYS)


@pytest.mark.parametrize("columns", [["group"], ["group", "sex"]])
def test_unknown_groups_are_null_groups(columns):
    given = {"group_cols": columns, "decision_col": "decided", "segment_cols": ["day"]}
    named = local.audit(ROWS, unknown_groups=["C", "?"], **given)
    nulls = local.audit(ROWS.mask(ROWS.isin(["C", "?"])), **given)
    assert_holds(findings(named), findings(nulls))
    assert ("'?'" in (notice(named, "absent_unknown_group") or "")) == (columns == ["group"])
    with pytest.raises(FairRankError, match="referenceGroup is also in unknownGroups"):
        local.audit(ROWS, unknown_groups="C", reference_group="C", **KEYS)


def test_an_unknown_group_keeps_the_rule_that_the_model_has_for_it():
    model = local.fit_thresholds(ROWS, **KEYS)
    found = local.audit(ROWS, model=model, unknown_groups=["C"])
    output = local.audit(
        model.transform(ROWS), probability_col="fair_probability", unknown_groups=["C"], **KEYS
    )
    for name in OF_DECISIONS:
        assert found.figures[name] == pytest.approx(output.figures[name])
    assert found.to_dict()["unknown_group_rows"] == (ROWS["group"] == "C").sum()
    assert "(unknown) C" in found.to_html()


def test_a_list_of_positive_decisions():
    words = np.array(["approve", "refer", "decline", "withdrawn"])[ROWS["id"] % 4]
    rows, given = ROWS.assign(word=words), KEYS | {"decision_col": "word"}
    with pytest.raises(FairRankError, match="lists 'Refer', which column 'word' never holds"):
        local.audit(rows, positive_decision=["approve", "Refer"], **given)
    with pytest.warns(FairRankWarning, match="lists 'override', which column 'word' never holds"):
        one = local.audit(rows, positive_decision=["approve", "override"], **given)
    assert "'decline' (100 rows), 'refer' (100 rows), 'withdrawn' (100" in notice(
        one, "not_selected"
    )
    coded = local.audit(rows.assign(word=ROWS["id"] % 4 < 2), **given)
    for listed in (["approve", "refer"], "approve,refer"):
        assert local.audit(rows, positive_decision=listed, **given).figures == coded.figures
    holed = rows.assign(word=rows["word"].mask(rows["id"] < 3))
    for frame, listed, phrase in (
        (holed, ["approve"], "3 rows with a null or empty decision in column 'word'"),
        (rows, ["yes"], "none of positiveDecision"),
        (rows, [], "an empty list"),
        (rows, "approve", "Set positiveDecision to a list"),
        (rows.assign(word=rows["id"]), [1], "over 100 different decisions"),
    ):
        with pytest.raises(FairRankError, match=phrase):
            local.audit(frame, positive_decision=listed, **given)


@pytest.mark.parametrize("decisions", [{"decision_col": "decided"}, {}])
def test_the_reference_ratio_is_the_lowest_of_the_others(decisions):
    for reference in "ABC":
        result = local.audit(
            ROWS, reference_group=reference, **KEYS | {"adverse": False} | decisions
        )
        others = result.to_pandas().set_index("group").drop(reference)
        found = result.figures["reference_ratio"]
        assert found["value"] == pytest.approx(others["reference_ratio"].min())
        assert found["low"] == pytest.approx(others["reference_ratio_low"].min())
        assert found["high"] > others["reference_ratio_high"].min()
        assert bool(notice(result, "reference_worst_off")) == (found["value"] > 1)
        assert result.gate(fail_below={"reference_ratio": 0.99 * found["low"]}).passed
        assert result.gate(fail_below={"reference_ratio": 1.01 * found["high"]}).exit_status == 3
    with pytest.raises(FairRankError, match="needs referenceGroup"):
        local.audit(ROWS, **KEYS).gate(fail_below={"reference_ratio": 0.8})


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weight_col": "w", "cluster_cols": ["person"], "segment_cols": ["day"]},
        {"query_cols": ["person"]},
        {"model": local.fit_xorder(ROWS, **KEYS)},
    ],
)
def test_a_decision_with_no_score_counts_in_every_figure_of_decisions(settings):
    given = KEYS | settings | {"decision_col": "decided", "handle_invalid": "null"}
    whole = local.audit(ROWS, **given)
    for thin in (ROWS["id"] % 5 == 0, ROWS["group"] == "C", ROWS["day"] == 1, ROWS["id"] >= 0):
        found = local.audit(ROWS.assign(score=ROWS["score"].mask(thin)), **given)
        for name in OF_DECISIONS:
            assert found.figures[name] == pytest.approx(whole.figures[name])
        document = found.to_dict()
        assert (document["rows"], document["unscored_rows"]) == (400, thin.sum())
        assert not document["left_out"]
        if not thin.all():
            scored = local.audit(ROWS[~thin], **given)
            for name in ("auc", "xauc_gap", "ks_gap", "above_median_ratio"):
                assert found.figures[name]["value"] == pytest.approx(scored.figures[name]["value"])
    assert "400 rows" in found.to_html()


def test_missing_scores_hold_back_only_the_figures_of_scores():
    rows = naive.scored_rows(4000).assign(decided=lambda rows: rows["id"] % 2)
    rows["score"] = rows["score"].mask((rows["group"] == "B") & (rows["id"] % 5 == 0))
    given = KEYS | {"decision_col": "decided"}
    with pytest.raises(FairRankError, match="count them where no score is needed"):
        local.audit(rows, **given)
    result = local.audit(rows, handle_invalid="null", **given)
    assert result.gate(fail_below={"impact_ratio": 0.8}).passed
    assert "Scores are missing more in one group" in str(result.gate({"xauc_gap": 0.9}))
    # A model that decides gives these rows no decision.
    model = local.fit_thresholds(rows, handle_invalid="null", **KEYS)
    assert "score" in local.audit(rows, model=model, **given).to_dict()["left_out"]


def test_the_law_is_mentioned_just_where_the_model_reads_the_group():
    models = [
        local.fit_xorder(ROWS, **KEYS),
        local.fit_thresholds(ROWS, segment_cols=["day"], **KEYS),
    ]
    blind = local.fit_thresholds(ROWS, constraint="group_blind", **KEYS)
    pages = [local.audit(ROWS, model=model, **KEYS).to_html() for model in (*models, blind, None)]
    assert ["The law may forbid" in page for page in pages] == [True, True, False, False]


def test_uneven_tails_are_told_from_a_shift_and_from_chance():
    noise, in_b = np.random.default_rng(0).normal(size=20_000), np.arange(20_000) % 2 == 1
    for scores, end in (
        (np.where(in_b & (noise > 0), noise / 2, noise), "top"),
        (np.where(in_b & (noise < 0), noise * 2, noise), "bottom"),
        (noise, None),
        (noise - in_b, None),
    ):
        rows = pd.DataFrame({"score": scores, "group": in_b})
        said = notice(local.audit(rows, label_col=None, **KEYS), "uneven_tails")
        assert f"not the {end} tenth" in said if end else said is None
