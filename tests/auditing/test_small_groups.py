"""``min_group_share``, and the reasons that a gate gives."""

import pandas as pd
import pytest

from spark_fairrank import FairRankError, local
from tests import naive
from tests.segments.test_segments_together import DATES, codes, counts, limits

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

FOUR_FIFTHS = {"fail_below": {"impact_ratio": 0.8}}
LARGE = [("A", 50_000, 0.42), ("B", 40_000, 0.42)]


def audit_of(*groups, **settings):
    return counts(*((1, *group) for group in groups), segment_cols=[], **settings)


def gate_of(*groups, share=0.02):
    return audit_of(*groups).gate(**FOUR_FIFTHS, min_group_share=share)


def test_small_groups_are_judged_as_the_one_group_that_they_would_be():
    rows = naive.scored_rows(4000, "AAAAAABBBBBBCDE").assign(person=lambda rows: rows["id"] // 2)
    given = {"group_cols": ["group"], "threshold": 0.5, "cluster_cols": ["person"]}
    result = local.audit(rows, **given)
    renamed = local.audit(rows.replace({"group": dict.fromkeys("CDE", "Z")}), **given)
    gaps = dict.fromkeys(["xauc_gap", "prf_gap", "ks_gap", "equalized_odds_gap"], 0.99)
    gate = result.gate(gaps, {"above_median_ratio": 1e-3}, min_group_share=0.1)
    for limit in limits(gate):
        found = {end: limit[end] for end in ("value", "low", "high")}
        assert found == pytest.approx(renamed.figures[limit["figure"]], abs=1e-9)
        assert limit["small_groups"] == ["C", "D", "E"]


def test_many_small_groups_pass_together():
    small = [(f"s{i}", 50, 0.42) for i in range(40)]
    assert gate_of(*LARGE, *small, share=None).verdict == "too little data"
    gate = gate_of(*LARGE, *small)
    assert gate.passed and codes(gate) == ["small_groups_joined"] and "'s0', 's1'" in str(gate)


def test_small_groups_fail_together_or_alone():
    each_unclear = [(f"s{i}", 10, 0.2) for i in range(30)]
    assert gate_of(*LARGE, *each_unclear, share=None).verdict == "too little data"
    assert gate_of(*LARGE, *each_unclear).verdict == "fail"
    gate = gate_of(*LARGE, ("C", 400, 0.25), ("D", 400, 0.6))
    assert gate.verdict == "fail" and "The groups 'C' and 'D' break it" in str(gate)
    assert gate_of(*LARGE, ("C", 60, 0.05), ("D", 1500, 0.44)).verdict == "fail"


def test_a_sliver_that_proves_nothing_blocks_no_pass_and_is_named():
    gate = gate_of(*LARGE, ("C", 6, 0.33), ("D", 4, 0.25))
    assert gate.passed and codes(gate) == ["small_groups_unproven"] and "'C', 'D'" in str(gate)
    # Together they are over the share, so they must prove themselves.
    few = [("A", 2000, 0.5), ("B", 2000, 0.5), ("C", 50, 0.4), ("D", 50, 0.4)]
    assert gate_of(*few).verdict == "too little data"
    assert "not two groups to compare, only 'A'" in str(gate_of(LARGE[0], ("C", 6, 0.33)))
    with pytest.raises(FairRankError, match=r"min_group_share must be a number from 0 to 0\.5"):
        gate_of(*LARGE, share=2)


def test_a_group_is_not_made_small_by_its_invalid_rows():
    table = pd.DataFrame(
        {
            "group": list("AABBCCC"),
            "decided": [0, 1, 0, 1, 0, 1, None],
            "n": [5000] * 4 + [3, 3, 800],
        }
    )
    given = {"decision_col": "decided", "count_col": "n", "handle_invalid": "null"}
    result = local.audit(table, group_cols=["group"], label_col=None, **given)
    gate = result.gate(**FOUR_FIFTHS, min_group_share=0.02)
    assert gate.exit_status == 4 and "small_groups_unproven" not in codes(gate)


def test_shares_are_of_the_rows_being_judged():
    cells = [(day, group, 5000, 0.5) for day in DATES[:10] for group in "AB"]
    result = counts(
        *cells, (DATES[10], "A", 150, 0.5), (DATES[10], "B", 1, 1), (DATES[0], "C", 4, 0.5)
    )
    each = limits(result.gate(**FOUR_FIFTHS, min_group_share=0.02))
    assert [own.get("small_groups") for own in each] == [["C"], *[None] * 9, ["B"]]
    gate = result.gate(**FOUR_FIFTHS, min_group_share=0.02, segments="together")
    assert gate.passed and [own["small_groups"] for own in limits(gate)] == [["C"]]


def test_a_small_group_still_fails_on_the_latest_dates():
    cells = [(day, group, 1000, 0.5) for day in DATES for group in "AB"]
    cells += [(day, "D", 20, 0.5) for day in DATES]
    cells += [(day, "C", 8, 0.125 if day >= DATES[-30] else 0.5) for day in DATES]
    gate = counts(*cells).gate(**FOUR_FIFTHS, min_group_share=0.02, segments="together")
    assert gate.verdict == "fail" and "latest 30 dates" in str(gate) and "groups 'C'" in str(gate)


def test_a_small_reference_group_stays_the_reference():
    result = audit_of(*LARGE, ("C", 1000, 0.7), ("D", 1000, 0.2), reference_group="C")
    gate = result.gate(fail_below={"reference_ratio": 0.1}, min_group_share=0.02)
    [limit] = limits(gate)
    assert limit["small_groups"] == ["D"] and limit["value"] == pytest.approx(2 / 7)


@pytest.mark.parametrize(("rate", "verdict"), [(0.45, "pass"), (0.35, "fail")])
def test_the_rows_that_a_gate_asks_for_settle_it(rate, verdict):
    def gate_at(times):
        groups = [("A", 2000, 0.5), ("B", 2000, 0.44), ("C", 60, rate)]
        result = audit_of(*((name, size * times, own) for name, size, own in groups))
        return limits(result.gate(**FOUR_FIFTHS))[0]

    found = gate_at(1)
    assert found["verdict"] == "too little data"
    assert found["reason"].startswith("The groups 'C' and 'A' hold it back")
    assert (
        f"would make it {verdict}: " in found["reason"] and "'C', which has 60" in found["reason"]
    )
    times = 1 + found["more_rows"] / 4060
    assert gate_at(1.03 * times)["verdict"] == verdict
    assert gate_at(0.8 * times)["verdict"] == "too little data"


def test_no_number_of_rows_is_given_where_none_would_help():
    result = audit_of(("A", 1000, 0.5), ("B", 1000, 0.4))
    [limit] = limits(result.gate(**FOUR_FIFTHS))
    assert "too near the limit" in limit["reason"] and "more_rows" not in limit


def test_the_report_opens_with_the_gated_figure_and_its_pair():
    rows = naive.scored_rows(3000, "ABC").replace("C", "<i>")
    result = local.audit(rows, group_cols=["group"], threshold=0.5)
    rates = rows.groupby("group")["score"].apply(lambda scores: (scores >= 0.5).mean())
    low, high = (name.replace("<i>", "&lt;i&gt;") for name in (rates.idxmin(), rates.idxmax()))
    ratio = rates.min() / rates.max()
    for bound, opening in ((0.01, "passes"), (0.99, "fails"), (ratio, "has too little data")):
        page = result.to_html(gate=result.gate(fail_below={"impact_ratio": bound}))
        first = page.partition('class="headline">')[2].partition("<")[0]
        assert first.startswith(f"The gate {opening}") and "<i>" not in page
        assert f"the impact ratio between “{low}” and “{high}” is {ratio:.3f}" in first
        assert "xAUC" not in page.partition("<main>")[2].partition('id="finding"')[0]


def test_a_group_that_is_small_on_each_day_is_still_judged_across_them():
    def gate_at(rate):
        groups = [("A", 2000, 0.5), ("B", 2000, 0.5), ("C", 12, rate)]
        result = counts(*((day, *group) for day in DATES[:40] for group in groups))
        return result, result.gate(**FOUR_FIFTHS, min_group_share=0.02)

    assert gate_at(0.5)[1].passed
    result, gate = gate_at(0.25)
    assert "fail averaged over the segments: impact_ratio is 0.5000" in str(gate)
    assert "The gate fails: averaged over the segments" in result.to_html(gate=gate)


def test_joining_hides_no_small_group_that_meets_nobody():
    cells = [*((1, *group) for group in LARGE), (1, "C", 1500, 0.42), (2, "D", 1500, 0)]
    gate = counts(*cells).gate(**FOUR_FIFTHS, min_group_share=0.02, segments="together")
    assert gate.exit_status == 4 and "No segment holds both 'D' and another group" in str(gate)


@pytest.mark.parametrize("segments", [None, "each", "together"])
def test_a_stray_group_s_invalid_rows_block_nothing(segments):
    def gate_with(stray_rows, **terms):
        cells = [(day, group, d, 5000) for day in "xy" for group in "AB" for d in (0, 1)]
        table = pd.DataFrame([*cells, ("x", "Z", None, stray_rows)], columns=list("sgdn"))
        given = {"decision_col": "d", "count_col": "n", "segment_cols": ["s"] if segments else []}
        result = local.audit(table, group_cols="g", label_col=None, handle_invalid="null", **given)
        return result.gate(**FOUR_FIFTHS, segments=segments or "each", **terms)

    gate = gate_with(2, min_group_share=0.02)
    assert gate.passed and "Every row of the group 'Z'" in str(gate)
    assert not gate_with(2).passed and not gate_with(200, min_group_share=0.02).passed
