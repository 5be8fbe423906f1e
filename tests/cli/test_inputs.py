import json

import pandas as pd
import pytest

from spark_fairrank import FairRankError
from spark_fairrank.cli.on_spark.source import _check_has_every_column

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
        (f"{FIRST}\n\n{SECOND[:-5]}\n".encode(), "on line 3, has a corrupt record"),
        (f"{FIRST[:-5]}\n".encode(), "on line 1, has a corrupt record"),
        (f"{FIRST}\n{FIRST}{SECOND}\n".encode(), "on line 2, has a corrupt record"),
        (json.dumps(RECORDS, indent=2).encode() * 2, "on line 12 at column 2, has a corrupt"),
        (json.dumps(RECORDS, indent=2).encode()[:-9], "on line 10 at column 14, has a corrupt"),
        ('[{"group": "Łódź", "id": "007"}]'.encode("cp1250"), "Save it as UTF-8"),
        (f"{FIRST}\n{SECOND}\n".encode("utf-16"), "Save it as UTF-8"),
        (b"", "is empty"),
    ],
)
def test_damaged_json_is_refused_with_the_file(read, tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(FairRankError, match=rf"bad\.json.*({message})") as refusal:
        read(tmp_path / "bad.json")
    assert '"group"' not in str(refusal.value)


@pytest.mark.parametrize(
    "later",
    [f"{FIRST}\n{SECOND}\n".encode(), f"[{FIRST}]\n[{SECOND}]".encode("utf-16"), b"[{}][{"],
    ids=["lines", "two arrays", "cut short"],
)
def test_what_follows_an_array_in_any_file_is_refused(read, tmp_path, later):
    (tmp_path / "a.json").write_text("\ufeff" + json.dumps(RECORDS, indent=2))
    assert read(tmp_path) == ROWS
    (tmp_path / "b.json").write_bytes(later)
    with pytest.raises(FairRankError, match=r"b\.json, on line [12] at column"):
        read(tmp_path)


def test_the_keys_of_an_object_of_records_are_not_shown(read, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"Jane Roe": RECORDS[0]}))
    with pytest.raises(FairRankError, match="an object of objects") as refusal:
        read(tmp_path / "a.json")
    assert "Roe" not in str(refusal.value)


def test_a_glob_drops_no_partition_column_from_rows_that_are_copied(read, tmp_path):
    pd.DataFrame(RECORDS).assign(day=[1, 2]).to_parquet(tmp_path, partition_cols=["day"])
    (tmp_path / "day=1_$folder$").touch()
    assert read(tmp_path, "day", input_format="parquet") == [(1,), (2,)]
    glob, based = tmp_path / "day=*" / "*", {"basepath": str(tmp_path)}
    assert read(glob) == ROWS and read(tmp_path / "day=1", copies_rows=True) == ROWS[:1]
    with pytest.raises(FairRankError, match=r"several values of 'day'.*basePath"):
        read(glob, copies_rows=True)
    assert read(glob, "day", copies_rows=True, input_options=based) == [(1,), (2,)]


def test_nested_objects_are_not_taken_for_joined_lines(read, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"score": NaN, "group": "} {", "x": [{"a": 1}, {"a": 2}]}')
    assert read(tmp_path / "a.jsonl", "group") == [("} {",)]


def test_orc_and_globs(read, tmp_path):
    (tmp_path / "scores").mkdir()
    pd.DataFrame(RECORDS).to_orc(tmp_path / "scores" / "part-0.orc")
    assert read(tmp_path / "sc*") == ROWS


def test_partition_values_stay_as_typed(read, tmp_path):
    for group in ("01", "1"):
        (tmp_path / "year=2024" / f"group={group}").mkdir(parents=True)
        pd.DataFrame({"score": [0.5]}).to_parquet(tmp_path / "year=2024" / f"group={group}" / "p")
    assert read(tmp_path) == [(0.5, 2024, "01"), (0.5, 2024, "1")]


