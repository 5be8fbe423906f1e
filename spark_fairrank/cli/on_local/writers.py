"""Writes one part file, so that Spark reads from it what it reads from its own."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from spark_fairrank.cli.on_local.columnar import has_type

_UNPACKED = ("none", "uncompressed")
_SEPARATORS = (",", ";", "|", "\t")
_BATCH_ROWS = 2**16
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def texts_of(values: Any) -> Any:
    """A whole double keeps its point, so that a reader does not take the column for integers."""
    if pa.types.is_timestamp(values.type):
        zone = "Z" if values.type.tz else ""
        plain = values.cast(pa.timestamp("us")).cast(pa.string())
        return _joined(pc.replace_substring(plain, " ", "T"), zone)
    text = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        for pattern, spelt in ((r"^(-?\d+)$", r"\1.0"), ("inf", "Infinity"), ("-?nan", "NaN")):
            text = pc.replace_substring_regex(text, pattern, spelt)
    return text


def _joined(*texts: Any) -> Any:
    return pc.binary_join_element_wise(*texts, "")


def _has_text(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_decimal, pa.types.is_timestamp)
    plain = (pa.string(), pa.bool_(), pa.float32(), pa.float64(), pa.date32(), pa.null())
    return kind in plain or any(test(kind) for test in tests)


class Writer(ABC):
    # Those that it follows, with their values.
    options: ClassVar[Mapping[str, Collection[str]]]
    suffix: str

    @abstractmethod
    def __init__(self, options: Mapping[str, str]) -> None: ...

    @staticmethod
    @abstractmethod
    def can_write(kind: pa.DataType) -> bool: ...

    @abstractmethod
    def write(self, table: pa.Table, path: str) -> None: ...


class _Parquet(Writer):
    options: ClassVar = {"compression": ("snappy", "gzip", "zstd", *_UNPACKED)}

    def __init__(self, options: Mapping[str, str]) -> None:
        self._codec = options.get("compression", "snappy").lower().replace("uncompressed", "none")
        infix = {"none": "", "gzip": ".gz"}.get(self._codec, f".{self._codec}")
        self.suffix = f"{infix}.parquet"

    @staticmethod
    def can_write(kind: pa.DataType) -> bool:
        return True

    def write(self, table: pa.Table, path: str) -> None:
        pq.write_table(table, path, compression=self._codec)


class _Orc(Writer):
    options: ClassVar = {"compression": ("snappy", "zlib", "zstd", *_UNPACKED)}

    def __init__(self, options: Mapping[str, str]) -> None:
        codec = options.get("compression", "snappy").lower()
        self._codec = "uncompressed" if codec in _UNPACKED else codec
        self.suffix = ".orc" if codec in _UNPACKED else f".{codec}.orc"

    @staticmethod
    def can_write(kind: pa.DataType) -> bool:
        tests = (pa.types.is_timestamp, pa.types.is_unsigned_integer, pa.types.is_null)
        return _has_text(kind) and not any(test(kind) for test in tests)

    def write(self, table: pa.Table, path: str) -> None:
        from pyarrow import orc

        orc.write_table(table, path, compression=self._codec)


class _Lines(Writer):
    extension: ClassVar[str]

    def __init__(self, options: Mapping[str, str]) -> None:
        self._options, self._is_packed = options, options.get("compression", "").lower() == "gzip"
        self.suffix = f".{self.extension}{'.gz' * self._is_packed}"

    def write(self, table: pa.Table, path: str) -> None:
        with pa.output_stream(path, "gzip" if self._is_packed else None) as stream:
            for lines in self._lines(table):
                stream.write("".join(_joined(lines, "\n").to_pylist()).encode())

    @abstractmethod
    def _lines(self, table: pa.Table) -> Iterator[pa.Array]: ...


class _Csv(_Lines):
    """Arrow's own writer puts quotes round all text or none, and every column of a CSV is text."""

    extension = "csv"
    options: ClassVar = {
        "compression": ("gzip", *_UNPACKED),
        "header": ("true", "false"),
        **dict.fromkeys(("sep", "delimiter"), _SEPARATORS),
    }
    can_write = staticmethod(_has_text)

    def _lines(self, table: pa.Table) -> Iterator[pa.Array]:
        if self._options.get("header", "true").lower() == "true":
            yield self._records([pa.array([name]) for name in table.column_names])
        for batch in table.to_batches(_BATCH_ROWS):
            yield self._records(batch.columns)

    def _records(self, columns: list[pa.Array]) -> pa.Array:
        separator = self._options.get("sep", self._options.get("delimiter", ","))

        def cells(text: pa.Array) -> pa.Array:
            needs_quotes = pc.match_substring_regex(text, f'^$|["\r\n{separator}]')
            if pc.any(needs_quotes).as_py():
                quoted = _joined('"', pc.replace_substring(text, '"', '""'), '"')
                text = pc.if_else(needs_quotes, quoted, text)
            return pc.fill_null(text, "")

        return pc.binary_join_element_wise(*(cells(texts_of(own)) for own in columns), separator)


class _Json(_Lines):
    extension = "json"
    options: ClassVar = {"compression": ("gzip", *_UNPACKED)}

    @staticmethod
    def can_write(kind: pa.DataType) -> bool:
        def is_unlike_python(own: pa.DataType) -> bool:
            tests = (pa.types.is_integer, pa.types.is_struct, pa.types.is_list)
            return not (
                own in (pa.string(), pa.bool_(), pa.float64()) or any(t(own) for t in tests)
            )

        return _has_text(kind) or not has_type(kind, is_unlike_python)

    def _lines(self, table: pa.Table) -> Iterator[pa.Array]:
        keys = [f"{',' if i else '{'}{_compact(n)}:" for i, n in enumerate(table.column_names)]
        for batch in table.to_batches(_BATCH_ROWS):
            values = (pc.fill_null(_json_of(own), "null") for own in batch.columns)
            yield _joined(*(text for pair in zip(keys, values, strict=True) for text in pair), "}")


def _json_of(values: pa.Array) -> pa.Array:
    if values.type == pa.string() or pa.types.is_nested(values.type):
        return pa.array(map(_compact, values.to_pylist()), pa.string())
    text = texts_of(values)
    if pa.types.is_temporal(values.type):
        return _joined('"', text, '"')
    return pc.replace_substring_regex(text, "^(NaN|-?Infinity)$", r'"\1"')


WRITERS: dict[str, type[Writer]] = {"parquet": _Parquet, "orc": _Orc, "csv": _Csv, "json": _Json}
