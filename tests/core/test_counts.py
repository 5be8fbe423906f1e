"""Adding counts gives what counting the rows together gives."""

import numpy as np
import pytest

from spark_fairrank.core.scores.clusters import BUCKETS
from spark_fairrank.core.scores.counts import Regrouping, without_each_bucket
from spark_fairrank.core.scores.queries import QueryRows, Ranked
from spark_fairrank.core.scores.query_counts import Places


def rows_of(seed, groups):
    rng, query = np.random.default_rng(seed), np.arange(600) // 6
    score, weight = rng.integers(0, 9, 600) / 8, rng.random(600) + 0.1
    group, label = rng.integers(0, groups, 600), rng.integers(0, 3, 600)
    return QueryRows(query, score, group, label, weight, query % BUCKETS)


def counted(rows, groups):
    numbered = rows._replace(query=np.unique(rows.query, return_inverse=True)[1])
    return Places(Ranked(numbered, groups), top_k=2).counts(depth=4)


def test_two_segments_with_different_groups_add_up():
    first, second = rows_of(0, 3), rows_of(1, 2)
    join = Regrouping("abcd", ["abd", "cb"])
    added = join.add_sums([counted(first, 3), counted(second, 2)])
    first = first._replace(group=np.array([0, 1, 3])[first.group])
    second = second._replace(group=np.array([2, 1])[second.group], query=second.query + 100)
    together = counted(QueryRows(*map(np.hstack, zip(first[:6], second[:6], strict=True))), 4)
    assert added.flattened() == pytest.approx(together.flattened())


def test_two_groups_add_up():
    rows = rows_of(2, 3)
    added = Regrouping("xy", ["xyx"]).add_sums([counted(rows, 3)])
    together = counted(rows._replace(group=rows.group % 2), 2)
    # A query that holds both joined groups counts twice in `meetings`, and as contested.
    for name in vars(added).keys() - {"meetings", "contested", "lone_exposure", "lone_selected"}:
        assert getattr(added, name) == pytest.approx(getattr(together, name)), name


def test_a_bucket_left_out_is_as_if_its_rows_were_never_counted():
    rows = rows_of(3, 2)
    whole = counted(rows, 2)
    for bucket in (0, 7):
        rest = counted(rows.at(rows.bucket != bucket), 2)
        for name in ("wins", "exposure", "ndcg", "selected"):
            left_out = without_each_bucket(getattr(whole, name))[..., bucket]
            assert left_out == pytest.approx(getattr(rest, name).sum(axis=-1)), name


def test_flattened_sums_fill_the_same_shapes():
    counts = counted(rows_of(4, 3), 3)
    doubled = counts.filled(2 * counts.flattened())
    for name, sums in vars(counts + counts).items():
        assert np.array_equal(getattr(doubled, name), sums), name
