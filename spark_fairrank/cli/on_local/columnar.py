"""Reads Parquet and ORC, with the types that Spark gives their columns."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from spark_fairrank.cli.disk import shown
from spark_fairrank.cli.failures import NeedsSpark, corrupt_file
from spark_fairrank.cli.on_local.disk import LocalDisk, plain
from spark_fairrank.cli.on_local.parts import unread
from spark_fairrank.cli.on_local.room import PER_ARROW_BYTE, PER_VALUE, Room
from spark_fairrank.cli.reading.files import Found, differing_types
from spark_fairrank.cli.reading.needs import Needed
from spark_fairrank.core.errors import FairRankError

_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_OLD_CALENDAR = b"org.apache.spark.legacy"
_SPARK_TYPE = b"spark.sql.catalyst.type"
_BATCH_ROWS = 2**16


def read_columnar(
    disk: LocalDisk, found: Found, options: Mapping[str, str], needs: Needed, room: Room
) -> dict[str, pa.Table]:
    """Unless the files are merged, the first one's columns stand for all."""
    merges = options.get("mergeschema", str(needs.copies_rows)).lower() == "true"
    kind = _Parquet if found.format == "parquet" else _Orc
    files = [file for file in found.files if disk.size(file)] or found.files
    types: dict[str, pa.DataType] = {}
    spellings: dict[str, None] = {}
    for file in files:
        with _damage_in(file):
            part = kind(file, needs)
        room.take(PER_VALUE * part.values)
        spellings |= dict.fromkeys(part.schema.names)
        check_names_differ(part.schema.names)
        for field in part.schema:
            if merges or file == files[0]:
                types.setdefault(field.name, pa.null())
            if field.name in types and needs.reads(field.name):
                types[field.name] = _common(field, types[field.name], merges, found.glob)
    check_names_differ(list(spellings))
    parts = {}
    for file in files:
        with _damage_in(file):
            part = kind(file, needs)
            read = [name for name in part.schema.names if name in types and needs.reads(name)]
            batches = []
            for batch in part.batches(read) if read else ():
                batches.append(pa.table([_cast(batch[n], types[n], n, needs) for n in read], read))
                room.take(PER_ARROW_BYTE * batches[-1].nbytes)
        table = pa.concat_tables(batches) if batches else None
        parts[file] = pa.table(
            {
                n: table[n] if table and n in read else unread(part.rows).cast(types[n])
                for n in types
            }
        )
    return parts


def check_names_differ(names: Sequence[str]) -> None:
    if len({name.casefold() for name in names}) < len(names):
        raise NeedsSpark("two columns have one name, apart from letter case", "rename one")


def has_type(kind: pa.DataType, test: Callable[[pa.DataType], bool]) -> bool:
    """Whether this type, or any inside it, meets the test."""
    return test(kind) or any(has_type(kind.field(i).type, test) for i in range(kind.num_fields))


@contextmanager
def _damage_in(file: str) -> Iterator[None]:
    try:
        yield
    except (PermissionError, MemoryError):
        raise
    except (pa.ArrowException, OSError, UnicodeError):
        raise FairRankError(corrupt_file(shown(file))) from None


def _special_type(name: str) -> NeedsSpark:
    return NeedsSpark(f"only Spark knows the type of column {name!r}", "drop or convert the column")


class _Parquet:
    def __init__(self, file: str, needs: Needed) -> None:
        self._file = pq.ParquetFile(plain(file), coerce_int96_timestamp_unit="us")
        stored, self.rows = self._file.schema_arrow, self._file.metadata.num_rows
        leaves = [
            own
            for own in self._file.schema
            if needs.reads(own.path.partition(".")[0]) or needs.reads(own.path)
        ]
        self.values = self.rows * len(leaves)
        # Spark's old timestamps are in UTC, which Arrow does not know.
        old = {own.path for own in leaves if own.physical_type == "INT96"}
        if nested := old - set(stored.names):
            raise _special_type(min(nested))
        self.schema = pa.schema(
            (own.name, pa.timestamp("us", "UTC") if own.name in old else own.type) for own in stored
        )
        if any(key.startswith(_OLD_CALENDAR) for key in stored.metadata or ()):
            for own in stored:
                if needs.reads(own.name) and has_type(own.type, pa.types.is_temporal):
                    raise _special_type(own.name)
        for field in json.loads((stored.metadata or {}).get(_SPARK_SCHEMA, "{}")).get("fields", ()):
            kind = json.dumps(field["type"])
            # An ML vector can be read as it is stored, but a copy would no longer be one.
            is_lost = needs.copies_rows and ('"udt"' in kind or kind == '"variant"')
            if needs.reads(field["name"]) and ('"interval ' in kind or is_lost):
                raise _special_type(field["name"])

    def batches(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        return self._file.iter_batches(_BATCH_ROWS, columns=names)


class _Orc:
    def __init__(self, file: str, needs: Needed) -> None:
        from pyarrow import orc

        self._file = orc.ORCFile(plain(file))
        self.schema, self.rows = self._file.schema, self._file.nrows
        read = [field for field in self.schema if needs.reads(field.name)]
        self.values = self.rows * len(read)
        for field in read:
            # Arrow and Spark take ORC's times to be in different zones.
            of_spark = (field.metadata or {}).get(_SPARK_TYPE, b"")
            is_special = b"interval" in of_spark or b"time" in of_spark or b"udt" in of_spark
            if is_special or has_type(field.type, pa.types.is_timestamp):
                raise _special_type(field.name)

    def batches(self, names: list[str]) -> Iterator[pa.RecordBatch]:
        return (self._file.read_stripe(own, names) for own in range(self._file.nstripes))


def _common(field: pa.Field, known: pa.DataType, merges: bool, glob: str) -> pa.DataType:
    own = _as_spark_reads(field.type)
    if own == known or pa.null() in (own, known):
        return known if own == pa.null() else own
    if merges and not pa.types.is_nested(own):
        raise differing_types(glob)
    raise NeedsSpark(f"the files give column {field.name!r} different types", "give it one type")


def _as_spark_reads(kind: pa.DataType) -> pa.DataType:
    """Spark goes by how a column is stored, and not by what pandas or polars noted about it."""
    if isinstance(kind, pa.BaseExtensionType):
        return _as_spark_reads(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _as_spark_reads(kind.value_type)
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz and "UTC")
    if pa.types.is_struct(kind):
        return pa.struct([(own.name, _as_spark_reads(own.type)) for own in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(_as_spark_reads(kind.value_type))
    if pa.types.is_duration(kind):
        return pa.int64()
    return pa.string() if str(kind) in ("large_string", "string_view") else kind


def _cast(values: pa.Array, kind: pa.DataType, name: str, needs: Needed) -> pa.Array:
    if not has_type(kind, pa.types.is_timestamp):
        return values.cast(kind)
    try:
        return values.cast(kind, safe=needs.copies_rows)
    except pa.ArrowInvalid:
        raise FairRankError(
            f"Column {name!r} holds times in nanoseconds, which the output would lose. From "
            "pandas, save with to_parquet(..., coerce_timestamps='us', "
            "allow_truncated_timestamps=True)."
        ) from None
