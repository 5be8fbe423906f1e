"""What an .xlsx file says of a sheet besides its values, which is all that calamine gives."""

import io
import posixpath
import re
import zipfile
from typing import NamedTuple
from xml.etree import ElementTree

_ROW_OR_CELL = re.compile(
    rb"""<(?:\w+:)?(?:row\s(?P<row>[^>]*\bhidden=["'](?:1|true)[^>]*)"""
    rb"|c\s(?P<cell>[^>]*)(?<!/)>\s*<(?:\w+:)?f\b(?P<rest>.*?)</(?:\w+:)?c>)",
    re.DOTALL,
)
_REFERENCE = re.compile(rb"""\br=["']([A-Z]*)(\d+)""")
_VALUE = re.compile(rb"<(?:\w+:)?v\b[^>]*(?<!/)>([^<]*)")


class Notes(NamedTuple):
    """Rows and columns count from 0."""

    hidden_rows: list[int]
    # The formulas that a program wrote, and that no spreadsheet has worked out.
    uncalculated: list[tuple[int, int]]


def cell_name(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def notes_on(data: bytes, sheet: str) -> Notes:
    """There are none for the other kinds of workbook."""
    notes = Notes([], [])
    try:
        content, asks_to_calculate = _part_of(zipfile.ZipFile(io.BytesIO(data)), sheet)
    except (zipfile.BadZipFile, KeyError):
        return notes
    for found in _ROW_OR_CELL.finditer(content):
        if not (reference := _REFERENCE.search(found["row"] or found["cell"])):
            continue
        row = int(reference[2]) - 1
        if found["row"]:
            notes.hidden_rows.append(row)
            continue
        stored = value[1] if (value := _VALUE.search(found["rest"])) else b""
        is_text = re.search(rb"""\bt=["'](str|inlineStr)""", found["cell"])
        # Some programs store 0 for every formula, and ask the spreadsheet to calculate them all.
        if (not stored and not is_text) or (asks_to_calculate and stored in (b"", b"0")):
            column = sum((own - 64) * 26**i for i, own in enumerate(reversed(reference[1])))
            notes.uncalculated.append((row, column - 1))
    return notes


def _part_of(archive: zipfile.ZipFile, sheet: str) -> tuple[bytes, bool]:
    """The sheet's XML, and whether the workbook asks to be calculated when it is opened."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = {own.get("name"): own for own in book.iterfind(".//{*}sheet")}[sheet]
    link = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
    target = {own.get("Id"): own.attrib["Target"] for own in links}[link]
    asks = any(own.get("fullCalcOnLoad") in ("1", "true") for own in book.iterfind("{*}calcPr"))
    return archive.read(posixpath.join("/xl", target).lstrip("/")), asks
