"""The pandas engine, the native engine, SQL text and ``local`` give one answer."""

import os
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from chispa import assert_df_equality
from pyspark.sql import functions

import spark_fairrank
from benchmarks.plans import takes_slow_path, under_udfs
from spark_fairrank import FairThresholds, ScoreParityModel, XOrder, XOrderModel, local
from spark_fairrank.core.rows.coin import spark_hash
from spark_fairrank.dialects.spark import sql
from spark_fairrank.spark.columns import with_steps
from tests import naive
from tests.knot_shapes import SHAPES, drawn, maps_and_probes
from tests.marks import slow_on_every_stack
from tests.vectors import COINS, TEXTS

pytestmark = pytest.mark.filterwarnings("ignore::spark_fairrank.FairRankWarning")


@pytest.fixture
def stored(spark, tmp_path):
    def store(frame):
        frame.to_parquet(tmp_path / "rows.parquet")
        return spark.read.parquet(str(tmp_path / "rows.parquet"))

    return store


def every_way(spark, model, frame):
    frame.createOrReplaceTempView("scores")
    yield model.copy().setEngine("pandas").transform(frame.repartition(3))
    yield model.copy().setEngine("native").transform(frame.orderBy(functions.rand(1)))
    yield spark.sql(model.to_sql())
    yield spark.sql(model.to_sql("scores", frame.schema))


@pytest.mark.parametrize("fit", [local.fit_xorder, local.fit_thresholds])
@pytest.mark.parametrize(
    "groups, direction",
    [
        (["x' OR 1=1 --", "\\${é}"], "high"),
        ([*range(-3, 6), 2**53 + 1], "low"),
        ([f"g{i}" for i in range(9)], "high"),
    ],
    ids=["hostile names", "integers", "many names"],
)
def test_one_model_file_gives_one_output(spark, stored, tmp_path, fit, groups, direction):
    rows = naive.scored_rows(1500, groups).infer_objects()
    rows["score"] *= 1 if direction == "high" else -1
    model = fit(
        rows,
        group_cols=["group"],
        id_cols=["id"],
        score_direction=direction,
        handle_invalid="keep",
        seed=-7,
    )
    model.to_json(tmp_path / "model.json")
    rows.loc[:9, "group"] = 99 if direction == "low" else "unseen"
    rows.loc[5:14, "score"] = np.nan
    model.transform(rows).to_parquet(tmp_path / "expected.parquet")
    expected = spark.read.parquet(str(tmp_path / "expected.parquet"))
    for result in every_way(spark, spark_fairrank.load(tmp_path / "model.json"), stored(rows)):
        assert_df_equality(result, expected, ignore_row_order=True, ignore_nullable=True)


@pytest.mark.parametrize(
    "shape, groups, same_knots",
    [*((s, 3, False) for s in SHAPES), ("near 0", 100, True), ("near 0", 100, False)],
)
@slow_on_every_stack
def test_awkward_knots(spark, stored, shape, groups, same_knots):
    maps, probes = maps_and_probes(shape, groups, same_knots)
    fitted = local.fit_xorder(naive.scored_rows(), group_cols=["group"], solver="hull")._fitted
    records = {(str(i),): replace(fitted.groups["A",], rule=i) for i in range(groups)}
    fitted = replace(fitted, groups=records, rules=tuple(maps))
    rows = pd.concat(
        pd.DataFrame({"score": probes, "group": group}) for group in (0, 1, groups - 1)
    )
    expected = local.Model(fitted).transform(rows)["fair_score"].tolist()
    frame = stored(rows.reset_index(drop=True))
    for engine in ("native", "pandas"):
        result = XOrderModel._of(fitted).setEngine(engine).transform(frame)
        assert [row["fair_score"] for row in result.collect()] == expected


@pytest.mark.parametrize("count", [1, 60, 300])
def test_a_hash_that_is_not_in_the_table_has_no_value(spark, count):
    """A null hashes to 42, which must not pass for the value in an empty slot."""
    values, steps = {spark_hash([f"g{i}"]): i for i in range(count)}, sql.Steps()
    found = sql.value_by_hash(steps, "xxhash64(IF(id < 0, NULL, 'g' || id))", values, "NULL")
    rows = with_steps(spark.range(-1, 2000, 1, 1), steps).selectExpr(found).collect()
    assert [row[0] for row in rows] == [None, *range(count), *[None] * (2000 - count)]


