"""A model of each kind, and the rows on which two ways to apply it are likeliest to part."""

import warnings
from functools import cache

import numpy as np

from spark_fairrank import local
from tests import naive
from tests.backends import Local

GROUPS = ["x' OR 1=1 --", "a\\b\n%s ${x} é", "white"]
SEGMENTS = ["2026-03-01", "card"]
FITS = {
    "xorder": (local.fit_xorder, {}),
    "xorder, low, by segment": (local.fit_xorder, {"score_direction": "low", "segment_cols": "at"}),
    "parity, pooled": (local.fit_parity, {"pool_below": 400}),
    "calibration": (local.fit_calibration, {}),
    "calibration, low, by segment": (
        local.fit_calibration,
        {"score_direction": "low", "segment_cols": "at"},
    ),
    "thresholds": (local.fit_thresholds, {}),
    "plain thresholds, low, by segment": (
        local.fit_thresholds,
        {"randomize": False, "tolerance": 0.1, "score_direction": "low", "segment_cols": "at"},
    ),
    "group-blind": (local.fit_thresholds, {"constraint": "group_blind", "segment_cols": "at"}),
}


@cache
def fitted(name):
    fit, settings = FITS[name]
    rows = naive.scored_rows(1500, [*GROUPS, GROUPS[0]], decimals=3)
    rows["at"] = np.random.default_rng(0).choice(SEGMENTS, len(rows))
    if settings.get("score_direction") == "low":
        rows["score"] = 1 - rows["score"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return fit(rows, group_cols=["group"], id_cols=["id"], **settings)


def rows_for(model):
    """Scores at and beside the cuts and some knots, in groups and segments seen and unseen."""
    edges = np.unique(np.hstack([r.sign * r.pieces.edges for r in model._fitted.all_rules]))
    edges = edges[:: max(len(edges) // 8, 1)]
    scores = np.hstack([edges, np.nextafter(edges, 9), np.nextafter(edges, -9)]).tolist()
    scores += [0.0, -0.0, 5e-324, 0.1 + 0.2, -7.0, 1e300, -1e300, np.nan, np.inf, -np.inf, None]
    keys = [(group, at) for group in GROUPS for at in SEGMENTS]
    keys += [("White", "card"), (None, "card"), ("white", "lease"), ("white", None)]
    rows = [(score, *key) for score in scores for key in keys]
    ids = [None if index % 17 == 0 else 2**53 + index for index in range(len(rows))]
    score, group, at = zip(*rows, strict=True)
    columns = {
        "id": ("bigint", ids),
        "score": ("double", score),
        "group": ("string", group),
        "at": ("string", at),
    }
    if model.settings.get("constraint") == "group_blind":
        del columns["group"]
    return columns


def outputs(backend, model, columns):
    return {name: v for name, v in backend.apply(model, columns).items() if name not in columns}


def in_local(model, columns):
    return outputs(Local(), model, columns)


def one_by_one(columns):
    values = zip(*(values for _, values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in values]
