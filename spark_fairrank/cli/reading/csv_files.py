"""The options of a CSV input, and the layout of each of its files."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

from spark_fairrank.checks.calls import REPEATED_HEADER
from spark_fairrank.cli.disk import Head, shown
from spark_fairrank.cli.reading.csv_layout import Layout, sniff
from spark_fairrank.cli.reading.needs import Needed
from spark_fairrank.core.errors import FairRankError, listing

# A layout goes by this much of the first few files, and by the top of the rest.
LONG_HEAD_BYTES = 4 * 2**20
_SHORT_HEAD_BYTES = 64 * 2**10
_LONG_HEADS = 4

_ALIASES = {"delimiter": "sep", "charset": "encoding"}
_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "space": " "}
_FIXED_OPTIONS = ("mode", "inferschema", "enforceschema", "columnnameofcorruptrecord")


class CsvFiles(NamedTuple):
    """Empty files are left out."""

    by_layout: dict[Layout, list[str]]
    # For the first few files: the text of each column's first values, a line each.
    samples: list[dict[str, str]]
    heading_lines: dict[str, int]


def lay_out(
    head_of: Callable[[str, int], Head], files: list[str], options: Mapping[str, str], needs: Needed
) -> CsvFiles:
    found = CsvFiles(defaultdict(list), [], {})
    for place, file in enumerate(files):
        head = head_of(file, LONG_HEAD_BYTES if place < _LONG_HEADS else _SHORT_HEAD_BYTES)
        if sniffed := sniff(head, options, needs.columns, needs.copies_rows):
            layout, rows, found.heading_lines[file] = sniffed
            found.by_layout[layout].append(file)
            if place < _LONG_HEADS or not any(found.samples):
                columns = zip(layout.names, zip(*rows, strict=True), strict=False)
                found.samples.append({name.casefold(): "\n".join(own) for name, own in columns})
    if not found.by_layout:
        raise FairRankError(f"{shown(files[0])} is empty, with not even a header. Export it again.")
    _check_same_columns(found.by_layout)
    for layout in found.by_layout:
        for first, copy in layout.copies:
            REPEATED_HEADER.announce(
                f"The header repeats {layout.names[first]!r}, so the copy is named "
                f"{layout.names[copy]!r}.",
            )
    return found


def checked_options(given: Mapping[str, str]) -> dict[str, str]:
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