@pytest.mark.parametrize("ansi", [True, False])
def test_canonical_text_and_the_coin_match_the_vectors(spark, ansi):
    row = [value.item() if isinstance(value, np.generic) else value for value, _, _ in TEXTS]
    frame = spark.createDataFrame(
        [row], ", ".join(f"c{i} {kind}" for i, (_, kind, _) in enumerate(TEXTS))
    )
    changed = {"spark.sql.ansi.enabled": ansi, "spark.sql.session.timeZone": "Asia/Tokyo"}
    earlier = {name: spark.conf.get(name) for name in changed}
    for name, value in changed.items():
        spark.conf.set(name, value)
    try:
        typed = [sql.Input(field.name, field.dataType) for field in frame.schema]
        untyped = [
            sql.Input(c.sql) if "timestamp" not in c.type.simpleString() else c for c in typed
        ]
        for columns in (typed, untyped):
            assert list(frame.selectExpr(*map(sql.canonical_text, columns)).first()) == [
                t for _, _, t in TEXTS
            ]
            assert list(frame.selectExpr(*map(sql.has_text, columns)).first()) == [
                t is not None for _, _, t in TEXTS
            ]
        coins = [
            sql.draw("coin", seed, [sql.Input(sql.string(i)) for i in ids])
            for seed, ids, _ in COINS
        ]
        assert list(frame.selectExpr(*coins).first()) == [coin for _, _, coin in COINS]
    finally:
        for name, value in earlier.items():
            spark.conf.set(name, value)


def test_a_collation_changes_nothing(spark, stored):
    if spark.version < "4":
        pytest.skip("collations came with Spark 4")
    rows = naive.scored_rows(600, "aA").assign(id=lambda f: "Id" + f["id"].astype(str))
    frame = stored(rows).selectExpr(
        "id COLLATE UTF8_LCASE AS id", "score", "label", "group COLLATE UTF8_LCASE AS group"
    )
    model = FairThresholds(groupCols=["group"], idCols=["id"], accept="lookalike_groups").fit(frame)
    given = {"group_cols": ["group"], "id_cols": ["id"], "accept": "lookalike_groups"}
    expected = local.fit_thresholds(rows, **given).transform(rows)
    for result in every_way(spark, model, frame):
        assert {row["id"]: row["fair_decision"] for row in result.collect()} == dict(
            zip(rows["id"], expected["fair_decision"], strict=True)
        )


@pytest.fixture(scope="module")
def models(spark):
    frame = spark.createDataFrame(naive.scored_rows(900, "ABC"))
    return XOrder(groupCols=["group"]).fit(frame), FairThresholds(
        groupCols=["group"], idCols=["id"]
    ).fit(frame)


def through(models, frame, engine):
    for model in models:
        frame = model.copy().setEngine(engine).transform(frame)
    return frame


@pytest.fixture
def by_region(tmp_path):
    rows = naive.scored_rows(400, ["North", "South"])
    model = local.fit_thresholds(rows, group_cols=["group"], id_cols=["id"])
    model.to_json(tmp_path / "model.json")
    return rows, spark_fairrank.load(tmp_path / "model.json"), model.transform(rows)


def test_a_filter_on_an_output_waits_for_a_join(spark, stored, by_region):
    rows, model, expected = by_region
    dropped = [rows.head(1).assign(id=-1, group="Mars"), rows.head(1).assign(id=-2, score=np.nan)]
    frame = stored(pd.concat([rows, *dropped], ignore_index=True))
    joined = frame.join(spark.range(0, 10**4), "id")
    # Straight on the join: a sort or a shuffle in between may hold the filter back.
    direct = [model.copy().setEngine(engine).transform(joined) for engine in ("pandas", "native")]
    for result in (*direct, *every_way(spark, model, joined)):
        assert result.where("fair_decision = 1").count() == expected["fair_decision"].sum()
    # A filter on an input still goes first, and so can skip files.
    for result in every_way(spark, model, frame):
        assert len(result.where("id >= 0").collect()) == len(rows)


def test_a_default_collation_and_fixed_width_groups(spark, stored, by_region):
    if spark.version < "4.1":
        pytest.skip("both came with Spark 4")
    rows, model, expected = by_region
    selected = set(expected["id"][expected["fair_decision"] == 1])
    frame = stored(rows)
    frame.write.saveAsTable("regions", mode="overwrite")
    for schema in (None, frame.schema):
        query = model.to_sql("regions", schema)
        spark.sql(f"CREATE OR REPLACE VIEW decided DEFAULT COLLATION UTF8_LCASE AS {query}")
        assert {row.id for row in spark.table("decided").collect() if row.fair_decision} == selected
    spark.conf.set("spark.sql.preserveCharVarcharTypeInfo", "true")
    try:
        fixed = frame.withColumn("group", frame["group"].cast("char(5)"))
        fixed = fixed.withColumn("id", frame["id"].cast("varchar(9)"))
        assert dict(fixed.dtypes)["group"] == "char(5)"
        refitted = FairThresholds(groupCols=["group"], idCols=["id"]).fit(fixed)
        for result in every_way(spark, refitted, fixed):
            assert {int(row.id) for row in result.collect() if row.fair_decision} == selected
    finally:
        spark.conf.unset("spark.sql.preserveCharVarcharTypeInfo")


