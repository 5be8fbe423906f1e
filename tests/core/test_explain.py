import re

import numpy as np
import pytest

from spark_fairrank import FairRankError, local
from spark_fairrank.methods.thresholds.rule import ThresholdRule
from tests import naive
from tests.released import record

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


WORDING = {
    "xorder": [
        "group A: scores keep their order and move along 24 knots: "
        "0.2188 becomes 0.09819, 0.6375 becomes 0.4602, 0.9158 becomes 0.9001\n"
        "group B: scores keep their order and move along 24 knots: "
        "0.1647 becomes 0.1484, 0.4645 becomes 0.4024, 0.8377 becomes 0.7839\n"
        "group C: scores stay as they are\n"
        "any other group: scores stay as they are",
        "Score 0.5 in group A becomes 0.3382781061471717: it lies between the knots "
        "0.4367826070237807 -> 0.28273582231750294 and 0.5070247712289683 -> 0.3444500126284247.",
        "Score 0.4 in group new (not seen at fit, so treated group-blind) stays as it is, "
        "like every score in that group.",
    ],
    "thresholds": [
        "group A: accept from 0.735, reject below 0.404, accept about 57% in between\n"
        "group B: accept from 0.451\n"
        "group C: accept from 0.513, reject below 0.347, accept 70.2% from 0.347 and below 0.376, "
        "accept 73.8% from 0.376 and below 0.513\n"
        "any other group: accept from 0.461",
        "Score 0.5 in group A: the rule is to accept 56.8% from 0.4039589357990459 and below "
        "0.556132983247285. The coin for this id, with seed 11, is 0.4448, which is under 0.5684: "
        "accepted.",
        "Score 0.4 in group new (not seen at fit, so treated group-blind): the rule is to reject "
        "below 0.4607394943738149. Rejected, with no coin toss.",
    ],
}


@pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")
@pytest.mark.parametrize("method", WORDING)
def test_the_exact_wording_of_a_stored_model(method):
    assert record.model(method)["explain"] == WORDING[method]
    rules = [line.partition(": ")[2] for line in WORDING[method][0].splitlines()[:3]]
    audited = record.audit(method)["json"]["model"]["groups"]
    assert [group["rule"] for group in audited] == [None, *rules]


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
