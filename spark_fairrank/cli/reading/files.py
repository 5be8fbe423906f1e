"""Which files an input has, and their format."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from spark_fairrank.cli.disk import Disk, shown
from spark_fairrank.cli.options import Given
from spark_fairrank.cli.reading.needs import Needed
from spark_fairrank.cli.reading.partitions import check_no_partition_is_lost, outside_partitions
from spark_fairrank.core.errors import FairRankError, count_of

WORKBOOK = "xlsx"
COMPRESSED = re.compile(r"\.(gz|bz2|deflate|zst|lz4|snappy)$")
_FORMATS = {name: name for name in ("parquet", "orc", "avro", "csv", "json")}
_FORMATS |= {"parq": "parquet", "pq": "parquet", "tsv": "csv", "psv": "csv"}
_FORMATS |= {"jsonl": "json", "ndjson": "json"}
_FORMATS |= dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), WORKBOOK)
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FORMAT_BY_START = {
    rb"PAR1": "parquet",
    rb"ORC[^A-Za-z,;]": "orc",
    rb"Obj\x01": "avro",
    rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{": "json",
}
_NOT_TEXT = {
    _WORKBOOK_STARTS[
        0
    ]: "a zip archive or an Excel workbook. Unpack it, or set --input-format xlsx",
    _WORKBOOK_STARTS[1]: "an Excel workbook. Set --input-format xlsx",
    b"\x1f\x8b": "compressed with gzip. Give it a name that ends in .gz",
    b"PAR1\x15": "a Parquet file. Set --input-format parquet",
}


class Found(NamedTuple):
    glob: str
    files: list[str]
    format: str


def format_by_name(path: str) -> str | None:
    return _FORMATS.get(os.path.splitext(COMPRESSED.sub("", path.lower()))[1][1:])


def named_format(given: Given) -> str:
    """That of --input-format, or an empty text."""
    name = given.get("input_format", "").lower()
    return _FORMATS.get(name, name)


def find_files(
    disk: Disk,
    path: str,
    given_format: str,
    options: Mapping[str, str],
    needs: Needed,
    sheet: str | None,
) -> Found:
    """For an input of plain files."""
    glob = disk.as_glob(path)
    files = _data_files(disk, glob, options)
    for table in (path, re.sub(r"(/[^/=]+=[^/]*)*/[^/]*$", "", files[0])):
        if logged := disk.table_format(table):
            raise FairRankError(
                f"{shown(table)} is a {logged} table, whose raw files also hold rows that were "
                "deleted or replaced. Give that as --input, with no --input-format. --where "
                "chooses rows."
            )
    if needs.copies_rows:
        check_no_partition_is_lost(disk, glob, files, options)
    source_format = given_format or _detect_format(disk, files)
    if source_format in ("csv", "json"):
        _check_is_text(disk, files[0])
    if source_format != WORKBOOK:
        check_no_sheet(sheet)
    return Found(glob, files, source_format)


def check_no_sheet(sheet: str | None) -> None:
    if sheet is not None:
        raise FairRankError("--sheet is for a workbook, and the input is not one. Remove it.")


def linked(listed: Iterable[str]) -> list[str]:
    """The local files that are reached through a link, and so may lie outside their directory."""
    files = [shown(file) for file in listed if file.startswith("file:")]
    folder = os.path.commonpath([os.path.dirname(file) for file in files] or ["/"])
    real = os.path.realpath(folder)
    direct = {file: os.path.join(real, os.path.relpath(file, folder)) for file in files}
    return [f"file:{file}" for file in files if os.path.realpath(file) != direct[file]]


def differing_types(glob: str) -> FairRankError:
    return FairRankError(
        f"The files of {glob} give one column different types. Write them again with one type. To "
        "take the first file's columns and types for all, set --input-option mergeSchema=false."
    )


def _check_is_text(disk: Disk, file: str) -> None:
    disk.check_reads_text(file)
    start = disk.head(file, 4096).data
    for sign, kind in _NOT_TEXT.items():
        if start.startswith(sign):
            raise FairRankError(f"{shown(file)} is {kind}.")


def _data_files(disk: Disk, glob: str, options: Mapping[str, str]) -> list[str]:
    files = disk.list_files(glob, options)
    skipped = []
    if "recursivefilelookup" not in options:
        nested = disk.list_files(glob, {**options, "recursivefilelookup": "true"})
        skipped = sorted(set(nested) - set(files))
        skipped += outside_partitions(disk, glob, files, options)
    # An object store may mark a directory with an empty file.
    if skipped and disk.has_content(skipped):
        raise FairRankError(
            f"The run would skip {count_of(len(skipped), 'file')} of {glob}, such as "
            f"{shown(skipped[0])}. To read every subdirectory, with no columns from names such as "
            "day=1, set --input-option recursiveFileLookup=true. To skip them, set it to false."
        )
    if not files:
        raise FairRankError(
            f"{glob} holds no data files. Names that start with _ or a dot are skipped. Check the "
            "path."
        )
    return files


def _detect_format(disk: Disk, files: list[str]) -> str:
    examples = {format_by_name(file): file for file in reversed(files)}
    if len(examples) > 1:
        first, second, *_ = map(shown, examples.values())
        raise FairRankError(
            f"The input mixes kinds of file, such as {first} and {second}. Choose one kind with a "
            "glob such as 'DIRECTORY/*.csv', or set --input-format if they are all of one format."
        )
    if (named := next(iter(examples))) and named != WORKBOOK:
        return named
    # Many systems give a text file the name .xls, so that Excel opens it.
    start = disk.head(files[0], 4096).data
    if named and start.startswith(_WORKBOOK_STARTS):
        return named
    return next((name for sign, name in _FORMAT_BY_START.items() if re.match(sign, start)), "csv")
