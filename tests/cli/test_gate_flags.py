import json
from pathlib import Path

import pandas as pd

from spark_fairrank import datasets
from tests import daily

MONITOR = Path(__file__).parents[2] / "conf" / "monitor.yaml"
COUNTS = """race,outcome,applicants
White,approve,6000
White,refer,1000
White,decline,3000
Black,approve,1500
Black,refer,1300
Black,decline,1200
Unknown,approve,70
"Declined, in writing",decline,30
"""


def test_a_published_table_of_counts_is_entered_as_it_is(without_spark, cli, tmp_path):
    Path("counts.csv").write_text(COUNTS)
    flags = ["audit", "--input", tmp_path / "counts.csv", "--group-cols", "race", "--no-labels"]
    flags += ["--decision-col", "outcome", "--count-col", "applicants", "--json", "audit.json"]
    flags += ["--reference-group", "White", "--fail-below", "reference_ratio=0.8"]
    Path("c.yaml").write_text(
        'unknown_groups: [Unknown, "Declined, in writing"]\npositive_decision: [approve]\n'
    )
    outcome = cli(*flags, "--config", "c.yaml")
    assert outcome.status == 3 and "reference_ratio is 0.6250" in outcome.out
    assert "'decline' (4,230 rows), 'refer' (2,300 rows)" in outcome.out
    found = json.loads(Path("audit.json").read_text())
    assert (found["rows"], found["unknown_group_rows"]) == (14_100, 100)
    for listed in (["approve", "--positive-decision", "refer"], ["approve,refer"]):
        cli(*flags, "--config", "c.yaml", "--positive-decision", *listed).ok()
    cli(*flags, "--positive-decision", "approve").refused("put a comma after each")
    outcome = cli(*flags, "--positive-decision", "approve,", "--unknown-groups", "Unknown,Other")
    assert outcome.status == 3 and "lists 'Other', which no group column holds" in outcome.err


def test_a_next_version_is_gated_and_a_gated_figure_is_printed(without_spark, cli, tmp_path):
    loans = datasets.lending()[:8000]
    loans.assign(state=loans["repaid"].map({1: "paid", 0: "late"})).to_parquet("loans.parquet")
    rows = ["--input", tmp_path / "loans.parquet", "--group-cols", "group", "--label-col", "state"]
    rows += ["--positive-label", "paid,"]
    flags = ["alternatives", *rows, "--score-cols", "score,no_zip", "--thresholds", "0.5,0.57"]
    cli(*flags, "--fail-below", "ratio_change=-0.02", "--min-group-share", "0.02").ok()
    outcome = cli(*flags, "--fail-below", "tpr_change=-0.02", "--json", "change.json")
    assert outcome.status == 3 and "under 'no_zip', the TPR of 'A' changes by -0." in outcome.out
    assert json.loads(Path("change.json").read_text())["gate"]["verdict"] == "fail"
    cli(*flags[:-1], "-0.5,0.5,1").refused("and has 3")
    cli(*flags, "--fail-below", "tpr_change=0.02").refused("would fail an improvement")
    outcome = cli("audit", *rows, "--threshold", "0.5", "--fail-below", "fnr_ratio=0.8")
    assert outcome.status == 3 and "\n  fnr_ratio  " in outcome.out and "npv_gap" not in outcome.out


def test_the_monitoring_config_passes_a_fair_month_and_no_vanished_group(
    without_spark, cli, tmp_path
):
    rows = daily.system(daily.Setting(6000, 30, (0.6, 0.355, 0.04, 0.005)), seed=0).rows
    rows = rows.rename(columns={"score": "fair_score"}).astype({"day": object, "group": object})
    flags = [
        "audit",
        "--config",
        MONITOR,
        "--input",
        tmp_path / "rows.parquet",
        "--handle-invalid",
        "null",
    ]
    rows[rows["group"] != "C"].to_parquet("rows.parquet")
    stale = cli(*flags)
    assert stale.status == 4 and "days before as_of" in stale.out
    flags += ["--as-of", "2026-01-31"]
    assert "small_groups_unproven" in cli(*flags).ok().out
    assert len(pd.read_csv("reports/monitor.csv")["day"].unique()) == 30
    assert cli(*flags, "--gate-segments", "each").status == 4

    rows.assign(day=rows["day"].mask(rows["group"] == "C")).to_parquet("rows.parquet")
    outcome = cli(*flags)
    assert (
        outcome.status == 4 and "The cause is a null segment" in outcome.out.partition("Gate:")[2]
    )


def test_a_gate_s_flags_are_checked_before_any_row_is_read(cli):
    flags = ["audit", "--input", "absent.csv", "--group-cols", "g", "--gate-segments", "together"]
    cli(*flags, "--fail-above", "xauc_gap=0.1").refused("Set --segment-cols")
    flags += ["--segment-cols", "day"]
    cli(*flags, "--fail-above", "ks_gap=0.1").refused("ks_gap cannot be averaged")
    cli(*flags).refused("--gate-segments needs a limit")
    cli(*flags, "--fail-above", "xauc_gap=0.1", "--min-group-share", "2").refused("0 to 0.5")
