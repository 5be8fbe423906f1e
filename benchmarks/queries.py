"""The re-ranker and the audit inside queries, against a window function and other re-rankers."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, Window, functions

from benchmarks.data import pandas_scores
from benchmarks.measure import medians, show, show_ratio
from benchmarks.tables import Bench, consume
from spark_fairrank import FairReranker, audit, local

KEYS = {"groupCols": ["group"], "queryCols": ["query"]}
_TOP = 20
_WAYS = (True, None, False)


def _jobs(table: DataFrame) -> dict[str, Callable[[], object]]:
    window = Window.partitionBy("query").orderBy(functions.desc("score"), "id")
    own_shares = FairReranker(idCols=["id"], **KEYS)
    targets = FairReranker(idCols=["id"], targetShares={"group-0": 0.3, "group-1": 0.3}, **KEYS)
    return {
        "row_number": lambda: consume(table.withColumn("n", functions.row_number().over(window))),
        "re-ranker": lambda: consume(own_shares.transform(table)),
        "re-ranker with targetShares": lambda: consume(targets.transform(table)),
        "audit": lambda: audit(table, topK=10, **KEYS),
    }


def queries(bench: Bench) -> None:
    rows = bench.rows // 3
    times = {}
    for count, size in ((rows, 100), (rows, 1000), (rows // 10, 100)):
        path = bench.folder / f"queries-{count}-{size}"
        if not (path / "_SUCCESS").exists():
            scores = bench.table("balanced", rows=count)
            scores.selectExpr("*", f"id DIV {size} AS query").write.parquet(str(path), "overwrite")
        times[count, size] = medians(_jobs(bench.spark.read.parquet(str(path))), bench.repeats)
    usual = times[rows, 100]
    for name, most in (("re-ranker", 2), ("re-ranker with targetShares", 2), ("audit", 3)):
        show_ratio(f"{name} / row_number", usual[name], usual["row_number"], most=most)
    for name in usual:
        show_ratio(
            f"{name}, a row: queries of 1,000 / of 100", times[rows, 1000][name], usual[name]
        )
        tenth = times[rows // 10, 100][name]
        show_ratio(f"{name}, a row: all the queries / a tenth", usual[name], 10 * tenth)


def search_logs(bench: Bench) -> None:
    """Tables as they are logged: with a long text, text as keys, or places and grades."""

    def table(name: str, *columns: str) -> DataFrame:
        path = bench.folder / f"log-{name}-{bench.rows}"
        if not (path / "_SUCCESS").exists():
            scores = bench.table("balanced", rows=bench.rows // 6)
            scores.selectExpr("score", "label", "group", *columns).write.parquet(
                str(path), "overwrite"
            )
        return bench.spark.read.parquet(str(path))

    keys = "id", "id DIV 100 AS query"
    narrow = table("narrow", *keys)
    wide = table("wide", *keys, "repeat(sha2(CAST(id AS STRING), 256), 16) AS text")
    texts = table(
        "texts", "md5(CAST(id AS STRING)) AS id", "concat('shoes of size ', id DIV 100) AS query"
    )
    log = table(
        "places",
        *keys,
        "id % 100 + 1 AS place",
        "label * (id % 4) AS grade",
        "id DIV 100 % 50 + 1 AS times",
        "pmod(hash(id), 20) AS category",
    )
    stage = FairReranker(idCols=["id"], **KEYS)
    graded = {"rankCol": "place", "labelCol": "grade", "positiveFrom": 2, "queryWeightCol": "times"}
    by_category = partial(audit, log, topK=10, segmentCols=["category"], **KEYS)
    jobs = {
        "narrow": lambda: consume(stage.transform(narrow).select("id", "fair_rank")),
        "1 KB text": lambda: consume(stage.transform(wide).select("id", "fair_rank")),
        "audit of scores": lambda: audit(log, topK=10, **KEYS),
        "places, grades and weights": lambda: audit(log, topK=10, **graded, **KEYS),
        **{
            f"rankWithinSegments={way}": partial(by_category, rankWithinSegments=way)
            for way in _WAYS
        },
        **{f"text keys, {name}": _jobs(texts)[name] for name in ("row_number", "re-ranker")},
    }
    times = medians(jobs, bench.repeats)
    show_ratio(
        "re-ranker, 1 KB text dropped / narrow", times["1 KB text"], times["narrow"], most=1.3
    )
    of_texts = times["text keys, re-ranker"], times["text keys, row_number"]
    show_ratio("re-ranker / row_number, text keys", *of_texts, most=2)
    for name in ("places, grades and weights", *(f"rankWithinSegments={way}" for way in _WAYS)):
        show_ratio(f"{name} / audit of scores", times[name], times["audit of scores"])


def _det_greedy(waiting: list[list[float]], shares: np.ndarray) -> list[tuple[float, int]]:
    """Geyik et al. (2019): the best row of a group under its floor, or else under its ceiling."""
    order, counts = [], np.zeros(len(shares))
    for k in range(1, _TOP + 1):
        left = [g for g, rows in enumerate(waiting) if rows]
        due = k * shares
        choices = [g for g in left if counts[g] < np.floor(due[g] + 1e-9)]
        choices = choices or [g for g in left if counts[g] < np.ceil(due[g] - 1e-9)] or left
        group = max(choices, key=lambda g: waiting[g][0])
        order.append((waiting[group].pop(0), group))
        counts[group] += 1
    return order


def _det_const_sort(waiting: list[list[float]], shares: np.ndarray) -> list[tuple[float, int]]:
    """Add a row whenever a floor rises, and move it up past worse rows that can wait."""
    order, floors, k = [], np.zeros(len(shares)), 0
    while len(order) <= _TOP:
        k += 1
        earlier, floors = floors, np.floor(k * shares + 1e-9)
        for group in sorted(np.flatnonzero(floors > earlier), key=lambda g: -waiting[g][0]):
            row, place = (waiting[group].pop(0), group, k), len(order)
            while place and order[place - 1][2] > place and order[place - 1][0] < row[0]:
                place -= 1
            order.insert(place, row)
    return [row[:2] for row in order[:_TOP]]


def score_given_up() -> None:
    """The share of the score-weighted DCG of the first places, in 1,000 queries of 100."""
    worth, places = 1 / np.log2(np.arange(_TOP) + 2), np.arange(1, _TOP + 1)[:, None]
    for groups in (2, 4, 8):
        rows = pandas_scores(100_000, groups).assign(id=range(100_000))
        rows = rows.assign(query=rows["id"] // 100, group=pd.factorize(rows["group"], True)[0])
        keys = {"group_cols": ["group"], "query_cols": ["query"], "id_cols": ["id"]}
        results = []
        for _, query in local.rerank(rows, top_k=_TOP, **keys).groupby("query"):
            shares = np.bincount(query["group"], minlength=groups) / len(query)
            best = query.sort_values("score", ascending=False)
            ours = query.nsmallest(_TOP, "fair_rank")
            orders = {"FairReranker": list(zip(ours["score"], ours["group"], strict=True))}
            for name, rival in (("DetConstSort", _det_const_sort), ("DetGreedy", _det_greedy)):
                waiting = [list(best["score"][best["group"] == g]) for g in range(groups)]
                orders[name] = rival(waiting, shares)
            for name, order in orders.items():
                scores, owners = map(np.array, zip(*order, strict=True))
                counts = np.cumsum(np.eye(groups)[owners], axis=0)
                broken = (counts < np.floor(places * shares + 1e-9)).any()
                results.append((name, scores @ worth, best["score"][:_TOP] @ worth, broken))
        totals = (
            pd.DataFrame(results, columns=["name", "got", "most", "broken"]).groupby("name").sum()
        )
        for name, total in totals.iterrows():
            lost, detail = (
                100 * (1 - total["got"] / total["most"]),
                f"{total['broken']:.0f} break a floor",
            )
            show(f"{groups} groups, {name}: % of score given up", lost, detail)
