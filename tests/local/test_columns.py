"""Reading a whole column gives what reading one value at a time gives."""

import datetime as dt
import pickle
import uuid
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import pytest

from spark_fairrank import FairRankError, local
from spark_fairrank.core.rows.coin import CLUSTER_PREFIX, draw, spark_hash
from spark_fairrank.local.columns import combine, numbers
from spark_fairrank.local.frames import frame_of
from spark_fairrank.local.ids import Keys, draws_of, lacks_id
from spark_fairrank.local.values import number, text
from tests import naive

RNG, ROWS = np.random.default_rng(0), 3000
WHOLE = RNG.integers(-(10**4), 10**4, ROWS)
IDS = {
    "int64": pd.Series([*WHOLE[2:], -(2**63), 2**63 - 1]),
    "uint64": pd.Series(np.uint64(2**64 - 1) - np.abs(WHOLE).astype(np.uint64)),
    "nullable": pd.Series([None, *(2**53 + WHOLE[1:]).tolist()], dtype="Int64"),
    "whole floats": pd.Series([np.nan, np.inf, -0.0, 2.0**63, 2.0**62, *WHOLE[5:]]),
    "float32": pd.Series(WHOLE / 10, dtype="float32"),
    "text": pd.Series([None, "", "é😀", *map(str, WHOLE[3:])], dtype="string"),
    "half a surrogate pair": pd.Series(["\ud800", *map(str, WHOLE[1:])], dtype=object),
    "mixed": pd.Series([7, "7", 7.0, Decimal("7.0"), None, uuid.UUID(int=7)] * 500, dtype=object),
    "an enum": pd.Series(
        list(Enum("Id", {f"a{i}": f"b{i}" for i in range(ROWS)}, type=str)), dtype=object
    ),
    "sparse": pd.Series(WHOLE, dtype="Sparse[int]"),
    "categories": pd.Series(WHOLE % 50).astype("category"),
    "times": pd.Series(pd.to_datetime([None, *WHOLE[1:]], unit="h")),
    "dates": pd.Series([dt.date.fromordinal(730_000 + day) for day in WHOLE.tolist()]),
}


@pytest.mark.parametrize("kind", IDS)
def test_ids_of_every_type_are_drawn_and_clustered_by_their_text(kind):
    frame = frame_of(pd.DataFrame({"id": IDS[kind], "part": WHOLE % 2}))
    keys = [
        (text(own, "id"), str(part)) for own, part in zip(IDS[kind].array, WHOLE % 2, strict=True)
    ]
    has_id = np.flatnonzero([None not in key for key in keys])
    assert np.array_equal(np.flatnonzero(~lacks_id(frame, ["id", "part"])), has_id)
    keys, clusters = [keys[row] for row in has_id], Keys(frame, ["id", "part"], "clusterCols")
    found = draws_of(frame, ["id", "part"], "coin", 3, has_id)
    assert found.tolist() == [draw("coin", 3, key) for key in keys]
    hashes = [spark_hash((CLUSTER_PREFIX, *key)) % 2**32 for key in keys]
    assert clusters.cluster_hashes()[has_id].tolist() == hashes
    codes = clusters.codes[has_id].tolist()
    assert len(set(codes)) == len(set(keys)) == len(set(zip(codes, keys, strict=True)))


def test_texts_of_every_length_are_hashed_as_the_xxhash_package_hashes_them():
    lengths = RNG.permutation(np.append(np.arange(105).repeat(300), [1000, 5000]))
    ids = [RNG.bytes(length).hex()[:length] for length in lengths] + ["é" * 20] * 3000
    frame = frame_of(pd.DataFrame({"id": ids}))
    found = draws_of(frame, ["id", "id"], "sample", 0, slice(5, None))
    assert found.tolist() == [draw("sample", 0, [own, own]) for own in ids[5:]]


SPELLINGS = [
    *("1", "+1", "-.5", "1.", "1E+3", "1e-400", "1e999", "0.1000000000000000055511151231257827"),
    *(
        " 7\t",
        "+ 1",
        "+-1",
        "++1",
        "1\n",
        "1 2",
        "1,5",
        "1_0",
        "0x10",
        "1e",
        ".",
        "-",
        "",
        "1d",
        "1f",
    ),
    *("nan", "NaN(1)", "inf", "-Infinity", "TRUE", " false", "\u0663", "3\x00", "9" * 400, None),
]


