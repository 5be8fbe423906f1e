"""What an executor does with a partition that is sorted by query: re-rank it, or count it.

This module is sent to the executors by value, so it may import only numpy, pandas, pyarrow, and
modules and constants that are sent likewise.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from spark_fairrank.core.limits import MAX_GROUPS_IN_QUERIES
from spark_fairrank.core.scores.query_counter import QueryCounter
from spark_fairrank.methods.rerank.floors import NO_GROUP, fair_ranks
from spark_fairrank.spark.query_batches import CHUNK_ROWS, SIZE, Order, compared, refuse

# In place of the hash of no group.
ABSENT = 0
# In place of a rank: an invalid row, one whose id came just before, and those ahead of that one.
UNRANKED, REPEATED, WITHHELD = 0, -1, -2
# Each segment in a chunk costs some calls of numpy, so a chunk of many segments is longer.
_ROWS_PER_SEGMENT, _MOST_ROWS = 5_000, 1_000_000


class Reranking(NamedTuple):
    """Ranks rows that come as these columns: score, group, keys, ids and perhaps the query's size.

    An invalid row has a null score. No other column has nulls, for which pandas would round it.
    The group is a hash, or ABSENT.
    """

    order: Order
    shares: Mapping[int, Fraction] | None
    top_k: int | None
    repeated_id: str
    too_many_groups: str

    def run(self, batches: Iterable[Sequence[Any]]) -> Iterator[np.ndarray]:
        """Yield a rank for each row, in order. A row waits until its query is whole."""
        seen = {ABSENT}
        for table, query, _, repeats in self.order.whole_queries(map(self._named, batches)):
            score, hashed = (table[name].to_numpy() for name in ("score", "group"))
            group, hashes = pd.factorize(hashed)
            seen.update(hashes.tolist())
            if len(seen) - 1 > MAX_GROUPS_IN_QUERIES:
                refuse(self.too_many_groups)
            group[hashed == ABSENT] = NO_GROUP
            shares = self.shares and {
                code: self.shares[each]
                for code, each in enumerate(hashes.tolist())
                if each in self.shares
            }
            ranks = fair_ranks(query, score, group, shares, self.top_k).astype(np.int32)
            ranks[np.isnan(score)] = UNRANKED
            if len(repeats):
                # Only Spark can name the id. It must get to that row before a limit is satisfied.
                ranks[: repeats[0]], ranks[repeats[0] :] = WITHHELD, REPEATED
                yield ranks
                refuse(f"{self.repeated_id} in a row that a later filter drops.")
            yield ranks

    def _named(self, columns: Sequence[Any]) -> pa.RecordBatch:
        score, group, first, *rest = map(_as_arrow, columns)
        if score.null_count:
            first = pc.if_else(score.is_valid(), first, pa.scalar(None, first.type))
        names = ["score", "group", *self.order.keys, *self.order.then, SIZE]
        return pa.RecordBatch.from_arrays([score, group, first, *rest], names[: len(columns)])


def _as_arrow(values: Any) -> pa.Array:
    array = pa.array(values) if isinstance(values, pd.Series) else values
    # From pandas, each batch's decimals would get the precision of its own values.
    return array.cast(pa.decimal256(76, 38)) if pa.types.is_decimal(array.type) else array


class Counting(NamedTuple):
    """Counts batches that have the order's keys, the ``scores`` and the counter's ``columns``."""

    order: Order
    scores: list[str]
    columns: list[str]
    counter: QueryCounter
    # Where the sums of each slot and score start among those of all. After the last comes the
    # number of times that a query goes on in another scope.
    starts: np.ndarray
    # The most segments whose rows come mixed.
    interleaved: int

    def run(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Yield the positions and values of the flattened counts that are not 0."""
        rows = min(max(CHUNK_ROWS, _ROWS_PER_SEGMENT * self.interleaved), _MOST_ROWS)
        held: dict[int, np.ndarray] = {}
        for table, query, keys, _ in self.order.whole_queries(batches, rows):
            scores = [table[name].to_numpy() for name in self.scores]
            columns = {name: table[name].to_numpy() for name in self.columns}
            sums = {}
            for slot, stage, counts in self.counter.run(query, scores, columns, refuse):
                index = slot * len(scores) + stage
                sums[index] = counts.flattened() + held.pop(index, 0)
            if "scope" in self.order.keys:
                spanning = compared(keys, self.order.keys[:-1])[0].sum(keepdims=True)
                sums[-1] = spanning.astype(float) + held.pop(-1, 0)
            # A segment that this chunk lacks has probably ended.
            yield from self._batches(held)
            held = sums
        yield from self._batches(held)

    def _batches(self, sums: Mapping[int, np.ndarray]) -> Iterator[pa.RecordBatch]:
        for index, totals in sums.items():
            if len(filled := np.flatnonzero(totals)):
                columns = [filled + self.starts[index], totals[filled]]
                yield pa.RecordBatch.from_arrays(columns, ["position", "total"])
