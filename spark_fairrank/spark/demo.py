"""The methods on synthetic lending and search tables, judged on held-out rows."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession

from spark_fairrank import (
    FairReranker,
    FairThresholds,
    XOrder,
    alternatives,
    audit,
    datasets,
    disparity,
)
from spark_fairrank.auditing.analysis.scenarios import Scenario
from spark_fairrank.auditing.audit import Audit
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.result import Result
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.runtime.files import write_text
from spark_fairrank.spark.models import FairModel


def run_demo(spark: SparkSession, folder: str) -> None:
    """Fits the models, prints what they change, and writes their files and reports."""
    _lending(spark, folder)
    _search(spark, folder)
    _review(spark, folder)


def _lending(spark: SparkSession, folder: str) -> None:
    table = datasets.lending()
    loans = _on_spark(spark, table, id="long", group="string", score="double", repaid="int")
    fitting, held_out = loans.where("id % 2 = 0"), loans.where("id % 2 = 1")
    print(
        f"Synthetic lending data: {len(table):,} made-up applicants in groups A and B.\n"
        "The score predicts repayment, and underrates group B.\n"
        "Each model is fitted on half the rows. The figures are from the other half, "
        "with 95% intervals."
    )

    print("\nXOrder adjusts the scores, so that the ranking is fair")
    # The default also tries the dp solver, which a first run would have to wait to compile.
    ranker = XOrder(labelCol="repaid", groupCols=["group"], solver="smooth").fit(fitting)
    ranking = audit(held_out, model=ranker)
    _show(ranker, ranking, "xauc_gap", "auc")

    print("\nFairThresholds decides, so that error rates match (before: one threshold for all)")
    decider = FairThresholds(labelCol="repaid", groupCols=["group"], idCols=["id"]).fit(fitting)
    decisions = audit(held_out, model=decider)
    _show(decider, decisions, "equalized_odds_gap", "impact_ratio", "error_rate")

    print()
    _write(folder, [("xorder", ranker, ranking), ("thresholds", decider, decisions)])


def _search(spark: SparkSession, folder: str) -> None:
    table = datasets.search()
    queries = table["query"].nunique()
    results = _on_spark(
        spark, table, id="long", query="long", seller="string", score="double", clicked="int"
    )
    fitting, held_out = results.where("query % 2 = 0"), results.where("query % 2 = 1")
    print(
        f"\nSynthetic search data: {queries:,} made-up queries of {len(table) // queries} "
        "results, from large and small sellers.\n"
        "The score underrates small sellers, who are common in the queries that score high."
    )
    keys: dict[str, Any] = {"labelCol": "clicked", "groupCols": ["seller"]}
    pooled = audit(held_out, **keys).xauc_gap
    print(f"Over all rows that hides the xAUC gap, which is {pooled:.4f}.")

    print("\nXOrder with queryCols levels the pairs inside a query (5 places are seen)")
    ranker = XOrder(queryCols=["query"], **keys).fit(fitting)
    ranking = audit(held_out, model=ranker, topK=5)
    _show(ranker, ranking, "xauc_gap", "exposure_ratio", "impact_ratio", "ndcg")

    print("\nFairReranker needs no fit: it gives small sellers 40% of every first k")
    floors: dict[str, Any] = {
        "queryCols": ["query"],
        "idCols": ["id"],
        "targetShares": {"small": 0.4},
    }
    ranked = FairReranker(groupCols=["seller"], **floors).transform(held_out)
    after = audit(
        ranked, scoreCol="fair_rank", scoreDirection="low", queryCols=["query"], topK=5, **keys
    )
    _compare(_before(ranking), after._results.now, "exposure_ratio", "ndcg")

    print()
    _write(folder, [("search", ranker, ranking)])


def _review(spark: SparkSession, folder: str) -> None:
    table = datasets.lending()
    numbers = ("score", "retrained", "no_zip", "apr", "ltv", "dti", "p_a", "p_b")
    types = {"group": "string", "product": "string", "repaid": "int"}
    loans = _on_spark(spark, table, **types, **dict.fromkeys(numbers, "double"))
    print("\nA lender's review of the same loans. No decision here uses a person's group.")

    print("\ndisparity explains a gap in price by legitimate factors, as far as they go")
    controls = ["ltv", "dti", "product"]
    prices = disparity(
        loans,
        outcomeCol="apr",
        groupCols=["group"],
        referenceGroup="A",
        controlCols=controls,
        adverse=True,
    )
    _print_figures(prices)

    print("\nalternatives looks for a fairer score, knowing only each group's probability")
    search = alternatives(
        loans,
        scoreCols=["score", "retrained", "no_zip"],
        labelCol="repaid",
        groupProbabilityCols={"A": "p_a", "B": "p_b"},
        referenceGroup="A",
        selectionRates=[0.5, 0.6],
    )
    _print_figures(search)

    print()
    _write_reports(folder, {"disparity": prices, "alternatives": search})


def _print_figures(result: Result) -> None:
    """The notes are long, and the report has them."""
    lines = result.to_text().splitlines()[1:]
    print("\n".join(line for line in lines if not line.startswith("  Note")))


def _on_spark(spark: SparkSession, table: pd.DataFrame, **types: str) -> DataFrame:
    """The columns that have a type. Plain rows work whatever the session's Arrow settings are."""
    schema = ", ".join(f"`{name}` {kind}" for name, kind in types.items())
    return spark.createDataFrame(
        zip(*(table[name].tolist() for name in types), strict=True), schema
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
    _write_reports(folder, {name: result for name, _, result in results})


def _write_reports(folder: str, results: Mapping[str, Result]) -> None:
    try:
        pages = {name: result._page() for name, result in results.items()}
    except FairRankError as missing_extra:
        print(f"Skipped the reports. {missing_extra}")
        return
    for name, page in pages.items():
        write_text(f"{folder}/{name}-report.html", page)
        print(f"Wrote {folder}/{name}-report.html")
