"""positiveLabel as a list: some classes against the rest."""

import json

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import FairRankError, FairRankWarning, local

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(4, size=3000)
GUESS = np.where(RNG.random(3000) < 0.6, TRUTH, RNG.integers(4, size=3000))
NAMES = np.array(["low", "mid", "high", "top"])
ROWS = pd.DataFrame(
    {
        "group": RNG.choice(["A", "B"], 3000),
        "label": NAMES[TRUTH],
        "guess": NAMES[GUESS],
        "flag": GUESS >= 2,
        "score": TRUTH + RNG.normal(size=3000),
    }
)
BINARY = ROWS.assign(label=TRUTH >= 2)


def audit(frame=ROWS, **settings):
    return local.audit(frame, group_cols="group", **settings)


@pytest.mark.parametrize("listed", [["high", "top"], "high,top"])
@pytest.mark.parametrize("column", ["guess", "flag"])
def test_a_list_is_the_label_recoded(listed, column):
    found = audit(positive_label=listed, decision_col=column)
    assert found.figures == audit(BINARY, decision_col="flag").figures
    [note] = [own["text"] for own in found.notices if own["code"] == "negative_labels"]
    assert "'low'" in note and "'mid'" in note and "'top'" not in note
    assert "high" in found.to_html().partition("Positives are the rows")[2][:60]


def test_numbered_classes_are_read_as_classes_or_refused():
    frame = ROWS.assign(label=TRUTH, guess=GUESS, flag=ROWS["flag"] * 1)
    expected = audit(BINARY, decision_col="flag").figures
    assert audit(frame, positive_label=[2, 3], decision_col="guess").figures == expected
    with pytest.raises(FairRankError, match="set positiveDecision=1"):
        audit(frame, positive_label=[2, 3], decision_col="flag")
    settings = {"positive_label": [2, 3], "decision_col": "flag", "positive_decision": 1}
    assert audit(frame, **settings).figures == expected


@pytest.mark.parametrize("listed", [NAMES[2:], "high,top"])
def test_a_model_keeps_its_list_for_the_audit(listed):
    model = local.fit_thresholds(ROWS, group_cols="group", positive_label=listed)
    assert model.settings["positive_label"] == ["high", "top"]
    assert json.loads(model.to_json())["format_version"] == 4
    expected = local.audit(BINARY, model=local.fit_thresholds(BINARY, group_cols="group"))
    assert local.audit(ROWS, model=local.loads(model.to_json())).figures == expected.figures


def test_a_search_takes_a_list():
    settings = {"score_cols": ["score", "other"], "group_cols": "group"}
    other = ROWS["score"].round()
    found = local.alternatives(ROWS.assign(other=other), positive_label=["high", "top"], **settings)
    expected = local.alternatives(BINARY.assign(other=other), **settings)
    pd.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas())


@pytest.mark.parametrize(
    "listed, message",
    [
        ("top", r"a list of them, such as \['top'\]"),
        (["high", "Top"], "It holds 'top', which would count as negative"),
        (["best"], "none of positiveLabel"),
        ([], "empty list"),
    ],
)
def test_a_wrong_list_is_refused(listed, message):
    with pytest.raises(FairRankError, match=message):
        audit(positive_label=listed)


def test_a_class_that_is_spelt_two_ways_is_refused():
    frame = ROWS.assign(label=ROWS["label"].mask(ROWS.index < 50, "Top"))
    with pytest.raises(FairRankError, match="also holds 'Top', which would count as negative"):
        audit(frame, positive_label=["top"])


def test_an_absent_class_is_warned_of_and_a_column_of_scores_refused():
    with pytest.warns(FairRankWarning, match="'extreme', which column 'label' never holds"):
        audit(positive_label=["top", "extreme"])
    with pytest.raises(FairRankError, match="over 100 different labels"):
        audit(ROWS.assign(label=ROWS.index), positive_label=[1])
