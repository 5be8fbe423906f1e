"""Intervals cover the truth, and chance is seldom called fairer."""

import pytest

from tests.disparities import simulations

pytestmark = [
    pytest.mark.integration,
    pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning"),
]


@pytest.mark.parametrize(
    "simulate, arguments",
    [
        (simulations.small_group, {}),
        (simulations.small_group, {"rate": 0.5}),
        (simulations.small_group, {"rate": 0.9}),
        (simulations.small_categories, {}),
        (simulations.long_tail, {"rows": 200}),
        (simulations.clustered, {}),
        (simulations.clustered, {"decision": True, "nested": False}),
        (simulations.with_probabilities, {"by_group": 0.25, "by_place": 0}),
        (simulations.with_probabilities, {"by_group": 0, "by_place": 0.35}),
        (simulations.with_probabilities, {"by_group": 0.15, "by_place": 0.2}),
    ],
)
def test_intervals_cover(simulate, arguments):
    assert min(simulate(600, **arguments).values()) >= 0.93


@pytest.mark.parametrize("groups", [2, 8])
def test_noise_is_seldom_called_fairer(groups):
    assert simulations.false_calls(150, groups) <= 0.05


def test_a_true_gain_is_found():
    found, gain = simulations.true_gain(20, groups=8)
    assert found >= 0.9 and gain == pytest.approx(0.05, abs=0.005)
