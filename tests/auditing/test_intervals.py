"""Coverage and width, against normal scores whose true figures are known exactly."""

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import local
from tests.simulations import THRESHOLD, truth


@pytest.mark.parametrize(
    "shifts, rows, weighted",
    [
        ([0, 0], 1000, False),
        ([0, 0.6], 1000, True),
        ([0, 0.3], 120, False),
        ([0] * 5, 1500, True),
        ([0, 0.1, 0.8], 1500, False),
    ],
)
@pytest.mark.integration
def test_intervals_cover_the_truth_and_are_not_too_wide(shifts, rows, weighted):
    rng, shifts = np.random.default_rng(0), np.array(shifts, dtype=float)
    runs = []
    for _ in range(2000 // len(shifts)):
        group, label = rng.integers(len(shifts), size=rows), rng.random(rows) < 0.4
        frame = pd.DataFrame(
            {"score": rng.normal(label + shifts[group]), "label": label, "group": group}
        )
        frame["weight"] = rng.lognormal(0, 0.6 * weighted, rows)
        runs.append(
            local.audit(
                frame, group_cols=["group"], weight_col="weight", threshold=THRESHOLD
            ).figures
        )
    for name, true in truth(shifts).items():
        value, low, high = (
            np.array([run[name][end] for run in runs]) for end in ("value", "low", "high")
        )
        assert np.mean((low <= true) & (true <= high)) >= 0.92, name
        # A normal interval is 3.92 root mean square errors wide; the worst of several costs more.
        error = np.sqrt(np.mean((value - true) ** 2))
        simple = len(shifts) == 2 and rows > 500 and name != "equalized_odds_gap"
        assert np.mean(high - low) <= (4.5 if simple else 5.6) * error, name
