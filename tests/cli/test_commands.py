import csv
import json
import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from spark_fairrank import local
from spark_fairrank.cli.failures import user_message
from spark_fairrank.cli.session import Session
from tests import naive

CONF = Path(__file__).parents[2] / "conf"


@pytest.fixture
def fit(way, cli):
    def run(source, *arguments):
        return cli("fit", "--input", source, "--group-cols", "group", *arguments)

    return run


def test_example_configs_run_as_a_pipeline(spark, cli, scored, tmp_path):
    # Spark resolves relative paths against the JVM's directory, so these two are given in full.
    source, output = ["--input", tmp_path / "scored.parquet"], tmp_path / "adjusted"
    halves = [scored.assign(split=split) for split in ("calibration", "test")]
    pd.concat(halves, ignore_index=True).to_parquet(source[1])
    for name in ("fit-xorder", "fit-thresholds"):
        cli("fit", "--config", CONF / f"{name}.yaml", *source).ok()
    cli("apply", "--config", CONF / "apply.yaml", *source, "--output", output).ok()
    expected = pd.concat(halves, ignore_index=True)
    for name in ("xorder", "thresholds"):
        expected = local.load(f"models/{name}.json").transform(expected)
    pd.testing.assert_frame_equal(pd.read_parquet(output), expected, check_dtype=False)
    audit = ["audit", "--config", CONF / "audit.yaml", *source, "--fail-above", "xauc_gap=0.2"]
    # Both halves hold the same rows.
    stopped = cli(*audit)
    assert stopped.status == 4 and "set --accept fitted_rows" in stopped.err
    assert "Accepted (fitted_rows)" in cli(*audit, "--accept", "fitted_rows").ok().out
    cli(*audit, "--accept", "fitted_row").refused("Did you mean 'fitted_rows'")
    assert "<html" in Path("reports/audit.html").read_text("utf-8")


def test_a_calibration_is_fitted_gated_and_has_no_frontier(fit, cli, scored, files):
    source, method = files / "scored.parquet", ["--method", "calibration"]
    assert "calibration_gap" in fit(source, *method, "--model", "m.json").ok().out
    expected = local.fit_calibration(scored, group_cols=["group"])
    assert local.load("m.json").to_json() == expected.to_json()
    gate = ["audit", "--input", source, "--fail-above", "calibration_gap=0.25"]
    outcome = cli(*gate, "--group-cols", "group")
    assert outcome.status == 3 and "The group 'NA' breaks it" in outcome.out
    cli(*gate, "--model", "m.json", "--accept", "fitted_rows").ok()
    cli("frontier", "--input", source, "--group-cols", "group", *method).refused("no frontier")


def test_spreadsheet_export_gives_the_same_fit(fit, scored, files):
    export = scored.assign(
        score=[f" {score} ".replace(".", ",") for score in scored["score"]],
        label=scored["label"].map({0: "FALSE", 1: "TRUE"}),
    )
    text = "Scores;;;\r\n" + export.to_csv(sep=";", index=False, lineterminator="\r\n")
    Path("export.csv").write_text(text, "utf-16", newline="")
    Path("m.json").write_text("earlier")
    outcome = fit(Path("export.csv").resolve(), "--method", "xorder", "--model", "m.json").ok()
    assert re.fullmatch(r"warning: .*skipped 1 line above the header\.\n", outcome.err)
    fitted, clean = local.load("m.json"), local.load(files / "xorder.json")
    pd.testing.assert_frame_equal(fitted.transform(scored), clean.transform(scored))


def test_data_values_reach_the_fit_as_typed(fit, scored, tmp_path):
    group = scored["group"].replace("north", "a,b")
    source = tmp_path / "in.parquet"
    scored.assign(label=scored["label"].map({0: "no", 1: "007"}), group=group).to_parquet(source)
    typed = ["--positive-label", "007", "--reference-group", "a,b"]
    fit(source, "--method", "xorder", "--model", "m.json", *typed).ok()
    settings = local.load("m.json").settings
    assert (settings["positive_label"], settings["reference_group"]) == ("007", ["a,b"])


