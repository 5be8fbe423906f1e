"""Intervals for ten rows a person, against a population whose figures are known."""

import numpy as np
import pytest

from spark_fairrank import local
from spark_fairrank.core.scores.clusters import Members, marks_of_bins, marks_of_rows, split_hashes
from tests.simulations import coverage, people


@pytest.mark.parametrize("spanning", [False, True])
@pytest.mark.integration
def test_intervals_cover_the_truth_and_are_not_too_wide(spanning):
    for name, (covered, width) in coverage(400, spanning, cluster_cols=["person"]).items():
        # The larger of two gaps spreads less than either, so its interval looks wider.
        assert covered >= 0.925 and width <= (1.4 if name == "equalized_odds_gap" else 1.3), name


def test_without_cluster_cols_they_do_not():
    assert coverage(60, spanning=False)["xauc_gap"][0] < 0.7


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
    ones, (bucket, masks) = np.ones(len(hashes), dtype=int), split_hashes(hashes)
    marks = marks_of_rows(ones, hashes)
    assert np.array_equal(marks, marks_of_bins(ones, bucket, masks))
    members = Members(ones, ones, bucket, ones, ones, marks)
    assert members.clusters([1]) == pytest.approx(count, rel=0.06 if count > 30 else 0.01)
    assert members.clusters([0]) == 0
