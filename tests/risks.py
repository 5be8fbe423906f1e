"""Scores whose true calibration is known, and a naive count of it."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import norm

from spark_fairrank import local

# Each true chance, given the score.
TRUTHS = {
    "calibrated": lambda score: score,
    "a tenth too high": lambda score: 0.9 * score,
    "odds too low by half": lambda score: expit(logit(score) + np.log(2)),
    "too sure": lambda score: expit(logit(score) / 2),
    "off in the middle": lambda score: score + 0.15 * ((score > 0.2) & (score < 0.5)),
}
# The mean log-odds of the scores, for a mean risk of about 30%, 2% and 97%.
COMMON, RARE, NEARLY_ALL = -1.02, -4.4, 4.0


def patients(rng, rows, truths=("calibrated",), centre=COMMON):
    """``rows`` for each group. The groups are numbered, and each has one of ``truths``."""
    score = expit(centre + rng.normal(size=(len(truths), rows)))
    chance = np.hstack([TRUTHS[name](own) for name, own in zip(truths, score, strict=True)])
    return pd.DataFrame(
        {
            "id": np.arange(score.size) + rng.integers(10**9),
            "group": np.repeat(np.arange(len(truths)), rows),
            "score": score.ravel(),
            "label": (rng.random(score.size) < chance).astype(int),
            "chance": chance,
        }
    )


def counted(rows, score="score", weight=None):
    """The gap and the ratio of one group, by trying every band of distinct scores."""
    rows = rows.dropna(subset="label")
    w = rows[weight] if weight else pd.Series(1.0, rows.index)
    by_score = (
        (w * (rows["label"].astype(float) - rows[score])).groupby(rows[score]).sum().to_numpy()
    )
    worst = max(np.abs(np.cumsum(by_score[start:])).max() for start in range(len(by_score)))
    return worst / (w @ rows[score]), w @ rows["label"].astype(float) / (w @ rows[score])


@cache
def true_figures(truth, centre):
    score = expit(centre + norm.ppf((np.arange(200_000) + 0.5) / 200_000))
    chance = TRUTHS[truth](score)
    miscount, rarer = (
        np.ptp(np.append(0, np.cumsum(chance - score))),
        min(score.sum(), sum(1 - score)),
    )
    return miscount / rarer, chance.sum() / score.sum()


def as_drawn(rng, rows):
    return rows, {}


def survey_weights(rng, rows):
    return rows.assign(weight=rng.lognormal(size=len(rows))), {"weight_col": "weight"}


def fewer_negatives(rng, rows):
    kept = rows[(rows["label"] == 1) | (rng.random(len(rows)) < 0.2)]
    return kept.assign(weight=np.where(kept["label"], 1, 5)), {"weight_col": "weight"}


def repeated_visits(rng, rows):
    return rows.loc[rows.index.repeat(rng.integers(1, 8, len(rows)))], {"cluster_cols": ["id"]}


DESIGNS = {f.__name__: f for f in (as_drawn, survey_weights, fewer_negatives, repeated_visits)}


def coverage(trials, rows, truth, centre=COMMON, design="as_drawn"):
    """How often the intervals of the gap and of the ratio hold the truth."""
    rng, held = np.random.default_rng(0), np.zeros(2)
    for _ in range(trials):
        frame, settings = DESIGNS[design](rng, patients(rng, rows, (truth, truth), centre))
        inputs = local.audit(frame, group_cols=["group"], **settings)._results.now.inputs
        own = inputs.miscounts.groups[0]
        found = inputs.miscounts.worst(inputs.level), own.ratio(inputs.level)
        truths = zip(found, true_figures(truth, centre), strict=True)
        held += [each.low <= true + 1e-12 and true <= each.high for each, true in truths]
    return held / trials


def verdicts(trials, rows, truths, limit=0.1):
    """The share of gates with each verdict."""
    rng = np.random.default_rng(1)
    audits = (local.audit(patients(rng, rows, truths), group_cols=["group"]) for _ in range(trials))
    found = [each.gate(fail_above={"calibration_gap": limit}).verdict for each in audits]
    return {name: found.count(name) / trials for name in ("pass", "fail", "too little data")}
