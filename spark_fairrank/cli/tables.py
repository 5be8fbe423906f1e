"""What the catalog knows about a table."""

from itertools import dropwhile

from pyspark.sql import SparkSession

from spark_fairrank.spark.sql import identifier


def name_parts(spark: SparkSession, name: str) -> list[str]:
    """Catalog, database and table of a table that exists, however its name was written."""
    table = spark.catalog.getTable(name)
    return [part for part in (table.catalog, *(table.namespace or ()), table.name) if part]


def sql_name(parts: list[str]) -> str:
    return ".".join(map(identifier, parts))


def describe_table(spark: SparkSession, name: str) -> dict[str, str]:
    """Details such as Type, Provider and Location."""
    rows = spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()
    details = dropwhile(lambda row: row[0] != "# Detailed Table Information", rows)
    return {row[0]: row[1] for row in details}
