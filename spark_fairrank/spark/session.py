"""What differs between classic Spark and Spark Connect, and between versions."""

import re
from contextlib import ExitStack
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import to_arrow_schema

from spark_fairrank.core.errors import logger
from spark_fairrank.spark.storage import has_jvm

_DESCRIPTION = "spark.job.description"


def spark_context(spark: SparkSession) -> Any:
    """None on Spark Connect."""
    return spark.sparkContext if has_jvm(spark) else None


def is_plain_scan(frame: Any) -> bool:
    """Whether the first rows come cheaply: with no shuffle or Python worker before them."""
    if not has_jvm(frame.sparkSession):
        plan = frame._explain_string()
    else:
        plan = frame._jdf.queryExecution().executedPlan().toString()
    # Only the operators' names: the rest of a line has paths and column names.
    operators = " ".join(re.findall(r"(?m)^[ :+*()\d-]*(\w+(?: [A-Z]\w+)?)", plan))
    return not re.search("Exchange|Python|Pandas|Arrow|ExistingRDD|InMemory", operators)


def collect(frame: DataFrame, purpose: str) -> pd.DataFrame:
    """Run one job, named so in the Spark UI and the log, and fetch its result through Arrow."""
    spark = frame.sparkSession
    with ExitStack() as undo:
        _name_jobs(spark, f"spark-fairrank: {purpose}", undo)
        if hasattr(type(frame), "toArrow"):
            return frame.toArrow().to_pandas()
        if not has_jvm(spark):
            return frame.toPandas()
        # On Spark 3.5 toPandas uses Arrow only under a setting that other threads share.
        batches = frame._collect_as_arrow()  # type: ignore[operator]
        if not batches:
            return to_arrow_schema(frame.schema).empty_table().to_pandas()
        return pa.Table.from_batches(batches).to_pandas()


def _name_jobs(spark: SparkSession, name: str, undo: ExitStack) -> None:
    logger.info(name)
    if context := spark_context(spark):
        earlier = context.getLocalProperty(_DESCRIPTION)
        context.setLocalProperty(_DESCRIPTION, name)
        undo.callback(context.setLocalProperty, _DESCRIPTION, earlier)
    else:
        spark.addTag(name)
        undo.callback(spark.removeTag, name)
