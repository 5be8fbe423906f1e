"""Seeded trials with a known truth. The tests and the benchmarks share them."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from spark_fairrank import local

KEYS = {"group_cols": ["group"], "reference_group": "0"}


def _covers(found, truth):
    return (found["low"] is None or found["low"] <= truth) and (
        found["high"] is None or truth <= found["high"]
    )


def _coverage(trials, draw, truths, **settings):
    """Return the share of trials in which each of the second group's intervals holds its truth."""
    groups = [
        local.disparity(draw(np.random.default_rng(seed)), **settings).to_dict()["groups"][1]
        for seed in range(trials)
    ]
    return {
        name: np.mean([_covers(own[name], truth) for own in groups])
        for name, truth in truths.items()
    }


def small_group(trials, rate=None):
    """15 rows against 400. With a ``rate``, that of the small group, the outcome is a decision."""
    group = np.repeat([0, 1], [400, 15])

    def draw(rng):
        x = rng.normal(size=len(group))
        y = 0.5 * x + 0.4 * group + rng.normal(0, 1 + group)
        if rate:
            y = rng.random(len(group)) < np.where(group, rate, 0.6) + 0.04 * np.sign(x)
        return pd.DataFrame({"group": group, "x": x, "y": y})

    gap = rate - 0.6 if rate else 0.4
    truths = {"mean": rate or 0.4, "difference": gap, "adjusted_difference": gap}
    truths |= {"reference_ratio": rate / 0.6} if rate else {}
    return _coverage(
        trials,
        draw,
        truths,
        control_cols=["x"],
        **KEYS,
        **{"decision_col" if rate else "outcome_col": "y"},
    )


def clustered(trials, clusters=40, decision=False, nested=True):
    """Clusters of uneven size, each in one group or else with its own gap between the two."""

    def draw(rng):
        cluster = np.repeat(np.arange(clusters), rng.geometric(1 / 15, clusters))
        group = cluster % 3 == 0 if nested else rng.random(len(cluster)) < 0.3
        x, shared = rng.normal(size=len(cluster)), rng.normal(size=(clusters, 2))
        y = 0.4 * group + (x + shared[cluster, group * 1] + rng.normal(size=len(x))) / 3**0.5
        return pd.DataFrame(
            {"group": group * 1, "x": x, "y": y > 0 if decision else y, "c": cluster}
        )

    mean, base = (ndtr(0.4), 0.5) if decision else (0.4, 0)
    truths = {"mean": mean, "difference": mean - base, "adjusted_difference": mean - base}
    truths |= {"reference_ratio": mean / base} if decision else {}
    outcome = {"decision_col" if decision else "outcome_col": "y"}
    return _coverage(
        trials, draw, truths, control_cols=["x"], cluster_cols=["c"], **KEYS, **outcome
    )


def small_categories(trials):
    """The second group is only at 100 dealers of two rows each."""
    dealer = np.append(np.arange(200) // 2, 100 + np.arange(2000) % 5)
    group = np.append(np.arange(200) % 2, np.zeros(2000, dtype=int))

    def draw(rng):
        y = 0.4 * group + rng.normal(size=105)[dealer] + rng.normal(size=len(group))
        return pd.DataFrame({"group": group, "dealer": dealer.astype(str), "y": y})

    return _coverage(
        trials, draw, {"adjusted_difference": 0.4}, outcome_col="y", control_cols=["dealer"], **KEYS
    )


def long_tail(trials, rows):
    """Lognormal amounts, half as high again in a small group."""
    group = np.repeat([0, 1], [2000, rows])

    def draw(rng):
        return pd.DataFrame({"group": group, "y": rng.lognormal(size=len(group)) * (1 + group / 2)})

    return _coverage(trials, draw, {"difference": np.exp(0.5) / 2}, outcome_col="y", **KEYS)


def with_probabilities(trials, by_group, by_place, rows=5000):
    """Approval falls by ``by_group`` in the group, and by ``by_place`` times its probability."""
    a, b = 0.6, 1.4

    def draw(rng):
        p = rng.beta(a, b, rows)
        chance = 0.7 - by_group * (rng.random(rows) < p) - by_place * p
        return pd.DataFrame({"p0": 1 - p, "p1": p, "y": rng.random(rows) < chance})

    # The mean probability among those outside the group, and inside it.
    base, mean = 0.7 - by_place * a / (a + b + 1), 0.7 - by_group - by_place * (a + 1) / (a + b + 1)
    truths = {"mean": mean, "difference": mean - base, "reference_ratio": mean / base}
    return _coverage(
        trials,
        draw,
        truths,
        decision_col="y",
        group_probability_cols={0: "p0", 1: "p1"},
        reference_group=0,
    )


def _search(scores, group):
    columns = {f"s{i}": own for i, own in enumerate(scores)}
    return local.alternatives(
        {"group": group, **columns}, score_cols=list(columns), label_col=None, **KEYS
    ).to_pandas()


def false_calls(trials, groups, rows=4000, lag=0.3):
    """Return how often any of 20 scores that are as good as the first is called fairer."""

    def called(rng):
        group = rng.integers(groups, size=rows)
        signal = rng.normal(size=rows) - lag * (group > 0)
        return _search(signal + rng.normal(0, 0.5, (21, rows)), group)["fairer"].any()

    return np.mean([called(np.random.default_rng(seed)) for seed in range(trials)])


def true_gain(trials, groups, candidates=21, rows=100_000):
    """Return how often a gain for a tenth of the rows is found, and its mean size."""
    shares = [0.9 - 0.1 * (groups - 2), *[0.1] * (groups - 1)]

    def found(rng):
        group = rng.choice(groups, rows, p=shares)
        scores = rng.normal(size=rows) - 0.3 * (group == 1) + rng.normal(0, 0.5, (candidates, rows))
        scores[1] += 0.071 * (group == 1)
        return _search(scores, group).loc[1, ["fairer", "ratio_change"]].to_numpy(dtype=float)

    return np.mean([found(np.random.default_rng(seed)) for seed in range(trials)], axis=0)
