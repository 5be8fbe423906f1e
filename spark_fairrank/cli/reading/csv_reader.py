"""Reads CSV as text, so that 007 and NA stay as typed, and refuses records that do not fit."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, StructField, StructType

from spark_fairrank.cli.encoding import single_byte_table
from spark_fairrank.cli.filesystem import FileSystem, shown
from spark_fairrank.cli.reading.csv_layout import ENCODING_FIX, Layout, Record, sniff
from spark_fairrank.cli.reading.partitions import partition_names
from spark_fairrank.cli.reading.sql import column, excerpt, file_name, refuse
from spark_fairrank.core.errors import FairRankError, listing
from spark_fairrank.core.limits import MAX_CSV_VALUE_LENGTH
from spark_fairrank.core.notices import warn
from spark_fairrank.core.rows.columns import has_column
from spark_fairrank.runtime.remote_files import literal_glob

# The driver checks this much of the first few files, and only the top of the rest.
LONG_HEAD_BYTES = 4 * 2**20
_SHORT_HEAD_BYTES = 64 * 2**10
_LONG_HEADS = 4

_MISFIT = "_fairrank_misfit"
_BLANKS = " \t\r\n\ufeff"
_ALIASES = {"delimiter": "sep", "charset": "encoding"}
_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "space": " "}
_FIXED_OPTIONS = ("mode", "inferschema", "enforceschema", "columnnameofcorruptrecord")


class Needed(NamedTuple):
    """What a command reads: columns by name, and any that its condition mentions."""

    columns: list[str]
    condition: str

    def uses(self, name: str) -> bool:
        mention = rf"(?i)(?<!\w){re.escape(name)}(?!\w)"
        return has_column(name, self.columns) or bool(re.search(mention, self.condition))


def read_csv(
    disk: FileSystem, glob: str, files: list[str], given: Mapping[str, str], needs: Needed
) -> tuple[DataFrame, list[dict[str, str]]]:
    """The rows, and for each layout the text of each column's first values, a line each."""
    options = _checked_options(given)
    groups: dict[Layout, list[str]] = defaultdict(list)
    samples: list[dict[str, str]] = []
    for place, file in enumerate(files):
        head = disk.head(file, LONG_HEAD_BYTES if place < _LONG_HEADS else _SHORT_HEAD_BYTES)
        if sniffed := sniff(head, options, needs.columns):
            layout, rows = sniffed
            groups[layout].append(file)
            if place < _LONG_HEADS or not any(samples):
                columns = zip(layout.names, zip(*rows, strict=True), strict=False)
                samples.append({name.casefold(): "\n".join(cells) for name, cells in columns})
    if not groups:
        raise FairRankError(f"{shown(files[0])} is empty, with not even a header. Export it again.")
    _check_same_columns(groups)

    partitions = partition_names(disk.spark, glob, files, options)
    frames = []
    for layout, members in groups.items():
        paths, group_options = [glob], dict(options)
        if len(members) < len(files):
            paths = [literal_glob(file) for file in members]
            if partitions:
                group_options.setdefault("basepath", members[0].rpartition(f"/{partitions[0]}=")[0])
        frames.append(_read_layout(disk, paths, layout, partitions, group_options, needs))
    return reduce(lambda first, second: first.unionByName(second), frames), samples


def _checked_options(given: Mapping[str, str]) -> dict[str, str]:
    options = {_ALIASES.get(key, key): value for key, value in given.items()}
    for key in _FIXED_OPTIONS:
        if key in options:
            raise FairRankError(
                f"The CSV option {key} cannot be set: columns are read as text and matched by "
                "name, and a bad record is always refused. Remove the option."
            )
    if "sep" in options:
        options["sep"] = _SEPARATOR_NAMES.get(options["sep"].lower(), options["sep"])
    for key in ("sep", "quote", "escape", "comment"):
        if len(options.get(key, ",")) > 1 or options.get("sep") in ("", "\n", "\r"):
            raise FairRankError(f"The CSV option {key} must be one character: {options[key]!r}.")
    return options


def _check_same_columns(groups: Mapping[Layout, list[str]]) -> None:
    (first, first_files), *others = groups.items()
    for layout, files in others:
        differing = {n.casefold() for n in first.names} ^ {n.casefold() for n in layout.names}
        if differing:
            raise FairRankError(
                f"{shown(first_files[0])} and {shown(files[0])} have different columns: only one "
                f"has {listing(sorted(differing))}. Give every file the same header."
            )


