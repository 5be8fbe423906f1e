"""The jobs through spark-submit on a standalone cluster, with every path on a real HDFS."""

import io
import json
import os
import signal
import sys
import time
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

from spark_fairrank import local
from spark_fairrank.cli.main import main
from tests.integration import cluster
from tests.integration.support import (
    JOBS,
    PATIENCE,
    biased_rows,
    by_id,
    odds_gap,
    spark_process,
    started,
    wait_until,
)

JARS = os.environ.get("FAIRRANK_HADOOP_JARS")
pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif(not JARS, reason="set FAIRRANK_HADOOP_JARS to a folder of HDFS's server"),
]


def shell(spark, *arguments):
    """``hadoop fs``, in the test's own client."""
    hadoop = spark._jvm.org.apache.hadoop
    words = spark.sparkContext._gateway.new_array(spark._jvm.String, len(arguments))
    for place, argument in enumerate(arguments):
        words[place] = str(argument)
    assert hadoop.fs.FsShell(spark._jsc.hadoopConfiguration()).run(words) == 0, arguments


def matching(spark, glob):
    """Each match's name, size and time."""
    path = spark._jvm.org.apache.hadoop.fs.Path(glob)
    found = path.getFileSystem(spark._jsc.hadoopConfiguration()).globStatus(path) or ()
    return {each.getPath().getName(): (each.getLen(), each.getModificationTime()) for each in found}


def wait_for_a_data_node(spark):
    system = spark._jvm.org.apache.hadoop.fs.FileSystem.get(spark._jsc.hadoopConfiguration())
    while not system.getStatus().getRemaining():
        time.sleep(0.1)


def command_line(spark, *arguments):
    with redirect_stderr(io.StringIO()) as said:
        return main(list(map(str, arguments))), said.getvalue()


class Hdfs(NamedTuple):
    port: int
    call: object
    scratch: object

    @property
    def root(self):
        return f"hdfs://127.0.0.1:{self.port}"

    def put(self, folder, path):
        self.call(shell, "-mkdir", "-p", f"{self.root}{path}")
        self.call(shell, "-put", *folder.iterdir(), f"{self.root}{path}")

    def get(self, path):
        self.call(shell, "-get", self.root + path, copy := self.scratch.mktemp("got") / "copy")
        return copy

    def matching(self, glob):
        return self.call(matching, self.root + glob)


