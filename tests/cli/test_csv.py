import bz2
import gzip
import re
from dataclasses import replace

import pandas as pd
import pytest

from spark_fairrank import FairRankError, FairRankWarning, local
from spark_fairrank.cli.reading import csv_files
from spark_fairrank.cli.reading.needs import Needed

CLEAN = "id,score,group\n007,0.25,NA\n8,0.5,Zoë’s €\n"  # noqa: RUF001
ROWS = [tuple(line.split(",")) for line in CLEAN.splitlines()[1:]]
COLUMNS = ("id", "score", "group")
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
SEMICOLONS = CLEAN.replace(",", ";")
MANY = "id,score,group\n" + "".join(f"{row},0.5,a\n" for row in range(50))

SAME = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "bom": "\ufeff" + QUOTED,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("NA\n", "NA\n\n  \n,,\n") + ",,\n",
    "spaces round names": CLEAN.replace("id,score,group", "id ,score , group"),
    "spaces after separators": QUOTED.replace(",", ", "),
    "aligned": CLEAN.replace(",", " | "),
    "header repeated": CLEAN.replace("NA\n", "NA\nid,score,group\n"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + QUOTED).encode("utf-16-be"),
}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.fixture
def short_head(monkeypatch):
    """Leaves all but the first rows to the executors, as in a large file."""
    monkeypatch.setattr(csv_files, "LONG_HEAD_BYTES", 100)


@pytest.mark.parametrize("form", SAME)
def test_reads_like_the_clean_file(read, tmp_path, form):
    assert read(save(tmp_path / "a.csv", SAME[form]), *COLUMNS) == ROWS


@pytest.mark.parametrize(
    ("name", "pack"), [("a.csv.gz", gzip.compress), ("a.bz2", bz2.compress), ("a [1].CSV", bytes)]
)
def test_compressed_and_oddly_named_files(read, tmp_path, name, pack):
    assert read(save(tmp_path / name, pack(SEMICOLONS.encode()))) == ROWS


@pytest.mark.parametrize(
    "title", ["Scores, March\n\n", "Export,,\nscore,model v2,\n", "sep=,\n", "Year,2024,\n"]
)
def test_title_is_skipped_with_a_warning(read, tmp_path, title):
    with pytest.warns(FairRankWarning, match="above the header"):
        assert read(save(tmp_path / "a.csv", title + CLEAN), *COLUMNS) == ROWS


def test_windows_1252_is_read_with_a_warning(read, tmp_path):
    with pytest.warns(FairRankWarning, match="Windows-1252"):
        assert read(save(tmp_path / "a.csv", CLEAN.encode("cp1252"))) == ROWS


@pytest.mark.parametrize(
    ("town", "encoding"), [("Łódź", "windows-1250"), ("Москва", "cp1251"), ("Köln", "cp1252")]
)
def test_rows_are_written_only_from_unicode_or_a_named_encoding(apply, tmp_path, town, encoding):
    path = save(tmp_path / "a.csv", f"score,group,town\n0.5,NA,{town}\n".encode(encoding))
    flags = [path, "--output", tmp_path / "out"]
    apply(*flags).refused("a.csv is not UTF-8", "encoding=NAME")
    apply(*flags, "--input-option", f"encoding={encoding}").ok()
    assert list(pd.read_parquet(tmp_path / "out")["town"]) == [town]


@pytest.mark.parametrize(
    "above",
    [
        "".join(f"{row},0.5,a\n" for row in range(50)),
        "1,0.5,other\n",
        "1,,NA\n",
        "Loans\n\nJane Roe,1,0.5,other\n",
        "1;0.5;a\n" * 2,
    ],
    ids=["many", "one", "with no score", "of other columns", "with another separator"],
)
def test_rows_above_the_header_are_refused(read, tmp_path, above):
    line = above.count("\n") + 1
    with pytest.raises(FairRankError, match=f"header on line {line}, .* may hold data"):
        read(save(tmp_path / "a.csv", above + CLEAN))


def test_titles_that_look_like_rows_can_be_counted(read, tmp_path):
    path = save(tmp_path / "a.csv", "Year,2024,Quarter,3\n" + CLEAN)
    with pytest.raises(FairRankError, match="titleLines=1"):
        read(path, input_options={"titlelines": "2"})
    with pytest.warns(FairRankWarning, match="skipped 1 line"):
        assert read(path, input_options={"titlelines": "1"}) == ROWS


@pytest.mark.parametrize("quote", ['""', '\\"'])
def test_quoted_line_breaks_and_quotes(read, tmp_path, quote):
    text = f'score,note,group\n1,"two\nlines, {quote}b{quote}",a\r\n\r\n2,,White \n'
    assert read(save(tmp_path / "a.csv", text)) == [
        ("1", 'two\nlines, "b"', "a"),
        ("2", None, "White "),
    ]


