"""Processes, environments and figures for the integration tests. None of it uses the package."""

import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import sysconfig
import time
import traceback
import venv
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

ROOT = Path(__file__).parents[2]
JOBS = ROOT / "jobs"
# Generous, and there only so that a hang ends in a failure.
PATIENCE = 900

SMALL_JVM = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
SPARK_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "WARN",
    "spark.sql.shuffle.partitions": "2",
    "spark.executor.extraJavaOptions": SMALL_JVM,
}


@contextmanager
def started(command, cwd, env, output):
    """A process that ends with the block, as do its children. In env, None removes a variable."""
    merged = {**os.environ, "PYTHONPATH": None, **(env or {})}
    with subprocess.Popen(
        [str(part) for part in command],
        cwd=cwd,
        env={name: str(value) for name, value in merged.items() if value is not None},
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            _end_group(process.pid)


def run(*command, cwd, env=None, status=0):
    """What the command printed, once it has ended with that status."""
    with started(command, cwd, env, subprocess.PIPE) as process:
        output, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, f"exit status {process.returncode}\n{output[-8000:]}"
    return output


def wait_until(condition, process, log):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-8000:]
        time.sleep(0.1)


@contextmanager
def daemon(command, folder, name, is_ready, env=None):
    """``is_ready`` is given the process's log so far."""
    log = folder / f"{name}.log"
    with log.open("w") as output, started(command, folder, env, output) as process:
        wait_until(lambda: is_ready(log.read_text()), process, log)
        yield process


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def _end_group(leader):
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


@contextmanager
def spark_process(folder, spark_home, settings, env=None):
    """Yields ``call(function, *arguments)``, which runs ``function(spark, *arguments)`` in a new
    Python process with a session of its own, and returns the result."""
    variables = {"SPARK_HOME": spark_home, **(env or {})}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        leader = pool.submit(_prepare, folder, variables).result(PATIENCE)

        def call(function, *arguments):
            return pool.submit(_call, settings, function, arguments).result(PATIENCE)

        try:
            yield call
        finally:
            _end_group(leader)


def _prepare(folder, variables):
    os.setsid()
    os.chdir(folder)
    os.environ.pop("PYTHONPATH", None)
    # A killed JVM cannot tidy up, so its scratch files go where pytest does.
    os.environ["SPARK_LOCAL_DIRS"] = str(folder / "scratch")
    os.environ.update({name: str(value) for name, value in variables.items()})
    return os.getpid()


def _call(settings, function, arguments):
    from pyspark.sql import SparkSession

    try:
        spark = SparkSession.getActiveSession()
        return function(
            spark or SparkSession.builder.config(map=settings).getOrCreate(), *arguments
        )
    except Exception:
        # Spark's exceptions do not survive pickling.
        raise RuntimeError(traceback.format_exc()) from None


def python_with(folder, wanted):
    """A Python that sees only those of the installed packages for which ``wanted(name)``."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/python*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if wanted(entry.name):
            (packages / entry.name).symlink_to(entry)
    return folder / "bin" / "python"


def new_environment(folder):
    run(sys.executable, "-m", "venv", "--clear", folder, cwd=folder.parent)
    return folder


def pip(environment, *arguments):
    return run(environment / "bin" / "python", "-m", "pip", *arguments, cwd=environment)


def biased_rows(count, seed=0, bias=1.5):
    """Two groups with the same labels, one of which the scores put too low."""
    random = np.random.default_rng(seed)
    label, group = random.integers(0, 2, count), random.choice(["north", "south"], count)
    logit = random.normal(1.6 * label - bias * (group == "south"))
    score = 1 / (1 + np.exp(-logit))
    return pd.DataFrame({"id": np.arange(count), "score": score, "label": label, "group": group})


def by_id(rows):
    return rows.sort_values("id", ignore_index=True)


def _ranked_above(positives, negatives, column):
    differences = np.subtract.outer(positives[column].to_numpy(), negatives[column].to_numpy())
    return (differences > 0).mean() + (differences == 0).mean() / 2


def auc(rows, column):
    return _ranked_above(rows[rows["label"] == 1], rows[rows["label"] == 0], column)


def xauc_gap(rows, column):
    (_, a), (_, b) = rows.groupby("group")
    a_over_b = _ranked_above(a[a["label"] == 1], b[b["label"] == 0], column)
    b_over_a = _ranked_above(b[b["label"] == 1], a[a["label"] == 0], column)
    return abs(a_over_b - b_over_a)


def odds_gap(rows, column):
    rates = rows.pivot_table(column, index="group", columns="label")
    return (rates.max() - rates.min()).max()


def ks_gap(rows, column):
    (_, a), (_, b) = rows.groupby("group")
    return ks_2samp(a[column], b[column]).statistic
