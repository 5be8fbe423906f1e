"""The verdict reaches the reviewer, and is about this audit."""

import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import FairRankError, FairRankWarning, local
from tests import naive

ROWS = naive.scored_rows(2000)
RESULT = local.audit(ROWS, group_cols=["group"], threshold=0.5, adverse=False)


def test_the_json_and_the_report_carry_the_gate():
    earlier = datetime.now(UTC).replace(microsecond=0)
    gate = RESULT.gate({"xauc_gap": 0.9}, {"impact_ratio": 0.8})
    record = json.loads(RESULT.to_json(gate=gate))["gate"]
    assert (record["verdict"], record["passed"]) == ("fail", False)
    assert record["limits"][1].pop("reason").startswith("The groups 'B' and 'A' break it: ")
    assert record["limits"] == [
        {"figure": name, side: limit, "verdict": verdict, "doubts": [], "pair": ["B", "A"]}
        | RESULT.figures[name]
        for name, side, limit, verdict in (
            ("xauc_gap", "fail_above", 0.9, "pass"),
            ("impact_ratio", "fail_below", 0.8, "fail"),
        )
    ]
    assert earlier <= datetime.fromisoformat(record["date"]) <= datetime.now(UTC)
    page = RESULT.to_html(gate=gate)
    assert all(text in page for text in ("Gate: fail", "below 0.8", record["date"][:10]))
    assert "gate" not in RESULT.to_dict() and "Gate:" not in RESULT.to_html()


def test_the_gate_of_another_audit_is_refused():
    gate = local.audit(ROWS[:900], group_cols=["group"]).gate({"xauc_gap": 0.9})
    for write in (RESULT.to_json, RESULT.to_html):
        with pytest.raises(FairRankError, match="another audit"):
            write(gate=gate)


@pytest.mark.parametrize(
    "limits, message",
    [
        ({"fail_above": {"impact_ratio": 0.8}}, "Move it to fail_below"),
        ({"fail_below": {"tpr_gap": 0.05}}, "Move it to fail_above"),
        ({"fail_above": {"tpr_gap": 5}}, "never above 5"),
        ({"fail_below": {"impact_ratio": 80}}, "always below 80"),
        ({"fail_below": {"impact_ratio": 0}}, "never below 0"),
        ({}, "no limit"),
    ],
)
def test_a_limit_that_an_unfair_system_would_pass_is_refused(limits, message):
    with pytest.raises(FairRankError, match=message) as refusal:
        RESULT.gate(**limits)
    with pytest.raises(FairRankError, match="cannot be accepted"):
        RESULT.gate(**limits, accept=refusal.value.code)


@pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")
@pytest.mark.parametrize("source", [{}, {"decision_col": "old"}])
def test_a_pooled_model_can_be_gated_on_the_groups_that_it_levelled(source):
    def table(seed):
        rows = naive.scored_rows(30_000, "ABC", seed).assign(old=lambda f: f["score"] > 0.6)
        small = "c" + (rows["id"] % 200).astype(str)
        return rows.assign(
            joined=rows["group"].replace("C", "(pooled)"),
            group=rows["group"].mask(rows["group"] == "C", small),
        )

    rows, settings = table(1), {"id_cols": ["id"], "constraint": "equal_opportunity"}
    model = local.fit_thresholds(table(0), group_cols=["group"], pool_below=1000, **settings)
    result = local.audit(rows, model=model, **source)
    twin = local.audit(
        rows, model=local.fit_thresholds(table(0), group_cols=["joined"], **settings), **source
    )

    assert len(result.to_pandas()) == 202 and not result.gate({"tpr_gap": 0.08})
    gate = result.levelled.gate({"tpr_gap": 0.08})
    assert gate.passed and result.levelled.to_pandas()["group"].tolist() == ["(pooled)", "A", "B"]
    ours, theirs = result.levelled.to_dict(), twin.to_dict()
    for name in ("tpr_gap", "xauc_gap", "impact_ratio"):
        assert ours["figures"][name] == pytest.approx(theirs["figures"][name], abs=1e-6)
        assert ours["before"]["figures"][name] == pytest.approx(
            theirs["before"]["figures"][name], abs=1e-6
        )
    document = result.to_dict(gate=gate)
    assert document["gate"]["levelled"] and document["levelled"]["figures"] == ours["figures"]
    assert ours["model"]["sha256"] == document["model"]["sha256"]
    assert "with the pooled groups as one" in result.to_html(gate=gate)
    assert twin.levelled is twin


def holds(rates, rows=20_000):
    """Two groups, with these shares selected."""
    place = np.tile(np.arange(rows), 2)
    group = np.repeat(["A", "B"], rows).astype(object)
    decided = place < np.repeat(rates, rows) * rows
    return pd.DataFrame({"place": place, "score": 0.5, "group": group, "decided": decided})