def test_comma_that_may_mark_thousands_needs_the_flag(read, tmp_path):
    path = save(tmp_path / "a.csv", "score;group\n1,250;a\n850;b\n")
    with pytest.raises(FairRankError, match=r"'1,250'.*--decimal comma"):
        read(path)
    assert read(path, "score", decimal="comma") == [("1.250",), ("850",)]


def test_point_among_decimal_commas_is_refused(read, tmp_path):
    with pytest.raises(FairRankError, match=r"'1\.250'.*thousands"):
        read(save(tmp_path / "a.csv", "score;group\n0,5;a\n1.250;b\n"))


@pytest.mark.parametrize("is_of_format_4", [True, False])
def test_an_id_that_an_export_changed_is_refused(apply, scored, tmp_path, is_of_format_4):
    model = local.fit_thresholds(scored.astype({"id": int}), group_cols=["group"], id_cols=["id"])
    if not is_of_format_4:
        model = local.Model(replace(model._fitted, id_kinds=()))
    model.to_json(tmp_path / "model.json")
    flags = [tmp_path / "a.csv", "--output", tmp_path / "out"]
    scored.astype({"id": float}).to_csv(flags[0], index=False)
    apply(*flags, model=tmp_path / "model.json").refused("'id' as plain numbers", "another coin")
    scored.astype({"id": int}).to_csv(flags[0], index=False)
    apply(*flags, model=tmp_path / "model.json").ok()


def test_parts_are_matched_by_name(read, tmp_path):
    save(tmp_path / "day=01" / "a.csv", "id,score,group\n1,0.25,a\n")
    save(tmp_path / "day=1" / "b.csv", "Group;id;score\nb;2;0.5\n")
    save(tmp_path / "day=1" / "empty.csv", "")
    assert read(tmp_path) == [("1", "0.25", "a", "01"), ("2", "0.5", "b", "1")]
    save(tmp_path / "day=1" / "c.csv", "id,risk,group\n3,0.5,a\n")
    with pytest.raises(FairRankError, match=r"a\.csv and .*c\.csv have different columns"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "9,0.5\n", "line 4: 2 fields where the header has 3"),
        (CLEAN + "9,0,5,a\n", "line 4: 4 fields"),
        (CLEAN + '9,0.5,"a\n10,0.5,b\n', "line 4: a quote is not closed"),
        ("39,State-gov,0,0\n50,Private,0,40\n", "header=false"),
        ("id score group\n1 0,5 a\n", "sep=space"),
        (CLEAN.encode("utf-16-le"), "encoding=utf-16le"),
        ("", "is empty"),
        (b"PK\x03\x04rest", "Excel"),
        (gzip.compress(CLEAN.encode(), mtime=0), "ends in .gz"),
    ],
)
def test_damage_is_refused_with_the_file(read, tmp_path, content, message):
    with pytest.raises(FairRankError, match=rf"bad\.csv.*{message}"):
        read(save(tmp_path / "bad.csv", content))


SECRET = "000-00-0002"


@pytest.mark.parametrize(
    ("tail", "options", "message"),
    [
        (f"{SECRET},0.5\n", [], "without the header's 3 fields"),
        (f"{SECRET},0,5,b\n", [], "without the header's 3 fields"),
        (f'{SECRET},0.5,"two\nlines"\n', [], "multiLine=true"),
        (f"{SECRET},0.5,Zo\xeb\n", [], "not UTF-8"),
        (f'"{SECRET}"x,0.5,a\n', [], "a quote inside a quoted value"),
        (f"{SECRET * 9},0.5,a\n", ["maxCharsPerColumn=50"], "too long"),
        (f'9,0.5,"{SECRET}\n10,0.5,b\n', ["multiLine=true"], "never closed"),
    ],
)
def test_damage_far_into_a_file_is_refused_by_its_place(
    way, request, cli, read, tmp_path, short_head, tail, options, message
):
    path = save(tmp_path / "bad name.csv", (MANY + tail).encode("latin-1"))
    flags = ["--group-cols=group", "--no-labels", *(f"--input-option={o}" for o in options)]
    if way == "spark":
        # One column and a filter: Spark alone would parse too little of the record to notice.
        flags.append("--where=group = 'a'")
        conf = request.getfixturevalue("spark").conf
        conf.set("spark.sql.files.maxPartitionBytes", "200")
        request.addfinalizer(lambda: conf.unset("spark.sql.files.maxPartitionBytes"))
    elif message in ("multiLine=true", "too long"):
        # Only Spark splits a file at its lines, and so has these limits.
        rows = read(path)
        assert len(rows) == 51 and any(own[0].startswith(SECRET) for own in rows)
        return
    outcome = cli("audit", "--input", path, *flags)
    outcome.refused(message)
    # Read line by line, a value that spans two shows only in the second.
    line = 53 if "lines" in tail else 52
    assert re.search(rf"bad name\.csv, (on line|in record) {line}\b", outcome.err), outcome.err
    assert SECRET not in outcome.out + outcome.err


