"""Fits with ``confidence``, judged on a population that is known exactly."""

import json
import re

import numpy as np
import pytest

from spark_fairrank import FairRankError, local
from tests import naive
from tests.simulations import CASES, drawn, held_on_the_population

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

BY_GROUP = {"group_cols": ["group"]}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.integration
def test_the_limit_holds_on_the_population_and_no_more_than_it_must(case):
    broken, margin = held_on_the_population(case, trials=200, confidence=0.95)
    assert broken <= 0.05 and margin <= 1.3


def test_without_confidence_the_limit_is_often_broken():
    assert held_on_the_population("thresholds", trials=50, confidence=None)[0] > 0.3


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
    assert json.loads(model.to_json())["format_version"] == (4 if model._fitted.tosses_coins else 2)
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
