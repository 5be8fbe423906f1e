"""What takes a model to where decisions are made, the same from Spark and from ``local``."""

from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from typing import TYPE_CHECKING, Any

from spark_fairrank.auditing import notebook
from spark_fairrank.auditing.output.optional import report_module
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.dialects.registry import Dialect, to_sql
from spark_fairrank.local.one_row import OneRow
from spark_fairrank.methods.interface import ModelInterface
from spark_fairrank.methods.registry import METHODS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ServedModel(ModelInterface):
    @property
    def _one_row(self) -> OneRow:
        return OneRow(self._fitted)

    def _without_spark(self) -> Any:
        """Return the same model as a ``local.Model``."""
        raise NotImplementedError

    def transform_row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs that ``transform`` gives this row, by their names. None is null."""
        return self._one_row(row)

    def to_sql(self, table: str = "scores", schema: Any = None, dialect: Dialect = "spark") -> str:
        """A query in "spark", "duckdb" or "postgres" that gives what ``transform`` gives.

        ``table`` is SQL and goes after FROM as it is. With the table's Spark ``schema``, a Spark
        query is shorter, and also takes timestamps, arrays and struct fields.
        """
        return to_sql(self._fitted, table, schema, dialect)

    def to_pyfunc(self) -> Any:
        """An ``mlflow.pyfunc.PythonModel`` that needs no Spark."""
        return _with_mlflow("pyfunc", "to_pyfunc").FairPyfunc(self._without_spark())

    def mlflow_signature(self, frame: Any) -> Any:
        """The ``ModelSignature`` to log ``to_pyfunc()`` with.

        It keeps ids, groups and segments exact, and allows nulls unless handleInvalid is "error".
        ``frame`` is a Spark, pandas, polars or Arrow table with the columns that the model reads.
        Their types are read from the schema, with no Spark job, or else from a few real rows.
        """
        return _with_mlflow("signature", "mlflow_signature").signature_of(self._fitted, frame)

    def plot(self) -> "Figure":
        """Each group's rule, as a matplotlib Figure."""
        return report_module("for_notebooks", "A plot").model_figure(self._fitted)

    @property
    def _chosen(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        settings = self._fitted.settings
        changed = [s.name for s in fields(settings) if getattr(settings, s.name) != s.default]
        return {name: value for name, value in self.settings.items() if name in changed}

    def _repr_html_(self) -> str | None:
        stage = METHODS[self._fitted.settings.method].stage
        lines = [*map(str, self._notices), *self.explain().splitlines()]
        return notebook.card(f"{stage} model", lines, self._summary_text)


def _with_mlflow(module: str, caller: str) -> Any:
    try:
        return import_module(f"spark_fairrank.local.{module}")
    except ModuleNotFoundError as error:
        raise FairRankError(f"{caller} needs {error.name}. Install mlflow.") from None
