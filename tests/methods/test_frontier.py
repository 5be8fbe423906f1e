"""No point of a frontier is worse than another in both gap and accuracy."""

from itertools import permutations

import pytest

from spark_fairrank import datasets, local
from spark_fairrank.methods.registry import METHODS
from tests import naive

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

KEYS = {"label_col": "label", "group_cols": ["group"]}
# The score underrates a group, so that closing part of the gap also raises the AUC.
LOANS = datasets.lending().head(3000).rename(columns={"repaid": "label"})
FEW_SCORES = naive.scored_rows(500, "ABC", seed=0, decimals=2)
TABLES = {"underrated": LOANS, "few scores": FEW_SCORES}


def beaten(points, method):
    cost = METHODS[method].cost
    pairs = [(point["gap"], cost.sign * point[cost.name]) for point in points]
    return [a for a, b in permutations(pairs, 2) if a != b and b[0] <= a[0] and b[1] <= a[1]]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("method", [name for name, each in METHODS.items() if each.has_frontier])
def test_no_point_is_beaten(method, table):
    rows = TABLES[table]
    points = local.frontier(rows, method, **KEYS).to_dict("records")
    assert len({point["tolerance"] for point in points}) == len(points) > 5
    assert beaten(points, method) == []
    model = getattr(local, f"fit_{method}")(rows, **KEYS)
    assert beaten(local.audit(rows, model=model).to_dict()["frontier"], method) == []


@pytest.mark.parametrize("method", ["xorder", "parity"])
def test_a_beaten_point_has_the_figures_of_the_fit_that_it_names(method):
    points = local.frontier(FEW_SCORES, method, **KEYS)
    replaced = points[points["tolerance"] != points["fit_tolerance"]].to_dict("records")
    assert replaced
    fit = getattr(local, f"fit_{method}")
    for point in replaced:
        own, named = (
            fit(FEW_SCORES, tolerance=point[name], **KEYS).summary["after"]
            for name in ("tolerance", "fit_tolerance")
        )
        gap = "xauc_gap" if method == "xorder" else "ks_gap"
        assert (named[gap], named["auc"]) == (point["gap"], point["auc"])
        assert named[gap] <= own[gap] and named["auc"] >= own["auc"] and named != own
