import os
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from tests.backends import SPARK_BACKENDS, Local, Spark
from tests.integration.support import SMALL_JVM
from tests.stacks import stacks_of

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("FAIRRANK_DATA", ROOT.parent / "shared" / "data"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """Not on import, since the benchmarks import this file and must have an ordinary JVM."""
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    # For every JVM that a test starts. Short runs never repay the optimising compiler.
    os.environ["SPARK_SUBMIT_OPTS"] = os.environ["SPARK_LAUNCHER_OPTS"] = SMALL_JVM


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("integration") and not item.get_closest_marker("slow_spark"):
            continue
        params = item.callspec.params if hasattr(item, "callspec") else {}
        starts_spark = "spark" in (*item.fixturenames, params.get("way"))
        starts_spark |= params.get("backend") in SPARK_BACKENDS
        for stack in stacks_of(item.nodeid.removeprefix("tests/"), starts_spark):
            item.add_marker(stack)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.memory", "2g")
        .config("spark.driver.extraJavaOptions", "-XX:ReservedCodeCacheSize=400m")
        # Up to 48 MB, Spark would keep a table in its plan, and copy it in every job.
        .config("spark.sql.execution.arrow.localRelationThreshold", "64k")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.session.timeZone", "UTC")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .getOrCreate()
    )
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


@pytest.fixture(scope="session")
def data_dir():
    if not (DATA / "reference.json").exists():
        pytest.skip("the public data sets are absent: set FAIRRANK_DATA to their folder")
    return DATA


@pytest.fixture(scope="session")
def dataset(data_dir):
    def read(name, split=None):
        frame = pd.read_csv(data_dir / f"{name}.csv")
        return frame[frame["split"] == split].reset_index(drop=True) if split else frame

    return read


@pytest.fixture(params=["local", *SPARK_BACKENDS])
def backend(request):
    if request.param == "local":
        yield Local()
        return
    spark = request.getfixturevalue("spark")
    engine, mode, reading = request.param.split("-")
    earlier = spark.conf.get("spark.sql.ansi.enabled")
    spark.conf.set("spark.sql.ansi.enabled", mode == "ansi")
    yield Spark(spark, engine=engine, sample_size=0 if reading == "bins" else 1000)
    spark.conf.set("spark.sql.ansi.enabled", earlier)
