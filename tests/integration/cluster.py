"""A real HDFS, and a standalone Spark master with two workers. Every socket is on loopback."""

import os
import socket
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

from tests.integration.support import daemon, free_port, is_listening, run

# A client leaves this port out of a path, which is one of the spellings to test.
DEFAULT_HDFS_PORT = 8020
_SMALL_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
_OPENED = ("java.lang", "java.nio", "sun.nio.ch")


def _hdfs_port():
    try:
        socket.create_server(("127.0.0.1", DEFAULT_HDFS_PORT)).close()
    except OSError:
        return free_port()
    return DEFAULT_HDFS_PORT


@contextmanager
def hdfs(folder, jars):
    """Yields the name node's port. The data node may register a moment later."""
    port, conf = _hdfs_port(), folder / "conf"
    for name in ("hdfs", "datanode", "static"):
        (conf / "webapps" / name).mkdir(parents=True)
    listeners = ("namenode.http-address", "datanode.address", "datanode.http.address")
    sites = {
        "core": {"fs.defaultFS": f"hdfs://127.0.0.1:{port}", "hadoop.tmp.dir": folder / "data"},
        "hdfs": {
            **{f"dfs.{name}": "127.0.0.1:0" for name in (*listeners, "datanode.ipc.address")},
            "dfs.datanode.hostname": "127.0.0.1",
            "dfs.namenode.datanode.registration.ip-hostname-check": "false",
            "dfs.webhdfs.enabled": "false",
            "dfs.heartbeat.interval": "1",
        },
    }
    for site, settings in sites.items():
        entries = "".join(
            f"<property><name>{name}</name><value>{escape(str(value))}</value></property>"
            for name, value in settings.items()
        )
        (conf / f"{site}-site.xml").write_text(f"<configuration>{entries}</configuration>")
    home = os.environ.get("JAVA_HOME")
    java = [Path(home, "bin", "java") if home else "java", "-Xmx512m", *_SMALL_JVM]
    java += [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in _OPENED]
    java += ["-cp", f"{conf}{os.pathsep}{jars}/*"]
    name_node = [*java, "org.apache.hadoop.hdfs.server.namenode.NameNode"]
    data_node = [*java, "org.apache.hadoop.hdfs.server.datanode.DataNode"]
    run(*name_node, "-format", "-nonInteractive", cwd=folder)
    with (
        daemon(name_node, folder, "name-node", lambda log: is_listening(port)),
        daemon(data_node, folder, "data-node", lambda log: any(folder.glob("data/**/finalized"))),
    ):
        yield port


class Standalone(NamedTuple):
    url: str
    workers: list


@contextmanager
def standalone(folder, spark_home):
    port = free_port()
    url = f"spark://127.0.0.1:{port}"
    variables = {
        "SPARK_HOME": spark_home,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": folder / "scratch",
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_DAEMON_JAVA_OPTS": " ".join([*_SMALL_JVM, "-Dspark.master.rest.enabled=false"]),
    }

    def start(kind, name, ready, *arguments):
        command = [spark_home / "bin" / "spark-class", f"org.apache.spark.deploy.{kind}"]
        command += ["--host", "127.0.0.1", "--webui-port", "0", *arguments]
        running = daemon(command, folder, name, lambda log: ready in log, variables)
        return stack.enter_context(running)

    with ExitStack() as stack:
        start("master.Master", "master", "ALIVE", "--port", port)
        sizes = ["--cores", "1", "--memory", "1g"]
        workers = [
            start("worker.Worker", name, "registered with master", *sizes, "-d", folder / name, url)
            for name in ("worker-1", "worker-2")
        ]
        yield Standalone(url, workers)