@pytest.mark.parametrize(
    "content",
    [
        f"name,number,group,score\nOne,1,A,0.7\nRoe, Jr,{SECRET},B,0.3\n",
        f"Roe,{SECRET},B,0.3\nOne,1,A,0.7\n",
        "Roe,B,approve\nOne,B,decline\n",
        f"Roe {SECRET} B 0.3\nOne 1 A 0.7\n",
        f"Roe,{SECRET},B,0.3\nname,number,group,score\nOne,1,A,0.7\n",
        f"Roe,{SECRET},Group,0.3\nOne,000-00-0001,A,0.7\n",
    ],
    ids=[
        "ragged",
        "no header",
        "no header or digit",
        "spaces",
        "above the header",
        "a cell like a name",
    ],
)
def test_no_error_prints_a_record(apply, tmp_path, content):
    outcome = apply(save(tmp_path / "a.csv", content), "--output", tmp_path / "out")
    outcome.refused("a.csv")
    assert "Roe" not in outcome.err and SECRET not in outcome.err


def test_a_true_header_with_other_names_is_shown(read, tmp_path):
    with pytest.raises(FairRankError, match="seems to have 'risk', 'race'"):
        read(save(tmp_path / "a.csv", "risk,race\n0.5,a\n"))


def test_a_repeated_name_is_refused_only_if_it_is_used_and_its_copies_differ(way, apply, tmp_path):
    path = save(tmp_path / "a.csv", "score,group,visits,Score,visits\n0.5,NA,1,0.5,2\n")
    flags = ["--output", tmp_path / "out", "--overwrite"]
    assert "the copy is named 'visits_2'" in apply(path, *flags).ok().err
    [row] = pd.read_parquet(tmp_path / "out").to_dict("records")
    assert (row["visits"], row["Score_2"], row["visits_2"]) == ("1", "0.5", "2")
    used = ["--where", "Visits > 1"] if way == "spark" else ["--score-col", "Visits"]
    apply(path, *flags, *used).refused("two columns named 'visits' that differ")
    save(path, "score,group,score\n0.5,NA,0.6\n")
    apply(path, *flags).refused("a.csv, on line 2 ", "two columns named 'score' that differ")


def test_a_file_separated_by_spaces(read, tmp_path):
    path = save(tmp_path / "a.csv", "0.5 a\n")
    with pytest.raises(FairRankError, match="sep=space"):
        read(path, input_options={"header": "false"})
    assert read(path, input_options={"header": "false", "sep": "space"}) == [("0.5", "a")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_head_may_end_inside_a_character(read, tmp_path, short_head, encoding):
    for padding in ("", " "):
        group = "東京🙂🙂🙂🙂🙂"
        text = f"score,group{padding}\n" + f"1,{group}\n" * 9
        assert read(save(tmp_path / "a.csv", text.encode(encoding))) == [("1", group)] * 9


def test_cut_gzip_is_refused(read, tmp_path):
    with pytest.raises(FairRankError, match=r"bad\.csv\.gz"):
        read(save(tmp_path / "bad.csv.gz", gzip.compress(MANY.encode())[:-30]))


def test_options_that_drop_records_are_refused(read, tmp_path):
    with pytest.raises(FairRankError, match="mode cannot be set"):
        read(save(tmp_path / "a.csv", CLEAN), input_options={"mode": "DROPMALFORMED"})


def test_reader_options_pass_through(read, tmp_path):
    path = save(tmp_path / "a.csv", "# made today\n1:-\n2:b\n")
    options = {"sep": ":", "header": "false", "comment": "#", "nullvalue": "-"}
    assert read(path, "_c0", "_c1", input_options=options) == [("1", None), ("2", "b")]


def test_plain_file_is_split_between_tasks(spark, tmp_path):
    from spark_fairrank.cli.on_spark.source import open_source
    from spark_fairrank.cli.session import Session

    path = save(tmp_path / "a.csv", MANY)
    spark.conf.set("spark.sql.files.maxPartitionBytes", "200")
    try:
        with Session() as session:
            frame = open_source({"input": str(path)}, session, Needed([], ["score"], [])).frame
        assert frame.rdd.getNumPartitions() > 1
        assert frame.count() == 50
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")


def test_where_on_a_partition_skips_other_files(spark, read, tmp_path, short_head):
    save(tmp_path / "day=1" / "a.csv", CLEAN)
    save(tmp_path / "day=2" / "b.csv", MANY + "ragged\n")
    assert read(tmp_path, *COLUMNS, where="day = 1") == ROWS


def test_without_a_jvm(spark, read, tmp_path, monkeypatch):
    monkeypatch.setattr("spark_fairrank.runtime.spark_internals.has_jvm", lambda spark: False)
    save(tmp_path / "a.csv.gz", gzip.compress(SEMICOLONS.encode()))
    save(tmp_path / "b.csv", CLEAN.encode("utf-16"))
    assert read(tmp_path) == sorted(ROWS * 2)
