from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import FairRankError, FairRankWarning, local
from tests.marks import slow
from tests.queries import twins

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

KEYS = {"group_cols": ["group"], "query_cols": ["query"], "id_cols": ["id"]}
TARGETS = [None, {"B": 0.5}, {"A": 0.1, "B": 0.2, "C": 0.7}, {"B": 1}, dict.fromkeys("ABCD", 0.25)]


def shares_in(query, targets):
    counts = query["group"].value_counts()
    return targets or {group: Fraction(int(n), len(query)) for group, n in counts.items()}


@pytest.mark.parametrize("top_k", [None, 3])
@pytest.mark.parametrize("targets", TARGETS)
def test_no_order_that_meets_the_floors_is_better_on_any_prefix(targets, top_k):
    parts = [twins.search_rows(4, 6, len(g), 2, 1, g) for g in ("AB", "ABC", "ABCD")]
    rows = pd.concat([part.assign(query=part["query"] + 10 * i) for i, part in enumerate(parts)])
    rows["score"] = rows["score"].round(1)
    ranked = local.rerank(rows, target_shares=targets, top_k=top_k, **KEYS)
    for _, query in ranked.sort_values("fair_rank").groupby("query"):
        scores, groups, shares = (
            list(query["score"]),
            list(query["group"]),
            shares_in(query, targets),
        )
        assert list(query["fair_rank"]) == [1, 2, 3, 4, 5, 6]
        assert twins.meets_floors(groups, shares, top_k)
        assert np.cumsum(scores) == pytest.approx(
            twins.best_prefix_sums(scores, groups, shares, top_k)
        )


@pytest.mark.parametrize("top_k", [None, 100])
@pytest.mark.parametrize("targets", [*TARGETS, {"D": 0.29, "C": 1 / 3, "B": 1e-30}])
def test_long_queries_equal_one_place_at_a_time(targets, top_k):
    rows = twins.search_rows(6, 400, 1, 3, 1, "ABCD")
    rows = rows[rows["id"] % 400 < np.array([1, 2, 64, 65, 300, 400])[rows["query"]]]
    rows = rows.assign(score=rows["score"].round(2)).sample(frac=1, random_state=0)
    ranked = local.rerank(rows, target_shares=targets, top_k=top_k, **KEYS)
    pd.testing.assert_frame_equal(ranked.drop(columns="fair_rank"), rows)
    for _, query in ranked.groupby("query"):
        # Under the default shares, a small group keeps its places. The tests below have that.
        if not targets and query["group"].value_counts(normalize=True).min() < 0.15:
            continue
        expected = twins.ranks_from_the_last(query, shares_in(query, targets), top_k)
        assert query["fair_rank"].to_dict() == expected.to_dict()


