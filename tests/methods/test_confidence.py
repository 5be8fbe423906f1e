"""Fits with ``confidence``, judged on a population that is known exactly."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from spark_fairrank import FairRankError, local
from tests import naive

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

BY_GROUP = {"group_cols": ["group"]}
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


@pytest.mark.parametrize("case", CASES)
def test_the_limit_holds_on_the_population_and_no_more_than_it_must(case):
    fit, settings, leads, limit, copies = CASES[case]
    rng, seen, unseen = np.random.default_rng(0), [], []
    for _ in range(200):
        rows = drawn(rng, 3000, copies).assign(weight=1)
        model = fit(rows, confidence=0.95, **BY_GROUP, **settings)
        seen.append(leads(model.transform(rows)))
        unseen.append(leads(model.transform(POPULATION)))
    assert np.mean(np.abs(unseen).max(axis=1) > limit) <= 0.05
    # The spread is the reach of a normal 95% interval, for the noisiest of the differences.
    spread = 1.96 * np.subtract(unseen, seen).std(axis=0).max()
    margin = limit - np.abs(seen).max(axis=1).mean()
    assert margin <= 1.3 * spread


def test_many_groups_are_held_at_once():
    def table(rows, seed):
        return naive.scored_rows(rows, "ABCDEFGHIJ", seed)

    unseen, settings = table(400_000, 999), {"tolerance": 0.15, "constraint": "equal_opportunity"}
    models = (
        local.fit_thresholds(table(20_000, seed), confidence=0.95, **settings, **BY_GROUP)
        for seed in range(30)
    )
    gaps = [
        naive.outcomes(unseen, model.transform(unseen)["fair_probability"])["tpr"]
        for model in models
    ]
    assert np.sum(np.array(gaps) > 0.15) <= 2


@pytest.mark.parametrize("fit", [local.fit_xorder, local.fit_thresholds])
def test_too_few_rows_say_what_they_support_and_how_many_are_needed(fit):
    rng, settings = np.random.default_rng(0), {"confidence": 0.95, **BY_GROUP}
    rows = drawn(rng, 1000)
    with pytest.raises(FairRankError, match=r"1,000 rows cannot hold tolerance=0\.03") as caught:
        fit(rows, tolerance=0.03, **settings)
    supported, needed = re.search(
        r"support tolerance=(\S+)\. .* about (\S+) rows", str(caught.value)
    ).groups()
    model = fit(rows, tolerance=float(supported), **settings)
    assert (
        model.summary["assured"]["tolerance"]["bound"]
        <= model.settings["tolerance"]
        == float(supported)
    )
    assert json.loads(model.to_json())["format_version"] == 2
    assert (
        local.loads(model.to_json()).to_text() == model.to_text()
        and "With confidence 0.95" in model.to_text()
    )
    needed = int(needed.replace(",", ""))
    fit(drawn(rng, int(1.4 * needed)), tolerance=0.03, **settings)
    with pytest.raises(FairRankError, match="cannot hold"):
        fit(drawn(rng, needed // 2), tolerance=0.03, **settings)


def test_what_confidence_cannot_hold_is_refused():
    rows, settings = drawn(np.random.default_rng(0), 3000), {"confidence": 0.95, **BY_GROUP}
    with pytest.raises(FairRankError, match="lam sets none"):
        local.fit_xorder(rows, lam=1, **settings)
    with pytest.raises(FairRankError, match="no tolerance for confidence"):
        local.fit_thresholds(rows, constraint="none", **settings)
    with pytest.raises(FairRankError, match="under 30 clusters"):
        local.fit_thresholds(
            rows.assign(id=rows["id"] % 20), id_cols=["id"], tolerance=0.2, **settings
        )
    approved_only = rows.assign(label=rows["label"].where(rows["score"] > 0))
    with pytest.raises(FairRankError, match="Labels are missing"):
        local.fit_thresholds(approved_only, tolerance=0.2, handle_invalid="null", **settings)


def test_each_frontier_point_is_what_a_fit_with_confidence_gives():
    rows, settings = drawn(np.random.default_rng(0), 3000), {"confidence": 0.95, **BY_GROUP}
    points = local.frontier(rows, "thresholds", tolerances=[0.01, 0.1], **settings)
    after = local.fit_thresholds(rows, tolerance=0.1, **settings).summary["after"]
    assert points["gap"].tolist() == pytest.approx([np.nan, after["gap"]], nan_ok=True)
