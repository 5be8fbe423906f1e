"""Generated scores. Labels are drawn from the scores, and groups differ in their mean log-odds."""

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, SparkSession

# The mean and spread of the log-odds: about half positive, or a few in a thousand.
SHAPES = {"balanced": (0.0, 1.5), "fraud-like": (-8.0, 2.2)}


def pandas_scores(rows: int, groups: int = 2, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    group = rng.integers(groups, size=rows)
    log_odds = 1.5 * rng.standard_normal(rows) + group / (groups - 1) - 0.5
    score = 1 / (1 + np.exp(-log_odds))
    names = np.array([f"group-{index}" for index in range(groups)], dtype=object)
    return pd.DataFrame(
        {"score": score, "label": (rng.random(rows) < score) * 1, "group": names[group]}
    )


def spark_scores(
    spark: SparkSession, rows: int, shape: str = "balanced", groups: int = 4, first_id: int = 0
) -> DataFrame:
    """A function of the id alone, so other ids give fresh rows."""
    mean, spread = SHAPES[shape]

    def uniform(salt: int) -> str:
        return f"((shiftrightunsigned(xxhash64({salt}, id), 11) + 0.5D) * {2.0**-53!r}D)"

    names = ", ".join(f"'group-{index}'" for index in range(groups))
    bell = f"2D * ({uniform(1)} + {uniform(2)} + {uniform(3)} - 1.5D)"
    log_odds = f"{mean}D + {spread}D * {bell} + g / {groups - 1}D - 0.5D"
    if shape == "fraud-like":
        # A long tail, so that a few rows score near 1.
        log_odds += f" - 0.5D * ln({uniform(6)})"
    return (
        spark.range(first_id, first_id + rows, numPartitions=max(2, rows // 25_000_000 * 2))
        .selectExpr("id", f"CAST({uniform(4)} * {groups} AS INT) AS g")
        .selectExpr("id", "g", f"1D / (1D + exp(-({log_odds}))) AS score")
        .selectExpr(
            "id",
            "score",
            f"CAST({uniform(5)} < score AS INT) AS label",
            f"array({names})[g] AS group",
        )
    )


def spark_loans(spark: SparkSession, rows: int, columns: int = 10) -> DataFrame:
    """Add numeric controls, a price that depends on them, and rival scores with noise added."""
    controls = {f"control_{i}": f"randn({i})" for i in range(columns)}
    log_odds = "ln(score / (1D - score))"
    rivals = {
        f"score_{i}": f"1D / (1D + exp(0.5D * randn({100 + i}) - {log_odds}))"
        for i in range(columns)
    }
    price = f"8D + 0.2D * ({' + '.join(controls)}) + IF(group = 'group-1', 0.3D, 0D) + randn(99)"
    return (
        spark_scores(spark, rows)
        .selectExpr("*", *(f"{text} AS {name}" for name, text in (controls | rivals).items()))
        .selectExpr("*", f"{price} AS price")
    )
