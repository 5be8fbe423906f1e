import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_fairrank import FairRankError, local
from spark_fairrank.core import model_file
from spark_fairrank.core.limits import MAX_MODEL_BYTES
from tests import naive

FRAME = naive.scored_rows(200, decimals=2)
COMMON = {"group_cols": ["group"], "id_cols": ["id"]}
MODELS = [
    local.fit_xorder(FRAME, solver="hull", max_knots=6, **COMMON),
    local.fit_thresholds(FRAME, **COMMON),
]
TEXTS = [model_file.dumps(model._fitted) for model in MODELS]


@pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")
@settings(max_examples=20)
@given(
    st.integers(0, 10**6),
    st.sampled_from([local.fit_xorder, local.fit_thresholds]),
    st.sampled_from(["high", "low"]),
)
def test_a_model_round_trips_exactly(seed, fit, direction):
    frame = naive.scored_rows(300, seed=seed, weighted=True)
    model = fit(frame, weight_col="weight", score_direction=direction, seed=2**62 + seed, **COMMON)
    text = model_file.dumps(model._fitted)
    loaded = local.loads(text)
    assert model_file.dumps(loaded._fitted) == text
    assert loaded.transform(frame).equals(model.transform(frame))
    assert (loaded.summary, loaded.settings) == (model.summary, model.settings)


@given(st.sampled_from(TEXTS), st.data())
def test_a_file_cut_short_is_refused(text, data):
    with pytest.raises(FairRankError, match="cut short"):
        local.loads(text[: data.draw(st.integers(0, len(text) - 2))])


JUNK = [
    None,
    True,
    -1,
    0.123,
    1e308,
    10**400,
    float("nan"),
    "",
    "x",
    [],
    [[]],
    [None],
    {},
    {"a": 1},
]


@settings(max_examples=400)
@given(st.sampled_from(TEXTS), st.data())
def test_any_edit_gives_our_error_and_nothing_else(text, data):
    parent = document = json.loads(text)
    while True:
        key = data.draw(
            st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
        )
        if not (
            isinstance(parent[key], dict | list) and parent[key] and data.draw(st.integers(0, 3))
        ):
            break
        parent = parent[key]
    junk = data.draw(st.sampled_from([item for item in JUNK if item != parent[key]]))
    if data.draw(st.booleans()):
        parent[key] = junk
    else:
        del parent[key]
    with pytest.raises(FairRankError):
        local.loads(json.dumps(document))


@given(st.binary(max_size=50))
def test_other_bytes_are_refused(data):
    with pytest.raises(FairRankError):
        local.loads(data)


def edited(text, change):
    document = json.loads(text)
    change(document)
    return json.dumps(document)


def test_errors_name_the_cause():
    def reverse_knots(document):
        for rule in document["rules"]:
            rule["fair_scores"].reverse()

    for text, message in (
        (edited(TEXTS[0], reverse_knots), "out of order"),
        (edited(TEXTS[1], lambda d: d.update(format_version=2)), "Upgrade"),
        (edited(TEXTS[1], lambda d: d["parameters"].update(seed=1)), "checksum"),
        ('{"a": 1}', "not a spark-fairrank model"),
        ("[" * 100_000, "not a whole JSON"),
    ):
        with pytest.raises(FairRankError, match=message):
            local.loads(text)
    with pytest.raises(FairRankError, match="'thresholds', not 'xorder'"):
        model_file.loads(TEXTS[1], "m.json", "xorder")


def test_reformatting_is_no_edit():
    text = json.dumps(json.loads(TEXTS[1]), indent=4, sort_keys=True).replace("1.0,", "1,")
    assert local.loads(text.replace("\n", "\r\n").encode("utf-8-sig")).summary == MODELS[1].summary


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(1000 * MAX_MODEL_BYTES)
    with pytest.raises(FairRankError, match="limit of 64 MB"):
        local.load(tmp_path / "huge.json")


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    MODELS[0].to_json(tmp_path / "model.json")

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(FairRankError, match="No space"):
        MODELS[1].to_json(tmp_path / "model.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == [TEXTS[0]]
