from pathlib import Path

import pytest

from tests.integration.support import SPARK_SETTINGS, daemon, free_port, is_listening, spark_process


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
    port = free_port()
    command = [
        *(spark_home / "bin" / "spark-submit", "--master", "local[2]"),
        *("--conf", "spark.connect.grpc.binding.address=127.0.0.1"),
        *("--conf", f"spark.connect.grpc.binding.port={port}"),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
    ]
    variables = {"SPARK_HOME": spark_home}
    with daemon(command, folder, "server", lambda _: is_listening(port), variables):
        yield f"sc://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def on_connect(connect_url, spark_home, mlflow_variables, tmp_path_factory):
    """Calls a function in a Spark Connect client."""
    folder = tmp_path_factory.mktemp("connect-client")
    with spark_process(folder, spark_home, {"spark.remote": connect_url}, mlflow_variables) as call:
        yield call
