"""A fit moves its knots to a grid only where that costs next to nothing."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from spark_fairrank import local
from spark_fairrank.core.rules.lookup import evaluate
from spark_fairrank.dialects.spark.expressions import lookup_of
from spark_fairrank.methods.parity import method as parity
from spark_fairrank.methods.xorder import solve as xorder
from tests.knot_shapes import drawn

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

FITS = {"xorder": local.fit_xorder, "parity": local.fit_parity}


def with_and_without_grids(monkeypatch, method, rows, **settings):
    found = FITS[method](rows, group_cols=["group"], **settings)
    with monkeypatch.context() as patch:
        for module in (xorder, parity):
            patch.setattr(module, "on_grids", lambda *arguments: ())
        return found, FITS[method](rows, group_cols=["group"], **settings)


def figures(method, model, rows, sign=1):
    """The AUC and the gap, by scikit-learn and scipy."""
    rows = model.transform(rows)
    score, label, group = sign * rows["fair_score"], rows["label"], rows["group"]

    def xauc(a, b):
        kept = np.where(label == 1, group == a, group == b)
        return roc_auc_score(label[kept], score[kept])

    if method == "xorder":
        cross = {pair: xauc(*pair) for pair in permutations("ABC", 2)}
        gaps = [cross[a, b] - cross[b, a] for a, b in cross]
    else:
        parts = [score[group == name] for name in "ABC"]
        gaps = [ks_2samp(a, b, method="asymp").statistic for a, b in combinations(parts, 2)]
    return roc_auc_score(label, score), max(gaps)


def needs_no_search(model):
    lookup = lookup_of(model._fitted)
    return lookup.first is None and not lookup.strides


def knots(model):
    return [(rule.scores.tolist(), rule.fair_scores.tolist()) for rule in model._fitted.rules]


@pytest.mark.parametrize("method", FITS)
@pytest.mark.parametrize(
    "shape, sign",
    [("even", 1), ("near 0", 1), ("near 1", 1), ("near both ends", 1), ("near 0", -1)],
)
def test_a_grid_keeps_the_figures_the_order_and_the_bits(monkeypatch, method, shape, sign):
    rows = drawn(shape, 200_000)
    rows["label"] = rows["label"] if sign > 0 else 1 - rows["label"]
    settings = {"score_direction": "high" if sign > 0 else "low"}
    model, exact = with_and_without_grids(monkeypatch, method, rows, **settings)
    assert needs_no_search(model) and not needs_no_search(exact)
    (auc, gap), (best_auc, least_gap) = (figures(method, m, rows, sign) for m in (model, exact))
    assert best_auc - auc <= 1e-4 and gap - least_gap <= (1e-4 if method == "xorder" else 5e-4)
    stated = model.summary["after"]["xauc_gap" if method == "xorder" else "ks_gap"]
    assert model.summary["tolerance_met"] and stated == pytest.approx(gap, abs=1e-9)

    fresh, lookup = np.unique(drawn(shape, 20_000, seed=1)["score"]), lookup_of(model._fitted)
    for index, rule in enumerate(model._fitted.rules):
        assert len(rule.scores) <= 512
        assert (np.diff(rule(fresh)) > 0).all()
        if shape != "even":
            assert rule(np.array([0.0, 1.0])).tolist() == [0, 1]
        x = np.concatenate([fresh, *(np.nextafter(rule.scores, to) for to in (-np.inf, np.inf))])
        x = np.append(x, rule.scores)
        assert np.array_equal(evaluate(lookup, x, np.full(len(x), index)), rule(x))


@pytest.mark.parametrize("method", FITS)
@pytest.mark.parametrize(
    "shape, settings",
    [("one cluster", {}), ("many clusters", {}), ("vast", {}), ("even", {"max_knots": 0})],
)
def test_knots_stay_where_no_grid_is_as_good(monkeypatch, method, shape, settings):
    models = with_and_without_grids(monkeypatch, method, drawn(shape, 20_000), **settings)
    assert knots(models[0]) == knots(models[1])


@pytest.mark.parametrize("method", FITS)
@pytest.mark.parametrize("count, tolerance", [(300, 0.02), (3_000, None), (30_000, 0.03)])
@pytest.mark.integration
def test_small_fits_and_tolerances_lose_nothing(monkeypatch, method, count, tolerance):
    for seed in range(4):
        rows = drawn("near both ends", count, seed)
        settings = {"tolerance": tolerance, "max_knots": 250}
        model, exact = with_and_without_grids(monkeypatch, method, rows, **settings)
        assert model.summary["tolerance_met"] == exact.summary["tolerance_met"]
        assert exact.summary["tolerance_met"] or knots(model) == knots(exact)
        assert figures(method, exact, rows)[0] - figures(method, model, rows)[0] <= 1e-4
        gap, least = (figures(method, each, rows)[1] for each in (model, exact))
        assert gap <= (tolerance or 0) or least > (tolerance or 0)
        assert max(len(scores) for scores, _ in knots(model)) <= 250
