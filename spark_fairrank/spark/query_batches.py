"""Gathers a partition's Arrow batches into whole queries, and checks the order that this needs.

This module is sent to the executors by value, so it may import only numpy, pyarrow, and modules and
constants that are sent likewise.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fairrank.core.errors import ROW_ERROR_END, ROW_ERROR_START
from spark_fairrank.core.limits import MAX_QUERY_ROWS
from spark_fairrank.core.scores.queries import run_of, run_starts

# Enough rows to hide numpy's cost per call, and few enough to stay in the processor's cache.
CHUNK_ROWS = 50_000
# Queries and ids may be long texts.
_CHUNK_BYTES = 2**26
# The column, if there is one, that says how many rows a query must have.
SIZE = "size"
_DISORDER = (
    "This server did not hand the rows of each query or cluster to Python whole and in sorted "
    "order, so the result would be wrong. Run this step on Apache Spark, or with "
    "spark_fairrank.local."
)


def refuse(message: str) -> NoReturn:
    raise ValueError(ROW_ERROR_START + message + ROW_ERROR_END)


def compared(table: pa.Table, keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """For each row but the first: whether it equals the one before, and whether it sorts after it.

    A null does neither.
    """
    count = max(len(table) - 1, 0)
    same, after = np.ones(count, dtype=bool), np.zeros(count, dtype=bool)
    for values in map(table.column, keys if count else ()):
        earlier, later = values[:count], values[1:]
        after |= same & pc.fill_null(pc.less(earlier, later), False).to_numpy()
        same &= pc.fill_null(pc.equal(earlier, later), False).to_numpy()
    return same, after


def whole_runs(batches: Iterable[pa.RecordBatch], key: str) -> Iterator[pa.RecordBatch]:
    """Pass batches on, and refuse unless the rows of each key come in one run of their SIZE.

    Unlike a query, such a run is never held in memory. Without that column nothing is checked.
    """
    last, due = None, 0
    for batch in filter(len, batches):
        if SIZE in batch.schema.names:
            keys = batch[key].to_numpy()
            starts = run_starts(keys)
            lacking = batch[SIZE].to_numpy()[starts] - np.diff(starts, append=len(keys))
            if due:
                lacking[0] -= batch[SIZE][0].as_py() - due
            if (due and keys[0] != last) or lacking[:-1].any() or lacking[-1] < 0:
                refuse(_DISORDER)
            last, due = keys[-1], lacking[-1]
        yield batch
    if due:
        refuse(_DISORDER)


class Queries(NamedTuple):
    table: pa.Table
    # The number of every row's query, from 0.
    query: np.ndarray
    # The keys of each query, after those of the last one before this table.
    keys: pa.Table
    # The rows that equal the one before in their query and in the keys inside it.
    repeats: np.ndarray


class Order(NamedTuple):
    """Rows must be sorted by ``keys``, and by ``then`` inside a query.

    A row whose first key is null is invalid. It is a query of its own, and may lie between any two.
    """

    keys: list[str]
    then: list[str]
    too_large: str

    def whole_queries(
        self, batches: Iterable[pa.RecordBatch], rows: int = CHUNK_ROWS
    ) -> Iterator[Queries]:
        """Yield tables of about so many ``rows``."""
        earlier: list[pa.Table] = []
        for table, starts in self._chunks(batches, rows):
            sizes, firsts = np.diff(starts, append=len(table)), table.take(starts)
            if sizes.max() > MAX_QUERY_ROWS:
                refuse(self.too_large)
            valid = firsts[self.keys[0]].is_valid().to_numpy()
            keys = pa.concat_tables([*earlier, firsts.select(self.keys).filter(valid)])
            cut = SIZE in table.column_names and (firsts[SIZE].to_numpy() != sizes)[valid].any()
            if cut or not compared(keys, self.keys)[1].all():
                refuse(_DISORDER)
            query, repeats = run_of(starts, len(table)), np.zeros(0, dtype=int)
            if self.then:
                (same, after), inside = compared(table, self.then), query[1:] == query[:-1]
                if (inside & ~same & ~after).any():
                    refuse(_DISORDER)
                repeats = np.flatnonzero(inside & same) + 1
            earlier = [keys[-1:]]
            yield Queries(table, query, keys, repeats)

    def _chunks(
        self, batches: Iterable[pa.RecordBatch], least: int
    ) -> Iterator[tuple[pa.Table, np.ndarray]]:
        held, rows, size, due = [], 0, 0, least
        for batch in batches:
            held.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
            if rows < due and (size < _CHUNK_BYTES or due > least):
                continue
            table = pa.Table.from_batches(held)
            starts = self._starts(table)
            # Sail takes only one result for a batch, so a query that is known to be whole goes too.
            if SIZE in table.column_names and table[SIZE][-1].as_py() <= rows - starts[-1]:
                starts = np.append(starts, rows)
            if last := int(starts[-1]):
                yield table[:last], starts[:-1]
            held, rows, size = table[last:].to_batches(), rows - last, 0
            if rows > MAX_QUERY_ROWS:
                refuse(self.too_large)
            # A long query is searched for its end at lengths that grow, and so in linear time.
            due = max(least, rows * 3 // 2)
        if rows:
            table = pa.Table.from_batches(held)
            yield table, self._starts(table)

    def _starts(self, table: pa.Table) -> np.ndarray:
        return np.flatnonzero(np.append(True, ~compared(table, self.keys)[0]))
