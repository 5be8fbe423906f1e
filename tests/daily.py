"""Simulated systems that are watched day by day, with the true value of each figure."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr

from spark_fairrank import local

POSITIVE_RATE, SEPARATION = 0.4, 1.2
# How much likelier than the average row a negative and a positive are to be selected.
BY_LABEL = np.array([0.8, 1.3])
ROWS_A_PERSON, SHARED_BY_A_PERSON = 4, 0.6


class Setting(NamedTuple):
    rows: int
    days: int
    shares: tuple


SETTINGS = {
    "a month": Setting(50_000, 30, (0.55, 0.27, 0.15, 0.03)),
    "a large year": Setting(1_000_000, 365, (0.4, 0.2, 0.15, 0.1, 0.07, 0.05, 0.02, 0.01)),
    "a small year": Setting(5_000, 365, (0.6, 0.4)),
}


class System(NamedTuple):
    rows: pd.DataFrame
    truth: dict
    settings: dict

    def audit(self, **settings):
        return local.audit(self.rows, **self.settings | settings)


def system(setting, seed, ratio=1.0, shift=0.0, kind="plain", last_days=None):
    """The last group is selected ``ratio`` times as often, and scores ``shift`` lower.

    With ``last_days``, the ratio holds only on those. ``kind`` is plain, weights or clusters.
    """
    rng, shares = np.random.default_rng(seed), np.array(setting.shares)
    person = np.arange(setting.rows) // (ROWS_A_PERSON if kind == "clusters" else 1)
    shared = SHARED_BY_A_PERSON if kind == "clusters" else 0

    def noise():
        of_person, own = rng.normal(size=(2, setting.rows))
        return np.sqrt(shared) * of_person[person] + np.sqrt(1 - shared) * own

    group = rng.choice(len(shares), setting.rows, p=shares)[person]
    day, behind = rng.integers(setting.days, size=setting.rows), group == len(shares) - 1
    label = (ndtr(noise()) < POSITIVE_RATE).astype(int)
    rates, levels = rng.uniform(0.3, 0.7, setting.days), rng.normal(size=setting.days)
    treated = behind & (day >= setting.days - (last_days or setting.days))
    chance = rates[day] * BY_LABEL[label] * np.where(treated, ratio, 1)
    dates = pd.date_range("2026-01-01", periods=setting.days).strftime("%Y-%m-%d")
    rows = pd.DataFrame(
        {
            "day": pd.Categorical.from_codes(day, dates),
            "group": pd.Categorical.from_codes(group, list("ABCDEFGH"[: len(shares)])),
            "label": label,
            "score": SEPARATION * label + noise() + levels[day] - shift * behind,
            "decided": (ndtr(noise()) < chance).astype(int),
            "weight": rng.lognormal(sigma=0.7, size=setting.rows),
            "person": person,
        }
    )
    settings = {"group_cols": ["group"], "segment_cols": ["day"], "decision_col": "decided"}
    settings |= {"reference_group": "A", "adverse": False}
    settings |= {"weights": {"weight_col": "weight"}, "clusters": {"cluster_cols": ["person"]}}.get(
        kind, {}
    )
    return System(rows, _truth(shares, rates.mean(), ratio, shift), settings)


def _truth(shares, rate, ratio, shift):
    def outranks(lead):
        return ndtr((SEPARATION + lead) / np.sqrt(2))

    def above(cut):
        return POSITIVE_RATE * ndtr(SEPARATION - cut) + (1 - POSITIVE_RATE) * ndtr(-cut)

    few, gap = shares[-1], rate * (1 - ratio)
    median = brentq(lambda cut: (1 - few) * above(cut) + few * above(cut + shift) - 0.5, -9, 9)
    among_most, among_few = outranks(0) - outranks(-shift), outranks(shift) - outranks(0)
    return {
        "impact_ratio": ratio,
        "reference_ratio": ratio,
        "selection_rate_gap": gap,
        "tpr_gap": gap * BY_LABEL[1],
        "fpr_gap": gap * BY_LABEL[0],
        "equalized_odds_gap": gap * BY_LABEL[1],
        "above_median_ratio": above(median + shift) / above(median),
        "xauc_gap": outranks(shift) - outranks(-shift),
        "prf_gap": (1 - few) * among_most + few * among_few,
    }


def together(result, **terms):
    """The gate that the simulations are about."""
    return result.gate(fail_below={"impact_ratio": 0.8}, segments="together", **terms)


def averages(result):
    """The figures that a gate on the segments together judges, without its tests of each one."""
    return result._results.review.study.together.figures


def verdicts(setting, trials, **truth):
    return Counter(
        together(system(setting, seed, **truth).audit()).verdict for seed in range(trials)
    )


def coverage(setting, trials, kind):
    """For each figure, the share of its intervals that hold the truth. Half are fair systems."""
    held = Counter()
    for seed in range(trials):
        own = system(setting, seed, *((0.8, 0.3) if seed % 2 else (1, 0)), kind)
        found = averages(own.audit())
        for name, truth in own.truth.items():
            held[name] += found[name].low <= truth <= found[name].high
    return {name: count / trials for name, count in held.items()}
