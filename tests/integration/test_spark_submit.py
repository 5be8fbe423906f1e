"""The jobs on real executors, with the package from --py-files and the configs from --files."""

import json
import sys

import pandas as pd
import pytest
import yaml

from tests.integration.support import (
    JOBS,
    ROOT,
    auc,
    biased_rows,
    odds_gap,
    python_with,
    run,
    xauc_gap,
)

pytestmark = pytest.mark.integration

ROWS = 6000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("submitted")


@pytest.fixture(scope="module")
def submit(folder, spark_home, tmp_path_factory):
    shipped = tmp_path_factory.mktemp("shipped")
    rows = biased_rows(ROWS).assign(split=["calibration", "test"] * (ROWS // 2))
    rows.to_csv(shipped / "scored.csv", index=False)
    package = shipped / "spark_fairrank.zip"
    run(sys.executable, "-m", "zipfile", "-c", package, "spark_fairrank", cwd=ROOT)
    python = python_with(shipped / "python", lambda name: "spark_fairrank" not in name)
    assert "No module named" in run(python, "-c", "import spark_fairrank", cwd=folder, status=1)

    def job(name, status=0, **settings):
        config = shipped / f"{name}.yaml"
        config.write_text(yaml.safe_dump({"input": str(shipped / "scored.csv"), **settings}))
        return run(
            *(spark_home / "bin" / "spark-submit", "--master", "local-cluster[1,2,1024]"),
            *("--py-files", package, "--files", config),
            *(JOBS / f"{name}.py", "--config", config.name),
            cwd=folder,
            env={"SPARK_HOME": spark_home, "PYSPARK_PYTHON": python},
            status=status,
        )

    return job


@pytest.fixture(scope="module")
def adjusted(submit, folder):
    calibration = {"where": "split = 'calibration'", "group_cols": ["group"], "id_cols": ["id"]}
    for method in ("xorder", "thresholds"):
        submit("fit", method=method, model=f"{method}.json", **calibration)
    submit("apply", model=["xorder.json", "thresholds.json"], output=str(folder / "adjusted"))
    return pd.read_parquet(folder / "adjusted").astype({"score": float, "label": int})


def test_ranking_gap_falls_on_held_out_rows(adjusted):
    held_out = adjusted[adjusted["split"] == "test"]
    assert len(adjusted) == ROWS
    assert xauc_gap(held_out, "score") > 0.3
    assert xauc_gap(held_out, "fair_score") < 0.05
    assert auc(held_out, "fair_score") > auc(held_out, "score")


def test_odds_are_equal_on_calibration_rows(adjusted):
    calibration = adjusted[adjusted["split"] == "calibration"]
    assert odds_gap(calibration, "fair_probability") < 1e-6
    # Selecting everyone or no one would have equal odds too.
    assert auc(calibration, "fair_probability") > 0.6


def test_audit_reports_and_hands_its_verdict_to_spark_submit(submit, folder, adjusted):
    reports = {"json": "audit.json", "html": "audit.html"}
    gate = {"fail_below": {"auc": 0.95}}
    submit("audit", status=3, where="split = 'test'", model="xorder.json", **reports, **gate)
    figures = json.loads((folder / "audit.json").read_text())
    held_out = adjusted[adjusted["split"] == "test"]
    assert figures["xauc_gap"] == pytest.approx(xauc_gap(held_out, "fair_score"), abs=1e-3)
    assert figures["auc"] == pytest.approx(auc(held_out, "fair_score"), abs=1e-3)
    assert "south" in (folder / "audit.html").read_text()
