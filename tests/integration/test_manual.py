"""The commands and the config that the manual shows, typed into a shell."""

import os
import re
import sys
from pathlib import Path

import pandas as pd
import pytest

from spark_fairrank import datasets
from tests.integration.support import ROOT, biased_rows, run

pytestmark = pytest.mark.integration


def block(page, starting):
    text = (ROOT / page).read_text()
    return re.search(rf"^```\w*\n({starting}.*?)^```", text, re.S | re.M)[1]


@pytest.fixture
def shell(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return lambda script, **more: run("sh", "-ec", script, cwd=tmp_path, env={"PATH": path}, **more)


def test_the_readme_and_the_gate(shell, tmp_path):
    for seed, name in enumerate(("fitting.csv", "held-out.csv", "scored.parquet")):
        rows = biased_rows(20_000, seed).rename(columns={"group": "race"})
        (rows.to_csv if name.endswith("csv") else rows.to_parquet)(tmp_path / name, index=False)
    assert "Gate: pass" in shell(block("README.md", "spark-fairrank fit"))
    assert pd.read_parquet(tmp_path / "fair")["fair_score"].count() == 20_000
    assert "Gate: fail" in shell(block("docs/audit.md", "spark-fairrank audit"), status=3)


def test_the_lenders_review(shell, tmp_path):
    datasets.lending().to_csv(tmp_path / "loans.csv", index=False)
    assert "Gate: fail" in shell(block("docs/disparity.md", "spark-fairrank disparity"), status=3)
    shell(block("docs/alternatives.md", "spark-fairrank alternatives"))
    assert "“no_zip” is fairer" in (tmp_path / "alternatives.html").read_text(encoding="utf-8")


def test_the_config(shell, tmp_path):
    rows = biased_rows(2000).rename(columns={"group": "region"})
    rows["label"] = rows["label"].map({0: "no", 1: "yes"})
    rows = rows.assign(sex=rows["id"].mod(2).map({0: "muž", 1: "žena"}), split="calibration")
    (tmp_path / "data").mkdir()
    rows.to_csv(tmp_path / "data" / "scored.csv", index=False, encoding="windows-1250")
    (tmp_path / "fit.yaml").write_text(block("docs/command-line.md", "input:"))
    shell("spark-fairrank fit --config fit.yaml")
    assert "žena / north" in shell("spark-fairrank explain --model models/thresholds.json")
