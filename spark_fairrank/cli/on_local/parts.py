"""Joins the tables of an input's files, with the columns that their directories' names hold."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote

import pyarrow as pa

from spark_fairrank.cli.disk import Disk
from spark_fairrank.cli.failures import NeedsSpark
from spark_fairrank.cli.reading.files import Found
from spark_fairrank.cli.reading.partitions import NULL_PARTITION, PLAIN_NUMBER

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# Spark's releases differ in the type that they give a time or a very long number.
_UNCERTAIN = re.compile(r"(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d.*|-?[1-9]\d{18,}")


def unread(rows: int) -> pa.Array:
    """Stands in for a column that no setting names, so that an error can still suggest it."""
    return pa.nulls(rows)


def joined(
    disk: Disk,
    found: Found,
    options: Mapping[str, str],
    parts: Mapping[str, pa.Table],
    as_text: bool = False,
) -> pa.Table:
    """``parts`` are by file. Their columns are matched by name, in any letter case."""
    spelling: dict[str, str] = {}
    tables = [
        part.rename_columns([spelling.setdefault(own.casefold(), own) for own in part.column_names])
        for part in parts.values()
    ]
    table = pa.concat_tables(tables, promote_options="default")
    names = disk.partition_names(found.glob, found.files, options)
    for depth, name in enumerate(map(unquote, names), -1 - len(names)):
        texts = [unquote(file.split("/")[depth].partition("=")[2]) for file in parts]
        values = _typed(name, [None if own == NULL_PARTITION else own for own in texts], as_text)
        repeated = [pa.repeat(own, len(part)) for own, part in zip(values, tables, strict=True)]
        place = table.num_columns
        if name.casefold() in spelling:
            stored = table.column_names.index(spelling[name.casefold()])
            table = table.remove_column(stored)
            place = table.num_columns if as_text else stored
        table = table.add_column(place, name, pa.chunked_array(repeated))
    return table


def _typed(name: str, texts: Sequence[str | None], as_text: bool) -> pa.Array:
    values, given = pa.array(texts, pa.string()), [own for own in texts if own is not None]
    if "" in given or (not as_text and all(map(_UNCERTAIN.fullmatch, given))):
        raise NeedsSpark(
            f"only Spark can tell the type of the partition column {name!r}",
            "set --input-option recursiveFileLookup=true, which does without that column",
        )
    kinds = []
    if all(map(PLAIN_NUMBER.fullmatch, given)):
        kinds = [pa.float64()] if "." in "".join(given) else [pa.int32(), pa.int64()]
    elif all(map(_DATE.fullmatch, given)):
        kinds = [pa.date32()]
    for kind in () if as_text else kinds:
        with suppress(pa.ArrowInvalid):
            return values.cast(kind)
    return values
