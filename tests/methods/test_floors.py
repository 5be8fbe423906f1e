"""minTpr and minSelectionRate, against a programme over every threshold and brute force."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from spark_fairrank import FairRankError, local
from spark_fairrank.methods.thresholds.settings import HELD_RATES
from tests import naive, simulations
from tests.methods.test_selection_rates import HIDINGS, breach, counted, fitted, loss, seeds, table

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

NAMES = ("constraint", "tolerance", "max_selection_rate", "min_tpr", "min_selection_rate")
limits = st.tuples(
    st.sampled_from(list(HELD_RATES)),
    st.sampled_from([0, 0.1]),
    st.sampled_from([None, None, 0.7]),
    st.sampled_from([None, 0.5, 0.85, 1]),
    st.sampled_from([None, 0.4, 0.65, 0.7]),
)


def shortfalls(frame, chance, constraint, tolerance, budget, min_tpr, least):
    """Rows of a linear system in the chances, each of which must be at most 0."""
    rows = [(least or 0) - chance.mean(axis=0)]
    for group in frame["group"].unique():
        positives = (counted(frame)["tpr"] & (frame["group"] == group)).to_numpy()
        rows.append((min_tpr or 0) - chance[positives].mean(axis=0))
    held = breach(frame, chance, constraint, tolerance, budget, None, False)
    return np.concatenate([held, rows])


def owners(frame, limit):
    return frame["group"].where(np.full(len(frame), limit[0] != "group_blind"), "all")


@given(seeds, st.sampled_from(list(HIDINGS)), limits)
def test_a_rule_with_a_coin_has_the_loss_of_a_programme_over_every_threshold(seed, hiding, limit):
    frame = table(seed, hiding)
    owner = owners(frame, limit)
    cuts = sorted(set(zip(owner, frame["score"], strict=True)))
    chosen = [frame["id"] < 0, *((owner == g) & (frame["score"] >= s) for g, s in cuts)]
    steps = np.column_stack(chosen) * 1.0
    system, losses = shortfalls(frame, steps, *limit), loss(frame, steps)
    one_each = [[g == own for g, _ in cuts] for own in set(owner)]
    best = linprog(
        losses[1:] - losses[0],
        np.vstack((system[:, 1:] - system[:, :1], one_each)),
        np.append(-system[:, 0], np.ones(len(one_each))),
    )
    settings = dict(zip(NAMES, limit, strict=True))
    if not best.success:
        with pytest.raises(FairRankError, match=r"No rule meets min.* and maxSelectionRate=0.7"):
            fitted(frame, **settings)
        return
    chance = fitted(frame, **settings)[1].to_numpy()
    assert shortfalls(frame, chance, *limit).max() < 1e-8
    assert loss(frame, chance) == pytest.approx(best.fun + losses[0], abs=1e-6)


@given(seeds, st.sampled_from(list(HIDINGS)), limits.filter(lambda limit: any(limit[3:])))
def test_plain_thresholds_have_the_loss_of_brute_force(seed, hiding, limit):
    frame, limit = table(seed, hiding, groups="AB"), (limit[0], limit[1] + 0.1, *limit[2:])
    cuts = [*np.unique(frame["score"]), 2]
    pairs = zip(cuts, cuts, strict=True) if limit[0] == "group_blind" else product(cuts, cuts)
    in_a = frame["group"] == "A"
    rules = np.column_stack([frame["score"] >= np.where(in_a, *pair) for pair in pairs]) * 1.0
    allowed = shortfalls(frame, rules, *limit).max(axis=0) <= 1e-12
    best = loss(frame, rules)[allowed].min(initial=np.inf)
    try:
        chance = fitted(frame, randomize=False, **dict(zip(NAMES, limit, strict=True)))[1]
    except FairRankError as error:
        is_trivial = "accepting or rejecting everyone" in str(error)
        assert best == (pytest.approx(loss(frame, rules[:, 0])) if is_trivial else np.inf)
        return
    assert set(chance) <= {0, 1} and shortfalls(frame, chance.to_numpy(), *limit).max() <= 1e-12
    assert loss(frame, chance.to_numpy()) == pytest.approx(best)


@pytest.mark.parametrize("constraint", ["equal_opportunity", "group_blind"])
@pytest.mark.parametrize("randomize", [True, False])
def test_a_floor_holds_for_flipped_predictions_and_low_scores(constraint, randomize):
    frame = naive.scored_rows(3000)
    common = {"constraint": constraint, "randomize": randomize, "min_tpr": 0.9, "tolerance": 0.3}
    for own, more in (
        (frame.assign(score=(frame["score"] > 0.3) * 1), {"allow_flip": True}),
        (frame.assign(score=-frame["score"]), {"score_direction": "low"}),
    ):
        chance = fitted(own, **common, **more)[1]
        assert chance[own["label"] == 1].groupby(own["group"]).mean().min() >= 0.9


def test_a_floor_lifts_the_worst_group_where_the_costs_would_level_down():
    rng, rows = np.random.default_rng(0), 40_000
    worse, risk = rng.random(rows) < 0.3, rng.normal(-2, 1.2, rows)
    frame = {"group": worse, "label": rng.logistic(size=rows) < risk, "score": risk - 0.6 * worse}
    settings = {"group_cols": "group", "constraint": "equal_opportunity"}
    lowered, lifted = (local.fit_thresholds(frame, **settings, min_tpr=own) for own in (None, 0.8))
    found = [local.audit(frame, model=own, threshold=-2) for own in (lowered, lifted)]
    assert found[0].figures["lowest_tpr"]["value"] < 0.2
    assert 0.8 <= found[1].figures["lowest_tpr"]["value"] < 0.8001
    assert "every_group_loses" in str(found[0]) and "every_group_loses" not in str(found[1])
    assert "lowest_tpr" in str(found[1]) and found[1].to_html()
    assert '"format_version": 4' in lifted.to_json()
    assert local.loads(lifted.to_json()).settings["min_tpr"] == 0.8


def test_the_group_blind_baseline_keeps_every_groups_floor():
    frame, settings = naive.scored_rows(3000, "ABC"), {"min_tpr": 0.9, "false_positive_cost": 3}
    blind = fitted(frame, constraint="group_blind", randomize=False, **settings)[0].summary["after"]
    assert fitted(frame, **settings)[0].summary["before"]["groups"] == blind["groups"]


def test_a_floor_of_1_is_always_met():
    floors = ({"min_tpr": 1, "min_selection_rate": 0.6}, {"min_selection_rate": 1})
    for seed, floor in product(range(100), floors):
        frame = naive.scored_rows(1000, "ABCD", seed)
        assert fitted(frame, **floor)[1][frame["label"] == 1].min() > 1 - 1e-9


def test_with_confidence_the_floor_holds_on_unseen_rows():
    rng, missed = np.random.default_rng(0), []
    settings = {"group_cols": "group", "constraint": "none", "min_tpr": 0.9, "confidence": 0.9}
    for _ in range(60):
        model = local.fit_thresholds(simulations.drawn(rng, 3000), **settings)
        tprs = simulations.rates(model.transform(simulations.POPULATION), ["label", "group"])[2:]
        missed.append(0.9 - tprs.min())
    assert np.mean(np.greater(missed, 0)) <= 0.1 and np.mean(missed) > -0.04


def test_a_floor_over_the_budget_is_refused():
    with pytest.raises(FairRankError, match=r"minSelectionRate=0\.6 is over maxSelectionRate=0\.5"):
        fitted(naive.scored_rows(), min_selection_rate=0.6, max_selection_rate=0.5)
