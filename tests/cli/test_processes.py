"""The command as a process of its own."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.integration

MAIN = "import sys; from spark_fairrank.cli.main import main; sys.exit(main())"
JOBS = Path(__file__).parents[2] / "jobs"


def command(*arguments, before=""):
    return [sys.executable, "-c", before + MAIN, *map(str, arguments)]


def run(arguments, folder):
    return subprocess.run(arguments, cwd=folder, capture_output=True, text=True, timeout=300)


def submit(*arguments):
    import pyspark

    launcher = Path(pyspark.__file__).parent / "bin" / "spark-submit"
    return [launcher, "--master", "local[1]", "--conf", "spark.ui.enabled=false", *arguments]


@pytest.fixture
def bad_apply(scored, files, tmp_path):
    scored.assign(group=[*scored["group"][:-1], "Mars"]).to_parquet(tmp_path / "bad.parquet")
    return ["--input", "bad.parquet", "--model", files / "xorder.json", "--output", "out"]


@pytest.mark.parametrize("run_on", ["local", "spark"])
def test_killed_apply_leaves_earlier_output_and_reruns(scored, files, tmp_path, run_on):
    pd.concat([scored] * 2000).to_parquet(tmp_path / "in.parquet")
    out = tmp_path / "results" / "out"
    out.mkdir(parents=True)
    scored.to_parquet(out / "earlier.parquet")
    flags = ["--input", "in.parquet", "--model", files / "xorder.json", "--output", out]
    flags += ["--run-on", run_on]
    apply = command("apply", *flags, "--overwrite")

    with subprocess.Popen(apply, cwd=tmp_path, start_new_session=True) as process:
        while not any("part-" in name for *_, names in os.walk(out.parent) for name in names):
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    pd.testing.assert_frame_equal(pd.read_parquet(out), scored)
    assert len(os.listdir(out.parent)) == 2

    rerun = run(apply, tmp_path)
    assert (rerun.returncode, rerun.stderr) == (0, "")
    assert len(pd.read_parquet(out, columns=["fair_score"])) == 2000 * len(scored)
    assert os.listdir(out.parent) == ["out"]


@pytest.mark.parametrize("run_on", ["local", "spark"])
def test_ctrl_c_during_a_write_is_one_line(scored, files, tmp_path, run_on):
    pd.concat([scored] * 5000).to_parquet(tmp_path / "in.parquet")
    flags = ["--input", "in.parquet", "--model", files / "xorder.json", "--output", "results/out"]
    flags += ["--run-on", run_on]
    # A background job inherits a deaf ear for Ctrl-C.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    apply = command("apply", *flags, before=listen)
    pipes = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(apply, cwd=tmp_path, **pipes) as process:
        while not any("part-" in name for *_, names in os.walk(tmp_path) for name in names):
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("error: Interrupted.\n", 130)
    assert not (tmp_path / "results" / "out").exists()


def test_bad_row_is_the_only_line(bad_apply, tmp_path):
    result = run(command("apply", *bad_apply, "--engine", "pandas"), tmp_path)
    [line] = result.stderr.splitlines()
    assert result.returncode == 2 and line.startswith("error: ") and "Mars" in line


def test_spark_submit_logs_no_trace_for_a_bad_row(bad_apply, tmp_path):
    result = run(submit(JOBS / "apply.py", *bad_apply), tmp_path)
    output = result.stdout + result.stderr
    assert result.returncode == 2 and re.search("(?m)^error: .*Mars", output)
    assert "\tat " not in output and "Traceback" not in output


def test_spark_submit_keeps_the_trace_of_a_crash(bad_apply, tmp_path):
    crash = ["--where", "raise_error(concat('crash ', id)) IS NULL OR score > 2"]
    result = run(submit(JOBS / "apply.py", *bad_apply, *crash), tmp_path)
    assert result.returncode == 1
    assert re.search(r"crash 0000(?s:.*)\tat org.apache.spark", result.stdout + result.stderr)


def test_table_outlives_the_command(files, tmp_path):
    flags = ["--model", files / "xorder.json", "--output-table", "adjusted", "--overwrite"]
    for where in ("group = 'NA'", "true"):
        source = ["--input", files / "scored.parquet", "--where", where]
        result = run(command("apply", *source, *flags, "--partition-by", "label"), tmp_path)
        assert result.returncode == 0, result.stderr
    audit = command("audit", "--input-table", "adjusted", "--group-cols", "group")
    assert "600 rows" in run(audit, tmp_path).stdout


def test_without_pyspark(files, tmp_path):
    hide = "import sys; sys.modules['pyspark'] = sys.modules['py4j'] = None; "
    explained = run(command("explain", "--model", files / "xorder.json", before=hide), tmp_path)
    assert explained.returncode == 0 and "north" in explained.stdout
    refused = run(command("demo", before=hide), tmp_path)
    assert refused.returncode == 2 and "pip install 'pyspark[sql]'" in refused.stderr
