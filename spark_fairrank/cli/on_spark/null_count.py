"""Counts the rows that get no result while they are written, so that nothing is read twice."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import or_

from pyspark.sql import DataFrame, Observation, functions

from spark_fairrank.cli.on_spark.sql import column
from spark_fairrank.cli.writing.sink import about_nulls

# The counts arrive just after the write. A sink that runs its own job may never send them.
_PATIENCE_SECONDS = 30


class NullCount:
    """Write ``frame``, and then ask for the ``summary``. ``outputs`` may hold nulls."""

    def __init__(self, frame: DataFrame, outputs: Sequence[str]) -> None:
        self._outputs, self._observation = outputs, Observation()
        nulls = [column(name).isNull() for name in outputs]
        tests = [functions.lit(True), reduce(or_, nulls), *nulls]
        counts = [functions.count_if(test).alias(f"count_{i}") for i, test in enumerate(tests)]
        self.frame = frame.observe(self._observation, *counts)

    def summary(self) -> str:
        counts = self._counts()
        if not counts.get("count_0"):
            return (
                "Spark reported no rows: the input is empty, or this output does not report its "
                f"counts. Rows with no result have a null {' or '.join(self._outputs)}."
            )
        rows, invalid, *each = (counts[f"count_{i}"] for i in range(len(counts)))
        return about_nulls(rows, invalid, dict(zip(self._outputs, each, strict=True)))

    def _counts(self) -> dict[str, int]:
        found: dict[str, int] = {}

        def wait() -> None:
            # The output is written by now, and the job must not fail for want of a count.
            with suppress(Exception):
                found.update(self._observation.get)

        waiting = threading.Thread(target=wait, daemon=True)
        waiting.start()
        waiting.join(_PATIENCE_SECONDS)
        return found
