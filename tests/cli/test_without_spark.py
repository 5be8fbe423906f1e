"""When a command does without Spark, and what only its own reader and writers must mind."""

import csv
import datetime as dt
import gzip
import io
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spark_fairrank import FairRankError, local
from spark_fairrank.cli.reading import csv_files
from spark_fairrank.cli.session import Session

pytestmark = pytest.mark.usefixtures("without_spark")


@pytest.fixture
def spark_is_refused(monkeypatch):
    def refuse(session):
        raise FairRankError("Spark was asked for.")

    monkeypatch.setattr(Session, "_open", refuse)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--where true", "--where is Spark SQL"),
        ("--engine native", "--engine chooses"),
        ("--input-format avro", "only Spark reads the format avro"),
        ("--input-option lineSep=;", "only Spark knows --input-option linesep"),
        ("--input-option multiLine=false", "--input-option multiline=false"),
        ("--input-option pathGlobFilter=*.csv", "--input-option pathglobfilter"),
        ("--input-option mergeSchema=true", "--input-option mergeschema"),
        ("--output-format delta", "only Spark writes the format delta"),
        ("--output-option maxRecordsPerFile=9", "--output-option maxrecordsperfile"),
        ("--output-option partitionOverwriteMode=dynamic", "partitionoverwritemode=dynamic"),
        ("--output hdfs:/out", "--output is on hdfs"),
    ],
)
def test_what_only_spark_can_do_is_named(spark_is_refused, apply, files, flags, reason):
    words = [files / "scored.csv", "--output", "out", *flags.split()]
    outcome = apply(*words)
    outcome.refused("Spark was asked for")
    assert outcome.out.startswith("Running on Spark, because ") and reason in outcome.out
    apply(*words, "--run-on", "local").refused("--run-on local cannot be met", reason)
    assert not Path("out").exists()


def test_local_is_refused_before_a_remote_model_is_read(cli, files):
    audit = ["audit", "--run-on", "local", "--group-cols", "group"]
    cli(*audit, "--input", files / "scored.csv", "--model", "hdfs:/m.json").refused("--model is on")
    cli(*audit, "--input-table", "scores").refused("--input-table names a table")


def test_a_remote_path_among_the_options_is_not_written_here(apply, files):
    output = ["--output-format", "jsonl", "--output-option", "path=hdfs:/out"]
    apply(files / "scored.csv", *output, "--run-on", "local").refused("path is on hdfs")
    assert not Path("hdfs:").exists()


def test_dates_in_sparks_old_calendar_are_left_to_spark(apply, scored):
    table = pa.table(scored.assign(born=dt.date(1, 1, 1)))
    pq.write_table(table.replace_schema_metadata({"org.apache.spark.legacyDateTime": ""}), "in.pq")
    apply("in.pq", "--output", "out", "--run-on", "local").refused("type of column 'born'")


@pytest.mark.parametrize("variable", ["SPARK_REMOTE", "HADOOP_CONF_DIR", "SPARK_HOME"])
def test_a_spark_that_is_set_up_is_used(spark_is_refused, apply, files, monkeypatch, variable):
    Path("conf").mkdir()
    Path("conf/spark-defaults.conf").touch()
    monkeypatch.setenv(variable, os.getcwd())
    apply(files / "scored.csv", "--output", "out").refused("Spark was asked for")
    Path("run.yaml").write_text("run_on: local")
    outcome = apply(files / "scored.csv", "--output", "out", "--config", "run.yaml").ok()
    assert outcome.out == "Running without Spark.\nWrote out with fair_score\n"


@pytest.mark.parametrize("name", ["in.csv.gz", "in.parquet"])
def test_size_is_judged_unpacked(spark_is_refused, cli, scored, monkeypatch, name):
    monkeypatch.setattr("spark_fairrank.cli.on_local.room.usable_memory", lambda: 4e6)
    audit = ["audit", "--input", name, "--group-cols", "group"]
    for copies in (1, 50):
        rows = pd.concat([scored.drop(columns="id")] * copies).sort_values("score")
        (rows.to_csv if "csv" in name else rows.to_parquet)(name, index=False)
        assert os.path.getsize(name) < 30_000
        assert ("large for this machine" in cli(*audit).out) == (copies > 1)
    assert "30,000 rows" in cli(*audit, "--run-on", "local").ok().out


def test_a_warning_waits_until_the_reader_is_chosen(spark_is_refused, apply):
    Path("in/day=12:00:00").mkdir(parents=True)
    Path("in/day=").mkdir()
    for folder in Path("in").iterdir():
        (folder / "a.csv").write_text("Title\nscore,group\n0.5,NA\n")
    assert apply("in", "--output", "out").err == "error: Spark was asked for.\n"


