"""Reads JSON Lines or one JSON array, and refuses what Spark would skip or read in part."""

import json
from collections.abc import Collection, Mapping
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from spark_fairrank.cli.on_spark.filesystem import FileSystem
from spark_fairrank.cli.on_spark.partitions import keep_partitions_as_typed
from spark_fairrank.cli.on_spark.places import LINE, first_file_where, first_where, lines_of
from spark_fairrank.cli.on_spark.sql import column
from spark_fairrank.cli.reading.json_layout import (
    check_keys_are_columns,
    corrupt_record,
    place_in_text,
    sniff_json,
)
from spark_fairrank.core.errors import FairRankError

# The driver looks this far into an array for the place of a fault.
_SEARCHED_BYTES = 256 * 2**20
_CORRUPT = "_fairrank_corrupt"


def read_json(
    disk: FileSystem, glob: str, files: list[str], given: Mapping[str, str], wanted: Collection[str]
) -> DataFrame:
    head, is_array = sniff_json(disk, glob, files, given)
    options = {**({"multiline": "true"} if is_array else {}), **given}
    reader = disk.spark.read.format("json").options(**options, columnNameOfCorruptRecord=_CORRUPT)
    frame = reader.load(glob)

    is_array = options.get("multiline", "").lower() == "true"
    # Inferring the schema has read every record, so this column exists only if one is corrupt.
    if _CORRUPT in frame.columns:
        # Spark refuses a query of the corrupt column alone.
        others = [column(name) for name in frame.columns if name != _CORRUPT]
        if not others:
            raise _corrupt_record(disk, head.uri, None if is_array else F.trim(LINE) != "")
        corrupt = frame.where(F.col(_CORRUPT).isNotNull())
        found = corrupt.select("_metadata.file_path", F.xxhash64(_CORRUPT), *others)
        for file, hashed, *_ in found.take(1):
            is_bad = None if is_array else F.xxhash64(LINE) == hashed
            raise _corrupt_record(disk, unquote(file), is_bad)
    if "encoding" not in options:
        texts = (
            disk.spark.read.options(**given).schema(f"{LINE} string").text(glob, wholetext=is_array)
        )
        is_bad = _holds_several_records(_whole_text() if is_array else F.col(LINE), given)
        if file := first_file_where(texts, is_bad):
            raise _corrupt_record(disk, file, None if is_array else is_bad)
    if all(isinstance(field.dataType, StructType) for field in frame.schema):
        check_keys_are_columns(head.path, frame.columns, wanted)
    return keep_partitions_as_typed(frame, reader, glob, options)


def _whole_text() -> Column:
    data = F.col(LINE).cast("binary")
    is_utf_16 = F.hex(F.substring(data, 1, 2)).isin("FFFE", "FEFF")
    text = F.when(is_utf_16, F.decode(data, "UTF-16")).otherwise(F.col(LINE))
    return F.regexp_replace(text, "^\ufeff", "")


def _holds_several_records(line: Column, options: Collection[str]) -> Column:
    """Spark reads the first value of a line, or of an array's file, and ignores the rest."""
    seam = r"([}\]])\s*,?\s*([{\[])"
    listed = line
    for pattern, replacement in ((seam, "$1,$2"), ("NaN|Infinity", "0"), (r",\s*$", "")):
        listed = F.regexp_replace(listed, pattern, replacement)
    values = F.json_array_length(F.concat(F.lit("["), listed, F.lit("]")))
    # What only an option such as allowComments lets Spark parse cannot be counted here.
    is_lenient = any(option.startswith("allow") for option in options)
    return line.rlike(seam) & F.coalesce(values != 1, F.lit(not is_lenient))


def _corrupt_record(disk: FileSystem, file: str, is_bad: Column | None) -> FairRankError:
    """``is_bad`` tests a line. It is None for an array, which Spark reads as a whole."""
    if is_bad is None:
        place = _place_in_array(disk, file)
    else:
        line = first_where(lines_of(disk.spark, file), is_bad)
        place = place_in_text(line) if line else ""
    return corrupt_record(file, place)


def _place_in_array(disk: FileSystem, file: str) -> str:
    head = disk.head(file, _SEARCHED_BYTES)
    try:
        json.loads(head.data, object_pairs_hook=len)
    except (ValueError, RecursionError) as error:
        if head.whole and isinstance(error, json.JSONDecodeError):
            return place_in_text(error.lineno, error.colno)
    return ""
