"""The verdict reaches the reviewer, and is about this audit."""

import json
from datetime import UTC, datetime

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
    assert record["limits"] == [
        {"figure": name, side: limit, "verdict": verdict, "doubts": []} | RESULT.figures[name]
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
        ({"fail_above": {"impact_ratio": 0.8}}, "swap fail_above and fail_below"),
        ({"fail_below": {"tpr_gap": 0.05}}, "swap fail_above and fail_below"),
        ({"fail_above": {"tpr_gap": 5}}, "never above 5"),
    ],
)
def test_a_limit_that_an_unfair_system_would_pass_is_warned_of(limits, message):
    with pytest.warns(FairRankWarning, match=message):
        gate = RESULT.gate(**limits)
    assert message in RESULT.to_html(gate=gate)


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
