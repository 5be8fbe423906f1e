"""Opens the input as a DataFrame."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql.types import StringType, StructField, StructType

from spark_fairrank.cli.disk import shown
from spark_fairrank.cli.failures import spark_refusals
from spark_fairrank.cli.on_spark.catalog import Table, database_tables, holds_files
from spark_fairrank.cli.on_spark.csv_reader import read_csv
from spark_fairrank.cli.on_spark.filesystem import FileSystem, files_of
from spark_fairrank.cli.on_spark.json_reader import read_json
from spark_fairrank.cli.on_spark.partitions import keep_partitions_as_typed
from spark_fairrank.cli.options import Given
from spark_fairrank.cli.reading.files import (
    WORKBOOK,
    Found,
    check_no_sheet,
    differing_types,
    find_files,
    linked,
    named_format,
)
from spark_fairrank.cli.reading.needs import Needed
from spark_fairrank.cli.session import Session
from spark_fairrank.cli.writing.output import FILE_FORMATS
from spark_fairrank.core.errors import FairRankError, listing
from spark_fairrank.core.rows.columns import has_column
from spark_fairrank.runtime.paths import literal_glob

_QUERY = re.compile(r"(?i)\bfrom\b")
_FOOTER_BYTES = 2**25


@dataclass(frozen=True)
class OpenInput:
    frame: DataFrame
    # The paths and globs that the rows come from, which nothing may be written over.
    places: list[str]
    # Whether any rows come from a database, and not from those places.
    in_database: bool = False
    # Where a view or a query chooses the columns: text that names the database's tables.
    query: str = ""
    # Of CSV files: the text of each column's first values, a line each.
    samples: Sequence[Mapping[str, str]] = ()


def open_source(given: Given, session: Session, needs: Needed) -> OpenInput:
    disk, path, table = FileSystem(session.spark), given.get("input"), given.get("input_table")
    options, source_format = given.get("input_options", {}), named_format(given)
    if not path:
        check_no_sheet(given.get("sheet"))
    samples: list[dict[str, str]] = []
    in_database, query = False, ""
    with spark_refusals(f"Cannot read {path or table or source_format}"):
        if table:
            frame = disk.spark.read.options(**options).table(table)
            details = Table(disk.spark, table).details
            places = [details["Location"]] if details.get("Location") else files_of(frame)
            tables = "" if holds_files(details) else " ".join(database_tables(frame))
            in_database = not holds_files(details) and bool(tables or not files_of(frame))
            # A temporary view has no details.
            is_view = not details or details.get("Type") == "VIEW"
            query = tables if is_view or _QUERY.search(tables) else ""
        elif path:
            path = os.path.expanduser(path)
            sheet = given.get("sheet")
            frame, samples = _read_path(session, path, source_format, options, needs, sheet)
            places = [path]
            if disk.resolve(path).startswith("file:"):
                # A frame of workbooks lists no files.
                files = files_of(frame) or (
                    disk.list_files(disk.as_glob(path), options) if samples else []
                )
                places += linked(files)
        else:
            frame = disk.spark.read.format(source_format).options(**options).load()
            places = files_of(frame)
            in_database = not places
            query = " ".join(text for text in options.values() if _QUERY.search(text))
        frame.schema  # noqa: B018  Spark Connect checks a plan only when asked about it.
    return OpenInput(frame, places, in_database, query, samples)


def _read_path(
    session: Session,
    path: str,
    given_format: str,
    options: dict[str, str],
    needs: Needed,
    sheet: str | None,
) -> tuple[DataFrame, list[dict[str, str]]]:
    disk = FileSystem(session.spark)
    source_format = given_format or disk.table_format(path)
    if source_format and source_format not in (*FILE_FORMATS, WORKBOOK):
        check_no_sheet(sheet)
        return disk.spark.read.format(source_format).options(**options).load(path), []
    found = find_files(disk, path, given_format, options, needs, sheet)
    glob, files, source_format = found
    if source_format == WORKBOOK:
        return _read_workbooks(disk, found, options, needs, sheet)
    if source_format == "csv":
        return read_csv(session, glob, files, options, needs)
    if source_format == "json":
        return read_json(disk, glob, files, options, needs.columns), []
    # Left to itself, Spark takes the columns of one file for those of all.
    merging = {"mergeschema": "true"} if needs.copies_rows else {}
    reader = disk.spark.read.format(source_format).options(**merging | options)
    try:
        frame = keep_partitions_as_typed(reader.load(glob), reader, glob, options)
        frame.schema  # noqa: B018  Spark Connect checks a plan only when asked about it.
    except Exception as error:
        if "(NANOS" in str(error):
            raise _nanoseconds_error(disk, glob, options) from None
        if re.search("CANNOT_MERGE|Failed to merge", str(error)):
            raise differing_types(glob) from None
        raise
    if needs.copies_rows and source_format == "avro" and "avroschema" not in options:
        _check_has_every_column(frame, disk.spark.read.format("avro").options(**options), files)
    return frame, []


def _read_workbooks(
    disk: FileSystem, found: Found, options: dict[str, str], needs: Needed, sheet: str | None
) -> tuple[DataFrame, list[dict[str, str]]]:
    """Spark has no reader for them, so the driver reads them."""
    from spark_fairrank.cli.on_local.workbooks import read_workbooks

    table, samples = read_workbooks(disk, found, options, needs, sheet)
    schema = StructType([StructField(name, StringType()) for name in table.column_names])
    rows = list(zip(*table.to_pydict().values(), strict=True))
    # Spark Connect would run --where on these rows while it plans, before that is checked.
    return disk.spark.createDataFrame(rows, schema).repartition(1), samples


def _check_has_every_column(frame: DataFrame, reader: DataFrameReader, files: list[str]) -> None:
    """For a format whose schemas Spark cannot merge."""
    for file in files:
        own = reader.load(literal_glob(file)).columns
        if extra := [name for name in own if not has_column(name, frame.columns)]:
            raise FairRankError(
                f"{shown(file)} has {listing(extra)}, which Spark would drop because another file "
                "lacks it. Give the whole schema as --input-option avroSchema=JSON."
            )


def _nanoseconds_error(disk: FileSystem, glob: str, options: dict[str, str]) -> FairRankError:
    """Spark does not say which column it refuses. A file's footer does."""
    files = disk.spark.read.format("binaryFile").options(**options).load(glob)
    footer = files.selectExpr(f"substring(content, -int(least(length, {_FOOTER_BYTES})))").first()[
        0
    ]
    columns = pq.read_metadata(pa.BufferReader(footer)).schema
    names = [each.path for each in columns if "nanoseconds" in str(each.logical_type)]
    return FairRankError(
        f"{glob} holds times in nanoseconds, which Spark cannot read: {listing(names)}. From "
        "pandas, save with to_parquet(..., coerce_timestamps='us')."
    )