def test_with_neither_pyspark_nor_java(files, tmp_path):
    script = (
        "import sys; sys.modules['pyspark'] = sys.modules['py4j'] = None\n"
        "from spark_fairrank.cli.main import main\n"
        "print([main(line.split()) for line in sys.stdin])"
    )
    rows = "--input scored.csv --group-cols group"
    commands = f"""\
        fit {rows} --method parity --model {tmp_path}/m.json
        audit {rows} --model {tmp_path}/m.json
        frontier {rows} --method parity
        apply --input scored.parquet --model {tmp_path}/m.json --output {tmp_path}/fair
        disparity {rows} --outcome-col score
        alternatives --input {tmp_path}/fair --group-cols group --score-cols score,fair_score \
            --reference-group north
        rerank {rows} --query-cols label --id-cols id --output {tmp_path}/ranked
        audit {rows} --where true"""
    bare = {key: value for key, value in os.environ.items() if key != "JAVA_HOME"}
    bare |= {"PATH": "", "PYTHONPATH": str(Path(__file__).parents[2])}
    pipes = {"input": commands, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-c", script], cwd=files, env=bare, timeout=120, **pipes)
    assert done.stdout.endswith("[0, 0, 0, 0, 0, 0, 0, 2]\n"), done.stderr
    assert done.stdout.count("Running without Spark.") == 7
    error = done.stderr.splitlines()[-1]
    assert all(own in error for own in ("--where is Spark SQL", "pyspark[sql]", "Or save the rows"))


def test_only_the_named_columns_are_read_and_no_row_is_lost_by_that(cli, scored):
    rows = scored.assign(note="kept")
    rows.loc[0, ["id", "score", "label", "group"]] = None
    Path("in.csv").write_text(rows.to_csv(index=False) + ",,,,\n")
    audit = ["audit", "--input", "in.csv", "--group-cols"]
    cli(*audit, "group").refused("Found 1 row ")
    cli(*audit, "notes").refused("Did you mean 'note'?")


def test_an_audit_reads_the_ids_of_its_model(cli, scored, files):
    twice = pd.concat([scored] * 2)
    twice.to_parquet("in.parquet", index=False)
    expected = local.audit(twice, model=local.load(files / "thresholds.json")).to_text()
    assert (
        expected in cli("audit", "--input", "in.parquet", "--model", files / "thresholds.json").out
    )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    notes=st.lists(st.text(' ,;"\\\n\rxé#', min_size=1, max_size=5), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_text_comes_back_as_it_was(apply, notes, separator, quoting):
    text = io.StringIO()
    rows = [("score", "note", "group"), *((0.5, note, "NA") for note in notes)]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(rows)
    Path("in.csv").write_text(text.getvalue(), "utf-8", newline="")
    packed = ["--output-format", "csv", "--output-option", "compression=gzip", "--overwrite"]
    apply("in.csv", "--output", "out", *packed).ok()
    [part] = Path("out").glob("*.csv.gz")
    with gzip.open(part, "rt", encoding="utf-8", newline="") as written:
        assert [row["note"] for row in csv.DictReader(written)] == notes


def test_a_pipe_is_not_taken_for_an_empty_file(read, tmp_path):
    os.mkfifo(tmp_path / "rows.csv")
    with pytest.raises(FairRankError, match="is a pipe"):
        read(tmp_path / "rows.csv")


def test_a_backslash_escapes_only_inside_quotes(read, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text('score,group\n1,"a\\"b\\\\"\n2,c:\\d\n3,"e\\f"\n')
    assert read(path) == [("1", 'a"b\\'), ("2", "c:\\d"), ("3", "e\\f")]


def test_a_late_fault_is_placed_on_its_own_line(read, tmp_path, monkeypatch):
    monkeypatch.setattr(csv_files, "LONG_HEAD_BYTES", 40)
    lines = ["", "score,group", *["0.5,a"] * 9, "", '0.5,"two', 'lines"', "0.5"]
    (tmp_path / "a.csv").write_text("\r\n".join(lines), newline="")
    with pytest.raises(FairRankError, match="on line 15, has a record without"):
        read(tmp_path / "a.csv")


def test_nanoseconds_are_never_cut_silently(apply, scored):
    def save(nanoseconds):
        times = pa.array([nanoseconds] * len(scored), pa.timestamp("ns"))
        pq.write_table(pa.table(scored).append_column("at", times), "in.parquet", version="2.6")

    save(1001)
    apply("in.parquet", "--output", "out").refused("'at'", "nanoseconds")
    save(1000)
    apply("in.parquet", "--output", "out").ok()
    assert pq.read_table("out")["at"].unique() == pa.array([1], pa.timestamp("us"))


@pytest.mark.parametrize("kind", ["parquet", "orc", "csv", "json"])
def test_what_is_written_can_be_read_again(apply, read, files, scored, tmp_path, kind):
    scored.assign(place=["a/b=1%", None] * 300).to_parquet("in.parquet")
    flags = ["--output", "out", "--output-format", kind]
    apply("in.parquet", *flags, "--partition-by", "Place").ok()
    expected = zip(scored["id"], ["a/b=1%", None] * 300, strict=True)
    assert read(tmp_path / "out", "id", "place") == list(expected)
    scored[:0].to_csv("empty.csv", index=False)
    apply("empty.csv", *flags, "--overwrite").ok()
    assert len(os.listdir("out")) == 2


@pytest.mark.parametrize("value", ["99999999999999999999", "1.5", "{}"])
def test_json_that_has_no_certain_type_is_left_to_spark(read, tmp_path, value):
    other = '"x"' if value == "1.5" else "1"
    (tmp_path / "a.json").write_text(f'{{"score": 1, "a": {value}}}\n{{"score": 1, "a": {other}}}')
    with pytest.raises(FairRankError, match="only Spark has a type for the JSON values of 'a'"):
        read(tmp_path / "a.json", run_on="local")
