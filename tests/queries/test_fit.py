import json

import pytest

from spark_fairrank import FairRankError, FairRankWarning, local
from tests.queries import twins

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

KEYS = {"group_cols": ["group"], "query_cols": ["query"]}
WORLDS = {
    "fair only inside": {"between": 2, "levels": 2},
    "fair only overall": {"inside": 1, "between": -1.5},
    "levels far apart": {"inside": 1, "between": 1, "levels": 6},
}


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(("metric", "groups"), [("xauc", "AB"), ("xauc", "ABC"), ("prf", "ABCDE")])
@pytest.mark.integration
def test_the_gap_inside_unseen_queries_is_noise(world, metric, groups):
    fitted, unseen = (twins.search_rows(900, 30, s, groups=groups, **WORLDS[world]) for s in (0, 1))
    model, gap = local.fit_xorder(fitted, metric=metric, **KEYS), f"{metric}_gap"
    reached = twins.pair_figures(model.transform(fitted), "fair_score")
    assert model.summary["after"] == pytest.approx(reached)
    assert reached[gap] < (0.0005 if len(groups) == 2 or metric == "prf" else 0.003)
    result = local.audit(unseen, model=model)
    found = result.figures[gap]
    # The fit's own noise is as large as the audit's.
    assert found["value"] < 1.5 * (found["high"] - found["value"])
    assert result.auc > result.to_dict()["before"]["figures"]["auc"]["value"] - 0.003


def test_tolerance_lam_and_the_frontier():
    rows = twins.search_rows(500, 20, inside=1)
    # A's rows are more often relevant, so the best order has a gap.
    rows = rows[(rows["label"] == 0) | (rows["group"] == "A") | (rows["id"] % 4 == 0)]
    points = local.frontier(rows, tolerances=[0, 0.1], **KEYS)
    assert list(points["gap"]) == pytest.approx([0, 0.1], abs=2e-3) and points["auc"].diff()[1] > 0
    assert local.fit_xorder(rows, tolerance=0.1, **KEYS).summary["after"]["auc"] == points["auc"][1]
    cheap, dear = (local.fit_xorder(rows, lam=lam, **KEYS).summary["after"] for lam in (0.01, 1))
    assert dear["xauc_gap"] < 0.002 < 0.1 < cheap["xauc_gap"] and cheap["auc"] > dear["auc"]
    held = local.fit_xorder(rows, tolerance=0.1, confidence=0.95, **KEYS)
    bound = local.audit(rows, model=held).figures["xauc_gap"]["high"]
    assert 0.09 < bound <= 0.1 and bound == pytest.approx(
        held.summary["assured"]["tolerance"]["bound"]
    )


def test_the_sample_is_of_whole_queries_and_free_of_row_order():
    rows = twins.search_rows(400, 25, inside=1).assign(w=lambda f: 1 + f["id"] % 3)
    first, second = (
        local.fit_xorder(frame, sample_size=3010, weight_col="w", **KEYS)
        for frame in (rows, rows.sample(frac=1, random_state=0))
    )
    assert first.to_json() == second.to_json() and first.summary["sampled_rows"] == 3025
    assert json.loads(first.to_json())["format_version"] == 2
    assert "fair_score" in local.loads(first.to_json()).transform(rows.drop(columns="query"))
    rows.loc[:1, ["group", "label"]] = [["rare", 0], ["rare", 1]]
    with pytest.raises(FairRankError, match=r"miss .* 'rare'\. Raise sampleSize"):
        local.fit_xorder(rows, sample_size=100, **KEYS)


def test_what_cannot_be_done_is_said():
    rows = twins.search_rows(300, 10, inside=1)
    for solver in ("dp", "hull"):
        with pytest.raises(FairRankError, match=f"solver='{solver}'.*queryCols"):
            local.fit_xorder(rows, solver=solver, **KEYS)
    with pytest.raises(FairRankError, match="no gap to close"):
        local.fit_xorder(rows, group_cols=["group"], query_cols=["id"])
    with pytest.warns(FairRankWarning, match="was not met: the smallest xauc gap reached is"):
        local.fit_xorder(rows.assign(score=rows["score"].round()), **KEYS)
    rows.loc[rows["query"] < 50, "group"] = "alone"
    with pytest.warns(FairRankWarning, match="undefined for 2 pairs of groups"):
        assert local.fit_xorder(rows, **KEYS).summary["after"]["xauc_gap"] < 0.0005
