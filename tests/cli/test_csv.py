import bz2
import gzip

import pandas as pd
import pytest

from spark_fairrank import FairRankError, FairRankWarning
from spark_fairrank.cli.reading import csv_reader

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
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.fixture
def short_head(monkeypatch):
    """Leaves all but the first rows to the executors, as in a large file."""
    monkeypatch.setattr(csv_reader, "LONG_HEAD_BYTES", 100)


@pytest.mark.parametrize("form", SAME)
def test_reads_like_the_clean_file(read, tmp_path, form):
    assert read(save(tmp_path / "a.csv", SAME[form]), *COLUMNS) == ROWS


@pytest.mark.parametrize(
    ("name", "pack"), [("a.csv.gz", gzip.compress), ("a.bz2", bz2.compress), ("a [1].CSV", bytes)]
)
def test_compressed_and_oddly_named_files(read, tmp_path, name, pack):
    assert read(save(tmp_path / name, pack(SEMICOLONS.encode()))) == ROWS


@pytest.mark.parametrize("title", ["Scores, March\n\n", "Export,,\nscore,model v2,\n", "sep=,\n"])
def test_title_is_skipped_with_a_warning(read, tmp_path, title):
    with pytest.warns(FairRankWarning, match="above the header"):
        assert read(save(tmp_path / "a.csv", title + CLEAN), *COLUMNS) == ROWS


def test_windows_1252_is_read_with_a_warning(read, tmp_path):
    with pytest.warns(FairRankWarning, match="Windows-1252"):
        assert read(save(tmp_path / "a.csv", CLEAN.encode("cp1252"))) == ROWS


def test_other_encodings_must_be_named(read, tmp_path):
    path = save(tmp_path / "a.csv", "score,group\n1,Москва\n".encode("cp1251"))
    with pytest.raises(FairRankError, match="encoding=NAME"):
        read(path)
    assert read(path, input_options={"encoding": "windows-1251"}) == [("1", "Москва")]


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


def test_id_that_an_export_reformatted_is_warned_of(apply, tmp_path):
    path = save(tmp_path / "a.csv", "id,score,group\n7.0,0.5,NA\n")
    outcome = apply(path, "--output", tmp_path / "out", model="thresholds.json").ok()
    assert outcome.err.startswith("warning: Column 'id' holds '7.0'.")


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
        (CLEAN.encode() + "9,0.5,Zoë\n".encode("cp1252"), "throughout"),
        ("", "is empty"),
        (b"PK\x03\x04rest", "Excel"),
        (gzip.compress(CLEAN.encode(), mtime=0), "ends in .gz"),
    ],
)
def test_damage_is_refused_with_the_file(read, tmp_path, content, message):
    with pytest.raises(FairRankError, match=rf"bad\.csv.*{message}"):
        read(save(tmp_path / "bad.csv", content))


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        (b"9,0.5\n", "without the header's 3 fields: '9,0.5'"),
        (b"9,0,5,b\n", "without the header's 3 fields"),
        (b'9,0.5,"two\nlines"\n', "multiLine=true"),
        (b"9,0.5,Zo\xeb\n", "not UTF-8"),
    ],
)
def test_damage_far_into_a_file_is_refused(read, tmp_path, short_head, tail, message):
    path = save(tmp_path / "bad.csv", MANY.encode() + tail)
    # One column and a filter: Spark alone would parse too little of the record to notice.
    with pytest.raises(FairRankError, match=rf"bad\.csv.*{message}"):
        read(path, "score", where="group = 'a'")


def test_open_quote_cannot_swallow_the_rest(read, tmp_path, short_head):
    path = save(tmp_path / "bad.csv", MANY + '9,0.5,"a\n10,0.5,b\n')
    with pytest.raises(FairRankError, match=r"bad\.csv.*never closed"):
        read(path, input_options={"multiline": "true"})


def test_a_repeated_name_is_refused_only_if_it_is_used_and_its_copies_differ(apply, tmp_path):
    path = save(tmp_path / "a.csv", "score,group,visits,Score,visits\n0.5,NA,1,0.5,2\n")
    flags = ["--output", tmp_path / "out", "--overwrite"]
    assert "the copy is named 'visits_2'" in apply(path, *flags).ok().err
    [row] = pd.read_parquet(tmp_path / "out").to_dict("records")
    assert (row["visits"], row["Score_2"], row["visits_2"]) == ("1", "0.5", "2")
    apply(path, *flags, "--where", "Visits > 1").refused("two columns named 'visits' that differ")
    save(path, "score,group,score\n0.5,NA,0.6\n")
    apply(path, *flags).refused("a.csv has two columns named 'score' that differ")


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
    from spark_fairrank.cli.reading.source import open_source
    from spark_fairrank.cli.session import Session

    path = save(tmp_path / "a.csv", MANY)
    spark.conf.set("spark.sql.files.maxPartitionBytes", "200")
    try:
        with Session() as session:
            frame = open_source({"input": str(path)}, session, ["score"], []).frame
        assert frame.rdd.getNumPartitions() > 1
        assert frame.count() == 50
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")


def test_where_on_a_partition_skips_other_files(read, tmp_path, short_head):
    save(tmp_path / "day=1" / "a.csv", CLEAN)
    save(tmp_path / "day=2" / "b.csv", MANY + "ragged\n")
    assert read(tmp_path, *COLUMNS, where="day = 1") == ROWS


def test_without_a_jvm(read, tmp_path, monkeypatch):
    monkeypatch.setattr("spark_fairrank.runtime.spark_internals.has_jvm", lambda spark: False)
    save(tmp_path / "a.csv.gz", gzip.compress(SEMICOLONS.encode()))
    save(tmp_path / "b.csv", CLEAN.encode("utf-16"))
    assert read(tmp_path) == sorted(ROWS * 2)