@pytest.fixture(scope="module")
def hdfs(spark_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hdfs")
    with cluster.hdfs(folder, Path(JARS).resolve()) as port:
        alias = {
            "dfs.nameservices": "risk",
            "dfs.ha.namenodes.risk": "a,b",
            **{f"dfs.namenode.rpc-address.risk.{node}": f"127.0.0.1:{port}" for node in "ab"},
            "dfs.client.failover.proxy.provider.risk": (
                "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
            ),
            "fs.defaultFS": f"hdfs://localhost:{port}",
            "fs.viewfs.mounttable.all.link./mounted": f"hdfs://127.0.0.1:{port}/guarded",
        }
        settings = {f"spark.hadoop.{name}": value for name, value in alias.items()}
        settings |= {"spark.master": "local[1]", "spark.sql.warehouse.dir": "/warehouse"}
        with spark_process(folder, spark_home, settings) as call:
            call(wait_for_a_data_node)
            yield Hdfs(port, call, tmp_path_factory)


@pytest.fixture(scope="module")
def guarded(hdfs, tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("guarded"), biased_rows(200)
    for name in ("scored", "models"):
        (folder / name).mkdir()
    rows.to_parquet(folder / "scored" / "rows.parquet")
    model = local.fit_thresholds(rows, group_cols=["group"], id_cols=["id"], engine="native")
    model.to_json(folder / "models" / "model.json")
    hdfs.put(folder, "/guarded")
    spellings = [f"hdfs://localhost:{hdfs.port}", f"{hdfs.root}/.reserved/raw"]
    if hdfs.port == cluster.DEFAULT_HDFS_PORT:
        spellings.append("hdfs://127.0.0.1")
    read = ["--input", f"{hdfs.root}/guarded/scored"]
    read += ["--model", f"{hdfs.root}/guarded/models/model.json"]
    before = hdfs.matching("/guarded/*/*")
    yield read, [f"{spelling}/guarded" for spelling in spellings]
    assert hdfs.matching("/guarded/{scored,models}/*") == before


def test_no_spelling_of_the_input_or_the_model_is_written_over(hdfs, guarded):
    read, spellings = guarded
    for root in (*spellings, "/guarded", "hdfs://risk/guarded", "viewfs://all/mounted"):
        for inner in ("", "/scored", "/scored/day=1", "/models"):
            status, said = hdfs.call(
                command_line, "apply", *read, "--output", root + inner, "--overwrite"
            )
            assert status == 2 and "is never written over" in said, (root, inner, said)
    for inner, phrase in (("scored/rows.parquet", "the input"), ("models/model.json", "are both")):
        report = f"{spellings[0]}/{inner}"
        status, said = hdfs.call(command_line, "audit", *read, "--json", report)
        assert status == 2 and phrase in said, said


def test_places_that_only_look_like_the_input_are_written(hdfs, guarded, tmp_path):
    read, (alias, *_) = guarded
    # An exact copy, with the input's names, sizes and times.
    hdfs.call(shell, "-mkdir", "-p", mirror := f"{hdfs.root}/mirror{tmp_path}")
    hdfs.call(shell, "-cp", "-p", read[1], mirror)
    for target in (f"{mirror}/scored", f"{alias}/adjusted", f"{alias}/adjusted"):
        assert hdfs.call(command_line, "apply", *read, "--output", target, "--overwrite") == (0, "")
    # The input's own path, on another file system.
    hdfs.call(shell, "-mkdir", "-p", twin := f"{hdfs.root}{tmp_path}")
    hdfs.call(shell, "-cp", read[1], twin)
    moved = ["--input", f"{twin}/scored", *read[2:], "--output", f"file:{tmp_path}/scored"]
    for _ in range(2):
        assert hdfs.call(command_line, "apply", *moved, "--overwrite") == (0, "")


def test_the_guard_over_spark_connect(on_connect, guarded):
    """There a partial overwrite goes straight to Spark, with no swap."""
    read, (alias, *_) = guarded
    partial = ["--partition-by", "label", "--output-option", "partitionOverwriteMode=dynamic"]
    flags = ["apply", *read, *partial, "--overwrite", "--handle-invalid", "null", "--output"]
    for inner in ("", "/scored", "/scored/new"):
        status, said = on_connect(command_line, *flags, alias + inner)
        assert status == 2 and "is never written over" in said, said
    for _ in range(2):
        assert on_connect(command_line, *flags, f"{alias}/by-label") == (0, "")


@pytest.fixture(scope="module")
def standalone(spark_home, tmp_path_factory):
    with cluster.standalone(tmp_path_factory.mktemp("standalone"), spark_home) as running:
        yield running


@pytest.fixture(scope="module")
def submitted(standalone, spark_home, tmp_path_factory):
    """Starts a job, and yields its driver and its log. A small split gives it many tasks."""

    @contextmanager
    def submit(job, *arguments):
        folder = tmp_path_factory.mktemp(job)
        settings = ["spark.cores.max=2", "spark.scheduler.minRegisteredResourcesRatio=1"]
        settings += [f"spark.scheduler.maxRegisteredResourcesWaitingTime={PATIENCE}s"]
        settings += ["spark.sql.files.maxPartitionBytes=1m", "spark.hadoop.dfs.replication=1"]
        command = [spark_home / "bin" / "spark-submit", "--master", standalone.url]
        command += [f"--conf={setting}" for setting in settings]
        command += [JOBS / f"{job}.py", *arguments]
        variables = {"SPARK_HOME": spark_home, "PYSPARK_PYTHON": sys.executable}
        variables["SPARK_LOCAL_DIRS"] = folder / "scratch"
        with (
            (log := folder / "driver.log").open("w") as output,
            started(command, folder, variables, output) as driver,
        ):
            yield driver, log

    return submit


def finish(driver, log):
    assert driver.wait(PATIENCE) == 0, log.read_text()[-8000:]
    return log.read_text()


def fit_gate_and_apply(hdfs, submitted, folder, path, method, limit):
    """The rows in ``folder`` go to ``path``, as do the configs, the model and the reports."""
    place = hdfs.root + path
    files = {"input": f"{place}/scored", "model": f"{place}/model.json"}
    keys = {"group_cols": ["group"], "id_cols": ["id"]}
    configs = {
        "fit": {"where": "id % 2 = 0", "method": method, **keys},
        "audit": {"where": "id % 2 = 1", "fail_above": limit}
        | {kind: f"{place}/audit.{kind}" for kind in ("json", "html", "csv")},
        "apply": {"require_audit": [f"{place}/audit.json"], "output": f"{place}/adjusted"},
    }
    for job, config in configs.items():
        (folder / f"{job}.yaml").write_text(yaml.safe_dump(files | config))
    hdfs.put(folder, path)
    for job in configs:
        with submitted(job, "--config", f"{place}/{job}.yaml") as running:
            finish(*running)
    audit = json.loads(hdfs.get(f"{path}/audit.json").read_text())
    assert audit["gate"]["verdict"] == "pass"
    assert "Gate: pass" in hdfs.get(f"{path}/audit.html").read_text()
    model = local.load(hdfs.get(f"{path}/model.json"))
    return audit, model, pd.read_parquet(hdfs.get(f"{path}/adjusted"))


def test_a_table_the_size_of_compas(hdfs, submitted, tmp_path):
    rows = biased_rows(7214)
    (tmp_path / "scored").mkdir()
    rows.to_csv(tmp_path / "scored" / "rows.csv", index=False)
    limit = {"xauc_gap": 0.1}
    audit, model, written = fit_gate_and_apply(hdfs, submitted, tmp_path, "/small", "xorder", limit)
    written = by_id(written.astype({"id": int}))
    assert written["fair_score"].equals(model.transform(rows)["fair_score"])
    held_out = roc_auc_score(rows["label"][1::2], written["fair_score"][1::2])
    assert audit["auc"] == pytest.approx(held_out, abs=1e-9)


@pytest.fixture(scope="module")
def million(hdfs, submitted, tmp_path_factory):
    rows, folder = biased_rows(1_000_000), tmp_path_factory.mktemp("million")
    (folder / "scored").mkdir()
    rows.to_parquet(folder / "scored" / "rows.parquet", row_group_size=25_000)
    work = "/large", "thresholds", {"equalized_odds_gap": 0.02}
    audit, model, written = fit_gate_and_apply(hdfs, submitted, folder, *work)
    return rows, audit, model, by_id(written)


def test_a_million_rows(million):
    rows, audit, model, written = million
    pd.testing.assert_frame_equal(written, model.transform(rows), check_exact=True)
    held_out = odds_gap(written[1::2], "fair_probability")
    assert audit["figures"]["equalized_odds_gap"]["value"] == pytest.approx(held_out, abs=1e-9)


@contextmanager
def overwriting(hdfs, submitted, *changes):
    """Yields the job once its tasks are writing."""
    leftovers = hdfs.matching("/large/.adjusted.*").keys()

    def is_writing():
        drafts = hdfs.matching("/large/.adjusted.*").keys() - leftovers
        return any(hdfs.matching(f"/large/{name}/new/_temporary/*/*/*/part-*") for name in drafts)

    config = f"{hdfs.root}/large/apply.yaml"
    with submitted("apply", "--config", config, "--overwrite", *changes) as (driver, log):
        wait_until(is_writing, driver, log)
        yield driver, log


def test_a_killed_driver_leaves_the_earlier_output_whole(hdfs, submitted, million):
    before = hdfs.matching("/large/adjusted/*")
    # With another seed, no new row could pass for an old one.
    with overwriting(hdfs, submitted, "--seed", "1") as (driver, _):
        os.killpg(driver.pid, signal.SIGKILL)
        assert driver.wait(PATIENCE) == -signal.SIGKILL
    assert hdfs.matching("/large/adjusted/*") == before and hdfs.matching("/large/.adjusted.*")
    assert by_id(pd.read_parquet(hdfs.get("/large/adjusted"))).equals(million[-1])


# The last test here, since it leaves the cluster with one worker.
def test_a_killed_worker_changes_no_row(hdfs, submitted, standalone, million):
    before = hdfs.matching("/large/adjusted/part-*")
    with overwriting(hdfs, submitted, "--handle-invalid", "null") as (driver, log):
        os.killpg(standalone.workers[0].pid, signal.SIGKILL)
        said = finish(driver, log)
    assert "Lost executor" in said and "0 rows of 1,000,000 got no result" in said
    assert hdfs.matching("/large/adjusted/part-*").keys().isdisjoint(before)
    assert by_id(pd.read_parquet(hdfs.get("/large/adjusted"))).equals(million[-1])
    assert not hdfs.matching("/large/.adjusted.*")
