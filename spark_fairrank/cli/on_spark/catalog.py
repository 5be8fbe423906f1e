"""A table by its name, in any of Spark's catalogs."""

import re
from itertools import dropwhile, takewhile

from pyspark.sql import DataFrame, SparkSession

from spark_fairrank.cli.writing.output import FILE_FORMATS
from spark_fairrank.dialects.spark.sql import identifier
from spark_fairrank.runtime.spark_internals import analysed_plan_text
from spark_fairrank.spark.session import spark_setting

# Formats whose location holds the table. Spark gives one to a JDBC table too, and leaves it empty.
_STORED = (*FILE_FORMATS, "delta", "hudi", "iceberg")
_DATABASE_TABLE = re.compile(r"(?s:JDBCRelation\((.*?)\) \[)|RelationV2\[.*\] (\S+)")


def database_tables(frame: DataFrame) -> list[str]:
    """The tables or queries behind a frame that Spark does not read as plain files."""
    return ["".join(found) for found in _DATABASE_TABLE.findall(analysed_plan_text(frame))]


def holds_files(details: dict[str, str]) -> bool:
    return bool(details.get("Location")) and details.get("Provider", "").lower() in _STORED


class Table:
    def __init__(self, spark: SparkSession, name: str) -> None:
        self.spark = spark
        parts = re.findall(r"`((?:[^`]|``)+)`|([^.`]+)", name)
        names = [plain or inner.replace("``", "`") for inner, plain in parts]
        *self._path, self.name = names or [name]
        self.namespace = ".".join(map(identifier, self._path))

    def __str__(self) -> str:
        return ".".join(map(identifier, [*self._path, self.name]))

    def beside(self, name: str) -> "Table":
        return Table(self.spark, f"{self.namespace}.{identifier(name)}")

    def exists(self) -> bool:
        return self.spark.catalog.tableExists(str(self))

    @property
    def in_session_catalog(self) -> bool:
        first, *rest = self._path or [""]
        if not (rest or spark_setting(self.spark, f"spark.sql.catalog.{first}")):
            first = self.spark.catalog.currentCatalog()
        return first.lower() == "spark_catalog"

    @property
    def identity(self) -> str:
        """The same for every spelling of an existing table's name."""
        found = self.spark.catalog.getTable(str(self))
        return f"{found.catalog} {found.namespace} {found.name}".lower()

    @property
    def details(self) -> dict[str, str]:
        """Such as Type, Provider and Location."""
        return dict(self._section("# Detailed Table Information"))

    @property
    def partitioning(self) -> list[str]:
        """Columns, or transforms such as ``days(time)``."""
        columns = [name for name, _ in self._section("# Partition Information")]
        return columns or [transform for _, transform in self._section("# Partitioning")]

    def _section(self, title: str) -> list[tuple[str, str]]:
        rows = self.spark.sql(f"DESCRIBE TABLE EXTENDED {self}").collect()
        section = takewhile(lambda row: row[0], dropwhile(lambda row: row[0] != title, rows))
        return [(row[0], row[1]) for row in section if not row[0].startswith("# ")]