@pytest.mark.parametrize("folder", ["late", "day=2"])
@pytest.mark.parametrize(("kind", "named"), [("csv", ""), ("parquet", ""), ("parquet", "parquet")])
def test_a_directory_is_never_read_in_part_unasked(read, tmp_path, folder, kind, named):
    (tmp_path / folder).mkdir()
    for name in (f"a.{kind}", f"{folder}/b.{kind}"):
        getattr(pd.DataFrame(RECORDS), f"to_{kind}")(tmp_path / name, index=False)
    with pytest.raises(FairRankError, match=r"would skip 1 file.*recursiveFileLookup=true"):
        read(tmp_path, input_format=named)
    for choice, count in (("true", 4), ("false", 2)):
        options = {"recursivefilelookup": choice}
        assert len(read(tmp_path, input_format=named, input_options=options)) == count


def test_kinds_of_file_are_not_mixed(read, tmp_path):
    (tmp_path / "a.csv").write_text("score,group\n1,a\n")
    (tmp_path / "c.json").write_text(FIRST)
    with pytest.raises(FairRankError, match="mixes kinds"):
        read(tmp_path)


@pytest.mark.parametrize("kind", ["parquet", "orc"])
def test_a_column_of_a_later_part_is_kept(apply, scored, tmp_path, kind):
    def write(rows, name):
        getattr(rows.reset_index(drop=True), f"to_{kind}")(tmp_path / "in" / f"{name}.{kind}")

    (tmp_path / "in").mkdir()
    write(scored[:500], "a")
    write(scored[500:].assign(note="keep"), "b")
    flags = [tmp_path / "in", "--output", tmp_path / "out", "--overwrite"]
    apply(*flags).ok()
    assert pd.read_parquet(tmp_path / "out")["note"].count() == 100
    write(scored[:1].assign(note=1), "c")
    apply(*flags).refused("different types", "mergeSchema=false")


def test_a_format_that_cannot_merge_its_parts_refuses_to_drop_a_column(spark, scored, tmp_path):
    """Avro is one. It needs a package, so Parquet stands in for it."""
    files = [str(tmp_path / name) for name in "ab"]
    scored.to_parquet(files[0])
    scored.assign(note=1).to_parquet(files[1])
    reader = spark.read.format("parquet")
    _check_has_every_column(reader.load(files[1]), reader, files)
    with pytest.raises(FairRankError, match="b has 'note', which Spark would drop"):
        _check_has_every_column(reader.load(files[0]), reader, files)


def test_delta_directory_is_not_read_as_parquet(way, read, tmp_path):
    (tmp_path / "_delta_log").mkdir()
    pd.DataFrame(RECORDS).to_parquet(tmp_path / "stale.parquet")
    with pytest.raises(FairRankError, match="delta"):
        read(tmp_path, run_on=way)
    pd.DataFrame(RECORDS).assign(day=1).to_parquet(tmp_path, partition_cols=["day"])
    (tmp_path / "stale.parquet").unlink()
    for path, kind in ((tmp_path, "parquet"), (tmp_path / "day=1", ""), (tmp_path / "day*/*", "")):
        with pytest.raises(FairRankError, match="rows that were deleted"):
            read(path, input_format=kind)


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
def test_what_spark_refuses_is_one_line(spark, apply, files, tmp_path, arguments, phrases):
    apply(files / "scored.parquet", "--output", tmp_path / "out", *arguments).refused(*phrases)


def test_missing_input(apply, tmp_path):
    output = ["--output", tmp_path / "out"]
    apply(tmp_path / "absent.csv", *output).refused("absent.csv", "does not exist")


def test_missing_file_system_or_table(spark, apply, cli, files, tmp_path):
    output = ["--output", tmp_path / "out"]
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


def test_where_may_name_the_file(spark, read, files):
    assert len(read(files / "scored.parquet", where="_metadata.file_name LIKE 'scored%'")) == 600


def test_nanoseconds_are_named_with_the_fix(spark, apply, scored, tmp_path):
    rows = scored.assign(applied_at=pd.Series(pd.Timestamp(2024, 1, 1), scored.index, "M8[ns]"))
    rows.to_parquet(tmp_path / "in.parquet", version="2.6")
    flags = [tmp_path / "in.parquet", "--output", tmp_path / "out"]
    apply(*flags).refused("'applied_at'", "coerce_timestamps='us'")
    rows.to_parquet(tmp_path / "in.parquet", coerce_timestamps="us")
    apply(*flags).ok()
