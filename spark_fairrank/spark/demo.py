"""The methods on synthetic lending and search tables, judged on held-out rows."""

import textwrap
from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from spark_fairrank.auditing.analysis.scenarios import Scenario
from spark_fairrank.auditing.audit import Audit
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.runtime.files import write_text
from spark_fairrank.spark.audit import audit
from spark_fairrank.spark.estimators import FairThresholds, XOrder
from spark_fairrank.spark.models import FairModel
from spark_fairrank.spark.reranker import FairReranker

_ROWS, _QUERY_ROWS = 40_000, 20


def run_demo(spark: SparkSession, folder: str) -> None:
    """Fits the models, prints what they change, and writes their files and reports."""
    _lending(spark, folder)
    _search(spark, folder)


def _lending(spark: SparkSession, folder: str) -> None:
    loans = _synthetic_loans(spark)
    calibration, held_out = loans.where("id % 2 = 0"), loans.where("id % 2 = 1")
    print(
        f"Synthetic lending data: {_ROWS:,} made-up applicants in groups A and B.\n"
        "The score predicts repayment, and underrates group B.\n"
        "Each model is fitted on half the rows. The figures are from the other half, "
        "with 95% intervals."
    )

    print("\nXOrder adjusts the scores, so that the ranking is fair")
    # The default also tries the dp solver, which a first run would have to wait to compile.
    ranker = XOrder(labelCol="repaid", groupCols=["group"], solver="smooth").fit(calibration)
    ranking = audit(held_out, model=ranker)
    _show(ranker, ranking, "xauc_gap", "auc")

    print("\nFairThresholds decides, so that error rates match (before: one threshold for all)")
    decider = FairThresholds(labelCol="repaid", groupCols=["group"], idCols=["id"]).fit(calibration)
    decisions = audit(held_out, model=decider)
    _show(decider, decisions, "equalized_odds_gap", "impact_ratio", "error_rate")

    print()
    _write(folder, [("xorder", ranker, ranking), ("thresholds", decider, decisions)])


def _search(spark: SparkSession, folder: str) -> None:
    results = _synthetic_search(spark)
    calibration, held_out = results.where("query % 2 = 0"), results.where("query % 2 = 1")
    print(
        f"\nSynthetic search data: {_ROWS // _QUERY_ROWS:,} made-up queries of {_QUERY_ROWS} "
        "results, from large and small sellers.\n"
        "The score underrates small sellers, who are common in the queries that score high."
    )
    keys: dict[str, Any] = {"labelCol": "clicked", "groupCols": ["seller"]}
    pooled = audit(held_out, **keys).xauc_gap
    print(f"Over all rows that hides the xAUC gap, which is {pooled:.4f}.")

    print("\nXOrder with queryCols levels the pairs inside a query (5 places are seen)")
    ranker = XOrder(queryCols=["query"], **keys).fit(calibration)
    ranking = audit(held_out, model=ranker, topK=5)
    _show(ranker, ranking, "xauc_gap", "exposure_ratio", "impact_ratio", "ndcg")

    print("\nFairReranker needs no fit: it gives small sellers 40% of every first k")
    floors = {"queryCols": ["query"], "idCols": ["id"], "targetShares": {"small": 0.4}}
    ranked = FairReranker(groupCols=["seller"], **floors).transform(held_out)
    after = audit(
        ranked, scoreCol="fair_rank", scoreDirection="low", queryCols=["query"], topK=5, **keys
    )
    _compare(_before(ranking), after._results.now, "exposure_ratio", "ndcg")

    print()
    _write(folder, [("search", ranker, ranking)])


def _synthetic_search(spark: SparkSession) -> DataFrame:
    """Both kinds of seller are clicked as often."""
    rows = spark.range(_ROWS, numPartitions=2).selectExpr(
        "id",
        f"id DIV {_QUERY_ROWS} AS query",
        f"sin(id DIV {_QUERY_ROWS}) AS level",
        "CAST(rand(21) < 0.3 AS INT) AS clicked",
        "randn(2200) AS noise",
        "rand(230000) AS luck",
    )
    is_small = "luck < 0.4D + 0.3D * level"
    odds = f"1.3D * level + 1.2D * clicked + noise - IF({is_small}, 0.8D, 0D)"
    return rows.selectExpr(
        "id",
        "query",
        f"IF({is_small}, 'small', 'large') AS seller",
        f"1 / (1 + exp(-({odds}))) AS score",
        "clicked",
    )


def _synthetic_loans(spark: SparkSession) -> DataFrame:
    """Group B repays a little less often than A, but scores far lower and with more noise."""
    # Seeded draws repeat only while the number of partitions is fixed.
    people = spark.range(_ROWS, numPartitions=2).selectExpr(
        "id",
        "IF(rand(11) < 0.35, 1D, 0D) AS in_b",
        "randn(1200) AS means",
        "randn(130000) AS noise",
        "rand(14000000) AS luck",
    )
    true_odds = "0.6D + 1.7D * means - 0.3D * in_b"
    scored_odds = f"{true_odds} - 0.9D * in_b + (0.5D + 0.3D * in_b) * noise"
    return people.selectExpr(
        "id",
        "IF(in_b = 1, 'B', 'A') AS `group`",
        f"round(1 / (1 + exp(-({scored_odds}))), 3) AS score",
        f"CAST(luck < 1 / (1 + exp(-({true_odds}))) AS INT) AS repaid",
    )


def _before(result: Audit) -> Scenario:
    assert result._results.before
    return result._results.before


def _compare(before: Scenario, after: Scenario, *names: str) -> None:
    print(f"  {'':20}{'before':28}after")
    for name in names:
        print(f"  {FIGURES[name].term:20}{before.figures[name]!s:28}{after.figures[name]}")


def _show(model: FairModel, result: Audit, *names: str) -> None:
    _compare(_before(result), result._results.now, *names)
    for sentence in model.explain().splitlines():
        print(textwrap.fill(sentence, 96, initial_indent="  ", subsequent_indent="    "))


def _write(folder: str, results: Sequence[tuple[str, FairModel, Audit]]) -> None:
    for name, model, _ in results:
        model.to_json(f"{folder}/{name}.json")
        print(f"Wrote {folder}/{name}.json")
    try:
        pages = {name: result.to_html() for name, _, result in results}
    except FairRankError as missing_extra:
        print(f"Skipped the reports. {missing_extra}")
        return
    for name, page in pages.items():
        write_text(f"{folder}/{name}-report.html", page)
        print(f"Wrote {folder}/{name}-report.html")