def lists_of(size, shares, lead=0, rows=60_000):
    """Scores are random, but for the ``lead`` of each group."""
    rng = np.random.default_rng(0)
    group = rng.choice(len(shares), rows, p=shares)
    score = rng.random(rows) + np.broadcast_to(lead, len(shares))[group]
    found = pd.DataFrame({"id": range(rows), "query": np.arange(rows) // size, "group": group})
    ranked = local.rerank(found.assign(score=score), **KEYS)
    return ranked.assign(place=ranked.groupby("query")["score"].rank(ascending=False))


@pytest.mark.parametrize("size", [10, 20, 50, slow(100)])
@pytest.mark.parametrize(
    "shares",
    [
        [0.5, 0.47, 0.03],
        [0.9, 0.1],
        [0.85, 0.15],
        [0.6, 0.3, 0.1],
        [0.42, 0.43, *[0.03] * 5],
        [*[0.14] * 7, 0.02],
        [0.4, 0.2, 0.15, 0.1, 0.07, 0.05, 0.02, 0.01],
    ],
)
def test_on_fair_orders_the_default_shares_leave_every_group_its_exposure(shares, size):
    ranked = lists_of(size, shares, rows=3000 * size)
    assert (ranked.groupby("query")["fair_rank"].nunique() == size).all()
    for seen in (size, 10, 5) if size < 100 else (size,):
        worth = ranked[["fair_rank", "place"]].apply(lambda at, k=seen: (at <= k) / np.log2(at + 1))
        after, before = worth.groupby(ranked["group"]).sum().to_numpy().T
        assert (after >= 0.95 * before).all(), (seen, after / before)


@pytest.mark.parametrize("lead", [[0, -1, -1], [0, 1, 1], [0, 1, -1], [0, -1, 1]])
def test_on_unfair_orders_no_group_is_over_three_rows_short_of_its_share(lead):
    ranked = lists_of(60, [0.8, 0.12, 0.08], lead, rows=6000).sort_values("fair_rank")
    for _, query in ranked.groupby("query"):
        for group, count in query["group"].value_counts().items():
            short = np.arange(1, 61) * count // 60 - (query["group"] == group).cumsum()
            assert short.max() <= 3


def test_a_share_is_its_shortest_decimal():
    rows = pd.DataFrame({"id": range(200), "query": 0, "group": ["A"] * 150 + ["B"] * 50})
    ranked = local.rerank(
        rows, score_col="id", score_direction="low", target_shares={"B": 0.29}, **KEYS
    )
    assert ranked["fair_rank"][150 + 28] == 100


def test_groups_of_several_columns():
    rows = twins.search_rows(3, 9, inside=3).assign(place="x / y", size=1)
    expected = local.rerank(rows, target_shares={"B": 0.5}, **KEYS)
    for key in (("x / y", "B", 1), '"x / y" / B / 1'):
        settings = KEYS | {"group_cols": ["place", "group", "size"], "target_shares": {key: 0.5}}
        assert local.rerank(rows, **settings).equals(expected)


def test_bad_input():
    rows = twins.search_rows(2, 4)
    for changes, phrase in (
        ({"target_shares": {"A": 0.6, "B": 0.5}}, "add up to 1.1"),
        ({"target_shares": {"A": -0.1}}, "from 0 to 1"),
        ({"target_shares": {1: 0.1, "1": 0.1}}, "twice"),
        ({"target_shares": {"A": 0.1}, "group_cols": ["group", "label"]}, "one value for each"),
        ({"id_cols": []}, "idCols is required"),
        ({"query_cols": None}, "queryCols is required"),
        ({"id_cols": ["query"]}, "one id twice in a query.* '0', '0'"),
        ({"output_col": "SCORE"}, "already has"),
        ({"weight_col": "w"}, "no setting"),
    ):
        with pytest.raises(FairRankError, match=phrase):
            local.rerank(rows, **KEYS | changes)
    with pytest.raises(FairRankError, match=r"'b', which never appears in 'group'.*rows have 'B'"):
        local.rerank(rows, target_shares={"b": 0.5}, **KEYS)
    with pytest.warns(FairRankWarning, match="'C', which never appears in 'group'"):
        local.rerank(rows, target_shares={"C": 0.5}, **KEYS)
    assert len(local.rerank(rows, target_shares={"b": 0.5}, accept="absent_target_group", **KEYS))
    assert list(local.rerank(rows[:0], **KEYS)) == [*rows, "fair_rank"]
    for column in ("score", "query", "id", "group"):
        holed = rows.assign(**{column: rows[column].mask(rows["id"] == 1)})
        with pytest.raises(FairRankError, match=f"1 row with a null.* '{column}'.*handleInvalid"):
            local.rerank(holed, **KEYS)
        ranks = local.rerank(holed, handle_invalid="null", **KEYS)["fair_rank"]
        assert ranks.isna().tolist() == (rows["id"] == 1).tolist() and ranks[:4].max() == 3
        kept = local.rerank(holed, handle_invalid="keep", **KEYS)["fair_rank"]
        assert kept.notna().all() == (column == "group")
