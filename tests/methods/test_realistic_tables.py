"""What the methods reach on generated tables of the size and shape that users have."""

import pytest

from spark_fairrank import local
from spark_fairrank.methods.thresholds.settings import HELD_RATES
from tests import naive

# Rows, the groups' shares, and the decimals of a score.
SHAPES = {
    "small": (1500, "AAB", None),
    "lopsided": (30_000, "AAAAAAB", None),
    "tied": (5000, "AB", 3),
}


def table(shape, seed=0):
    rows, groups, decimals = SHAPES[shape]
    return naive.scored_rows(rows, groups, seed, decimals)


@pytest.mark.parametrize("metric", ["xauc", "prf"])
@pytest.mark.parametrize("shape", SHAPES)
def test_auto_closes_the_gap_and_hull_nears_the_bound(ranked, shape, metric):
    summary, figures = ranked(table(shape), metric=metric)
    assert figures[f"{metric}_gap"] < 0.001
    assert figures["auc"] <= summary["upper_bound"] + 1e-9
    summary, figures = ranked(table(shape), metric=metric, solver="hull", lam=0.5)
    reached = figures["auc"] - 0.5 * figures[f"{metric}_gap"]
    assert -0.001 <= reached - summary["upper_bound"] <= 1e-9


def test_the_gap_falls_on_unseen_rows():
    unseen = table("tied", seed=1)
    model = local.fit_xorder(table("tied"), group_cols=["group"])
    before, after = naive.ranking(unseen), naive.ranking(model.transform(unseen), "fair_score")
    assert before["xauc_gap"] > 0.2 and after["xauc_gap"] < 0.05
    assert after["auc"] > before["auc"] - 0.02


@pytest.mark.parametrize("metric", ["xauc", "prf"])
@pytest.mark.parametrize("weight", [None, "weight"])
def test_many_groups_of_unequal_size(ranked, metric, weight):
    frame = naive.scored_rows(20_000, "AAAAAAAABBBBCCDE", weighted=True)
    summary, figures = ranked(frame, metric=metric, weight_col=weight)
    assert figures[f"{metric}_gap"] <= 0.003
    assert summary["before"]["auc"] - figures["auc"] <= 0.012


@pytest.mark.parametrize("shape", SHAPES)
def test_thresholds_hold_their_rates_with_few_coins(decided, shape):
    for constraint, held in HELD_RATES.items():
        exact, loose = (
            decided(table(shape), "group", constraint=constraint, tolerance=t) for t in (0, 0.05)
        )
        assert all(exact[rate] <= 1e-6 and loose[rate] <= 0.05 + 1e-6 for rate in held)
        assert loose["loss"] <= exact["loss"] + 1e-12
        assert exact["coin"] <= (0.25 if len(held) == 2 else 0.1)