def test_numbers_as_keys_under_a_default_collation(spark, stored):
    if spark.version < "4.1":
        pytest.skip("it came with Spark 4")
    rows = naive.scored_rows(200, [0.5, 2.0]).assign(id=lambda rows: rows["id"] / 4)
    stored(rows).write.saveAsTable("numbered", mode="overwrite")
    for fit in (local.fit_thresholds, local.fit_xorder):
        model = fit(rows, group_cols=["group"], id_cols=["id"])
        for schema in (None, spark.table("numbered").schema):
            query = model.to_sql("numbered", schema)
            spark.sql(f"CREATE OR REPLACE VIEW decided DEFAULT COLLATION UTF8_LCASE AS {query}")
            found = spark.table("decided").orderBy("id").toPandas()
            assert found.to_dict("list") == model.transform(rows).to_dict("list")


def test_only_the_columns_that_are_used_are_read(spark, stored, models):
    frame = stored(naive.scored_rows(50, "ABC").assign(note="long", month=1))
    for model, output in zip(models, ("fair_score", "fair_decision"), strict=True):
        for result in every_way(spark, model, frame):
            plan = result.where("month = 1").select("id", output)._jdf.queryExecution()
            [read] = re.findall("ReadSchema: struct<(.*)>", plan.executedPlan().toString())
            assert re.findall(r"(\w+):", read) == ["id", "score", "group", "month"]


def test_a_query_takes_odd_names_odd_types_and_a_stream(spark, stored, models, tmp_path):
    frame = stored(naive.scored_rows(50, "ABC"))
    model, expected = models[0].copy().setScoreCol("a\nb"), models[0].transform(frame)
    stream = spark.readStream.schema(frame.schema).parquet(str(tmp_path))
    odd = stream.selectExpr("*", "map(1, 2) AS m", "rand() AS r").withColumnRenamed("score", "a\nb")
    odd.createOrReplaceTempView("arriving")
    writer = spark.sql(model.to_sql("arriving")).writeStream.format("memory").queryName("queried")
    assert writer.trigger(availableNow=True).start().awaitTermination(120)
    found = (each.select("id", "fair_score") for each in (spark.table("queried"), expected))
    assert_df_equality(*found, ignore_row_order=True, ignore_nullable=True)


@pytest.mark.parametrize("engine", ["pandas", "native"])
def test_a_transform_runs_no_job_and_plans_no_shuffle(spark, stored, models, engine):
    frame = stored(naive.scored_rows(50, "ABC"))
    spark.sparkContext.setJobGroup(engine, "")
    result = through(models, frame, engine)
    spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
    assert not spark.sparkContext.statusTracker().getJobIdsForGroup(engine)
    plan = (
        result.where("fair_decision = 1 AND fair_score > 0.1")
        ._jdf.queryExecution()
        .executedPlan()
        .toString()
    )
    assert "Exchange" not in plan
    assert ("ArrowEvalPython" in plan) == (engine == "pandas")
    if engine == "native":
        operators = [line for line in plan.splitlines() if "Project [" in line or "Filter " in line]
        assert operators and all("*(1)" in line for line in operators)


@pytest.mark.parametrize("engine", ["pandas", "native"])
def test_a_stream_gets_what_a_batch_gets(spark, stored, models, engine, tmp_path):
    frame = stored(naive.scored_rows(200, "ABC", seed=1))
    stream = spark.readStream.schema(frame.schema).parquet(str(tmp_path))
    writer = (
        through(models, stream, engine).writeStream.format("memory").queryName(f"fair_{engine}")
    )
    assert writer.trigger(availableNow=True).start().awaitTermination(120)
    expected = through(models, frame, "native")
    assert_df_equality(
        spark.table(f"fair_{engine}"), expected, ignore_row_order=True, ignore_nullable=True
    )


def plan_of(frame):
    return frame._jdf.queryExecution().optimizedPlan().toString()


