"""Fits that bound who is selected: on rows without labels, and to an impact ratio."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from spark_fairrank import FairRankError, FairRankWarning, local
from spark_fairrank.methods.thresholds.settings import HELD_RATES
from tests import naive

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

seeds = st.integers(0, 10**6)
constraints = st.sampled_from([name for name in HELD_RATES if name != "group_blind"])
HIDINGS = {
    "none": lambda frame: frame["id"] < 0,
    "declined": lambda frame: frame["score"] < 0.45,
    "overrides": lambda frame: (frame["score"] < 0.45) & (frame["id"] % 7 > 0),
    "random": lambda frame: frame["id"] % 3 == 0,
}


def table(seed, hiding, rows=600, groups="ABC", decimals=1):
    frame = naive.scored_rows(rows, groups, seed, decimals)
    return frame.assign(label=frame["label"].mask(HIDINGS[hiding](frame)))


def fitted(frame, **settings):
    # The best rule of a random table may be all but trivial.
    settings = {"accept": "trivial_rule"} | settings
    model = local.fit_thresholds(frame, group_cols=["group"], handle_invalid="null", **settings)
    return model, model.transform(frame)["fair_probability"]


def counted(frame):
    return {
        "tpr": frame["label"] == 1,
        "fpr": frame["label"] == 0,
        "selection_rate": frame["id"] >= 0,
    }


def breach(frame, chance, constraint, tolerance, budget, ratio, adverse):
    """Rows of a linear system in the chances, each of which must be at most 0."""
    rows = [chance.mean(axis=0) - (budget or 1)]
    for g, h in product(frame["group"].unique(), repeat=2):
        rates = {
            name: [chance[(among & (frame["group"] == k)).to_numpy()].mean(axis=0) for k in (g, h)]
            for name, among in counted(frame).items()
        }
        rows += [np.subtract(*rates[name]) - tolerance for name in HELD_RATES[constraint]]
        first, second = (1 - rate if adverse else rate for rate in rates["selection_rate"])
        rows.append((ratio or 0) * first - second)
    return np.array(rows)


def loss(frame, chance):
    wrong = chance[(frame["label"] == 0).to_numpy()].sum(axis=0)
    return (wrong + (1 - chance[(frame["label"] == 1).to_numpy()]).sum(axis=0)) / frame[
        "label"
    ].count()


limits = st.tuples(
    constraints,
    st.sampled_from([0, 0.06]),
    st.sampled_from([None, 0.3, 0.7]),
    st.sampled_from([None, 0.8, 0.95]),
    st.booleans(),
)


def settings_for(limit):
    names = ("constraint", "tolerance", "max_selection_rate", "min_impact_ratio", "adverse")
    return dict(zip(names, limit, strict=True))


@given(seeds, st.sampled_from(list(HIDINGS)), limits)
def test_the_rule_matches_a_programme_over_every_threshold(seed, hiding, limit):
    frame = table(seed, hiding)
    model, chance = fitted(frame, **settings_for(limit))
    # A variable for each group and threshold, after a first column that selects nobody.
    cuts = frame[["group", "score"]].drop_duplicates().to_numpy()
    steps = (
        np.column_stack(
            [frame["id"] < 0, *((frame["group"] == g) & (frame["score"] >= s) for g, s in cuts)]
        )
        * 1.0
    )
    system, losses = breach(frame, steps, *limit), loss(frame, steps)
    one_each = [cuts[:, 0] == group for group in "ABC"]
    best = linprog(
        losses[1:] - losses[0],
        np.vstack((system[:, 1:] - system[:, :1], one_each)),
        np.append(-system[:, 0], [1, 1, 1]),
    )
    assert breach(frame, chance.to_numpy(), *limit).max() < 1e-8
    assert loss(frame, chance.to_numpy()) == pytest.approx(best.fun + losses[0], abs=1e-6)
    assert model.summary["after"]["selection_rate"] == pytest.approx(chance.mean())


@given(seeds, st.sampled_from(list(HIDINGS)), limits)
def test_plain_thresholds_match_brute_force(seed, hiding, limit):
    frame, limit = table(seed, hiding, groups="AB"), (limit[0], limit[1] + 0.1, *limit[2:])
    in_a, cuts = frame["group"] == "A", [*np.unique(frame["score"]), 2]
    rules = (
        np.column_stack([frame["score"] >= np.where(in_a, *pair) for pair in product(cuts, cuts)])
        * 1.0
    )
    best = loss(frame, rules)[breach(frame, rules, *limit).max(axis=0) <= 1e-12].min()
    try:
        chance = fitted(frame, randomize=False, **settings_for(limit))[1].to_numpy()
    except FairRankError:
        assert best >= loss(frame, rules[:, [0, -1]]).max() - 1e-12 or best in loss(
            frame, rules[:, [0, -1]]
        )
        return
    assert set(chance) <= {0, 1} and breach(frame, chance, *limit).max() <= 1e-12
    assert loss(frame, chance) == pytest.approx(best)


def test_at_equal_loss_higher_scores_are_selected_first():
    frame = naive.scored_rows(4000)
    frame["label"] = frame["label"].where(frame["score"] > 0.75)
    for settings in (
        {"constraint": "none"},
        {"constraint": "equal_opportunity", "randomize": False},
    ):
        chance = fitted(frame, tolerance=0.05, **settings)[1]
        assert chance[frame["label"].isna()].max() == 0 < chance.mean()
    chance = fitted(frame, constraint="demographic_parity", false_positive_cost=0.01)[1]
    labelled = frame["label"].notna().groupby(frame["group"]).mean()
    assert chance.groupby(frame["group"]).mean().tolist() == pytest.approx(
        [labelled.max()] * 2, abs=0.005
    )
    assert chance.between(0, 1, inclusive="neither").mean() < 0.005


def test_no_narrower_band_keeps_all_three_shares():
    for seed in range(8):
        frame = table(seed, "random", groups="AB")
        chance = fitted(frame, max_selection_rate=0.35)[1]
        for _, rows in frame.assign(chance=chance).groupby("group"):
            kinds = pd.get_dummies(rows["label"].fillna(2)).to_numpy(float)
            cuts = [2, *np.unique(rows["score"])[::-1]]
            points = np.array([(rows["score"] >= cut) @ kinds for cut in cuts])
            tossed, selected = (
                rows["chance"].between(0, 1, inclusive="neither").sum(),
                points.sum(1),
            )
            for first in range(len(points)):
                window = points[first:][selected[first:] - selected[first] < tossed - 0.5]
                if len(window):
                    system = np.vstack((window.T, np.ones(len(window))))
                    assert not linprog(
                        np.zeros(len(window)), A_eq=system, b_eq=[*rows["chance"] @ kinds, 1]
                    ).success


def test_a_fitted_ratio_is_met_in_the_audit_of_the_same_rows():
    for seed, adverse in product(range(10), (False, True)):
        frame = table(seed, "none", decimals=None)
        model = fitted(frame, constraint="none", min_impact_ratio=0.8, adverse=adverse)[0]
        result = local.audit(frame, model=model)
        assert result.to_pandas()["meets_four_fifths"].all()
        assert result.figures["impact_ratio"]["value"] == pytest.approx(
            model.summary["after"]["impact_ratio"]
        )
    assert "the impact ratio from" in result.to_html()
    with pytest.raises(FairRankError, match="Set constraint='none'"):
        fitted(frame, constraint="group_blind", min_impact_ratio=0.8)


def test_score_maps_rest_on_the_labelled_rows_and_drift_on_all():
    frame = table(0, "declined", rows=3000, groups="AB", decimals=3)
    with pytest.warns(FairRankWarning, match="holds for labelled rows alone"):
        model = local.fit_xorder(frame, group_cols=["group"], handle_invalid="null")
    assert model.transform(frame).equals(
        local.fit_xorder(frame.dropna(), group_cols=["group"]).transform(frame)
    )
    assert local.audit(frame, model=model).figures["score_drift"]["value"] < 1e-9


def test_a_large_group_that_is_pooled_for_its_few_labels_is_named():
    frame = naive.scored_rows(9000, "ABC")
    frame["label"] = frame["label"].where((frame["group"] == "A") | (frame["id"] % 30 == 0))
    with pytest.warns(FairRankWarning, match="pools 'B', 'C' despite"):
        model, _ = fitted(
            frame, constraint="none", min_impact_ratio=0.8, pool_below=500, confidence=0.9
        )
    assert "with the pooled groups as one" in model.to_text()
