"""Reads JSON Lines or one JSON array, and refuses what Spark would skip or read in part."""

import json
from collections.abc import Mapping

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_fairrank.cli.encoding import decode
from spark_fairrank.cli.filesystem import FileSystem, Head
from spark_fairrank.cli.reading.partitions import keep_partitions_as_typed
from spark_fairrank.cli.reading.sql import column, excerpt, file_name
from spark_fairrank.core.errors import FairRankError

_HEAD_BYTES = 4 * 2**20
_CORRUPT = "_fairrank_corrupt"
_SHAPE_FIX = "Write one JSON object a line, or one array of objects, in UTF-8."


def read_json(disk: FileSystem, glob: str, files: list[str], given: Mapping[str, str]) -> DataFrame:
    for key in ("mode", "columnnameofcorruptrecord", "samplingratio"):
        if key in given:
            raise FairRankError(
                f"The JSON option {key} cannot be set: every record is checked, and a bad one is "
                "always refused. Remove the option."
            )
    heads = (disk.head(file, _HEAD_BYTES) for file in files)
    head = next((head for head in heads if head.data.strip()), None)
    if head is None:
        raise FairRankError(f"{glob} is empty, so it has no columns. Export it again.")
    options = {**_sniff(head, given.get("encoding")), **given}
    reader = disk.spark.read.format("json").options(**options, columnNameOfCorruptRecord=_CORRUPT)
    frame = reader.load(glob)

    # Inferring the schema has read every record, so this column exists only if one is corrupt.
    if _CORRUPT in frame.columns:
        # Spark refuses a query of the corrupt column alone.
        others = [column(name) for name in frame.columns if name != _CORRUPT]
        if not others:
            raise FairRankError(f"{head.path} holds no JSON record. {_SHAPE_FIX}")
        _refuse_first(frame, F.col(_CORRUPT).isNotNull(), F.col(_CORRUPT), *others)
    if options.get("multiline", "").lower() != "true" and "encoding" not in options:
        line = F.col("_fairrank_line")
        lines = disk.spark.read.options(**given).schema("_fairrank_line string").text(glob)
        _refuse_first(lines, _holds_several_records(line), line)
    return keep_partitions_as_typed(frame, reader, glob, options)


def _sniff(head: Head, encoding: str | None) -> dict[str, str]:
    text, found = decode(head.data, head.path, fix=_SHAPE_FIX, encoding=encoding)
    text = text.strip()
    first_line, _, rest = text.partition("\n")
    if text.startswith("[") and not (rest and _value_end(first_line)):
        if 0 < _value_end(text) < len(text):
            raise FairRankError(f"{head.path} goes on after its JSON array ends. {_SHAPE_FIX}")
        return {"multiline": "true"}
    if found != "utf-8" and encoding is None:
        raise FairRankError(f"{head.path} is JSON Lines in {found.upper()}. Save it as UTF-8.")
    return {}


def _value_end(text: str) -> int:
    """Where the JSON value that starts the text ends; 0 if there is no whole value."""
    try:
        return json.JSONDecoder().raw_decode(text)[1]
    except (ValueError, RecursionError):
        return 0


def _holds_several_records(line: Column) -> Column:
    """Spark reads a line's first value and ignores the rest, as where two files were joined."""
    seam = r"([}\]])\s*,?\s*([{\[])"
    listed = line
    for pattern, replacement in ((seam, "$1,$2"), ("NaN|Infinity", "0"), (r",\s*$", "")):
        listed = F.regexp_replace(listed, pattern, replacement)
    values = F.json_array_length(F.concat(F.lit("["), listed, F.lit("]")))
    return line.rlike(seam) & ~values.eqNullSafe(1)


def _refuse_first(frame: DataFrame, is_bad: Column, record: Column, *also: Column) -> None:
    for file, text, *_ in frame.where(is_bad).select(file_name(), excerpt(record), *also).take(1):
        raise FairRankError(f"{file} has a corrupt record: {text}. {_SHAPE_FIX}")