def test_the_plan_of_a_chain_grows_in_step(spark, stored, models):
    rows = stored(naive.scored_rows(50, "ABC"))
    frame, queried, sizes = rows, rows, []
    for link in range(4):
        model = models[0].copy().setParams(engine="native", outputCol=f"s{link}")
        model.setScoreCol(f"s{link - 1}" if link else "score")
        queried.createOrReplaceTempView(f"link_{link}")
        frame, queried = model.transform(frame), spark.sql(model.to_sql(f"link_{link}"))
        uses = [
            each.where(f"s{link} > 0.5").orderBy(f"s{link}").join(keys, f"s{link}")
            for keys in [spark.range(9).selectExpr(f"id / 9 AS s{link}")]
            for each in (frame, queried)
        ]
        sizes.append([len(plan_of(use)) for use in uses])
    steps = np.diff(sizes, axis=0)
    assert (steps[2] < 1.2 * steps[1]).all() and (steps[2] < 2 * np.array(sizes[0])).all()


def test_models_side_by_side_share_one_trip_to_python(stored, models):
    lenient = [model.copy().setHandleInvalid("null") for model in models]
    result = through(lenient, stored(naive.scored_rows(50, "ABC")), "pandas")
    assert plan_of(result).count("ArrowEvalPython") == 1


def test_the_pandas_engine_stays_off_the_slow_path(spark, stored, models):
    if spark.version < "4.2":
        pytest.skip("the path came with Spark 4.2")
    frame = stored(naive.scored_rows(50, "ABC"))
    on_the_scan = functions.pandas_udf(lambda scores: scores, "double")(frame["score"] * 2)
    assert takes_slow_path(frame.withColumn("same", on_the_scan))
    computed = frame.withColumn("score", frame["score"] / 2)
    lenient = [model.copy().setHandleInvalid("keep") for model in models]
    results = [
        *(through([model], frame, "pandas") for model in (*models, *lenient)),
        through(models, frame, "pandas"),
        through(models[::-1], frame, "pandas").select("fair_score"),
        through(models, computed, "pandas").select("id", "fair_decision"),
        filtered := through(models, frame, "pandas").where("fair_decision = 1 AND label = 1"),
    ]
    for result in results:
        assert under_udfs(result) == ["Project"]
    assert "EqualTo(label,1)" in filtered._jdf.queryExecution().executedPlan().toString()


@pytest.mark.parametrize("direction", ["high", "low"])
def test_knots_on_a_grid_need_three_reads_and_give_the_same_bits(spark, stored, direction):
    sign, rows = 1 if direction == "high" else -1, drawn("near 0", 100_000)
    rows["label"] = rows["label"] if sign > 0 else 1 - rows["label"]
    model = local.fit_parity(rows, group_cols=["group"], score_direction=direction)
    knots = model._fitted.rules[0].scores
    near = [knots, np.nextafter(knots, -1), np.nextafter(knots, 2), [-3, -0.0, 7, np.nan, np.inf]]
    probes = pd.DataFrame({"score": np.tile(np.concatenate(near), 4)})
    probes = probes.assign(id=probes.index, group=np.repeat([*"ABCZ"], len(probes) // 4))
    stage = ScoreParityModel._of(model._fitted).setHandleInvalid("keep")
    expected, frame = stage._without_spark().transform(probes)["fair_score"], stored(probes)
    for result in every_way(spark, stage, frame):
        found = result.toPandas().sort_values("id")["fair_score"]
        assert np.array_equal(found, expected, equal_nan=True)
    # The fourth is the group's own.
    assert stage.to_sql().count("get(") == 4


def test_long_arrays_are_packed_and_never_copied_into_local_rows(spark, stored, models):
    rows = naive.scored_rows(50, "ABC")
    assert "UnsafeArrayData" in plan_of(through(models[:1], stored(rows), "native"))
    stage = models[0].copy().setEngine("native")
    result = stage.transform(spark.sql("VALUES (0.5D, 'A') AS rows (score, `group`)"))
    rule = spark._jvm.org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation
    early = rule.apply(result._jdf.queryExecution().analyzed()).collectLeaves().head()
    assert "_fairrank" not in early.toString()
    expected = stage.transform_row({"score": 0.5, "group": "A"})
    assert result.first()["fair_score"] == expected["fair_score"]


def test_a_model_needs_one_broadcast_file(spark, stored, models):
    frame, folder = stored(naive.scored_rows(50, "ABC")), spark.sparkContext._temp_dir
    through(models, frame, "pandas")
    files = os.listdir(folder)
    for _ in range(5):
        through(models, frame, "pandas")
    assert set(os.listdir(folder)) <= set(files)


def test_sql_over_local_rows_is_not_run_by_the_planner(spark, models):
    """There its arrays would be parsed again for every row."""
    spark.sql("VALUES (0.5D, 'A') AS rows (score, `group`)").createTempView("few")
    plan = plan_of(spark.sql(models[0].to_sql("few")))
    assert "LocalRelation" in plan.splitlines()[-1] and "split(" not in plan
    assert "fair_score" not in plan.splitlines()[-1]
    assert "xxhash64(" in plan and "_fairrank_piece" in plan
