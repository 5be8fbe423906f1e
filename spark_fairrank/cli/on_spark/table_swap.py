"""Replaces a table of plain files, which Spark would drop first, by writing another and renaming.

Files are deleted only by the catalog, when it drops a table.
"""

import re
import uuid
from contextlib import suppress

from pyspark.sql import DataFrame, functions

from spark_fairrank.cli.failures import spark_refusals
from spark_fairrank.cli.on_spark.catalog import Table
from spark_fairrank.cli.writing.output import Output
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.dialects.spark.sql import identifier


class TableSwap:
    """Writes ``NAME__fairrank_new_ID``; the earlier table is briefly ``NAME__fairrank_old``."""

    def __init__(self, table: Table) -> None:
        self._table, self._spark = table, table.spark
        self._prefix = f"{table.name.lower()}__fairrank_new_"
        self._earlier = table.beside(f"{table.name}__fairrank_old")

    def recover(self) -> None:
        """Puts the earlier table back if a run was killed between its two renames."""
        if not self._table.exists() and self._earlier.exists():
            self._rename(self._earlier, self._table)

    def write(self, frame: DataFrame, output: Output) -> None:
        table = self._table
        within = f"IN {table.namespace}" if table.namespace else ""
        for row in self._spark.sql(f"SHOW TABLES {within}").collect():
            if re.fullmatch(f"{re.escape(self._prefix)}[0-9a-f]+", row["tableName"]):
                self._drop(table.beside(row["tableName"]))
        self._drop(self._earlier)
        empty, draft = (table.beside(self._prefix + uuid.uuid4().hex[:12]) for _ in range(2))
        try:
            # In the catalog from the start, a killed run's draft can be dropped by the next run.
            output.writer(_without_rows(frame)).saveAsTable(str(empty))
            with spark_refusals(
                f"To replace {table.name} safely its catalog must rename tables. Choose a new "
                "table, or a format such as iceberg or delta. The rename failed"
            ):
                self._rename(empty, draft)
            output.writer(frame).saveAsTable(str(draft), mode="append")
            if not draft.exists():
                raise FairRankError(
                    f"Another run began to write the table {table.name}, so this one stopped. "
                    "Run one at a time."
                )
            self._rename(table, self._earlier)
            self._rename(draft, table)
        finally:
            with suppress(Exception):
                self.recover()
                for leftover in (empty, draft, self._earlier):
                    self._drop(leftover)

    def _drop(self, leftover: Table) -> None:
        # A catalog that renames without moving files can leave two tables at one location.
        if leftover.exists() and leftover.details["Location"] != self._table.details["Location"]:
            self._spark.sql(f"DROP TABLE {leftover}")

    def _rename(self, table: Table, renamed: Table) -> None:
        self._spark.sql(f"ALTER TABLE {table} RENAME TO {identifier(renamed.name)}")
        # Some catalogs leave partitions pointing at the old directory, so the table reads as empty.
        if renamed.details.get("Partition Provider") == "Catalog" and renamed.partitioning:
            self._spark.sql(f"MSCK REPAIR TABLE {renamed} SYNC PARTITIONS")


def _without_rows(frame: DataFrame) -> DataFrame:
    """Not ``limit(0)``: Spark reports a frame's counts only for the first job that it is in."""
    columns = (
        functions.lit(None).cast(field.dataType).alias(field.name, metadata=field.metadata)
        for field in frame.schema
    )
    return frame.sparkSession.range(0).select(*columns)
