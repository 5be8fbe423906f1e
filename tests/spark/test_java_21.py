"""Spark 3.5 on Java 21, where its Arrow crashes."""

import os
import sys

import pandas as pd
import pyspark
import pytest

from tests.integration.support import ROOT, biased_rows, run, xauc_gap

JAVA = os.environ.get("FAIRRANK_JAVA_21", "")


@pytest.mark.skipif(not JAVA or pyspark.__version__ >= "4", reason="needs Spark 3.5 and Java 21")
def test_fit_audit_and_apply(tmp_path):
    biased_rows(3000).to_parquet(tmp_path / "rows.parquet")

    def job(name, *arguments):
        command = [sys.executable, ROOT / "jobs" / f"{name}.py", *arguments]
        shared = ["--input", "rows.parquet", "--model", "m.json", "--run-on", "spark"]
        return run(*command, *shared, cwd=tmp_path, env={"JAVA_HOME": JAVA})

    job("fit", "--method", "xorder", "--group-cols", "group", "--solver", "smooth")
    job("audit", "--fail-above", "xauc_gap=0.1", "--accept", "fitted_rows")
    assert "--engine native is used" in job("apply", "--output", "out")
    assert xauc_gap(pd.read_parquet(tmp_path / "out"), "fair_score") < 0.002