def test_failed_write_leaves_the_earlier_model(without_spark, fit, files, monkeypatch, tmp_path):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    Path("m.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", disk_full)
    fit(files / "scored.parquet", "--method", "xorder", "--model", "m.json").refused("No space")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_models_and_reports_never_replace_what_is_read(fit, cli, files, tmp_path):
    source = shutil.copy(files / "scored.csv", tmp_path)
    model = shutil.copy(files / "xorder.json", tmp_path)
    fit(source, "--method", "xorder", "--model", "scored.csv").refused("the input")
    audit = ["audit", "--input", source, "--model", model]
    cli(*audit, "--csv", source).refused("the input")
    cli(*audit, "--json", "xorder.json").refused("--json and --model")


def test_chained_model_follows_the_adjusted_score(spark, apply, scored, files, tmp_path):
    adjusted = local.load(files / "xorder.json").transform(scored)
    second = local.fit_thresholds(
        adjusted, score_col="fair_score", group_cols=["group"], constraint="group_blind"
    )
    second.to_json("second.json")
    scored.rename(columns={"score": "raw"}).to_parquet("in.parquet")
    renamed = ["--score-col", "raw", "--output-col", "better", "--engine", "native"]
    apply(
        tmp_path / "in.parquet", "--model", "second.json", "--output", tmp_path / "o", *renamed
    ).ok()
    expected = second.transform(adjusted)["fair_probability"]
    assert list(pd.read_parquet("o")["fair_probability"]) == pytest.approx(list(expected))


def test_gate_sets_the_status_and_reports_are_still_written(without_spark, cli, scored, tmp_path):
    scored.assign(group=scored["group"].replace("north", "=1+1")).to_parquet("in.parquet")
    audit = ["audit", "--input", tmp_path / "in.parquet", "--group-cols", "group"]
    reports = ["--json", "a.json", "--csv", "a.csv"]
    assert cli(*audit, *reports, "--fail-above", "xauc_gap=0.02").status == 3
    gap = json.loads(Path("a.json").read_text("utf-8"))["xauc_gap"]
    assert cli(*audit, "--fail-above", f"xauc_gap={gap}").status == 4
    cells = {
        cell for row in csv.reader(Path("a.csv").read_text("utf-8").splitlines()) for cell in row
    }
    assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)
    cli(*audit, *reports, "--no-labels").ok()
    assert json.loads(Path("a.json").read_text("utf-8"))["auc"] is None


def test_a_lenders_file_is_gated_and_the_reports_carry_the_verdict(
    without_spark, cli, scored, tmp_path
):
    declined = scored["score"] < 0.5
    book = scored.assign(outcome=declined.map({True: "decline", False: "approve"}))
    book.assign(label=book["label"].mask(declined)).drop(columns="score").to_csv(
        "book.csv", index=False
    )
    audit = [
        "audit",
        "--input",
        tmp_path / "book.csv",
        "--group-cols",
        "group",
        "--handle-invalid",
        "null",
    ]
    audit += [
        "--decision-col",
        "outcome",
        "--cluster-cols",
        "id",
        "--json",
        "a.json",
        "--html",
        "a.html",
    ]
    cli(*audit).refused("--positive-decision")
    audit += ["--positive-decision", "decline", "--adverse"]
    outcome = cli(*audit, "--fail-below", "impact_ratio=0.8")
    assert outcome.status == 3 and "one side of the decision" in outcome.err
    gate, approved = (
        json.loads(Path("a.json").read_text())["gate"],
        (~declined).groupby(book["group"]).mean(),
    )
    assert gate["limits"][0]["value"] == pytest.approx(approved.min() / approved.max())
    assert gate["verdict"] == "fail" and "Gate: fail" in Path("a.html").read_text("utf-8")


def test_a_pooled_fit_with_confidence_is_gated_as_it_was_levelled(
    without_spark, fit, cli, scored, tmp_path
):
    small = "small" + (scored.index % 30).astype(str)
    source = tmp_path / "in.parquet"
    scored.assign(group=scored["group"].where(scored["group"] == "north", small)).to_parquet(source)
    settings = ["--constraint", "none", "--min-impact-ratio", "0.7", "--confidence", "0.95"]
    fitted = fit(
        source, "--method", "thresholds", "--model", "m.json", "--pool-below", "100", *settings
    )
    assert "With confidence 0.95, impact_ratio is 0.7" in fitted.ok().out
    audit = ["audit", "--input", source, "--model", "m.json", "--fail-below", "impact_ratio=0.65"]
    audit += ["--accept", "fitted_rows"]
    assert (cli(*audit).status, cli(*audit, "--gate-levelled").status) == (4, 0)


