import socket
import time
from pathlib import Path

import pytest

from tests.integration.support import SPARK_SETTINGS, spark_process, started


@pytest.fixture(scope="session")
def spark_home(tmp_path_factory):
    """The installed Spark with test settings, in a folder that local-cluster may write logs to."""
    import pyspark

    home = tmp_path_factory.mktemp("spark-home")
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    (home / "conf").mkdir()
    lines = [f"{name} {value}\n" for name, value in SPARK_SETTINGS.items()]
    (home / "conf" / "spark-defaults.conf").write_text("".join(lines))
    return home


@pytest.fixture(scope="session")
def mlflow_variables(tmp_path_factory):
    return {
        "MLFLOW_TRACKING_URI": tmp_path_factory.mktemp("mlruns").as_uri(),
        "MLFLOW_DFS_TMP": tmp_path_factory.mktemp("mlflow-staging"),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }


@pytest.fixture(scope="session")
def connect_url(spark_home, tmp_path_factory):
    folder = tmp_path_factory.mktemp("connect-server")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        *(spark_home / "bin" / "spark-submit", "--master", "local[2]"),
        *("--conf", "spark.connect.grpc.binding.address=127.0.0.1"),
        *("--conf", f"spark.connect.grpc.binding.port={port}"),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
    ]
    log = folder / "server.log"
    with (
        log.open("w") as output,
        started(command, folder, {"SPARK_HOME": spark_home}, output) as server,
    ):
        while not _is_listening(port):
            assert server.poll() is None, log.read_text()
            time.sleep(0.2)
        yield f"sc://127.0.0.1:{port}"


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def on_connect(connect_url, spark_home, mlflow_variables, tmp_path_factory):
    """Calls a function in a Spark Connect client."""
    folder = tmp_path_factory.mktemp("connect-client")
    with spark_process(folder, spark_home, {"spark.remote": connect_url}, mlflow_variables) as call:
        yield call
