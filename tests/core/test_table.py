import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from spark_fairrank.core.scores.ranking import rank
from spark_fairrank.core.scores.table import GroupScores, ScoreTable
from spark_fairrank.local.reading import sample
from spark_fairrank.methods.xorder.settings import XOrderSettings
from tests import naive

seeds = st.integers(0, 10**6)


def table_of(frame, **settings):
    return sample(
        frame, XOrderSettings(group_cols=("group",), weight_col="weight", **settings)
    ).table


@given(seeds, st.integers(1, 299))
def test_two_tables_add_up_to_the_whole(seed, cut):
    frame = naive.scored_rows(300, "ABC", seed, decimals=2, weighted=True)
    whole, parts = table_of(frame), (table_of(frame[:cut]).groups, table_of(frame[cut:]).groups)
    added = ScoreTable({k: GroupScores.union(p[k] for p in parts if k in p) for k in whole.groups})
    assert list(whole.groups) == list(added.groups)
    for expected, group in zip(whole.parts, added.parts, strict=True):
        for name in ("low", "high", "weights", "squares", "rows"):
            assert np.array_equal(getattr(expected, name), getattr(group, name))


@given(seeds, st.sampled_from(["AB", "ABCDEFGH"]))
def test_xauc_matches_scikit_learn(seed, groups):
    frame = naive.scored_rows(400, groups, seed, decimals=1, weighted=True)
    ranking = rank(table_of(frame).parts)
    for g, h in ((0, 1), (1, 0), (1, 1)):
        rows = frame[frame["group"] == np.where(frame["label"], groups[g], groups[h])]
        expected = roc_auc_score(rows["label"], rows["score"], sample_weight=rows["weight"])
        assert ranking.xauc[g, h] == pytest.approx(expected)
    assert ranking.auc == pytest.approx(
        roc_auc_score(frame["label"], frame["score"], sample_weight=frame["weight"])
    )


def test_a_heavy_tie_does_not_use_up_the_bins():
    frame = naive.scored_rows(20_000, weighted=True)
    frame.loc[frame["id"] % 10 > 0, "score"] = 0.5
    assert 90 <= len(table_of(frame).parts[0].binned(100)) <= 100


@pytest.mark.parametrize("ids", [(), ("id",)])
def test_the_sample_keeps_small_groups_whole_and_totals_true(ids):
    frame = naive.scored_rows(30_000, decimals=1, weighted=True)
    frame.loc[:149, "group"] = "small"
    whole, taken = table_of(frame), table_of(frame, sample_size=6000, id_cols=ids)
    small = ("small",)
    assert np.array_equal(taken.groups[small].positive, whole.groups[small].positive)
    for expected, group in zip(whole.parts, taken.parts, strict=True):
        assert (group.positives, group.negatives) == pytest.approx(
            (expected.positives, expected.negatives)
        )
        # Tied rows are not taken or dropped as a block.
        assert group.weight / group.total == pytest.approx(
            expected.weight / expected.total, abs=0.025
        )
    assert not np.array_equal(taken.parts[0].positive, whole.parts[0].positive)