def test_a_group_blind_model_is_applied_and_explained_without_groups(way, cli, scored, tmp_path):
    model = local.fit_thresholds(
        scored, group_cols=["group"], constraint="group_blind", randomize=False
    )
    model.to_json("m.json")
    scored.drop(columns="group").to_csv("in.csv", index=False)
    cli(
        "apply", "--input", tmp_path / "in.csv", "--model", "m.json", "--output", tmp_path / "o"
    ).ok()
    assert list(pd.read_parquet("o")["fair_decision"]) == list(
        model.transform(scored)["fair_decision"]
    )
    assert "Accepted" in cli("explain", "--model", "m.json", "--score", "0.99").ok().out


def test_frontier(without_spark, cli, files):
    flags = ["--method", "thresholds", "--group-cols", "group", "--csv", "f.csv"]
    outcome = cli("frontier", "--input", files / "scored.parquet", *flags).ok()
    table = pd.read_csv("f.csv")
    assert len(table) > 1 and all(name in outcome.out for name in table.columns)


def test_config_shipped_with_the_job_is_found(spark, cli, files, tmp_path_factory):
    shipped = tmp_path_factory.mktemp("shipped") / "shipped-explain.yaml"
    shipped.write_text(f"model: {files / 'xorder.json'}")
    spark.sparkContext.addFile(str(shipped))
    assert "north" in cli("explain", "--config", shipped.name).ok().out


def test_borrowed_session_is_left_running(spark):
    with Session() as session:
        assert session.spark is spark
    assert spark.range(1).count() == 1


def test_missing_java_says_what_to_install(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("spark_fairrank.cli.session._active_session", lambda: None)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    cli("demo").refused("Install Java 17")


def test_markers_in_a_plan_and_crashes_are_not_user_errors(spark):
    from spark_fairrank.cli.on_spark.sql import refuse

    with pytest.raises(Exception, match=r"\[spark-fairrank\]") as planned:
        spark.range(1).select(refuse("never raised")).select("absent").collect()
    assert user_message(planned.value) is None
    with pytest.raises(Exception, match="crash") as crashed:
        spark.sql("SELECT raise_error('crash')").collect()
    assert user_message(crashed.value) is None


def test_a_weighted_model_is_audited_on_rows_without_weights(without_spark, cli, files, scored):
    weighted = local.fit_thresholds(scored.assign(w=2), group_cols=["group"], weight_col="w")
    weighted.to_json("m.json")
    command = ["audit", "--input", files / "scored.parquet", "--model", "m.json"]
    cli(*command).refused("'w'")
    assert "600 rows" in cli(*command, "--no-weights").ok().out


def test_a_column_s_name_stays_text_in_the_csv(without_spark, cli, scored, tmp_path):
    scored.assign(**{"=total": "all", "+x": "y"}).to_parquet(tmp_path / "in.parquet")
    flags = ["--group-cols", "group", "--segment-cols", "=total,+x", "--csv", "out.csv"]
    cli("audit", "--input", tmp_path / "in.parquet", *flags).ok()
    assert list(pd.read_csv("out.csv"))[:3] == ["'=total", "'+x", "segment"]


def test_a_config_with_an_encoding_a_filter_and_a_label_of_yes(spark, cli, tmp_path):
    rows = naive.scored_rows(2000, "AB").assign(split="fitting")
    rows["label"] = rows["label"].map({0: "no", 1: "yes"})
    rows["sex"] = rows["id"].mod(2).map({0: "muž", 1: "žena"})
    rows.to_csv(tmp_path / "scored.csv", index=False, encoding="windows-1250")
    model, config = tmp_path / "models" / "thresholds.json", tmp_path / "fit.yaml"
    config.write_text(
        f"input: {tmp_path / 'scored.csv'}\ninput_options: {{encoding: windows-1250}}\n"
        "where: split = 'fitting'\nmethod: thresholds\ngroup_cols: [sex, group]\n"
        f"positive_label: yes\nmodel: {model}\n"
    )
    cli("fit", "--config", config).ok()
    assert "žena / A" in cli("explain", "--model", model).ok().out
