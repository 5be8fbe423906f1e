"""Search tables, and plain twins of what is counted and ranked inside queries."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
from scipy.special import expit


def search_rows(queries, size, seed=0, inside=0.0, between=0.0, groups="AB", levels=1.0):
    """Each later group is scored lower by up to ``inside``, and is more common in queries whose
    scores are lower by ``between``."""
    random = np.random.default_rng(seed)
    query, level = np.repeat(np.arange(queries), size), random.normal(size=queries)
    steps = np.linspace(0, 1, len(groups))
    leaning = -between * level[query, None] * steps + random.gumbel(size=(len(query), len(groups)))
    group, label = leaning.argmax(axis=1), (random.random(len(query)) < 0.3).astype(int)
    odds = levels * level[query] + random.normal(1.2 * label - inside * steps[group])
    rows = {"id": np.arange(len(query)), "query": query, "score": expit(odds), "label": label}
    return pd.DataFrame(rows | {"group": np.array(list(groups))[group]})


def ragged_rows(seed, queries=60, groups="ABC"):
    """Queries of 1 to 12 rows, with ties and weights, in no order."""
    random = np.random.default_rng(seed)
    rows = search_rows(queries, 12, seed, 1, 1, groups)
    rows = rows[rows["id"] % 12 <= random.integers(0, 12, queries)[rows["query"]]]
    rows = rows.assign(score=rows["score"].round(1), w=random.choice([0.5, 1, 3], len(rows)))
    return rows.sample(frac=1, random_state=seed).reset_index(drop=True)


def pair_figures(rows, score="score"):
    rows = rows.assign(w=rows.get("w", 1.0), group=rows["group"].fillna("?"))
    pairs = rows[rows["label"] == 1].merge(rows[rows["label"] == 0], on="query")
    pairs["all"] = pairs["w_x"] * pairs["w_y"]
    pairs["won"] = pairs["all"] * (np.sign(pairs[f"{score}_x"] - pairs[f"{score}_y"]) + 1) / 2

    def rate(by):
        sums = pairs.groupby(by)[["won", "all"]].sum()
        return (sums["won"] / sums["all"]).drop("?", errors="ignore")

    xauc, prf = rate(["group_x", "group_y"]).unstack(), rate("group_x")
    return {
        "auc": pairs["won"].sum() / pairs["all"].sum(),
        "xauc_gap": np.nanmax((xauc - xauc.T).abs().to_numpy()),
        "prf_gap": prf.max() - prf.min(),
    }


def place_figures(rows, top_k=None, score="score"):
    """Each row's ``exposure``, what a random order gives it, and its ``chance`` of the first k."""
    found = []
    for _, query in rows.groupby("query"):
        shown = [place <= (top_k or math.inf) for place in range(1, len(query) + 1)]
        worth = [seen / math.log2(place + 2) for place, seen in enumerate(shown)]
        for index, value in query[score].items():
            tied = slice((query[score] > value).sum(), (query[score] >= value).sum())
            found.append((index, np.mean(worth[tied]), np.mean(worth), np.mean(shown[tied])))
    columns = ["index", "exposure", "expected", "chance"]
    return rows.join(pd.DataFrame(found, columns=columns).set_index("index"))


def meets_floors(groups, shares, top_k):
    """For the groups of one query's rows, in their order."""
    return all(
        groups[:k].count(group) >= min(math.floor(Fraction(str(share)) * k), groups.count(group))
        for k in range(1, min(top_k or len(groups), len(groups)) + 1)
        for group, share in shares.items()
    )


def best_prefix_sums(scores, groups, shares, top_k):
    """For each k, the most that the first k scores add up to in any order that meets the floors."""
    orders = (
        order
        for order in itertools.permutations(range(len(scores)))
        if meets_floors([groups[i] for i in order], shares, top_k)
    )
    return np.max([np.cumsum([scores[i] for i in order]) for order in orders], axis=0)


def ranks_from_the_last(query, shares, top_k):
    """One place at a time, for a frame of one query."""
    query = query.sort_values(["score", "id"], ascending=[False, True])
    due, seen = {}, dict.fromkeys(query["group"], 0)
    for index, group in query["group"].items():
        seen[group] += 1
        place = (
            math.ceil(seen[group] / Fraction(str(shares[group]))) if group in shares else math.inf
        )
        due[index] = place if place <= (top_k or math.inf) else math.inf
    ranks = {}
    for place in range(len(query), 0, -1):
        index = next(index for index in reversed(due) if due[index] >= place)
        ranks[index] = place
        del due[index]
    return pd.Series(ranks)


def search_log(seed, queries=80, groups="ABC"):
    """Ragged queries with grades, a frequency, and a category and a day as segments."""
    random, rows = np.random.default_rng(seed), ragged_rows(seed, queries, groups)
    return rows.assign(
        grade=rows["label"] * random.integers(1, 4, len(rows)) + random.integers(-1, 2, len(rows)),
        times=random.integers(0, 6, queries)[rows["query"]],
        category=random.choice(["x", "y", "z"], len(rows)),
        day=random.choice(["2026-03-01", "2026-03-02"], len(rows)),
    )


def with_places(rows):
    """Breaks ties by the id, and adds each row's ``place``."""
    rows = rows.assign(score=rows["score"] + rows["id"] * 1e-7)
    return rows.assign(place=rows.groupby("query")["score"].rank(ascending=False).astype(int))


def repeated(rows):
    """Each query so many ``times``, as queries of their own."""
    copies = rows.loc[rows.index.repeat(rows["times"])]
    copy = copies.groupby(level=0).cumcount()
    return copies.assign(query=copies["query"] * 1000 + copy).reset_index(drop=True)


def logged_figures(rows, top_k):
    """Exposure and nDCG by trying every arrangement of a query's rows over its places."""
    got, due, ndcgs = {}, {}, []
    for _, query in rows.groupby("query"):
        worth = [(p <= (top_k or math.inf)) / math.log2(1 + p) for p in query["place"]]
        orders, gains = np.array(list(itertools.permutations(worth))), query["grade"].clip(0)
        for group, own, mean in zip(query["group"], worth, orders.mean(axis=0), strict=True):
            got[group], due[group] = got.get(group, 0) + own, due.get(group, 0) + mean
        if best := (orders @ gains.to_numpy()).max():
            ndcgs.append(np.dot(worth, gains) / best)
    exposure = [got[group] / due[group] for group in got]
    return {"exposure_ratio": min(exposure) / max(exposure), "ndcg": np.mean(ndcgs)}
