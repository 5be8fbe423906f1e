import re

import numpy as np
import pytest

from spark_fairrank import FairRankError, local
from spark_fairrank.methods.thresholds.rule import ThresholdRule
from tests import naive

FRAME = naive.scored_rows(400, decimals=1)


def test_a_rule_in_words():
    rule = ThresholdRule(np.array([0.48, 0.62]), np.array([0, 0.31, 1]))
    assert rule.text((), False) == "accept from 0.62, reject below 0.48, accept 31% in between"
    assert rule.oriented(-1).text((), False).startswith("accept up to -0.62, reject above -0.48")


@pytest.mark.parametrize(
    ("cuts", "chances", "marks", "text"),
    [
        ([0.2534567], [0, 1], (), "accept from 0.253"),
        ([0.2534567], [0, 0.4], (), "accept 40% from 0.253"),
        ([0.5], [1, 0], (), "reject from 0.5, otherwise accept"),
        ([513.4321], [0, 1], (), "accept from 513.4"),
        ([12345.678], [0, 1], (), "accept from 12346"),
        ([0.9999234567], [0, 1], (0.9999, 0.99995), "accept from 0.999923"),
        (
            [0.21111, 0.42222, 0.63333],
            [0, 0.5768, 0.577, 1],
            (),
            "accept from 0.633, reject below 0.211, accept 57.7% in between",
        ),
        (
            [0.2530112, 0.2530445],
            [0, 0.99996, 1],
            (),
            "accept from 0.25304, reject below 0.253, accept 99.996% in between",
        ),
    ],
)
def test_a_rule_has_the_digits_that_matter(cuts, chances, marks, text):
    assert ThresholdRule(np.array(cuts), np.array(chances, float)).text(marks, False) == text


def test_each_explanation_tells_the_decision_that_was_made():
    model = local.fit_thresholds(FRAME, group_cols=["group"], id_cols=["id"], seed=3)
    result = model.transform(FRAME)
    assert result["fair_probability"].between(0, 1, inclusive="neither").any()
    for row in result.itertuples():
        text = model.explain(row.score, row.group, row.id)
        assert ("accepted" in text.lower(), "rejected" in text.lower()) == (
            row.fair_decision,
            1 - row.fair_decision,
        )
        assert ("The coin for this id" in text) == (0 < row.fair_probability < 1)


def test_each_explanation_tells_the_score_that_was_given():
    model = local.fit_xorder(FRAME, group_cols=["group"], reference_group="A")
    assert "group A: scores stay as they are" in model.explain()
    for row in model.transform(FRAME).query("group == 'B'").head(20).itertuples():
        assert (
            float(re.search(r"becomes (\S+):", model.explain(row.score, "B"))[1]) == row.fair_score
        )
    with pytest.raises(FairRankError, match="not seen at fit"):
        model.explain(0.5, "C")
