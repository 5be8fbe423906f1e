"""Each stack has another MLflow: 2.11, 2.22 and the newest, as Databricks ships them."""

import re

import pytest

from spark_fairrank import FairRankError, local
from tests import naive
from tools.examples import ROOT, python_of

mlflow = pytest.importorskip("mlflow")
pytestmark = pytest.mark.filterwarnings("ignore")


def test_the_manual_s_code_works_or_names_the_version_that_it_needs(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    frame = naive.scored_rows(300, decimals=1)
    model = local.fit_thresholds(frame, group_cols=["group"], id_cols=["id"])
    [code] = (own for own in python_of(ROOT / "docs" / "serving.md") if "to_pyfunc" in own)
    names, expected = (
        {"model": model, "frame": frame},
        list(model.transform(frame)["fair_decision"]),
    )
    with mlflow.start_run():
        if tuple(map(int, mlflow.__version__.split(".")[:2])) >= (2, 19):
            exec(code, names)
            assert list(names["decisions"]) == expected
        else:
            with pytest.raises(FairRankError, match=r"needs MLflow 2\.19 or later"):
                exec(code, names)
    assert list(model.to_pyfunc().predict(None, frame)["fair_decision"]) == expected


def test_nothing_installs_the_package_by_its_bare_name():
    """It is not on PyPI, so that name could be anyone's."""
    bare = re.compile(r"""(install|requirements=\[)[^\n|`]*[ '"\[]spark[-_]fairrank['"\[ \n]""")
    folders = [ROOT / name for name in ("docs", "jobs", "conf", "spark_fairrank")]
    files = [file for folder in folders for file in folder.rglob("*.*")]
    for file in (ROOT / "README.md", *files):
        if file.suffix in (".md", ".py", ".pyi", ".json", ".yaml"):
            assert not bare.search(file.read_text(encoding="utf-8")), file
    assert bare.search("pip install 'spark-fairrank[spark]'")
    assert bare.search('pip_requirements=["spark-fairrank"]')
