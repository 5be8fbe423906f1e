import json

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import FairRankError, local
from tests import naive
from tests.released.test_release_0_1 import assert_holds
from tests.segments.tables import products

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

KEYS = {"group_cols": ["group"], "segment_cols": ["product"]}


@pytest.mark.parametrize(
    "settings",
    [
        {"threshold": 0.5, "weight_col": "w", "reference_group": "A"},
        {"decision_col": "old", "cluster_cols": ["person"], "label_col": None},
        {"query_cols": ["person"], "top_k": 2},
    ],
)
def test_each_segment_is_as_if_alone_and_the_whole_as_if_unparted(settings):
    rows = products(1000)
    rows.loc[:6, "score"], rows.loc[1500:1510, "group"] = np.nan, None
    settings = settings | {"group_cols": ["group"], "handle_invalid": "null"}
    result = local.audit(rows, segment_cols=["product"], **settings)
    assert list(result.segments) == [("card",), ("loan",), ("mortgage",)]
    for name, own in rows.groupby("product"):
        assert_holds(result.segments[(name,)].to_dict(), local.audit(own, **settings).to_dict())
    assert_holds(result.to_dict(), local.audit(rows, **settings).to_dict())
    table = result.to_pandas().set_index(["product", "group"])
    ratio = result.segments[("loan",)].figures["impact_ratio"]
    assert table.loc[("loan", "B"), "segment_impact_ratio_low"] == ratio["low"] and len(table) == 7


def test_a_table_that_passes_pooled_fails_in_each_segment():
    rows, limits = products(5000, biases=(1, -1), names=("card", "loan")), {"xauc_gap": 0.12}
    assert local.audit(rows, group_cols=["group"]).gate(limits).passed
    result = local.audit(rows, **KEYS)
    gate = result.gate(limits)
    assert gate.exit_status == 3 and "fail in 2 of 2 segments: 'card', 'loan'" in str(gate)
    assert result.gate({"xauc_gap": 0.5}).passed
    document = result.to_dict(gate=gate)
    assert [limit["segment"] for limit in document["gate"]["limits"]] == [["card"], ["loan"]]
    assert document["segments"][1]["figures"] == result.segments[("loan",)].figures
    with pytest.raises(FairRankError, match="another audit"):
        result.to_json(gate=local.audit(rows, group_cols=["group"]).gate(limits))


@pytest.mark.integration
def test_365_segments_just_inside_the_limit_seldom_fail():
    def verdicts(seed, low_rate):
        random, count = np.random.default_rng(seed), 365 * 400
        in_b = np.arange(count) % 2
        chosen = random.random(count) < np.where(in_b, low_rate, 0.5)
        rows = pd.DataFrame({"day": np.arange(count) // 400, "group": in_b, "chosen": chosen})
        settings = {"group_cols": ["group"], "decision_col": "chosen", "label_col": None}
        result = local.audit(rows, segment_cols=["day"], **settings)
        limit = {"selection_rate_gap": 0.1}
        alone = [part.gate(limit).verdict for part in result.segments.values()]
        return result.gate(limit).verdict, "fail" in alone

    trials = [verdicts(seed, 0.401) for seed in range(20)]
    assert sum(verdict == "fail" for verdict, _ in trials) <= 1
    assert all(fails_uncorrected for _, fails_uncorrected in trials)
    assert verdicts(0, 0.3)[0] == "fail"


def test_tiny_invalid_and_missing_segments_cannot_pass():
    rows, limit = products(4000, biases=(0, 0, 0)), {"xauc_gap": 0.2}

    def gate_with(extra):
        result = local.audit(pd.concat([rows, extra]), handle_invalid="null", **KEYS)
        gate = result.gate(limit)
        assert "Gate" in result.to_html(gate=gate) and json.loads(result.to_json(gate=gate))
        return gate

    assert gate_with(rows[:5].assign(product=None)).passed
    for extra, phrase in (
        (rows[:1].assign(product="new"), "too little data in 1 of 4 segments: 'new'"),
        (rows[:9].assign(product="new", score=np.nan), "Every row is invalid"),
        (rows[:900].assign(product=None), "900 rows have no segment"),
    ):
        gate = gate_with(extra)
        assert gate.verdict == "too little data" and phrase in str(gate)
    with pytest.raises(FairRankError, match="4,000 rows with a null segment in column 'product'"):
        local.audit(rows.replace({"product": {"card": None}}), **KEYS)
    with pytest.raises(FairRankError, match="limit of 2,000 segments"):
        local.audit(rows, group_cols=["group"], segment_cols=["id"])
    with pytest.raises(FairRankError, match="in both"):
        local.audit(rows, group_cols=["group"], segment_cols=["GROUP"])


def test_the_report_opens_with_the_gate_and_then_a_trend_or_the_worst():
    rows = products(biases=(0.2, 0, 1), names=("card", "<b>", "=1+1"))
    result = local.audit(rows, threshold=0.5, **KEYS)
    page = result.to_html(gate=result.gate(fail_below={"impact_ratio": 0.8}))
    verdict, _, opening = page.partition('id="finding"')[0].partition('id="segments"')
    assert "The gate fails: in the segment “=1+1”, the impact ratio between “B” and “A”" in verdict
    assert "Impact ratio by segment" in opening and "<b>" not in page
    assert opening.index("#1 <bdi>=1+1") < opening.index("#2 <bdi>card") < opening.index("&lt;b")
    rows["day"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(rows["id"] % 30, "D")
    watched = local.audit(rows, group_cols=["group"], segment_cols=["day"], label_col=None)
    assert "Top-half ratio over time" in watched.to_html() and ("2026-01-30",) in watched.segments


@pytest.mark.parametrize(
    "names",
    [
        ["-3", "2", "2.5", "10", "other"],
        ["(-inf, 0.0]", "(0.0, 50.0]", "(50, 100]", "(100, 200]"],
        ["<18", "18-25", "26-100", "100", ">100"],
        ["2026-2-9", "2026-10-01"],
        ["group-10", "group-2"],
    ],
)
def test_numbers_dates_and_bands_sort_as_such(names):
    rows = naive.scored_rows(600, names[::-1]).assign(all=0)
    assert list(local.audit(rows, group_cols=["group"]).to_pandas()["group"]) == names
    assert list(local.audit(rows, group_cols=["all"], segment_cols=["group"]).segments) == [
        (name,) for name in names
    ]
