"""Sail, a Connect server with an engine of its own. It drops sorts, and cuts partitions short."""

import json
import sys

import pandas as pd
import pytest

from spark_fairrank import local
from tests.integration.support import ROOT, run
from tests.queries import twins
from tests.released.test_release_0_1 import assert_holds

pytestmark = pytest.mark.integration

PROGRAM = """
from pysail.spark import SparkConnectServer
from pyspark.sql import SparkSession
from spark_fairrank import FairReranker, audit

server = SparkConnectServer("127.0.0.1", 0)
server.start()
spark = SparkSession.builder.remote(f"sc://127.0.0.1:{server.listening_address[1]}").getOrCreate()
rows, keys = spark.read.parquet("rows.parquet"), {"groupCols": ["group"], "queryCols": ["query"]}
audit(rows, segmentCols=["category"], topK=3, **keys).to_json("audit.json")
for name, part in {"few": rows.where("query < 100"), "all": rows}.items():
    try:
        FairReranker(idCols=["id"], **keys).transform(part).toPandas().to_parquet(name)
    except Exception as error:
        print(error)
spark.stop()
server.stop()
"""


@pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")
def test_results_are_right_or_refused(tmp_path):
    # Sail 0.7 takes no later client, and that client no later pandas.
    wanted = ["pysail==0.7.2", "pyspark-client==4.1.*", "pandas==2.2.*", "pytz"]
    run(sys.executable, "-m", "pip", "install", "--no-deps", "-t", "sail", *wanted, cwd=tmp_path)
    rows, keys = twins.search_log(0, 30_000), {"group_cols": ["group"], "query_cols": ["query"]}
    rows.to_parquet(tmp_path / "rows.parquet")
    path = {"PYTHONPATH": f"{tmp_path / 'sail'}:{ROOT}"}
    printed = run(sys.executable, "-c", PROGRAM, cwd=tmp_path, env=path)

    found = json.loads((tmp_path / "audit.json").read_text())
    expected = local.audit(rows, segment_cols=["category"], top_k=3, **keys)
    assert_holds(found, {"figures": expected.figures, "notices": expected.notices})
    ranks = local.rerank(rows, id_cols=["id"], **keys).set_index("id")["fair_rank"]
    assert (tmp_path / "few").exists()
    assert (tmp_path / "all").exists() or "whole and in sorted order" in printed
    for name in filter(lambda name: (tmp_path / name).exists(), ("few", "all")):
        ranked = pd.read_parquet(tmp_path / name)
        assert list(ranked["fair_rank"]) == list(ranks[ranked["id"]])