def audited(frame, **settings):
    return local.audit(
        frame, group_cols=["group"], label_col=None, decision_col="decided", **settings
    )


def test_a_few_rows_left_out_hold_back_just_the_gates_that_they_could_turn():
    frame = holds([0.005, 0.02])
    frame["decided"] = frame["decided"].mask((frame["group"] == "B") & (frame["place"] < 300))
    result = audited(frame, handle_invalid="null")
    assert result.figures["selection_rate_gap"]["high"] < 0.005
    gate = result.gate({"selection_rate_gap": 0.005})
    assert gate.exit_status == 4 and "the 300 invalid rows left out" in result.to_html(gate=gate)
    assert result.gate({"selection_rate_gap": 0.03}).passed
    frame = holds([0.05, 0.05]).assign(decided=lambda f: f["decided"].mask(f["place"] > 19_700))
    assert "could make it as low as 0.7" in audited(frame, handle_invalid="null").to_html()


def without_groups(frame, first):
    return frame.assign(
        group=frame["group"].mask((frame["group"] == "B") & (frame["place"] >= first))
    )


def test_many_declined_rows_with_no_group_hold_a_gate_back():
    result = audited(without_groups(holds([0.5, 0.33]), 13_000), adverse=False)
    gate = result.gate(fail_below={"impact_ratio": 0.8})
    assert result.figures["impact_ratio"]["low"] > 0.9
    assert gate.exit_status == 4 and "7,000 rows with no group" in str(gate)


def test_rows_on_which_a_pass_says_little_cannot_pass():
    for frame, adverse, message in (
        (holds([1, 1]), False, "Every row is selected"),
        (holds([0, 0]), True, "No row is selected"),
        (holds([0.001, 0.02]), True, "gate selection_rate_gap or fpr_gap as well"),
    ):
        gate = audited(frame, adverse=adverse).gate(fail_below={"impact_ratio": 0.8})
        assert gate.exit_status == 4 and message in str(gate)
    few_unknown = audited(without_groups(holds([0.5, 0.5]), 19_000), adverse=False)
    with pytest.warns(FairRankWarning, match="1,000 rows with no group.*too few to break"):
        assert few_unknown.gate(fail_below={"impact_ratio": 0.8}).passed
    model = local.fit_xorder(naive.scored_rows(900, "ABC"), group_cols=["group"])
    with pytest.warns(FairRankWarning, match="group 'C', with no row here"):
        assert local.audit(ROWS, model=model).gate({"xauc_gap": 0.9}).exit_status == 4
    with pytest.warns(FairRankWarning, match="group 'D' is audited with unchanged scores, but"):
        local.audit(naive.scored_rows(900, "ABCD"), model=model).gate({"xauc_gap": 0.9})


@pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")
@pytest.mark.parametrize(
    "kind, count, sigma, rates",
    [
        ("weights", 3000, 2, (0.01, 0.05)),
        ("clusters", 1000, 1.5, (0.005, 0.03)),
        ("clusters", 100, 2, (0.45, 0.6)),
    ],
)
def test_a_few_heavy_rows_or_clusters_give_no_false_pass(kind, count, sigma, rates):
    rng, passes = np.random.default_rng(0), 0
    for _ in range(200):
        group, size = rng.integers(2, size=count), rng.lognormal(0, sigma, count)
        decided = rng.random(count) < np.array(rates)[group]
        frame = pd.DataFrame({"id": range(count), "group": group, "decided": decided, "w": size})
        if kind == "weights":
            result = audited(frame, weight_col="w")
        else:
            result = audited(
                frame.loc[frame.index.repeat(np.ceil(size).astype(int))], cluster_cols=["id"]
            )
        passes += result.gate({"selection_rate_gap": 0.99 * (rates[1] - rates[0])}).passed
    assert passes <= 0.04 * 200


@pytest.mark.parametrize(
    "limits", [{"fail_below": {"impact_ratio": 0.8}}, {"fail_above": {"selection_rate_gap": 0.1}}]
)
def test_the_worst_cases_of_two_groups_add_up(limits):
    """The null decisions could make the rates 50% and 39.3%: a ratio of 0.786, a gap of 0.107."""
    counts = {
        "group": [*"aaabbb"],
        "d": [1, 0, None] * 2,
        "n": [45_000, 50_000, 5000, 39_300, 55_700, 5000],
    }
    settings = {"decision_col": "d", "count_col": "n", "handle_invalid": "null", "label_col": None}
    gate = local.audit(counts, group_cols=["group"], **settings).gate(**limits)
    assert gate.verdict == "too little data" and gate.notices[0]["code"] == "worst_case"
