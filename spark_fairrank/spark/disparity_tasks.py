"""What an executor does with Arrow batches in the last pass of a disparity.

This module is sent to the executors by value, so it may import only numpy, pyarrow, and modules
that are sent likewise.
"""

import pickle
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from spark_fairrank.analyses.disparity.rowwise.plan import Plan, added_up
from spark_fairrank.analyses.disparity.rowwise.rows import Rows
from spark_fairrank.analyses.disparity.rowwise.sums import Totals
from spark_fairrank.spark.query_batches import whole_runs

# Rows are gathered until each segment has so many, or they hold so many numbers.
_ROWS_PER_PART, _MOST_NUMBERS = 20_000, 10_000_000


def _gathered(batches: Iterable[Any], plan: Plan) -> Iterator[Rows]:
    def rows_of(held: list[Any]) -> Rows:
        table = pa.Table.from_batches(held)
        return plan.coding.rows({name: table[name].to_numpy() for name in table.column_names})

    held, count = [], 0
    for batch in whole_runs(batches, "cluster"):
        held.append(batch)
        count += len(batch)
        if count >= min(_ROWS_PER_PART * (len(plan.parts) + 2), _MOST_NUMBERS // batch.num_columns):
            yield rows_of(held)
            held, count = [], 0
    if held:
        yield rows_of(held)


def summed(batches: Iterable[Any], plan: Plan) -> Iterator[Any]:
    yield _packed(plan.summed(_gathered(batches, plan)))


def unpacked(states: Iterable[bytes], parts: int) -> list[Totals]:
    return added_up((pickle.loads(zlib.decompress(state)) for state in states), parts)


def merged(batches: Iterable[Any], parts: int) -> Iterator[Any]:
    yield _packed(unpacked((own.as_py() for batch in batches for own in batch.column(0)), parts))


def _packed(totals: list[Totals]) -> Any:
    return pa.RecordBatch.from_pydict({"state": [zlib.compress(pickle.dumps(totals), 1)]})
