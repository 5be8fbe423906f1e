"""Reads CSV as text with Arrow, and checks every record."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from spark_fairrank.cli.disk import Head, shown
from spark_fairrank.cli.failures import LONG_VALUE, NeedsSpark
from spark_fairrank.cli.on_local.csv_quotes import misplaced_quote, standardised
from spark_fairrank.cli.on_local.parts import unread
from spark_fairrank.cli.reading import csv_faults
from spark_fairrank.cli.reading.csv_faults import BLANKS
from spark_fairrank.cli.reading.csv_files import lay_out
from spark_fairrank.cli.reading.csv_layout import Layout
from spark_fairrank.cli.reading.needs import Needed
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.limits import MAX_CSV_VALUE_LENGTH


def read_csv(
    head_of: Callable[[str, int], Head],
    content_of: Callable[[str], bytes],
    files: list[str],
    options: Mapping[str, str],
    needs: Needed,
) -> tuple[dict[str, pa.Table], list[dict[str, str]]]:
    """Each file's rows, and the text of the columns' first values."""
    for key in ("sep", "quote", "escape", "comment"):
        if not options.get(key, "").isascii() or options.get(key) == "\0":
            raise NeedsSpark(f"only Spark can use that character as {key}", "use an ASCII one")
    found = lay_out(head_of, files, options, needs)
    parts = {
        file: _Records(file, content_of(file), found.heading_lines[file], layout, options).rows(
            needs
        )
        for layout, members in found.by_layout.items()
        for file in members
    }
    return parts, found.samples


class _Records:
    """Those of one file, below its heading."""

    def __init__(
        self, file: str, data: bytes, heading_lines: int, layout: Layout, options: Mapping[str, str]
    ) -> None:
        self._file, self._layout, self._null = shown(file), layout, options.get("nullvalue", "")
        self._skipped = ["", *csv_faults.heading_contents(layout)]
        try:
            text = data.decode(layout.encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            sound = data[: error.start].decode(layout.encoding, "replace")
            raise self._refusal(sound, csv_faults.garbled(layout)) from None
        # This marks a character that an earlier program could not decode.
        if "encoding" not in options and "\ufffd" in text:
            raise self._refusal(text.partition("\ufffd")[0], csv_faults.garbled(layout))
        heading = re.match(rf"(?:[^\r\n]*+(?:\r\n?|\n|\Z)){{{heading_lines}}}", text)
        body = standardised(
            text[heading.end() if heading else 0 :], layout, options.get("comment", "")
        )
        # Empty lines stand in for the heading. Arrow refuses a file of no bytes.
        self._text = "\n" * heading_lines + body + "\n"
        if found := misplaced_quote(self._text, layout):
            raise self._refusal(self._text[: found[0]], found[1])

    def rows(self, needs: Needed) -> pa.Table:
        names = self._layout.names
        twins = [own for own in self._layout.copies if needs.uses(names[own[0]])]
        read = [n for i, n in enumerate(names) if needs.reads(n) or any(i in own for own in twins)]
        table = self._parsed(read or names)
        skipped = self._like_skipped(table)
        if len(skipped):
            # The other columns tell an empty row from one that only lacks these values.
            every = table if table.num_columns == len(names) else self._parsed(names)
            cells = (pc.fill_null(own, "") for own in every.take(skipped).columns)
            content = pc.utf8_trim(pc.binary_join_element_wise(*cells, ""), BLANKS)
            skipped = skipped[_among(content, self._skipped)]
        kept = np.ones(len(table), dtype=bool)
        kept[skipped] = False
        for first, copy in twins:
            one, other = (pc.fill_null(table[names[own]], "") for own in (first, copy))
            if len(differing := np.flatnonzero(kept & pc.not_equal(one, other).to_numpy())):
                number = len(self._layout.heading) + int(differing[0]) + 1
                place = csv_faults.place_of_record(self._file, number, self._layout.has_line_breaks)
                raise FairRankError(f"{place}, has {csv_faults.twins(names[first])}")
        table = table.filter(kept) if len(skipped) else table
        return pa.table({n: table[n] if n in read else unread(len(table)) for n in names})

    def _parsed(self, wanted: Sequence[str]) -> pa.Table:
        layout, misfits = self._layout, []

        def on_misfit(row: Any) -> str:
            if self._is_skipped(row.text):
                return "skip"
            misfits.append(row.text)
            return "error"

        try:
            table = arrow_csv.read_csv(
                pa.BufferReader(self._text.encode()),
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=2 * MAX_CSV_VALUE_LENGTH,
                    column_names=layout.names,
                ),
                arrow_csv.ParseOptions(
                    delimiter=layout.separator,
                    quote_char=layout.quote or False,
                    newlines_in_values=True,
                    invalid_row_handler=on_misfit,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(layout.names, pa.string()),
                    include_columns=wanted,
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=not self._null,
                ),
            )
        except pa.ArrowInvalid:
            # Arrow's own message quotes the record.
            if not misfits:
                raise FairRankError(f"{self._file} has {LONG_VALUE}") from None
            found = re.search(f"(?<![^\r\n]){re.escape(misfits[0])}(?![^\r\n])", self._text)
            before = self._text[: found.start() if found else 0]
            raise self._refusal(before, csv_faults.ragged(layout)) from None
        if not self._null:
            return table
        columns = [pc.if_else(pc.equal(own, self._null), None, own) for own in table.columns]
        return pa.table(columns, table.column_names)

    def _is_skipped(self, record: str) -> bool:
        """For one without the header's number of fields."""
        layout = self._layout
        if not record.strip(BLANKS + layout.separator + layout.quote):
            return True
        quoting: Any = csv.QUOTE_MINIMAL if layout.quote else csv.QUOTE_NONE
        dialect: Any = {"delimiter": layout.separator, "quotechar": layout.quote or None}
        csv.field_size_limit(max(csv.field_size_limit(), len(record)))
        cells = next(csv.reader(io.StringIO(record, newline=""), quoting=quoting, **dialect))
        return "".join(cells[: len(layout.names)]).strip(BLANKS) in self._skipped[1:]

    def _like_skipped(self, table: pa.Table) -> Any:
        """The rows in which every cell that was read is empty, or is one of the heading's."""
        cells = ["", *(own.strip(BLANKS) for record in self._layout.heading for own in record)]
        rows = np.arange(len(table))
        for values in table.columns:
            own = values if len(rows) == len(table) else values.take(rows)
            rows = rows[_among(pc.utf8_trim(pc.fill_null(own, ""), BLANKS), cells)]
        return rows

    def _refusal(self, before: str, fault: str) -> FairRankError:
        line = 1 + before.count("\n") + before.count("\r") - before.count("\r\n")
        return FairRankError(f"{self._file}, on line {line}, has {fault}")


def _among(values: Any, texts: Sequence[str]) -> Any:
    return np.asarray(pc.is_in(values, pa.array(texts, pa.string())), dtype=bool)
