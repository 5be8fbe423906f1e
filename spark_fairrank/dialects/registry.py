"""Every dialect, by the name that ``to_sql`` and the command line give it."""

from typing import Any, Literal, get_args

from spark_fairrank.core import validate
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.model import FittedModel
from spark_fairrank.dialects.duckdb import DuckDB
from spark_fairrank.dialects.postgres import Postgres
from spark_fairrank.dialects.spark.query import query

_WAREHOUSES = {"duckdb": DuckDB(), "postgres": Postgres()}
Dialect = Literal["spark", "duckdb", "postgres"]
DIALECTS = get_args(Dialect)


def to_sql(model: FittedModel, table: str, schema: Any, dialect: str) -> str:
    if not isinstance(table, str) or not table.strip():
        raise FairRankError("table must be SQL text that can follow FROM, such as a table's name.")
    if validate.one_of(*DIALECTS)("dialect", dialect) in _WAREHOUSES:
        if schema is not None:
            raise FairRankError(f"The dialect {dialect!r} takes no schema. Leave it out.")
        return _WAREHOUSES[dialect].query(model, table)
    if not (schema is None or hasattr(schema, "fieldNames")):
        raise FairRankError(
            f"schema must be a Spark StructType, not {schema!r}. Give a dialect as dialect=..."
        )
    return query(model, table, schema)
