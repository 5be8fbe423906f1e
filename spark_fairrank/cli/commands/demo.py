"""Both methods on a synthetic lending table, judged on held-out rows."""

import textwrap
from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession

from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.result import Audit
from spark_fairrank.cli.options import Given
from spark_fairrank.cli.session import Session
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.files import write_text
from spark_fairrank.spark.audit import audit
from spark_fairrank.spark.estimators import FairThresholds, XOrder
from spark_fairrank.spark.models import FairModel

_ROWS = 40_000


def run(given: Given, session: Session) -> int:
    spark, folder = session.spark, given.get("output", "fairrank-demo").rstrip("/")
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
    return 0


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


def _show(model: FairModel, result: Audit, *names: str) -> None:
    assert result._findings.comparison
    before, after = result._findings.comparison.before.view, result._findings.now
    print(f"  {'':20}{'before':28}after")
    for name in names:
        print(f"  {FIGURES[name].term:20}{before.figures[name]!s:28}{after.figures[name]}")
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
