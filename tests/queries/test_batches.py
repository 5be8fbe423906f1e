"""A task's check of the order that its rows come in, without Spark."""

import itertools

import numpy as np
import pyarrow as pa
import pytest

from spark_fairrank.spark.query_batches import SIZE, Order, whole_runs

ORDER = Order(["site", "query"], ["id"], "too large")
ROWS = [("a", 2, 1), ("a", 2, 5), ("a", 10, 0), ("b", 1, 3), ("b", 1, 4)]
INVALID = (None, 0, 0)


def gathered(rows, chunk, sizes=None):
    columns = dict(zip(["site", "query", "id"], zip(*rows, strict=True), strict=True))
    table = pa.table(columns | ({SIZE: sizes} if sizes else {}))
    found = list(ORDER.whole_queries(table.to_batches(max_chunksize=1), chunk))
    return [size for each in found for size in np.bincount(each.query).tolist()]


@pytest.mark.parametrize("chunk", [1, 3, 100])
def test_only_the_sorted_order_is_taken(chunk):
    assert gathered(ROWS, chunk) == [2, 1, 2]
    for rows in list(itertools.permutations(ROWS))[1:]:
        with pytest.raises(ValueError, match="whole and in sorted order"):
            gathered(rows, chunk)


@pytest.mark.parametrize("chunk", [1, 3, 100])
def test_invalid_rows_may_lie_between_queries_but_not_inside_one(chunk):
    rows = [INVALID, INVALID, *ROWS[:2], INVALID, *ROWS[2:], INVALID]
    assert gathered(rows, chunk) == [1, 1, 2, 1, 1, 2, 1]
    with pytest.raises(ValueError, match="whole and in sorted order"):
        gathered([ROWS[0], INVALID, INVALID, *ROWS[1:]], chunk)


@pytest.mark.parametrize("invalid", [0, 1])
def test_a_long_batch_of_whole_queries_gives_one_table(invalid):
    rows = zip(*ROWS, *[INVALID] * invalid, strict=True)
    columns = dict(zip(["site", "query", "id"], rows, strict=True))
    batch = pa.RecordBatch.from_pydict(columns | {SIZE: [2, 2, 1, 2, 2] + [0] * invalid})
    assert [len(each.table) for each in ORDER.whole_queries([batch], 3)] == [len(batch)]


def test_a_query_that_is_cut_short_is_refused():
    assert gathered([INVALID, *ROWS], 3, [0, 2, 2, 1, 2, 2]) == [1, 2, 1, 2]
    with pytest.raises(ValueError, match="whole and in sorted order"):
        gathered(ROWS[:4], 3, [2, 2, 1, 2])


@pytest.mark.parametrize("chunk", [1, 2, 3, 9])
def test_runs_pass_only_if_each_is_whole(chunk):
    sizes = {7: 3, 8: 1, 9: 2}

    def passes(keys):
        table = pa.table({"cluster": keys, SIZE: [sizes[key] for key in keys]})
        try:
            passed = list(whole_runs(table.to_batches(max_chunksize=chunk), "cluster"))
        except ValueError as error:
            assert "whole and in sorted order" in str(error)
            return False
        return pa.Table.from_batches(passed) == table

    for keys in set(itertools.permutations([7, 7, 7, 8, 9, 9])):
        for part in (keys, keys[:-1]):
            runs = [(key, len(list(run))) for key, run in itertools.groupby(part)]
            assert passes(list(part)) == all(sizes[key] == size for key, size in runs), part
