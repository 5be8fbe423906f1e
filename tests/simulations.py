"""Seeded draws from populations whose figures are known, for the tests and the benchmarks."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from spark_fairrank import local
from tests import naive

THRESHOLD = 0.5


def truth(shifts):
    xauc = norm.cdf((1 + shifts[:, None] - shifts) / np.sqrt(2))
    tpr, fpr = norm.sf(THRESHOLD - 1 - shifts), norm.sf(THRESHOLD - shifts)
    selected = 0.4 * tpr + 0.6 * fpr
    return {
        "auc": xauc.mean(),
        "xauc_gap": np.abs(xauc - xauc.T).max(),
        "prf_gap": np.ptp(xauc.mean(axis=1)),
        "tpr_gap": np.ptp(tpr),
        "equalized_odds_gap": max(np.ptp(tpr), np.ptp(fpr)),
        "selection_rate": selected.mean(),
        "impact_ratio": selected.min() / selected.max(),
    }


PEOPLE_SHIFTS = np.array([0, 0.5])


def people(rng, count, spanning=False):
    """A person's rows share a label and most of their noise, and a group unless ``spanning``."""
    person = np.repeat(np.arange(count), 10)
    group = rng.integers(2, size=10 * count) if spanning else rng.integers(2, size=count)[person]
    label = (rng.random(count) < 0.4)[person]
    noise = 0.9 * rng.normal(size=count)[person] + np.sqrt(0.19) * rng.normal(size=10 * count)
    columns = {"person": person + rng.integers(10**9), "group": group, "label": label}
    return pd.DataFrame(columns | {"score": label + PEOPLE_SHIFTS[group] + noise})


def coverage(trials, spanning, **settings):
    """For each figure: how often its interval holds the truth, and its width over the spread."""
    rng, settings = np.random.default_rng(0), {"threshold": THRESHOLD, **settings}
    frames = (people(rng, 400, spanning) for _ in range(trials))
    runs = [local.audit(frame, group_cols=["group"], **settings).figures for frame in frames]
    found = {}
    for name, true in truth(PEOPLE_SHIFTS).items():
        value, low, high = (
            np.array([r[name][end] for r in runs]) for end in ("value", "low", "high")
        )
        found[name] = (
            np.mean((low <= true) & (true <= high)),
            np.mean(high - low) / 3.92 / value.std(),
        )
    return found


# So far apart that every limit below binds.
BASE_RATES, SHIFTS = np.array([0.6, 0.3]), np.array([0.0, -0.8])


def drawn(rng, rows, copies=1):
    group = rng.integers(2, size=rows)
    label = rng.random(rows) < BASE_RATES[group]
    columns = {"id": np.arange(rows) + rng.integers(10**9), "group": group, "label": label * 1}
    frame = pd.DataFrame(columns | {"score": rng.normal(1.3 * label + SHIFTS[group])})
    return frame.loc[frame.index.repeat(copies)]


def population(points=4000):
    noise = norm.ppf((np.arange(points) + 0.5) / points)
    return pd.concat(
        pd.DataFrame(
            {"id": 0, "group": g, "label": y, "score": noise + 1.3 * y + SHIFTS[g]}
        ).assign(weight=BASE_RATES[g] if y else 1 - BASE_RATES[g])
        for g in (0, 1)
        for y in (0, 1)
    ).reset_index(drop=True)


POPULATION = population()


def xauc_leads(rows):
    positives, negatives = (
        [g for _, g in rows[rows["label"] == y].groupby("group")] for y in (1, 0)
    )
    ahead, behind = (
        naive.outranks(positives[g], negatives[1 - g], "fair_score", "weight") for g in (0, 1)
    )
    return [ahead - behind]


def rates(rows, by):
    sums = (
        rows.assign(chosen=rows["fair_probability"] * rows["weight"])
        .groupby(by)[["chosen", "weight"]]
        .sum()
    )
    return (sums["chosen"] / sums["weight"]).to_numpy()


def odds_leads(rows):
    return np.subtract(*rates(rows, ["group", "label"]).reshape(2, 2))


def ratio_shortfall(rows):
    first, second = rates(rows, "group")
    return [1 - second / first]


RATIO = {"constraint": "none", "min_impact_ratio": 0.8}
CASES = {
    "xorder": (local.fit_xorder, {"tolerance": 0.1}, xauc_leads, 0.1, 1),
    "hull": (local.fit_xorder, {"tolerance": 0.1, "solver": "hull"}, xauc_leads, 0.1, 1),
    "thresholds": (local.fit_thresholds, {"tolerance": 0.1}, odds_leads, 0.1, 1),
    "by id": (local.fit_thresholds, {"tolerance": 0.1, "id_cols": ["id"]}, odds_leads, 0.1, 3),
    "ratio": (local.fit_thresholds, RATIO, ratio_shortfall, 0.2, 1),
}


def held_on_the_population(case, trials, confidence):
    """The share of fits on 3,000 people that break the limit, and their margin over the spread."""
    fit, settings, leads, limit, copies = CASES[case]
    rng, seen, unseen = np.random.default_rng(0), [], []
    for _ in range(trials):
        rows = drawn(rng, 3000, copies).assign(weight=1)
        model = fit(rows, group_cols=["group"], confidence=confidence, **settings)
        seen.append(leads(model.transform(rows)))
        unseen.append(leads(model.transform(POPULATION)))
    # The spread is the reach of a normal 95% interval, for the noisiest of the differences.
    spread = 1.96 * np.subtract(unseen, seen).std(axis=0).max()
    margin = limit - np.abs(seen).max(axis=1).mean()
    return np.mean(np.abs(unseen).max(axis=1) > limit), margin / spread
