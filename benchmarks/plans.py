"""Reading a physical plan for the slow path that Spark has for a Python UDF."""

import re
from itertools import pairwise

from pyspark.sql import DataFrame

from spark_fairrank.runtime.spark_internals import plan_text


def under_udfs(frame: DataFrame) -> list[str]:
    """Name the operator that feeds each trip to Python."""
    operators = re.findall(r"(?m)^[ :+*()\d-]*(\w+)", plan_text(frame))
    return [child for parent, child in pairwise(operators) if parent == "ArrowEvalPython"]


def takes_slow_path(frame: DataFrame) -> bool:
    """A UDF that reads a columnar scan, with no rows made between them, is slow on Spark 4.3."""
    return any(child.endswith("Scan") for child in under_udfs(frame))
