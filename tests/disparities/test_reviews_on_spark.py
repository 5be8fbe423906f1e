"""Spark and the command line give what ``local`` gives."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark.sql import functions

import spark_fairrank
from spark_fairrank import FairRankError, local
from spark_fairrank.cli.main import main
from spark_fairrank.core.declarations import camel_case
from spark_fairrank.spark import alternatives as searching
from spark_fairrank.spark import disparity as comparing
from spark_fairrank.spark import disparity_sums
from tests.disparities import twins
from tests.disparities.twins import CONTROLS, PROBABILITIES, SCORES, assert_alike, codes
from tests.marks import slow_on_every_stack
from tests.released.test_release_0_1 import assert_holds

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")

LOANS = twins.loans(2500)
_SOME = LOANS.index % 23
HOLED = LOANS.assign(
    group=LOANS["group"].mask(_SOME == 0, None).mask(_SOME == 1, "Declined"),
    price=LOANS["price"].mask(_SOME == 2),
    approved=LOANS["approved"].mask(_SOME == 3, 9),
    p_b=LOANS["p_b"].mask(_SOME == 4).mask(_SOME == 5, 40.0).mask(_SOME == 6, 0.0),
    s2=LOANS["s2"].mask(_SOME == 7, np.inf),
    label=LOANS["label"].mask(_SOME == 8),
    ltv=LOANS["ltv"].mask(_SOME == 9, np.inf),
    stamp=pd.to_datetime(LOANS["time"] * 7 % 10**7, unit="s"),
    day=pd.to_datetime(LOANS["time"] % 999, unit="D").dt.date,
    later=LOANS["time"] + 3000 * LOANS["s0"],
    flat=0.1,
    id="L" + LOANS.index.astype(str),
)
KNOWN = {"group_cols": ["group"], "unknown_groups": ["Declined"], "handle_invalid": "null"}
GUESSED = {"group_probability_cols": PROBABILITIES, "handle_invalid": "null"}
WEIGHTED = {"weight_col": "weight", "count_col": "count"}
DISPARITIES = [
    KNOWN | {"outcome_col": "price", "control_cols": [*CONTROLS, "stamp", "day", "flat"]},
    KNOWN
    | WEIGHTED
    | {
        "decision_col": "approved",
        "control_cols": CONTROLS,
        "cluster_cols": ["person"],
        "group_cols": ["group", "insured"],
    },
    GUESSED
    | WEIGHTED
    | {"score_col": "s2", "threshold": 0.1, "score_direction": "low", "control_cols": CONTROLS},
]


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    path = tmp_path_factory.mktemp("loans") / "loans.parquet"
    HOLED.to_parquet(path, coerce_timestamps="us")
    return spark.read.parquet(str(path))


@pytest.fixture
def counted(spark, table):
    """The table in five partitions, with a count of the rows that have been read from it."""
    reads = spark.sparkContext.accumulator(0)

    def count(batches):
        for batch in batches:
            reads.add(batch.num_rows)
            yield batch

    return table.repartition(5).mapInArrow(count, table.schema), reads


def on_spark(name, frame, **settings):
    return getattr(spark_fairrank, name)(frame, **{camel_case(k): v for k, v in settings.items()})


def assert_as_in_local(name, frame, settings, tolerance=1e-7):
    found, expected = on_spark(name, frame, **settings), getattr(local, name)(HOLED, **settings)
    assert_alike(found.to_dict(), expected.to_dict(), tolerance)


@pytest.mark.parametrize("settings", DISPARITIES)
@slow_on_every_stack
def test_few_controls_need_no_python(table, settings, monkeypatch):
    monkeypatch.setattr(type(table), "mapInArrow", None)
    assert_as_in_local("disparity", table, settings)


@pytest.mark.parametrize(
    "settings, in_sql", [(DISPARITIES[1], False), (DISPARITIES[2], False), (DISPARITIES[2], True)]
)
@slow_on_every_stack
def test_any_partitions_are_read_twice(counted, settings, in_sql, monkeypatch):
    frame, reads = counted
    monkeypatch.setattr(comparing, "_FEW_NUMBERS", 24 * in_sql)
    assert_as_in_local("disparity", frame, settings, 1e-6)
    # Weighted or clustered decisions are also counted as an audit counts them.
    assert reads.value == (3 if settings is DISPARITIES[1] else 2) * len(HOLED)


def test_what_the_first_pass_cannot_hold_is_read_again(counted, monkeypatch):
    frame, reads = counted
    assert_as_in_local(
        "disparity", frame, KNOWN | {"outcome_col": "price", "control_cols": ["time", "later"]}
    )
    monkeypatch.setattr(disparity_sums, "_MOST_SUMS", 200)
    assert_as_in_local(
        "disparity", frame, KNOWN | {"outcome_col": "price", "control_cols": ["branch"]}
    )
    assert reads.value == 6 * len(HOLED)


@pytest.mark.parametrize(
    "settings",
    [
        KNOWN | {"selection_rates": [0.3, 0.62], "adverse": True},
        GUESSED
        | WEIGHTED
        | {
            "cluster_cols": ["person"],
            "score_direction": "low",
            "selection_rates": np.arange(1, 8) / 8,
        },
        GUESSED | {"label_col": None},
    ],
)
def test_alternatives(table, settings):
    assert_as_in_local("alternatives", table.repartition(3), settings | {"score_cols": SCORES})


@pytest.mark.parametrize("more", [{}, WEIGHTED])
def test_a_large_table_needs_only_a_sample_on_the_driver(spark, tmp_path, monkeypatch, more):
    rows = twins.loans(200_000).sort_values("s0")[[*SCORES, "group", "label", "weight", "count"]]
    rows.to_parquet(tmp_path / "sorted.parquet")
    monkeypatch.setattr(searching, "WHOLE_SCORES", 1000)
    monkeypatch.setattr(searching, "SAMPLED_SCORES", 200_000)
    settings = {
        "score_cols": SCORES,
        "group_cols": ["group"],
        "selection_rates": [0.0001, 0.3, 0.7],
        **more,
    }
    result = on_spark(
        "alternatives", spark.read.parquet(str(tmp_path / "sorted.parquet")), **settings
    )
    found, exact = result.to_pandas(), local.alternatives(rows, **settings).to_pandas()
    assert "auc_from_sample" in codes(result)
    assert (abs(found["auc"] - exact["auc"]) < 1.5 * (found["auc_high"] - found["auc"])).all()
    found, exact = found[found["selection_rate"] > 0.1], exact[exact["selection_rate"] > 0.1]
    assert found["threshold"].to_numpy() == pytest.approx(exact["threshold"], abs=0.003)
    for name in ("loss", "loss_change", "reference_ratio", "ratio_change"):
        assert (
            abs(found[name] - exact[name]) <= (exact[f"{name}_high"] - exact[name]) / 4
        ).all(), name


def test_refusals(table):
    percent = table.withColumns(
        {name: functions.col(name) * 100 for name in PROBABILITIES.values()}
    )
    for name, frame, settings, message in (
        (
            "disparity",
            table,
            KNOWN | {"outcome_col": "price", "control_cols": ["id"]},
            "'id' makes the most",
        ),
        (
            "disparity",
            table.repartition(2),
            KNOWN | {"outcome_col": "price", "control_cols": ["id"]},
            "'id' makes the most",
        ),
        ("disparity", percent, GUESSED | {"outcome_col": "price"}, "divide them by 100"),
        (
            "disparity",
            table.where("false"),
            KNOWN | {"outcome_col": "price", "control_cols": CONTROLS},
            "has no rows",
        ),
        (
            "disparity",
            table,
            {"group_cols": "group", "outcome_col": "price"},
            "109 rows with a null, NaN",
        ),
        (
            "alternatives",
            table,
            {"group_cols": "group", "score_cols": SCORES},
            "109 rows with .* in column 's2'",
        ),
        (
            "alternatives",
            table,
            KNOWN | {"group_cols": "id", "score_cols": SCORES},
            "more than 1,000 groups",
        ),
        ("alternatives", table.where("false"), GUESSED | {"score_cols": SCORES}, "has no rows"),
    ):
        with pytest.raises(FairRankError, match=message):
            on_spark(name, frame, **settings)


@slow_on_every_stack
def test_the_commands_on_a_csv_file(spark, tmp_path, capsys):
    rows = LOANS.assign(
        day=HOLED["day"], code=LOANS["person"] % 4, zip="0" + (LOANS["person"] % 5).astype(str)
    )
    rows = rows.assign(group=rows["group"].replace("b", "=b"))
    rows.to_csv(tmp_path / "loans.csv", index=False, sep=";", decimal=",", na_rep="NA")
    files = {kind: tmp_path / f"out.{kind}" for kind in ("json", "csv", "html")}
    flags = [
        "--input",
        str(tmp_path / "loans.csv"),
        *(p for k, f in files.items() for p in (f"--{k}", str(f))),
    ]
    controls = [*CONTROLS, "day", "code", "zip"]
    compare = [
        "disparity",
        *flags,
        "--outcome-col",
        "price",
        "--group-cols",
        "group",
        "--control-cols",
        ",".join(controls),
    ]
    assert main([*compare, "--category-cols", "code", "--fail-above", "adjusted_gap=0.1"]) == 3
    expected = local.disparity(
        rows.astype({"code": str}), outcome_col="price", group_cols="group", control_cols=controls
    )
    found = json.loads(files["json"].read_text())
    assert_alike(found["groups"], expected.to_dict()["groups"])
    assert found["gate"]["verdict"] == "fail" and "'=b" in files["csv"].read_text()
    assert "Gate: fail" in files["html"].read_text(encoding="utf-8")

    (tmp_path / "search.yaml").write_text("selection_rates: [0.4, 0.6]\ngroup_cols: [group]\n")
    search = [
        "alternatives",
        *flags,
        "--score-cols",
        "s0,s2",
        "--config",
        str(tmp_path / "search.yaml"),
    ]
    pairs = [
        "--group-probability-cols",
        "a=p_a,B, x=p_b",
        "--group-probability-cols",
        "C, y=p_c,d=p_d",
    ]
    assert main([*search, *pairs, "--no-labels"]) == 0
    groups = dict(zip(["a", "B, x", "C, y", "d"], PROBABILITIES.values(), strict=True))
    expected = local.alternatives(
        rows,
        score_cols=["s0", "s2"],
        group_probability_cols=groups,
        selection_rates=[0.4, 0.6],
        label_col=None,
    )
    assert_alike(json.loads(files["json"].read_text()), expected.to_dict())

    capsys.readouterr()
    rows.astype({"ltv": object}).replace({"ltv": {rows["ltv"][5]: "high"}}).to_csv(
        tmp_path / "loans.csv", index=False
    )
    assert main(compare) == 2
    assert "The control 'ltv' holds numbers, and also 'high'" in capsys.readouterr().err
    for name, spelling in (("income", "{:,.2f}"), ("day", "{:%d %b %Y}")):
        spelt = rows[name].map(spelling.format, na_action="ignore")
        rows.assign(**{name: spelt}).to_csv(tmp_path / "loans.csv", index=False)
        assert main(compare) == 2
        assert f"The control {name!r} holds values such as" in capsys.readouterr().err


def test_a_duration_is_read_as_its_seconds(spark):
    seconds = LOANS[["group"]].assign(wait=LOANS["price"].round(3), age=LOANS["time"] % 999 * 60.0)
    seconds.loc[:9, "age"] = np.nan
    durations = seconds.assign(**{n: pd.to_timedelta(seconds[n], "s") for n in ("wait", "age")})
    given = {"outcome_col": "wait", "group_cols": ["group"], "control_cols": ["age"]}
    expected = local.disparity(seconds, **given).figures

    frame = spark.createDataFrame(seconds).selectExpr(
        "group",
        "wait * INTERVAL '1' SECOND AS wait",
        "nanvl(age, NULL) * INTERVAL '1' SECOND AS age",
        "CAST(nanvl(age, NULL) AS INT) * INTERVAL '1' MONTH AS months",
    )
    on_spark = {camel_case(name): value for name, value in given.items()}
    for found in (
        local.disparity(durations, **given),
        local.disparity(durations.astype(object), **given),
        local.disparity(pa.Table.from_pandas(durations), **given),
        spark_fairrank.disparity(frame, **on_spark),
        spark_fairrank.disparity(frame, **on_spark | {"controlCols": ["months"]}),
    ):
        assert_holds(found.figures, expected)
    with pytest.raises(FairRankError, match=r"'wait' holds durations.*total_seconds"):
        local.audit(durations, score_col="wait", label_col=None, group_cols=["group"])