@pytest.mark.parametrize("dtype", [object, "string", "string[pyarrow]", "category"])
def test_text_is_read_as_the_same_numbers_alone_and_among_other_text(dtype):
    for column in [SPELLINGS, *([own, "2"] for own in SPELLINGS)]:
        expected = np.array(list(map(number, column)))
        expected[np.isinf(expected)] = np.nan
        np.testing.assert_array_equal(
            numbers(pd.Series(column, dtype=dtype)), expected, repr(column)
        )


@pytest.mark.parametrize("sizes", [(), (1,), (3, 1, 4), (2000, 2000, 2000, 3), (70_000, 70_000)])
def test_combinations_are_those_of_the_rows(sizes):
    columns = [(RNG.integers(size, size=500), range(size)) for size in sizes]
    codes, combinations = combine(columns)
    rows = list(zip(*(own.tolist() for own, _ in columns), strict=True)) or [()]
    assert [combinations[code] for code in codes] == rows and len(combinations) == len(set(rows))


@pytest.mark.parametrize("fit", [local.fit_xorder, local.fit_thresholds, local.fit_calibration])
@pytest.mark.parametrize("direction", ["high", "low"])
def test_a_large_table_gets_the_outputs_of_its_small_parts(fit, direction):
    rows = naive.scored_rows(120_000, "ABC", decimals=3)
    rows["score"] *= 1 if direction == "high" else -1
    settings = {"group_cols": ["group"], "id_cols": ["id"], "handle_invalid": "keep"}
    model = fit(rows[:3000], score_direction=direction, **settings)
    rows.loc[:3, "score"], rows.loc[4:6, "group"] = [np.nan, np.inf, -1e300, 1e300], "new"
    parts = [model.transform(rows[start : start + 40_000]) for start in (0, 40_000, 80_000)]
    pd.testing.assert_frame_equal(model.transform(rows), pd.concat(parts), check_exact=True)


def test_no_call_changes_the_table_and_neither_does_a_change_to_its_result():
    rows = naive.scored_rows(600, weighted=True).assign(query=lambda rows: rows["id"] // 10)
    given, groups = rows.copy(deep=True), {"group_cols": ["group"]}
    same_group = {"score_cols": ["score", "weight"], "reference_group": "A"}
    local.audit(rows, **groups, weight_col="weight", query_cols=["query"]).to_json()
    local.alternatives(rows, **groups, **same_group, weight_col="weight")
    for result in (
        local.fit_xorder(rows, **groups, weight_col="weight").transform(rows),
        local.rerank(rows, **groups, query_cols=["query"], id_cols=["id"]),
        local.disparity(
            rows, **groups, outcome_col="score", control_cols=["weight"], reference_group="A"
        ).with_expected(rows),
    ):
        result.iloc[:, list(result).index("score")] = 0.0
        result.loc[:9, list(result)[-1]] = 1
        result.loc[:9, "group"] = "changed"
        pd.testing.assert_frame_equal(rows, given, check_exact=True)


def test_a_result_keeps_its_figures_when_the_table_changes_and_when_it_is_pickled():
    rows = naive.scored_rows(600, weighted=True)
    settings = {"group_cols": ["group"], "weight_col": "weight", "threshold": 0.5}
    expected, result = local.audit(rows, **settings).to_json(), local.audit(rows, **settings)
    rows.loc[:299, ["score", "weight"]] = 1
    assert result.to_json() == pickle.loads(pickle.dumps(result)).to_json() == expected


@pytest.mark.parametrize("kind", ["times", "dates"])
def test_a_date_is_no_score_however_invalid_rows_are_handled(kind):
    rows = naive.scored_rows(ROWS)
    model = local.fit_parity(rows, group_cols=["group"], handle_invalid="null")
    with pytest.raises(FairRankError, match="'score' holds dates or times"):
        model.transform(rows.assign(score=IDS[kind]))


@pytest.mark.parametrize(
    ("ids", "ranks"),
    [
        (["c", "b", "a", "d"], [3, 2, 1, 4]),
        (pd.Categorical(list("cbad"), list("dcba")), [3, 2, 1, 4]),
        (["a", 10, 9, 0], [3, 2, 1, 4]),
    ],
)
def test_tied_rows_are_reranked_by_the_values_of_their_ids(ids, ranks):
    rows = pd.DataFrame({"id": ids, "query": 1, "group": "A", "score": [0.5, 0.5, 0.5, 0.1]})
    ranked = local.rerank(rows, group_cols=["group"], query_cols=["query"], id_cols=["id"])
    assert ranked["fair_rank"].tolist() == ranks
