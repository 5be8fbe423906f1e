"""Slow, obviously right twins of the library's arithmetic, and generated data."""

import json
from itertools import combinations

import numpy as np
import pandas as pd


def scored_rows(rows=600, groups="AB", seed=0, decimals=None, weighted=False):
    rng = np.random.default_rng(seed)
    group = rng.integers(len(groups), size=rows)
    score = 1 / (
        1 + np.exp(-(1.4 * rng.standard_normal(rows) + np.linspace(0.5, -0.5, len(groups))[group]))
    )
    frame = pd.DataFrame(
        {
            "id": np.arange(rows),
            "score": score if decimals is None else score.round(decimals),
            "label": (rng.random(rows) < score).astype(int),
            "group": np.array(list(groups), dtype=object)[group],
        }
    )
    return frame.assign(weight=rng.integers(1, 5, rows)) if weighted else frame


def _weights(frame, weight):
    return frame[weight].to_numpy(float) if weight else np.ones(len(frame))


def outranks(positives, negatives, score, weight=None):
    """The chance that a row of one frame outranks a row of the other, from mid-ranks."""
    below = pd.Series(_weights(negatives, weight)).groupby(negatives[score].to_numpy()).sum()
    totals = np.append(0, below.cumsum())
    places = [np.searchsorted(below.index, positives[score], side) for side in ("left", "right")]
    shares = (totals[places[0]] + totals[places[1]]) / 2 / totals[-1]
    return np.average(shares, weights=_weights(positives, weight))


def ranking(frame, score="score", group="group", weight=None):
    positives, negatives = (frame[frame["label"] == label] for label in (1, 0))
    p, n = dict(list(positives.groupby(group))), dict(list(negatives.groupby(group)))
    prf = [outranks(rows, negatives, score, weight) for rows in p.values()]
    return {
        "auc": outranks(positives, negatives, score, weight),
        "xauc_gap": max(
            abs(outranks(p[g], n[h], score, weight) - outranks(p[h], n[g], score, weight))
            for g, h in combinations(p, 2)
        ),
        "prf_gap": max(prf) - min(prf),
    }


def every_interleaving(frame, metric, weight=None):
    """AUC and gap of each order that keeps both groups' own orders, by counting pairs."""
    group, label = (frame["group"] == frame["group"].iloc[0]).to_numpy(), frame["label"].to_numpy()
    ranks = [np.unique(frame["score"][side], return_inverse=True)[1] for side in (group, ~group)]
    counts, w = [rank.max() + 1 for rank in ranks], _weights(frame, weight)

    def chance(wins, ahead, behind):
        p, n = w * ahead * label, w * behind * (1 - label)
        return p @ wins @ n / p.sum() / n.sum()

    results = []
    for places in combinations(range(sum(counts)), counts[0]):
        score = np.empty(len(frame))
        score[group] = np.array(places)[ranks[0]]
        score[~group] = np.setdiff1d(range(sum(counts)), places)[ranks[1]]
        wins = np.sign(score[:, None] - score) / 2 + 0.5
        rivals = (~group, group) if metric == "xauc" else (True, True)
        gap = chance(wins, group, rivals[0]) - chance(wins, ~group, rivals[1])
        results.append((chance(wins, True, True), abs(gap)))
    return np.array(results).T


def paper_dp(a, b, lam, metric):
    """The programme as the paper states it, on labels best first. Returns AUC - lam * gap."""
    pa, pb = sum(a), sum(b)
    na, nb = len(a) - pa, len(b) - pb
    cells = {(0, 0): (0.0, 0.0)}
    for i in range(len(a) + 1):
        for j in range(len(b) + 1):
            ra, rb, options = a[i:].count(0), b[j:].count(0), []
            if j:
                u, d = cells[i, j - 1]
                step = ra / (pb * na) if metric == "xauc" else (ra + rb) / (pb * (na + nb))
                options.append((u + b[j - 1] * (ra + rb), d - b[j - 1] * step, u + b[j - 1] * ra))
            if i:
                u, d = cells[i - 1, j]
                step = rb / (pa * nb) if metric == "xauc" else (ra + rb) / (pa * (na + nb))
                options.append((u + a[i - 1] * (ra + rb), d + a[i - 1] * step, u + a[i - 1] * rb))
            if options:
                _, d, u = max(
                    options, key=lambda o: round(o[2] / (pa + pb) / (na + nb) - lam * abs(o[1]), 12)
                )
                cells[i, j] = (u, d)
    own = sum(x[k:].count(0) for x in (a, b) for k in range(len(x)) if x[k])
    u, d = cells[len(a), len(b)]
    return (u + own) / (pa + pb) / (na + nb) - lam * abs(d)


def saved_rule_applied(model, frame, folder):
    """Each row's fair score or chance, from nothing but the model file and its description."""
    model.to_json(folder / "model.json")
    document = json.loads((folder / "model.json").read_text())
    parameters = document["parameters"]
    scores, result = frame[parameters["score_col"]].to_numpy(float), np.full(len(frame), np.nan)
    for group in document["groups"]:
        rows = (frame[parameters["group_cols"]].astype(str) == group["key"]).all(axis=1).to_numpy()
        rule, x = document["rules"][group["rule"]], scores[rows]
        if "cuts" in rule:
            met = (
                x[:, None] >= rule["cuts"]
                if parameters["score_direction"] == "high"
                else x[:, None] <= rule["cuts"]
            )
            result[rows] = np.array(rule["probabilities"])[met.sum(axis=1)]
        elif rule["scores"]:
            beyond = x - np.clip(x, rule["scores"][0], rule["scores"][-1])
            result[rows] = np.interp(x, rule["scores"], rule["fair_scores"]) + beyond
        else:
            result[rows] = x
    return result


def outcomes(frame, chance, group="group", weight=None, costs=(1, 1)):
    w, y, chance = _weights(frame, weight), frame["label"].to_numpy(), np.asarray(chance, float)

    def spread(counted):
        sums = (
            pd.DataFrame({"top": w * counted * chance, "all": w * counted})
            .groupby(frame[group].to_numpy())
            .sum()
        )
        return np.ptp((sums["top"] / sums["all"]).to_numpy())

    return {
        "loss": np.average(costs[0] * chance * (1 - y) + costs[1] * (1 - chance) * y, weights=w),
        "tpr": spread(y),
        "fpr": spread(1 - y),
        "selection_rate": spread(1),
        "selected": np.average(chance, weights=w),
        "coin": np.average((chance > 0) & (chance < 1), weights=w),
    }
