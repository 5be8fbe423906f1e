"""Reads a workbook's sheet as the CSV that it stands for, so that the same rules hold for both."""

import csv
import datetime as dt
import io
from collections.abc import Mapping
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from spark_fairrank.checks.calls import HIDDEN_ROWS
from spark_fairrank.cli.disk import LISTING_OPTIONS, Disk, Head, shown
from spark_fairrank.cli.on_local.csv_reader import read_csv
from spark_fairrank.cli.on_local.parts import joined
from spark_fairrank.cli.on_local.sheet_notes import cell_name, notes_on
from spark_fairrank.cli.reading.csv_files import LONG_HEAD_BYTES
from spark_fairrank.cli.reading.csv_layout import sniff
from spark_fairrank.cli.reading.files import Found
from spark_fairrank.cli.reading.needs import Needed
from spark_fairrank.core.errors import FairRankError, count_of, listing, suggest
from spark_fairrank.core.notices import recorded
from spark_fairrank.core.rows.canonical import canonical_text, exact_text
from spark_fairrank.core.rows.columns import find_column, has_column

_OPTIONS = ("header", "titlelines", "nullvalue", *LISTING_OPTIONS)
_AS_CSV = {"sep": ",", "escape": '"', "encoding": "utf-8"}
_MOST_BYTES = 2**30
_UNCALCULATED = "a formula that was never calculated. Open the workbook, and save it again."
_MERGED = "merged cells, of which only one holds the value. Unmerge them, and fill in each."


def read_workbooks(
    disk: Disk, found: Found, given: Mapping[str, str], needs: Needed, sheet: str | None
) -> tuple[pa.Table, list[dict[str, str]]]:
    if others := [key for key in given if key not in _OPTIONS]:
        raise FairRankError(f"--input-option {others[0]} has no meaning for a workbook. Remove it.")
    options = {**given, **_AS_CSV}
    sheets = {file: _Sheet(file, disk.read(file, _MOST_BYTES), sheet) for file in found.files}
    for own in sheets.values():
        own.check_cells(options, needs)
    parts, samples = read_csv(
        lambda file, most: sheets[file].head(most),
        lambda file: sheets[file].text,
        found.files,
        options,
        needs,
    )
    return joined(disk, found, options, parts, as_text=True), samples


class _Sheet:
    def __init__(self, file: str, data: bytes, name: str | None) -> None:
        try:
            sheet = _chosen(CalamineWorkbook.from_filelike(io.BytesIO(data)), name, shown(file))
        except PasswordError:
            raise FairRankError(f"{shown(file)} has a password. Save a copy without one.") from None
        except CalamineError:
            raise FairRankError(
                f"{shown(file)} is damaged, or is no workbook. Open it, and save it again as .xlsx."
            ) from None
        self._place, self._notes = f"{file}, sheet {sheet.name!r}", notes_on(data, sheet.name)
        self._rows: list[Any] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        try:
            self._merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:
            self._merged = []
        columns = enumerate(zip(*self._rows, strict=True))
        self._columns = [place for place, cells in columns if any(own != "" for own in cells)]
        text = io.StringIO()
        csv.writer(text).writerows(map(self._texts, self._rows))
        self.text = text.getvalue().encode()

    def _texts(self, row: list[Any]) -> list[str]:
        return [_text_of(row[column]) for column in self._columns]

    def head(self, most: int) -> Head:
        return Head.of(self._place, self.text[:most], len(self.text) <= most)

    def check_cells(self, options: Mapping[str, str], needs: Needed) -> None:
        """Refuses the cells below the header that would be read as something that they are not."""
        with recorded(silent=True):
            sniffed = sniff(self.head(LONG_HEAD_BYTES), options, needs.columns, needs.copies_rows)
        if sniffed is None:
            return
        heading = io.StringIO(self.text.decode(), newline="")
        top = sum(1 for _ in csv.reader(islice(heading, sniffed.heading_lines)))
        names = dict(zip(self._columns, sniffed.layout.names, strict=True))
        read = {column for column, name in names.items() if needs.reads(name)}
        used = [column for column, name in names.items() if has_column(name, needs.named)]

        def refusal(row: int, column: int, fault: str) -> FairRankError:
            cell = f"{cell_name(row, column)} ({names[column]!r})"
            return FairRankError(f"{shown(self._place)}, has in cell {cell} {fault}")

        for row, column in self._notes.uncalculated:
            if row >= top and column in read:
                raise refusal(row, column, _UNCALCULATED)
        for row, cells in enumerate(self._rows[top:], top):
            for column in used:
                if isinstance(cell := cells[column], CellError):
                    raise refusal(row, column, f"the error {cell.value}. Mend or clear the cell.")
        for (row, left), (_, right) in self._merged:
            for column in (own for own in used if row >= top and left <= own <= right):
                raise refusal(row, column, _MERGED)
        if hidden := sum(row >= top for row in self._notes.hidden_rows):
            HIDDEN_ROWS.announce(
                f"{shown(self._place)}, hides or filters out {count_of(hidden)}. Every row is read."
            )


def _chosen(book: CalamineWorkbook, name: str | None, path: str) -> CalamineSheet:
    def opened(own: str) -> CalamineSheet:
        try:
            return book.get_sheet_by_name(own, load_merged_cells=True)
        except MergedCellsNotSupported:
            return book.get_sheet_by_name(own, load_merged_cells=False)

    listed = [own for own in book.sheets_metadata if own.typ == SheetTypeEnum.WorkSheet]
    names = [own.name for own in listed]
    if name is not None:
        if not has_column(name, names):
            raise FairRankError(f"{path} has no sheet {name!r} (--sheet). {suggest(name, names)}")
        return opened(names[find_column(name, names, "--sheet")])
    visible = (opened(own.name) for own in listed if own.visible == SheetVisibleEnum.Visible)
    filled = [sheet for sheet in visible if sheet.height]
    if len(filled) != 1:
        shown_names = listing([sheet.name for sheet in filled] or names, most=20)
        held = "several sheets" if filled else "no visible sheet"
        raise FairRankError(f"{path} has {held} with data. Choose from {shown_names} with --sheet.")
    return filled[0]


def _text_of(cell: Any) -> str:
    """A cell's value, whatever its format shows: 7 for 7.0, and 0.05 for 5%."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**63 else exact_text(cell)
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, dt.timedelta):
        hours, rest = divmod(abs(cell), dt.timedelta(hours=1))
        return f"{'-' * (cell < dt.timedelta())}{hours}{str(rest)[1:]}"
    return canonical_text(cell) or str(cell)
