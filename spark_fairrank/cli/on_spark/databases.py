"""Keeps a command from replacing the database table that it reads.

Such a table has no files to look at, and its URL, catalog and name can each be spelt in many ways.
An overwrite drops it before the input is read.
"""

import re
from collections.abc import Mapping
from itertools import product

from pyspark.sql import DataFrame

from spark_fairrank.cli.on_spark.catalog import database_tables
from spark_fairrank.cli.on_spark.decimal_commas import as_typed
from spark_fairrank.cli.on_spark.source import OpenInput
from spark_fairrank.core.errors import FairRankError

_TABLE_OPTIONS = ("dbtable", "table", "collection")


def table_in(options: Mapping[str, str]) -> str | None:
    return next((options[key] for key in _TABLE_OPTIONS if key in options), None)


def check_options_apart(read: Mapping[str, str], written: Mapping[str, str]) -> None:
    """Refuses options that spell the input's own database and table."""
    shared = read.keys() & written.keys()
    named = shared & set(_TABLE_OPTIONS)
    deciding = named | (shared & {"url", "database", "keyspace"})
    if named and all(read[key].casefold() == written[key].casefold() for key in deciding):
        raise FairRankError(
            f"--output-option names the input, {written[min(named)]}, which is never written "
            "over. Choose another table."
        )


def check_is_not_the_input(name: str, table: DataFrame, source: OpenInput) -> None:
    """Refuses an existing ``table`` that could be the input, or part of it.

    A table that is read whole cannot have the output's columns, so its columns tell it from
    earlier output. Behind a query or a view it can have any, and only its name is left to go by.
    """
    frames = table, as_typed(source.frame)
    columns, read = ({column.casefold() for column in frame.columns} for frame in frames)
    pairs = product(_names_in(" ".join([name, *database_tables(table)])), _names_in(source.query))
    if columns == read:
        why = "it has the same columns"
    elif any(_may_be_one_table(*pair) for pair in pairs):
        why = "the input's query names it, and no schema in both names tells them apart"
    else:
        return
    raise FairRankError(
        f"The table {name} may be the input under another name: {why}. Choose another table or, "
        "if it is not the input, drop it first."
    )


def _may_be_one_table(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """A catalog is only Spark's name for a connection, so just the schema can tell them apart."""
    compared = min(len(one), len(other), 2)
    return one[-compared:] == other[-compared:]


def _names_in(sql: str) -> set[tuple[str, ...]]:
    """Every word, with those that dots join to it: ("risk", "scores")."""
    bare = re.sub(r'["`\[\]]', "", sql.casefold())
    return {tuple(name.split(".")) for name in re.findall(r"\w+(?:\.\w+)*", bare)}
