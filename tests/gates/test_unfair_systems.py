"""No accident makes an unfair system pass, if the rows could have shown it. Notices excuse none."""

import numpy as np
import pytest

from tests.gates import accidents
from tests.marks import slow

pytestmark = [
    pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning"),
    pytest.mark.filterwarnings("ignore:Precision loss"),
]


@pytest.mark.parametrize(
    "seeds", [range(60), [97, 212, 807, 911, 1570, 2177, 3160, 5134, 5902], slow(range(60, 500))]
)
def test_no_unfair_system_passes(seeds):
    verdicts, false_passes = accidents.search(seeds)
    assert false_passes == []
    # The accidents must not be so crude that everything is refused.
    assert verdicts["refused"] < verdicts.total() / 10


def test_the_search_finds_false_passes_where_the_checks_are_lifted(monkeypatch):
    befallen = accidents.befallen

    def with_checks_accepted(seed):
        run, names = befallen(seed)
        accept = ["same_decision", "stale_evidence", "group_vanished", "unknown_rows_differ"]
        return run._replace(terms=run.terms | {"accept": accept}), names

    monkeypatch.setattr(accidents, "befallen", with_checks_accepted)
    assert accidents.search(range(25))[1]


def test_without_an_accident_every_limit_fails():
    rows = accidents.unfair_rows(np.random.default_rng(0))
    settings = {"decision_col": "decided", "segment_cols": [], "reference_group": "A"}
    run = accidents.Run(rows, rows, settings | {"adverse": False}, {})
    assert {gate.verdict for *_, gate in accidents.gates(run)} == {"fail"}
