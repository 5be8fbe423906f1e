import datetime as dt
import json
import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import Workbook

from spark_fairrank import FairRankError, FairRankWarning

HEADER = ["id", "score", "group"]
CELLS = [HEADER, ["007", 0.25, "NA"], [7.0, 1, True]]
ROWS = [("007", "0.25", "NA"), ("7", "1", "true")]


def book_of(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book, path, edit=lambda text: text):
    """``edit`` changes the XML, to what another program would have written."""
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: edit(archive.read(name).decode()) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    return path


def test_a_sheet_follows_the_rules_of_a_csv_file(read, tmp_path):
    rows = [[], ["Hiring, 2026"], [], *CELLS[:2], [], HEADER, CELLS[2], [" "]]
    path = saved(book_of(Data=[[None, *row] for row in rows], Empty=[]), tmp_path / "a.xlsx")
    with pytest.warns(FairRankWarning, match="sheet 'Data': skipped 1 line"):
        assert read(path) == ROWS


def test_every_value_is_written_out_as_it_was(without_spark, apply, tmp_path):
    cells = {
        "2024-02-29": dt.date(2024, 2, 29),
        "2024-02-29 12:30:00": dt.datetime(2024, 2, 29, 12, 30),
        "08:15:00": dt.time(8, 15),
        "26:05:00": dt.timedelta(hours=26, minutes=5),
        "false": False,
        "123456789012345": 123456789012345,
        "0.1234567890123456": 0.1234567890123456,
        "1e-07": 1e-7,
        "7.0": "7.0",
        ' a,"b"\nc\\ ': ' a,"b"\nc\\ ',
        "#N/A": "#N/A",
    }
    rows = [["score", "group", "note"], *([0.5, "NA", own] for own in cells.values())]
    apply(saved(book_of(Data=rows), tmp_path / "a.xlsx"), "--output", "out").ok()
    assert pd.read_parquet("out")["note"].tolist() == list(cells)


def test_an_empty_cell_is_null_beside_a_named_null(without_spark, read, tmp_path):
    path = saved(book_of(Data=[*CELLS[:2], [8, 1, None]]), tmp_path / "a.xlsx")
    assert read(path, "group", input_options={"nullvalue": "NA"}) == [(None,), (None,)]


def test_a_workbook_gives_the_audit_of_its_csv(without_spark, cli, scored, files):
    scored.to_excel("a.xlsx", index=False)
    said = [
        cli("audit", "--input", own, "--group-cols=group")
        for own in ("a.xlsx", files / "scored.csv")
    ]
    assert said[0].ok() == said[1]


def test_spark_filters_a_workbook_and_guards_it(spark, cli, scored, tmp_path):
    scored.to_excel(source := tmp_path / "a.xlsx", index=False, sheet_name="Data")
    audit = [
        "audit",
        "--input",
        source,
        "--sheet=data",
        "--group-cols=group",
        "--where=score > 0.2",
    ]
    cli(*audit, "--json", "a.json").ok()
    assert json.loads(Path("a.json").read_text())["rows"] == (scored["score"] > 0.2).sum()
    cli(*audit, "--json", source).refused("the input")


def test_several_sheets_need_a_choice(without_spark, read, files, tmp_path):
    book = book_of(Notes=[["Read me"]], Data=CELLS, Codes=[["a"]])
    book["Codes"].sheet_state = "hidden"
    path = saved(book, tmp_path / "a.xlsx")
    with pytest.raises(FairRankError, match=r"several sheets .* 'Notes', 'Data' with --sheet"):
        read(path)
    with pytest.raises(FairRankError, match="Did you mean 'Data'"):
        read(path, sheet="Date")
    assert read(path, sheet="Data") == ROWS
    book["Notes"].sheet_state, book.active = "hidden", 1
    assert read(saved(book, path)) == ROWS
    with pytest.raises(FairRankError, match="--sheet is for a workbook"):
        read(files / "scored.csv", sheet="Data")
    with pytest.raises(FairRankError, match="sep has no meaning for a workbook"):
        read(path, input_options={"sep": ";"})


def test_a_folder_of_workbooks_is_matched_by_name(without_spark, read, tmp_path):
    for year, rows in (("2025", CELLS[:2]), ("2026", [row[::-1] for row in CELLS[::2]])):
        (tmp_path / f"year={year}").mkdir()
        saved(book_of(Data=rows), tmp_path / f"year={year}" / "a.xlsx")
    assert read(tmp_path) == [(*ROWS[0], "2025"), (*ROWS[1], "2026")]


def test_an_error_in_a_column_that_is_used_is_refused(without_spark, read, tmp_path):
    rows = [["Title\nof two lines"], *CELLS, [8, 0.5, "#N/A"]]
    with pytest.raises(FairRankError, match=r"'Data', has in cell C5 \('group'\) the error #N/A"):
        read(saved(book_of(Data=rows), tmp_path / "a.xlsx"))


def test_a_formula_counts_only_once_it_was_calculated(without_spark, read, tmp_path):
    book, path = book_of(Data=[HEADER, [1, "=1-1", "a"]]), tmp_path / "a.xlsx"

    def with_zero(text):
        return re.sub(r"</f><v\s*(/>|></v>)", "</f><v>0</v>", text)

    # openpyxl stores no value, and XlsxWriter stores 0.
    for edit in (str, with_zero):
        with pytest.raises(FairRankError, match=r"cell B2 \('score'\) a formula that was never"):
            read(saved(book, path, edit))
    book.calculation.fullCalcOnLoad = False
    assert read(saved(book, path, with_zero)) == [("1", "0", "a")]


def test_merged_cells_are_refused_below_the_header(without_spark, read, tmp_path):
    book = book_of(Data=[["Title"], *CELLS])
    book["Data"].merge_cells("A1:C1")
    with pytest.warns(FairRankWarning, match="skipped 1 line"):
        assert read(saved(book, tmp_path / "a.xlsx")) == ROWS
    book["Data"].merge_cells("C3:C4")
    with pytest.raises(FairRankError, match=r"cell C3 \('group'\) merged cells"):
        read(saved(book, tmp_path / "a.xlsx"))


def test_hidden_rows_are_read_with_a_warning(without_spark, read, tmp_path):
    book = book_of(Data=CELLS)
    book["Data"].row_dimensions[3].hidden = True
    with pytest.warns(FairRankWarning, match="hides or filters out 1 row"):
        assert read(saved(book, tmp_path / "a.xlsx")) == ROWS


def test_the_name_alone_does_not_make_a_workbook(without_spark, read, tmp_path):
    (tmp_path / "text.xls").write_text("\n".join(map("\t".join, [HEADER, *ROWS])))
    assert read(tmp_path / "text.xls") == ROWS
    path = saved(book_of(Data=CELLS), tmp_path / "export")
    assert read(path, input_format="xlsx") == ROWS
    (tmp_path / "cut.xlsx").write_bytes(path.read_bytes()[:-200])
    with pytest.raises(FairRankError, match=r"cut\.xlsx is damaged"):
        read(tmp_path / "cut.xlsx")


def test_no_output_passes_for_a_workbook(without_spark, apply, cli, files, tmp_path):
    source = files / "scored.csv"
    apply(source, "--output", "out.xlsx").refused("--output-format csv")
    apply(source, "--output", "out", "--output-format", "xlsx").refused("none is written")
    cli("audit", "--input", source, "--group-cols=group", "--csv=a.xlsx").refused("ends in .csv")
    assert not list(tmp_path.iterdir())
