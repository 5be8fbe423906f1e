"""A lender's review: the speed of ``disparity`` and ``alternatives``, and how often they err."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import GeneralizedLinearRegression, LinearRegression
from pyspark.sql import DataFrame

from benchmarks.data import spark_loans
from benchmarks.measure import medians, show, show_ratio
from benchmarks.tables import GROUPS, Bench
from spark_fairrank import alternatives, audit, disparity, local
from tests.disparities import lenders, simulations

_CONTROLS, _SCORES = ([f"{kind}_{i}" for i in range(10)] for kind in ("control", "score"))
_TRIALS, _DRAWS = 2000, 400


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


def many_rates() -> None:
    random, rows = np.random.default_rng(0), 300_000
    table = pd.DataFrame(random.dirichlet([0.1] * 15, rows)).add_prefix("p")
    groups = {name: name for name in table}
    table = table.assign(a=random.random(rows), person=np.arange(rows) // 3)
    table = table.assign(b=table["a"] + random.normal(0, 0.1, rows), label=table["a"] > 0.5)
    settings = {
        "score_cols": ["a", "b"],
        "group_probability_cols": groups,
        "cluster_cols": "person",
    }
    search = partial(local.alternatives, table, **settings)
    jobs = {str(n): partial(search, selection_rates=np.arange(1, n + 1) / (n + 1)) for n in (2, 20)}
    times = medians(jobs, 3)
    show_ratio("alternatives at 20 rates / at 2", times["20"], times["2"], most=10)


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


def _false_findings(rule: str, applicants: str, rows: int) -> np.ndarray:
    """Return how often the estimate, the linear regression and the logistic one find a gap."""
    found = []
    for seed in range(_DRAWS):
        own = lenders.review(lenders.loans(rule, applicants, rows, seed)[0]).to_pandas().loc[1]
        found.append(
            [
                (own.get(f"{name}_low") or even) > even or (own.get(f"{name}_high") or even) < even
                for name, even in (
                    ("adjusted_difference", 0),
                    ("linear_difference", 0),
                    ("odds_ratio", 1),
                )
            ]
        )
    return np.mean(found, axis=0)


def _quietly(job: Callable[[], Any]) -> Any:
    warnings.simplefilter("ignore")
    return job()


def _each(jobs: Mapping[str, Callable[[], Any]]) -> Iterator[tuple[str, Any]]:
    with ProcessPoolExecutor() as pool:
        yield from zip(jobs, pool.map(_quietly, jobs.values()), strict=True)


def like_rows() -> None:
    """Set OMP_NUM_THREADS=1, since each core runs draws of its own."""
    cases = {
        f"{rule}, {kind}": (rule, kind) for rule in lenders.RULES for kind in lenders.APPLICANTS
    }
    for rows, most, overall in ((8000, 0.10, 0.07), (1000, 0.15, 0.09)):
        found = dict(
            _each({name: partial(_false_findings, *own, rows) for name, own in cases.items()})
        )
        for name, (ours, linear, logistic) in found.items():
            detail = f"linear {linear:.3f}, logistic {logistic:.3f}"
            show(f"false findings, {rows:,} rows, {name}", ours, detail, most=most)
        show(
            f"false findings, {rows:,} rows, overall",
            np.mean([own[0] for own in found.values()]),
            most=overall,
        )
    for name, found in _each(
        {name: partial(lenders.estimates, 1, *own, 10**6) for name, own in cases.items()}
    ):
        show(f"error at a million rows, {name}", abs(found[0, 0]), most=0.01)
    drawn = partial(lenders.estimates, _DRAWS, applicants="normal", rows=8000)
    for rule, found in _each(
        {rule: partial(drawn, rule, effect=0.05) for rule in list(lenders.RULES)[:3]}
    ):
        show(f"an effect of 5 points found, {rule}", np.mean(found[:, 1] > -0.05), least=0.75)
    designs = {
        "weights": {"more": lenders.weighted, "settings": {"weight_col": "weight"}},
        "100 clusters": {"more": lenders.clustered, "settings": {"cluster_cols": "dealer"}},
        "200 categories": {
            "more": lenders.with_categories,
            "settings": {"control_cols": [*lenders.CONTROLS, "branch"]},
        },
        "a group of 50": {"share": 50 / 8000},
    }
    rules = ("hard cut-offs", "a rate sheet")
    for name, found in _each(
        {
            f"{name}, {rule}": partial(drawn, rule, **own)
            for name, own in designs.items()
            for rule in rules
        }
    ):
        show(f"coverage, {name}", 1 - lenders.missed(found), least=0.93)


def small_groups_and_officers() -> None:
    """Set OMP_NUM_THREADS=1, since each core runs draws of its own."""
    failing = {
        f"{name}, {figure}": partial(lenders.small_groups_failing, _DRAWS, name, **settings)
        for name in lenders.SMALL_GROUPS
        for figure, settings in (("raw", {}), ("adjusted", {"control_cols": "x"}))
    }
    for name, share in _each(failing):
        show(f"a fair system fails, {name}", share, most=0.05)
    rules = ("hard cut-offs", "a rate sheet")
    for rule, (named, failed) in _each(
        {rule: partial(lenders.officers_named, _DRAWS, rule, 8000) for rule in rules}
    ):
        show(
            f"any of 60 fair officers is named, {rule}",
            named,
            f"a limit of 0 fails {failed:.3f}",
            most=0.05,
        )


def disparity_groups() -> None:
    rng, rows = np.random.default_rng(0), 30_000
    jobs = {}
    for groups in (100, 1000):
        table = {
            "group": np.arange(rows) % groups,
            "x": rng.normal(size=rows),
            "y": rng.normal(size=rows),
        }
        jobs[str(groups)] = partial(
            local.disparity, table, group_cols="group", outcome_col="y", control_cols="x"
        )
    times = medians(jobs, 3)
    show_ratio("disparity of 1,000 groups / of 100", times["1000"], times["100"], most=15)
