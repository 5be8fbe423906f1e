"""Replaces a managed table by writing another and renaming."""

import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from spark_fairrank.cli.filesystem import describe_table
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.spark.sql import identifier
from spark_fairrank.spark.storage import hadoop_path, has_jvm, literal_glob


class TableSwap:
    """Writes ``NAME__fairrank_new_ID``; the earlier table is briefly ``NAME__fairrank_old``."""

    def __init__(self, spark: Any, name: str) -> None:
        self._spark = spark
        parts = re.findall(r"`((?:[^`]|``)+)`|([^.`]+)", name)
        *database, self._name = (plain or inner.replace("``", "`") for inner, plain in parts)
        self._database = [identifier(part) for part in database]
        self._draft_prefix = f"{self._name.lower()}__fairrank_new_"
        self._earlier = f"{self._name}__fairrank_old"

    def recover(self) -> None:
        """Puts the earlier table back if a run was killed between its two renames."""
        if self._exists(self._earlier) and not self._exists(self._name):
            self._rename(self._earlier, self._name)

    def is_taken(self) -> bool:
        return self._exists(self._name)

    def write(self, write_to: Callable[[str], None]) -> None:
        self._remove_leftovers(self._draft_prefix)
        draft = self._draft_prefix + uuid.uuid4().hex[:12]
        claim = f"{draft}_claim"
        self._spark.sql(f"CREATE VIEW {self._full(claim)} AS SELECT 1 AS running")
        try:
            write_to(self._full(draft))
            # A later run deletes this draft as a leftover, and tasks then refill it in part.
            if not self._exists(claim):
                raise FairRankError(
                    f"Another run began to write the table {self._name}, so this one stopped. "
                    "Run one at a time."
                )
            if self._exists(self._name):
                self._rename(self._name, self._earlier)
            self._rename(draft, self._name)
        finally:
            with suppress(Exception):
                self.recover()
                self._remove_leftovers(draft)

    def _remove_leftovers(self, prefix: str) -> None:
        database = ".".join(self._database) or identifier(self._spark.catalog.currentDatabase())
        for row in self._spark.sql(f"SHOW TABLES IN {database}").collect():
            name = row["tableName"]
            if name.startswith(prefix):
                kind = "VIEW" if name.endswith("_claim") else "TABLE"
                self._spark.sql(f"DROP {kind} IF EXISTS {self._full(name)}")
        self._spark.sql(f"DROP TABLE IF EXISTS {self._full(self._earlier)}")
        if has_jvm(self._spark):
            # A killed write leaves files that the catalog never heard of.
            location = self._spark.catalog.getDatabase(database).locationUri
            system, drafts = hadoop_path(self._spark, f"{literal_glob(location)}/{prefix}*")
            for status in system.globStatus(drafts) or ():
                system.delete(status.getPath(), True)

    def _exists(self, name: str) -> bool:
        return bool(self._spark.catalog.tableExists(self._full(name)))

    def _rename(self, name: str, new_name: str) -> None:
        renamed = self._full(new_name)
        self._spark.sql(f"ALTER TABLE {self._full(name)} RENAME TO {renamed}")
        # Some catalogs leave partitions pointing at the old directory, so the table reads as empty.
        tracked = describe_table(self._spark, renamed).get("Partition Provider") == "Catalog"
        if tracked and any(field.isPartition for field in self._spark.catalog.listColumns(renamed)):
            self._spark.sql(f"MSCK REPAIR TABLE {renamed} SYNC PARTITIONS")

    def _full(self, name: str) -> str:
        return ".".join([*self._database, identifier(name)])
