"""Intervals for ten rows a person, against a population whose figures are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from spark_fairrank import local
from spark_fairrank.core.scores.clusters import Members, split_hashes
from tests.auditing.test_intervals import THRESHOLD, truth

SHIFTS = np.array([0, 0.5])


def people(rng, count, spanning=False):
    """A person's rows share a label and most of their noise, and a group unless ``spanning``."""
    person = np.repeat(np.arange(count), 10)
    group = rng.integers(2, size=10 * count) if spanning else rng.integers(2, size=count)[person]
    label = (rng.random(count) < 0.4)[person]
    noise = 0.9 * rng.normal(size=count)[person] + np.sqrt(0.19) * rng.normal(size=10 * count)
    columns = {"person": person + rng.integers(10**9), "group": group, "label": label}
    return pd.DataFrame(columns | {"score": label + SHIFTS[group] + noise})


@pytest.mark.parametrize("spanning", [False, True])
def test_intervals_cover_the_truth_and_are_not_too_wide(spanning):
    rng, settings = np.random.default_rng(0), {"group_cols": ["group"], "threshold": THRESHOLD}
    frames = [people(rng, 400, spanning) for _ in range(400)]
    runs = [local.audit(frame, cluster_cols=["person"], **settings).figures for frame in frames]
    tpr, fpr = norm.sf(THRESHOLD - 1 - SHIFTS), norm.sf(THRESHOLD - SHIFTS)
    known = truth(SHIFTS) | {"selection_rate_gap": np.ptp(0.4 * tpr + 0.6 * fpr)}
    for name, true in known.items():
        value, low, high = (
            np.array([r[name][end] for r in runs]) for end in ("value", "low", "high")
        )
        assert np.mean((low <= true) & (true <= high)) >= 0.925, name
        if name != "equalized_odds_gap":
            assert np.mean(high - low) <= 1.3 * 3.92 * value.std(), name
    if not spanning:
        naive = [local.audit(frame, **settings).figures["xauc_gap"] for frame in frames[:100]]
        assert np.mean([f["low"] <= known["xauc_gap"] <= f["high"] for f in naive]) < 0.7


def test_a_rate_with_no_events_goes_by_its_clusters():
    frame = people(np.random.default_rng(0), 400)
    table = local.audit(
        frame, group_cols=["group"], threshold=99, cluster_cols=["person"]
    ).to_pandas()
    persons = frame.groupby("group")["person"].nunique()
    # Wilson's upper end for no events among n, with Student's t of 2.04.
    assert table["selection_rate_high"].tolist() == pytest.approx(4.16 / (persons + 4.16), rel=0.05)


@pytest.mark.parametrize("count", [1, 29, 30, 500, 5000])
def test_clusters_are_counted_from_their_masks(count):
    hashes = np.tile(np.random.default_rng(0).integers(2**32, size=count), 3)
    ones, (bucket, masks) = np.ones(len(hashes)), split_hashes(hashes)
    members = Members(ones, ones.astype(int), bucket, ones, ones, masks)
    assert members.clusters([1]) == pytest.approx(count, rel=0.06 if count > 30 else 0.01)
    assert members.clusters([0]) == 0
