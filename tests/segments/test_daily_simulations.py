"""Error rates of the gate on segments together. The benchmark ``daily_gate`` has more trials."""

import pytest

from tests import daily
from tests.daily import SETTINGS

pytestmark = [
    pytest.mark.integration,
    pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning"),
]


@pytest.mark.parametrize(
    ("name", "trials"), [("a month", 100), ("a large year", 10), ("a small year", 60)]
)
def test_fair_systems_pass_and_those_at_the_limit_do_not(name, trials):
    assert daily.verdicts(SETTINGS[name], trials)["pass"] >= 0.95 * trials
    assert daily.verdicts(SETTINGS[name], trials, ratio=0.8)["pass"] <= 0.05 * trials


def test_a_fault_of_the_last_month_fails():
    assert daily.verdicts(SETTINGS["a large year"], 6, ratio=0.5, last_days=30)["fail"] >= 5


@pytest.mark.parametrize("kind", ["plain", "weights", "clusters"])
def test_intervals_cover_the_truth_on_tiny_segments(kind):
    covered = daily.coverage(daily.Setting(700, 50, (0.6, 0.4)), 600, kind)
    assert min(covered.values()) >= 0.93, covered
