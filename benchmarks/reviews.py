"""A lender's review: the speed of ``disparity`` and ``alternatives``, and how often they err."""

from functools import partial

from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import GeneralizedLinearRegression, LinearRegression
from pyspark.sql import DataFrame

from benchmarks.data import spark_loans
from benchmarks.measure import medians, show, show_ratio
from benchmarks.tables import GROUPS, Bench
from spark_fairrank import alternatives, audit, disparity
from tests.disparities import simulations

_CONTROLS, _SCORES = ([f"{kind}_{i}" for i in range(10)] for kind in ("control", "score"))
_TRIALS = 2000


def _loans(bench: Bench) -> DataFrame:
    path = bench.folder / f"loans-{bench.rows}"
    if not (path / "_SUCCESS").exists():
        spark_loans(bench.spark, bench.rows).write.parquet(str(path), "overwrite")
    return bench.spark.read.parquet(str(path))


def regression(bench: Bench) -> None:
    """The baselines have their quickest solvers, and give no robust errors."""
    table = _loans(bench).selectExpr("*", "CAST(price > 9 AS DOUBLE) AS denied")
    dummies = [f"group_{i}" for i in (1, 2, 3)]
    coded = (f"CAST(group = 'group-{name[-1]}' AS DOUBLE) AS {name}" for name in dummies)
    assembler = VectorAssembler(inputCols=[*dummies, *_CONTROLS], outputCol="features")
    features = assembler.transform(table.selectExpr("price", "denied", *_CONTROLS, *coded))
    review = partial(disparity, table, groupCols=GROUPS, controlCols=_CONTROLS)
    for baseline, outcome, most in (
        (LinearRegression(labelCol="price", solver="normal"), {"outcomeCol": "price"}, 0.75),
        (
            GeneralizedLinearRegression(labelCol="denied", family="binomial"),
            {"decisionCol": "denied"},
            0.5,
        ),
    ):
        jobs = {"baseline": partial(baseline.fit, features), "ours": partial(review, **outcome)}
        times = medians(jobs, bench.repeats)
        title = f"disparity / {type(baseline).__name__}, 10 controls"
        show_ratio(title, times["ours"], times["baseline"], most=most)


def candidates(bench: Bench) -> None:
    table = _loans(bench)
    search = partial(alternatives, table, scoreCols=_SCORES, groupCols=GROUPS)
    jobs = {
        "audit": partial(audit, table, scoreCol=_SCORES[0], groupCols=GROUPS),
        "one rate": partial(search, selectionRates=[0.6]),
        "two rates": partial(search, selectionRates=[0.6, 0.7]),
    }
    times = medians(jobs, bench.repeats)
    for name in list(jobs)[1:]:
        show_ratio(
            f"alternatives / audit, 10 candidates, {name}", times[name], times["audit"], most=3
        )


def review_errors() -> None:
    for title, simulate in {
        "15 rows, normal outcomes": simulations.small_group,
        "15 rows, 50% selected": partial(simulations.small_group, rate=0.5),
        "15 rows, 90% selected": partial(simulations.small_group, rate=0.9),
        "100 categories of two rows": simulations.small_categories,
        "15 rows, a long tail": partial(simulations.long_tail, rows=15),
        "50 rows, a long tail": partial(simulations.long_tail, rows=50),
        "200 rows, a long tail": partial(simulations.long_tail, rows=200),
        "40 clusters, each in one group": simulations.clustered,
        "40 clusters that hold both groups, decisions": partial(
            simulations.clustered, decision=True, nested=False
        ),
        "probabilities, the group matters": partial(
            simulations.with_probabilities, by_group=0.25, by_place=0
        ),
        "probabilities, the place matters": partial(
            simulations.with_probabilities, by_group=0, by_place=0.35
        ),
        "probabilities, both matter": partial(
            simulations.with_probabilities, by_group=0.15, by_place=0.2
        ),
    }.items():
        covered = simulate(_TRIALS)
        detail = ", ".join(f"{name} {share:.3f}" for name, share in covered.items())
        target = {} if "long tail" in title else {"least": 0.93}
        show(f"least coverage, {title}", min(covered.values()), detail, **target)
    for groups in (2, 8):
        for lag in (0.0, 0.3):
            called = simulations.false_calls(_TRIALS // 4, groups, lag=lag)
            show(f"noise called fairer, {groups} groups, {lag:g} behind", called, most=0.05)
        found, gain = simulations.true_gain(60, groups)
        show(f"a true gain found, {groups} groups", found, f"gain {gain:.4f}", least=0.9)
