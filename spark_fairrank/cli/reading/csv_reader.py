"""Reads CSV as text, so that 007 and NA stay as typed, whatever each file's layout."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial, reduce
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession

from spark_fairrank.cli.failures import FURTHER_DOWN, SOME_FILE
from spark_fairrank.cli.filesystem import FileSystem, shown
from spark_fairrank.cli.reading.csv_layout import Layout, sniff
from spark_fairrank.cli.reading.csv_records import Needed, Records
from spark_fairrank.cli.reading.partitions import partition_names
from spark_fairrank.cli.session import Session
from spark_fairrank.core.errors import FairRankError, listing
from spark_fairrank.runtime.remote_files import literal_glob

# The driver checks this much of the first few files, and only the top of the rest.
LONG_HEAD_BYTES = 4 * 2**20
_SHORT_HEAD_BYTES = 64 * 2**10
_LONG_HEADS = 4

_ALIASES = {"delimiter": "sep", "charset": "encoding"}
_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t", "space": " "}
_FIXED_OPTIONS = ("mode", "inferschema", "enforceschema", "columnnameofcorruptrecord")


def read_csv(
    session: Session, glob: str, files: list[str], given: Mapping[str, str], needs: Needed
) -> tuple[DataFrame, list[dict[str, str]]]:
    """The rows, and for each layout the text of each column's first values, a line each."""
    disk, options = FileSystem(session.spark), _checked_options(given)
    groups: dict[Layout, list[str]] = defaultdict(list)
    samples: list[dict[str, str]] = []
    for place, file in enumerate(files):
        head = disk.head(file, LONG_HEAD_BYTES if place < _LONG_HEADS else _SHORT_HEAD_BYTES)
        if sniffed := sniff(head, options, needs.columns, needs.copies_rows):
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
        frames.append(Records(disk.spark, layout, group_options, needs).rows(paths, partitions))

    session.with_place = partial(_with_place, disk.spark, groups, options, needs)
    return reduce(lambda first, second: first.unionByName(second), frames), samples


def _with_place(
    spark: SparkSession,
    groups: Mapping[Layout, list[str]],
    options: Mapping[str, str],
    needs: Needed,
    message: str,
) -> str:
    """An executor's message about a bad record, with the place that it could not know."""
    named, marked, fault = message.partition(FURTHER_DOWN)
    for layout, files in groups.items() if marked else ():
        if named != SOME_FILE:
            files = [file for file in files if shown(file) in (named, unquote(named))]
        if files and (place := Records(spark, layout, options, needs).place_of(fault, files)):
            return f"{place},{fault}"
    return message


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
