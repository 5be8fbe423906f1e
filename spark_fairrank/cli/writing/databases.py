"""Keeps a command from replacing the database table that it reads.

Such a table has no files to look at, and its URL, catalog and name can each be spelt in many ways.
An overwrite drops it before the input is read.
"""

import re
from collections.abc import Collection, Mapping

from spark_fairrank.core.errors import FairRankError

_TABLE_OPTIONS = ("dbtable", "table", "collection")
_WORD = re.compile(r"\w+")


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


def check_is_not_the_input(
    table: str, columns: Collection[str], read: Collection[str], added: Collection[str], query: str
) -> None:
    """Refuses an existing table, with these ``columns``, that could be the input.

    The input has the columns ``read``, and may come from a ``query``. A table that has one of the
    ``added`` columns is earlier output, since the input may have none of them.
    """
    columns, read, added = ({name.casefold() for name in each} for each in (columns, read, added))
    is_queried = not set(_WORD.findall(table.casefold())[-1:]).isdisjoint(
        _WORD.findall(query.casefold())
    )
    if columns.isdisjoint(added) and (columns == read or is_queried):
        why = "it has the same columns" if columns == read else "the input's query names it"
        raise FairRankError(
            f"The table {table} may be the input under another name: {why}, and it holds no "
            "earlier output. Choose another table or, if it is not the input, drop it first."
        )
