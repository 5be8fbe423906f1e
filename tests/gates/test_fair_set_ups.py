"""A gate must not block a fair system. `make benchmark ARGS=verdicts` runs 400 seeds of each."""

import pytest
from scipy.stats import binom

from spark_fairrank.gate.record import record_of
from tests.gates.catalogue import SET_UPS, gates
from tests.marks import slow

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

NO_DATA_CAN_TELL = {"unlogged_candidates", "selected_rows_only", "cell_means"}


@pytest.mark.parametrize("seeds", [range(3), slow(range(3, 33))], ids=["few", "more"])
@pytest.mark.parametrize("name", SET_UPS)
def test_a_fair_set_up_passes(name, seeds, request):
    if name.startswith("public_"):
        request.getfixturevalue("data_dir")
    found = gates(name, seeds)
    blocked = [gate for gate in found if not gate]
    assert len(blocked) <= binom.ppf(0.99, len(seeds), 0.05), blocked[0]
    assert {code for gate in found for code in record_of(gate)["accept"]} <= NO_DATA_CAN_TELL
