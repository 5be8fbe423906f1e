import json

import pandas as pd
import pytest

from spark_fairrank import FairRankError, FairRankWarning

RECORDS = [{"group": "NA", "id": "007", "score": 0.25}, {"group": "b", "id": "8", "score": 0.5}]
ROWS = [tuple(record.values()) for record in RECORDS]
FIRST, SECOND = map(json.dumps, RECORDS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", f"\ufeff{FIRST}\r\n  \r\n{SECOND}".encode()),
        ("a.json", json.dumps(RECORDS, indent=2).encode()),
        ("utf16.json", json.dumps(RECORDS, indent=2).encode("utf-16")),
        ("arrays.json", f"[{FIRST}]\n[{SECOND}]\n".encode()),
        ("export", json.dumps(RECORDS).encode()),
    ],
)
def test_json_forms(read, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read(tmp_path / name) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{FIRST}\n{SECOND[:-5]}\n".encode(), 'corrupt record: \'{"group": "b"'),
        (f"{FIRST}\n{FIRST}{SECOND}\n".encode(), "corrupt record"),
        (json.dumps(RECORDS, indent=2).encode() * 2, "goes on after"),
        (json.dumps(RECORDS, indent=2).encode()[:-9], "no JSON record|corrupt record"),
        (f"{FIRST}\n{SECOND}\n".encode("utf-16"), "Save it as UTF-8"),
        (b"", "is empty"),
    ],
)
def test_damaged_json_is_refused_with_the_file(read, tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(FairRankError, match=rf"bad\.json.*({message})"):
        read(tmp_path / "bad.json")


def test_nested_objects_are_not_taken_for_joined_lines(read, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"score": NaN, "group": "} {", "x": [{"a": 1}, {"a": 2}]}')
    assert read(tmp_path / "a.jsonl", "group") == [("} {",)]


def test_orc_and_globs(spark, read, tmp_path):
    spark.createDataFrame(ROWS, list(RECORDS[0])).write.orc(str(tmp_path / "scores"))
    assert read(tmp_path / "sc*") == ROWS


def test_partition_values_stay_as_typed(read, tmp_path):
    for group in ("01", "1"):
        (tmp_path / "year=2024" / f"group={group}").mkdir(parents=True)
        pd.DataFrame({"score": [0.5]}).to_parquet(tmp_path / "year=2024" / f"group={group}" / "p")
    assert read(tmp_path) == [(0.5, 2024, "01"), (0.5, 2024, "1")]


def test_directories_that_would_be_read_in_part(read, tmp_path):
    (tmp_path / "more").mkdir()
    for path in (tmp_path / "a.csv", tmp_path / "more" / "b.csv"):
        path.write_text("score,group\n1,a\n")
    with pytest.warns(FairRankWarning, match=r"b\.csv.*recursiveFileLookup"):
        assert len(read(tmp_path)) == 1
    (tmp_path / "c.json").write_text(FIRST)
    with pytest.raises(FairRankError, match="mixes kinds"), pytest.warns(FairRankWarning):
        read(tmp_path)


def test_delta_directory_is_not_read_as_parquet(read, tmp_path):
    (tmp_path / "_delta_log").mkdir()
    pd.DataFrame(RECORDS).to_parquet(tmp_path / "stale.parquet")
    with pytest.raises(FairRankError, match="delta"):
        read(tmp_path)


@pytest.mark.parametrize("ansi", ["true", "false"])
def test_where_compares_text_as_numbers(spark, read, tmp_path, ansi):
    path = tmp_path / "a.csv"
    path.write_text("score,group,age,id\n0.5,a,30,9007199254740993\n-0.5,b,n/a,9007199254740992\n")
    spark.conf.set("spark.sql.ansi.enabled", ansi)
    try:
        for condition in (
            "score > 0",
            "score BETWEEN 0 AND 1 AND substr(group, 1, 1) <> '1'",
            "1 < score * 4",
            "id IN (7, 9007199254740993)",
            "try_cast(age AS int) > 18",
        ):
            assert read(path, "group", where=condition) == [("a",)], condition
        if ansi == "true":
            assert read(path, "group", where="id % 2 = 1") == [("a",)]
        with pytest.raises(FairRankError, match=r"'0\.5' in column 'score' as a whole number"):
            read(path, where="score > length(group)")
        with pytest.raises(FairRankError, match="'n/a' in column 'age' as a number"):
            read(path, where="age > 17")
    finally:
        spark.conf.unset("spark.sql.ansi.enabled")


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        (["--where", "grup = 'a'"], ["--where", "grup"]),
        (["--where", "score >"], ["--where", "Syntax error"]),
        (["--where", "score"], ["--where"]),
        (["--input-format", "nosuch"], ["nosuch"]),
    ],
)
def test_what_spark_refuses_is_one_line(apply, files, tmp_path, arguments, phrases):
    apply(files / "scored.parquet", "--output", tmp_path / "out", *arguments).refused(*phrases)


def test_missing_input(apply, cli, files, tmp_path):
    output = ["--output", tmp_path / "out"]
    apply(tmp_path / "absent.csv", *output).refused("absent.csv", "does not exist")
    apply("nosuch:/data", *output).refused("nosuch")
    cli("apply", "--input-table", "absent", "--model", files / "xorder.json", *output).refused(
        "absent"
    )


@pytest.mark.parametrize("name", ["0-first.parquet", "z-last.parquet"])
def test_corrupt_parquet_part_is_named(apply, files, tmp_path, name):
    whole = (files / "scored.parquet").read_bytes()
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "good.parquet").write_bytes(whole)
    (tmp_path / "in" / name).write_bytes(whole[:-100])
    apply(tmp_path / "in", "--output", tmp_path / "out").refused(name, "corrupt")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_directory_name_that_is_no_partition_changes_no_column(read, scored, tmp_path):
    leaf = tmp_path / "month=01"
    leaf.mkdir()
    scored.head(1).assign(month=1).to_parquet(leaf / "part.parquet")
    assert read(leaf, "month") == [(1,)]


def test_where_may_name_the_file(read, files):
    assert len(read(files / "scored.parquet", where="_metadata.file_name LIKE 'scored%'")) == 600


def test_nanoseconds_are_named_with_the_fix(apply, scored, tmp_path):
    rows = scored.assign(applied_at=pd.Series(pd.Timestamp(2024, 1, 1), scored.index, "M8[ns]"))
    rows.to_parquet(tmp_path / "in.parquet", version="2.6")
    flags = [tmp_path / "in.parquet", "--output", tmp_path / "out"]
    apply(*flags).refused("'applied_at'", "coerce_timestamps='us'")
    rows.to_parquet(tmp_path / "in.parquet", coerce_timestamps="us")
    apply(*flags).ok()
