"""What differs between classic Spark and Spark Connect, and between versions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession

from spark_fairrank.core.errors import logger
from spark_fairrank.spark.storage import has_jvm

_ARROW = "spark.sql.execution.arrow.pyspark.enabled"
_DESCRIPTION = "spark.job.description"


def spark_context(spark: SparkSession) -> Any:
    """None on Spark Connect."""
    return spark.sparkContext if has_jvm(spark) else None


def is_plain_scan(frame: Any) -> bool:
    """Whether the first rows come cheaply: with no shuffle or Python worker before them."""
    if spark_context(frame.sparkSession) is None:
        plan = frame._explain_string()
    else:
        plan = frame._jdf.queryExecution().executedPlan().toString()
    return not re.search("Exchange|Python|Pandas|Arrow|ExistingRDD|InMemory", plan)


def collect(frame: DataFrame, purpose: str) -> pd.DataFrame:
    """Run one job, named so in the Spark UI and the log, and fetch its result through Arrow."""
    spark = frame.sparkSession
    with _named_job(spark, f"spark-fairrank: {purpose}"):
        if hasattr(type(frame), "toArrow"):
            return frame.toArrow().to_pandas()
        if not has_jvm(spark):
            # Connect always uses Arrow, and a managed server may refuse the setting.
            return frame.toPandas()
        earlier = spark.conf.get(_ARROW)
        spark.conf.set(_ARROW, "true")
        try:
            return frame.toPandas()
        finally:
            spark.conf.set(_ARROW, str(earlier))


@contextmanager
def _named_job(spark: SparkSession, name: str) -> Iterator[None]:
    logger.info(name)
    context = spark_context(spark)
    if context is None:
        spark.addTag(name)
    else:
        earlier = context.getLocalProperty(_DESCRIPTION)
        context.setLocalProperty(_DESCRIPTION, name)
    try:
        yield
    finally:
        if context is None:
            spark.removeTag(name)
        else:
            context.setLocalProperty(_DESCRIPTION, earlier)