def _read_layout(
    disk: FileSystem,
    paths: list[str],
    layout: Layout,
    partitions: list[str],
    options: Mapping[str, str],
    needs: Needed,
) -> DataFrame:
    # Spark 4 reads only Unicode and Latin-1; other single-byte encodings are translated after.
    table = single_byte_table(layout.encoding)
    charset = layout.encoding.upper().replace("-LE", "LE").replace("-BE", "BE")
    # Only line by line can Spark split one file between tasks.
    whole_files = layout.has_line_breaks or charset.startswith(("UTF-16", "UTF-32"))
    settings = {
        "multiline": str(whole_files),
        "ignoreleadingwhitespace": str(layout.padded_left),
        "ignoretrailingwhitespace": str(layout.padded_right),
        "maxcharspercolumn": str(MAX_CSV_VALUE_LENGTH),
        "unescapedquotehandling": "RAISE_ERROR",
        **options,
        "header": str(bool(layout.heading)),
        "sep": layout.separator.replace("\\", "\\\\"),
        "quote": layout.quote,
        "escape": layout.escape,
        "encoding": charset if table is None else "ISO-8859-1",
        "columnnameofcorruptrecord": _MISFIT,
    }
    places = [f"_fairrank_{place}" for place in range(len(layout.names))]
    schema = StructType([StructField(n, StringType()) for n in (*places, _MISFIT, *partitions)])
    raw = disk.spark.read.format("csv").options(**settings).schema(schema).load(paths)

    cells = [F.col(place) for place in places]
    if table:
        cells = [F.translate(cell, "".join(table), "".join(table.values())) for cell in cells]
    multiline = settings["multiline"].lower() == "true"
    if multiline:
        # Spark takes the first line's ending for all, and leaves the rest of a longer one.
        cells[-1] = F.regexp_replace(cells[-1], "\r\\z", "")
    is_row = _is_row(cells, layout, multiline=multiline, trust_encoding="encoding" in options)
    for first, copy in layout.copies:
        name = layout.names[first]
        if needs.uses(name):
            fault = f"two columns named {name!r} that differ, at"
            differing = _bad_record(fault, cells[copy], " Rename the one that is not meant.")
            is_row = F.when(is_row & ~cells[first].eqNullSafe(cells[copy]), differing).otherwise(
                is_row
            )
        warn(
            "repeated_header",
            f"The header repeats {name!r}, so the copy is named {layout.names[copy]!r}.",
        )
    in_path = {name.casefold() for name in partitions}
    named = zip(cells, layout.names, strict=True)
    row = F.struct(*(cell.alias(name) for cell, name in named if name.casefold() not in in_path))
    # Spark may run a later filter ahead of a plain one, and so skip bad records unseen. It cannot
    # move one ahead of a generator, except on partition columns, where that is what we want.
    return raw.select(F.inline(F.when(is_row, F.array(row))), *map(column, partitions))


def _is_row(
    cells: list[Column], layout: Layout, *, multiline: bool, trust_encoding: bool
) -> Column:
    """False for empty rows and the heading; an error for a record that is not a whole row.

    It reads every cell, which also stops Spark from parsing some columns without counting all.
    """
    content = F.btrim(F.concat_ws("", *cells), F.lit(_BLANKS))
    misfit = F.col(_MISFIT)
    blank = (content == "") & (
        misfit.isNull() | (F.btrim(misfit, F.lit(_BLANKS + layout.separator + layout.quote)) == "")
    )
    heading = content.isin([_content(record, layout) for record in layout.heading])
    fix = " Mend or remove it."
    if not multiline:
        fix += " If values span lines, set --input-option multiLine=true."
    ragged = _bad_record(f"a record without the header's {len(cells)} fields:", misfit, fix)
    verdict = F.when(blank | heading, False).when(misfit.isNotNull(), ragged)
    if not trust_encoding:
        fault = f"characters that are not {layout.encoding.upper()}, near"
        garbled = _bad_record(fault, content, f" {ENCODING_FIX}")
        verdict = verdict.when(content.contains("\ufffd"), garbled)
    if multiline and len(cells) > 1:
        # A quote left open in the last column swallows the rest of the file, and all counts fit.
        sep = f"\\x{{{ord(layout.separator):x}}}"
        verdict = verdict.when(
            cells[-1].rlike(f"\n([^{sep}\n]*{sep}){{{len(cells) - 1}}}[^\n]*\n+\\z"),
            _bad_record("a quote that is never closed, at", cells[-1]),
        )
    return verdict.otherwise(True)


def _bad_record(fault: str, text: Column, fix: str = "") -> Column:
    return refuse(file_name(), f" has {fault} ", excerpt(text), f".{fix}")


def _content(record: Record, layout: Layout) -> str:
    cells = record[: len(layout.names)]
    return "".join(cell.rstrip() if layout.padded_right else cell for cell in cells).strip(_BLANKS)
