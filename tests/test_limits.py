"""Each limit is refused by a process that has 2 GB to live in."""

import subprocess
import sys

import pytest

from spark_fairrank import FairRankError, local
from tests import naive

UNDER_A_CAP = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
import numpy as np, pandas as pd
from spark_fairrank import FairRankError, local
from spark_fairrank.core.limits import check_sample_fits, most_sampled_rows

rng = np.random.default_rng(0)
rows = 2_000_000
frame = pd.DataFrame({"id": range(rows), "score": rng.random(rows), "group": np.arange(rows) % 2})
frame["label"] = rng.random(rows) < frame["score"]
for attempt in (
    lambda: local.fit_xorder(frame, group_cols=["id"]),
    lambda: local.audit(frame, group_cols=["group", "id"]),
    lambda: local.fit_xorder(frame, group_cols=["group"], solver="dp", max_bins=0),
    lambda: local.fit_xorder(frame, group_cols=["group"], label_col="score"),
    lambda: check_sample_fits(40_000_000, most_sampled_rows(np.inf)),
    lambda: local.load("/dev/zero"),
):
    try:
        attempt()
    except FairRankError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced address-space limit")
def test_limits_under_a_memory_cap():
    run = subprocess.run(
        [sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True, timeout=300
    )
    expected = [
        "1,000 groups",
        "1,000 groups",
        "Set maxBins",
        "two values",
        "sampleSize=0",
        "64 MB",
    ]
    assert run.returncode == 0, run.stderr
    for phrase, line in zip(expected, run.stdout.splitlines(), strict=True):
        assert phrase in line


@pytest.mark.parametrize("groups", [1001, 200_000])
@pytest.mark.parametrize("sample_size", [0, 1000])
def test_spark_refuses_too_many_groups(spark, groups, sample_size):
    from spark_fairrank import XOrder

    frame = spark.range(200_000).selectExpr(
        f"id % {groups} AS g", "id % 7 AS score", "id % 2 AS label"
    )
    with pytest.raises(FairRankError, match="more than 1,000 groups"):
        XOrder(groupCols=["g"], sampleSize=sample_size).fit(frame)


def test_spark_refuses_a_sample_that_it_could_not_fetch(spark):
    from spark_fairrank import XOrder

    frame = spark.sql("SELECT raise_error('no job may run') AS g, 1 AS score, 1 AS label")
    with pytest.raises(FairRankError, match="maxResultSize"):
        XOrder(groupCols=["g"], sampleSize=50_000_000).fit(frame)


def test_an_id_as_the_group_is_refused_from_the_first_rows_of_a_file(spark, tmp_path, caplog):
    from spark_fairrank import XOrder

    path = str(tmp_path / "Python Exchange")
    spark.range(10_000).selectExpr("id", "id % 7 AS score", "id % 2 AS label").write.parquet(path)
    caplog.set_level("INFO", "spark_fairrank")
    with pytest.raises(FairRankError, match="more than 1,000 groups"):
        XOrder(groupCols=["id"]).fit(spark.read.parquet(path))
    assert caplog.messages == ["spark-fairrank: look at the first rows"]


MANY_GROUPS = """
import sys
import numpy as np, pandas as pd
from spark_fairrank import local

random, rows = np.random.default_rng(0), 400_000
groups, segments = map(int, sys.argv[1:3])
frame = pd.DataFrame({"label": random.integers(2, size=rows), "query": np.arange(rows) // 20})
frame["score"], frame["group"] = random.normal(frame["label"]), random.integers(groups, size=rows)
frame["day"] = frame["query"] % segments
settings = {"cluster_cols": ["query"]}
if sys.argv[3] == "queries":
    model = local.fit_parity(frame, group_cols=["group"], max_knots=8)
    settings = {"query_cols": ["query"], "top_k": 5, "model": model}
result = local.audit(frame, group_cols=["group"], segment_cols=["day"], **settings)
assert result.xauc_gap > 0 and result.segments[("0",)].xauc_gap > 0
# getrusage would also count the peak of the process that started this one.
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024)
"""


@pytest.mark.integration
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("shape", ["250 40 queries", "1000 10 clusters"])
def test_the_most_groups_and_segments_fit_in_memory(shape):
    command = [sys.executable, "-W", "ignore", "-c", MANY_GROUPS, *shape.split()]
    assert int(subprocess.check_output(command, timeout=900)) < 1.5e9


def test_sums_that_are_counted_again_give_the_same_audit(monkeypatch):
    rows = naive.scored_rows(3000, "ABC").assign(query=lambda rows: rows["id"] // 10)
    rows["day"] = rows["query"] % 2
    model = local.fit_xorder(rows, group_cols=["group"], segment_cols=["day"], query_cols=["query"])
    kept = local.audit(rows, model=model, top_k=3).to_json()
    monkeypatch.setattr("spark_fairrank.core.scores.query_counter._FEW_GROUPS", 2)
    assert local.audit(rows, model=model, top_k=3).to_json() == kept


def test_spark_refuses_too_many_sums_inside_queries(spark):
    from spark_fairrank import audit

    columns = "id % 250 AS g", "id % 7 AS score", "id % 3 = 0 AS label", "id DIV 250 AS q"
    frame = spark.range(250 * 8).selectExpr(*columns)
    with pytest.raises(FairRankError, match=r"limit on Spark is 30,000,000"):
        audit(frame.withColumn("day", frame.q), groupCols=["g"], queryCols=["q"], segmentCols="day")
