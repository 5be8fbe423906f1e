"""Reads JSON Lines or one JSON array, with the types that Spark gives its values.

Arrow's own reader takes text for times, reads two records on one line, and cannot read an array.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from spark_fairrank.cli.disk import shown
from spark_fairrank.cli.failures import NeedsSpark
from spark_fairrank.cli.on_local.columnar import check_names_differ
from spark_fairrank.cli.on_local.disk import LocalDisk
from spark_fairrank.cli.on_local.parts import unread
from spark_fairrank.cli.on_local.room import Room
from spark_fairrank.cli.reading.files import Found
from spark_fairrank.cli.reading.json_layout import (
    check_keys_are_columns,
    corrupt_record,
    place_in_text,
    sniff_json,
)
from spark_fairrank.cli.reading.needs import Needed


def read_json(
    disk: LocalDisk, found: Found, options: Mapping[str, str], needs: Needed, room: Room
) -> dict[str, pa.Table]:
    head, is_array = sniff_json(disk, found.glob, found.files, options)
    parts = {file: list(_records(file, room.text_of(disk, file), is_array)) for file in found.files}
    records = [record for own in parts.values() for record in own]
    names = sorted(set().union(*records))
    if all(isinstance(value, dict) for record in records for value in record.values()):
        check_keys_are_columns(head.path, names, needs.columns)
    check_names_differ(names)
    columns = {}
    for name in names:
        if not needs.reads(name):
            columns[name] = unread(len(records))
            continue
        values = _without_blanks([record.get(name) for record in records])
        try:
            kind = _type_of(values)
            columns[name] = pa.array(map(_text, values) if kind == pa.string() else values, kind)
        except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
            raise NeedsSpark(
                f"only Spark has a type for the JSON values of {name!r}",
                "give that column values of one type, and long numbers as text",
            ) from None
    table, tables, start = pa.table(columns), {}, 0
    for file, own in parts.items():
        tables[file], start = table.slice(start, len(own)), start + len(own)
    return tables


def _records(file: str, data: bytes, is_array: bool) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    encoding = json.detect_encoding(data) if is_array else "utf-8"
    texts = [data] if is_array else data.removeprefix(b"\xef\xbb\xbf").splitlines()
    for line, text in enumerate(texts, 1):
        if not text.strip():
            continue
        try:
            value = decoder.decode(text.decode(encoding))
            listed = value if isinstance(value, list) else [value]
            if not all(isinstance(record, dict) for record in listed):
                raise ValueError
        except (ValueError, RecursionError) as error:
            place = "" if is_array else place_in_text(line)
            if is_array and isinstance(error, json.JSONDecodeError):
                place = place_in_text(error.lineno, error.colno)
            raise corrupt_record(shown(file), place) from None
        yield from listed


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError
    return record


def _without_blanks(values: list[Any]) -> list[Any]:
    """Among numbers or booleans an empty text is null, and does not make the column text."""
    if "" not in values:
        return values
    filled = [None if own == "" else own for own in values]
    kinds = set(map(type, filled)) - {type(None)}
    return filled if kinds == {bool} or (kinds and kinds <= {int, float}) else values


def _type_of(values: list[Any], is_nested: bool = False) -> pa.DataType:
    """Raises TypeError for values that only Spark can give one type."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {dict} and (names := sorted(set().union(*filter(None, values)))):
        check_names_differ(names)
        fields = ((n, [own.get(n) for own in values if own]) for n in names)
        return pa.struct([(name, _type_of(own, True)) for name, own in fields])
    if kinds == {list}:
        return pa.list_(_type_of([item for own in values if own for item in own], True))
    for held, kind in (({str}, pa.string()), ({bool}, pa.bool_()), ({int}, pa.int64())):
        if kinds <= held:
            return kind
    if kinds <= {int, float}:
        return pa.float64()
    # Beside text a fraction is text too, but how it was spelt is lost by now.
    if kinds <= {str, int, bool} and not is_nested:
        return pa.string()
    raise TypeError


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
