import numpy as np
import pytest

from spark_fairrank.core.scores.queries import blocks_of, stable_order
from spark_fairrank.core.scores.sorting import sort

ROWS, LARGEST = 5000, np.finfo(float).max
VALUES = {
    "uniform": lambda rng: rng.random(ROWS),
    "both signs": lambda rng: rng.standard_cauchy(ROWS),
    "ties": lambda rng: rng.normal(size=ROWS).round(1),
    "constant": lambda rng: np.full(ROWS, 0.3),
    "zeros of both signs": lambda rng: rng.choice([-0.0, 0.0, 5e-324, -5e-324], ROWS),
    "last bits, beside the extremes": lambda rng: np.append(
        0.5 + rng.integers(300, size=ROWS - 4) * 2.0**-53, [-LARGEST, LARGEST, np.inf, -np.inf]
    ),
    "small integers": lambda rng: rng.integers(-9, 9, ROWS),
    "all integers": lambda rng: np.append(rng.integers(-99, 99, ROWS - 2), [-(2**63), 2**63 - 1]),
}


@pytest.mark.parametrize("codes", [0, 1, 7, 2**40, 2**62])
@pytest.mark.parametrize("kind", VALUES)
def test_the_order_is_that_of_lexsort(kind, codes):
    rng = np.random.default_rng(0)
    values = VALUES[kind](rng)
    given, keys = values.copy(), [rng.choice(rng.integers(codes, size=9), ROWS)] if codes else []
    order, in_order = sort(values, *keys)
    assert np.array_equal(order, np.lexsort([values, *keys]))
    assert np.array_equal(in_order, values[order]) and np.array_equal(values, given)


@pytest.mark.parametrize("codes", [2, 300, 2**17])
def test_codes_keep_the_order_of_their_rows(codes):
    values = np.random.default_rng(0).integers(codes, size=ROWS)
    assert np.array_equal(stable_order(values), np.argsort(values, kind="stable"))


def test_blocks_hold_every_row_and_split_no_query():
    query = np.repeat(np.arange(6), [3, 25, 1, 1, 9, 4])
    blocks = [query[block] for block in blocks_of(query, rows=10)]
    assert [sorted(set(block)) for block in blocks] == [[0], [1, 2, 3], [4], [5]]
    assert sum(map(len, blocks)) == len(query) and blocks_of(query[:0]) == []
