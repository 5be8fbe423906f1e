from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from spark_fairrank.core.scores.ranking import rank
from spark_fairrank.core.scores.table import AMONG, GroupScores, ScoreTable
from spark_fairrank.local.reading import sample
from spark_fairrank.methods.xorder.settings import XOrderSettings
from spark_fairrank.stats.distances import Distances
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


def shares_below(group, labels, scores, tied):
    """Every score against every cell."""
    weights, scores = group.weights[labels].sum(axis=0), scores[:, None]
    with np.errstate(all="ignore"):
        in_bin = ((scores - group.low) / (group.high - group.low)).clip(0, 1)
    parts = np.where(group.low < group.high, in_bin, np.heaviside(scores - group.low, tied))
    return parts @ weights / weights.sum()


@pytest.mark.parametrize("groups", ["AB", "ABCDEFGHIJKL"])
@pytest.mark.parametrize(("decimals", "bins"), [(None, 0), (2, 0), (3, 150)])
@pytest.mark.parametrize("labels", AMONG.values())
def test_distances_are_the_largest_at_any_score(groups, decimals, bins, labels):
    frame = naive.scored_rows(5000, groups, decimals=decimals, weighted=True)
    # With fair groups, many stretches are nearly the worst.
    for names in (frame["group"], np.random.default_rng(0).permutation(frame["group"])):
        parts = [group.binned(bins) for group in table_of(frame.assign(group=names)).parts]
        scores = np.unique(np.hstack([(group.low, group.high) for group in parts]))
        below = [np.hstack([shares_below(g, labels, scores, t) for t in (0, 1)]) for g in parts]
        expected = [np.abs(one - other).max() for one, other in combinations(below, 2)]
        found = Distances.of(parts, labels, [[g] for g in parts], np.full(len(parts), np.inf))
        assert found.pairs.values == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("scale", [1, 1e-310, 1e300])
@pytest.mark.parametrize("tied", [0, 0.25, 1])
def test_the_weight_below_many_scores_is_the_same_in_any_order(tied, scale):
    frame = naive.scored_rows(4000, "A", decimals=3, weighted=True)
    frame.loc[::3, "score"] = 0.5
    frame["score"] *= scale
    [group] = [own.binned(400) for own in table_of(frame).parts]
    scores = np.append(frame["score"], [-scale, 2 * scale])
    for given_scores in (scores, np.sort(scores)):
        found = group.weight_below(given_scores, group.weight / group.total, tied)
        assert found == pytest.approx(shares_below(group, AMONG["all"], given_scores, tied))
