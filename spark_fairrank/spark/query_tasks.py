"""What an executor does with a partition of Arrow batches that is sorted by query.

This module is sent to the executors by value, so it may import only numpy, pandas, pyarrow, and
modules and constants that are sent likewise.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from itertools import groupby, pairwise
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spark_fairrank.core.errors import ROW_ERROR_END, ROW_ERROR_START
from spark_fairrank.core.limits import MAX_QUERY_ROWS
from spark_fairrank.core.scores.queries import QueryRows, Ranked, run_of, run_starts
from spark_fairrank.methods.rerank.floors import NO_GROUP, fair_ranks

# Enough rows to hide numpy's cost per call, and few enough to stay in the processor's cache.
_CHUNK_ROWS = 50_000
_CHUNK_BYTES = 2**26
# In place of the hash of an invalid row's query, or of no group.
ABSENT = 0
# In place of a rank: an invalid row, one whose id came just before, and those ahead of that one.
UNRANKED, REPEATED, WITHHELD = 0, -1, -2


def _refuse(message: str) -> NoReturn:
    raise ValueError(ROW_ERROR_START + message + ROW_ERROR_END)


def _starts(table: pa.Table, keys: Sequence[str]) -> np.ndarray:
    """Where the keys change. A null differs from everything, and so is a query of its own."""
    changes = np.zeros(len(table), dtype=bool)
    changes[:1] = True
    for values in map(table.column, keys):
        if pa.types.is_null(values.type):
            return np.arange(len(table))
        differs = pc.not_equal(values[1:], values[: len(values) - 1])
        changes[1:] |= pc.fill_null(differs, True).to_numpy()
    return np.flatnonzero(changes)


def whole_queries(
    batches: Iterable[pa.RecordBatch], keys: Sequence[str], too_large: str
) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Tables of whole queries, each with the number of every row's query."""

    def numbered(table: pa.Table, starts: np.ndarray) -> tuple[pa.Table, np.ndarray]:
        if np.diff(starts, append=len(table)).max() > MAX_QUERY_ROWS:
            _refuse(too_large)
        return table, run_of(starts, len(table))

    held, rows, size, due = [], 0, 0, _CHUNK_ROWS
    for batch in batches:
        held.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows < due and (size < _CHUNK_BYTES or due > _CHUNK_ROWS):
            continue
        table = pa.Table.from_batches(held)
        *starts, last = _starts(table, keys).tolist()
        if last:
            yield numbered(table[:last], np.array(starts))
        held, rows, size = table[last:].to_batches(), rows - last, 0
        if rows > MAX_QUERY_ROWS:
            _refuse(too_large)
        # A long query is searched for its end at lengths that grow, and so in linear time.
        due = max(_CHUNK_ROWS, rows * 3 // 2)
    if rows:
        table = pa.Table.from_batches(held)
        yield numbered(table, _starts(table, keys))


class Reranking(NamedTuple):
    """Ranks rows that come as four columns with no nulls, which pandas would round.

    ``query`` and ``group`` are hashes, or ABSENT. ``row`` is a hash of the query and the id.
    """

    shares: Mapping[int, Fraction] | None
    top_k: int | None
    too_large: str
    repeated_id: str

    def run(self, batches: Iterable[Sequence[Any]]) -> Iterator[np.ndarray]:
        """Yield a rank for each row, in order. A row waits until its query is whole."""
        for table, query in whole_queries(map(_keyed, batches), ["query"], self.too_large):
            row, score, hashed = (table[name].to_numpy() for name in ("row", "score", "group"))
            group, hashes = pd.factorize(hashed)
            group[hashed == ABSENT] = NO_GROUP
            shares = self.shares and {
                code: self.shares[each]
                for code, each in enumerate(hashes.tolist())
                if each in self.shares
            }
            ranks = fair_ranks(query, score, group, shares, self.top_k).astype(np.int32)
            invalid = table["query"].is_null().to_numpy()
            ranks[invalid] = UNRANKED
            repeats = np.flatnonzero((row[1:] == row[:-1]) & ~invalid[1:]) + 1
            if len(repeats):
                # Only Spark can name the id. It must get to that row before a limit is satisfied.
                ranks[: repeats[0]], ranks[repeats[0] :] = WITHHELD, REPEATED
                yield ranks
                _refuse(f"{self.repeated_id} in a row that a later filter drops.")
            yield ranks


def _keyed(columns: Sequence[Any]) -> pa.RecordBatch:
    query, *rest = map(np.asarray, columns)
    arrays = [pa.array(query, mask=query == ABSENT), *rest]
    return pa.RecordBatch.from_arrays(arrays, ["query", "row", "score", "group"])


class Strata(NamedTuple):
    segment: np.ndarray
    group: np.ndarray
    label: np.ndarray


class Counting(NamedTuple):
    """The batches have these columns, ``stratum``, ``bucket``, any ``weight`` and ``cluster``."""

    scores: list[str]
    queries: list[str]
    strata: Strata
    # By segment: how many groups it has, and where its sums start among those of all.
    group_counts: list[int]
    starts: np.ndarray
    top_k: int | None
    places: int
    too_large: str
    split_query: str

    def run(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """For each segment, the positions and values of its flattened counts that are not 0."""
        for segment, parts in groupby(self._sums(batches), key=lambda part: part[0]):
            totals = reduce(np.add, (sums for _, sums in parts))
            held = np.flatnonzero(totals)
            columns = [held + self.starts[segment], totals[held]]
            yield pa.RecordBatch.from_arrays(columns, ["position", "total"])

    def _sums(self, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, np.ndarray]]:
        for table, query in whole_queries(batches, self.queries, self.too_large):
            if "cluster" in table.column_names:
                cluster = table["cluster"].to_numpy()
                if ((cluster[1:] != cluster[:-1]) & (query[1:] == query[:-1])).any():
                    _refuse(self.split_query)
            segment, group, label = (of[table["stratum"].to_numpy()] for of in self.strata)
            weighted = "weight" in table.column_names
            weight = table["weight"].to_numpy() if weighted else np.ones(len(table))
            rest = group, label, weight, table["bucket"].to_numpy()
            stages = [QueryRows(query, table[name].to_numpy(), *rest) for name in self.scores]
            for start, end in pairwise([*run_starts(segment), len(table)]):
                parts = (rows.at(slice(start, end)) for rows in stages)
                count = self.group_counts[segment[start]]
                ranked = (Ranked(p._replace(query=p.query - query[start]), count) for p in parts)
                sums = [each.counts(self.top_k, self.places).flattened() for each in ranked]
                yield segment[start], np.concatenate(sums)
