"""Fits whose figures are recomputed from the saved rule."""

import pytest

from spark_fairrank import local
from tests import naive


@pytest.fixture
def ranked(tmp_path):
    def fit(frame, group="group", **settings):
        model = local.fit_xorder(frame, group_cols=[group], **settings)
        fair = frame.assign(fair=naive.saved_rule_applied(model, frame, tmp_path))
        figures = naive.ranking(fair, "fair", group, settings.get("weight_col"))
        assert model.summary["after"] == pytest.approx(figures, abs=1e-9)
        return model.summary, figures

    return fit


@pytest.fixture
def decided(tmp_path):
    def fit(frame, group, costs=(1, 1), **settings):
        model = local.fit_thresholds(
            frame,
            group_cols=[group],
            false_positive_cost=costs[0],
            false_negative_cost=costs[1],
            **settings,
        )
        chance = naive.saved_rule_applied(model, frame, tmp_path)
        return naive.outcomes(frame, chance, group, settings.get("weight_col"), costs)

    return fit
