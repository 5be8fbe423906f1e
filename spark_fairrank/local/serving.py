"""What takes a model to where decisions are made, the same from Spark and from ``local``."""

import re
from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from typing import TYPE_CHECKING, Any

from spark_fairrank.core import notebook
from spark_fairrank.core.errors import FairRankError
from spark_fairrank.dialects.registry import Dialect, to_sql
from spark_fairrank.local.one_row import OneRow
from spark_fairrank.methods.interface import ModelInterface
from spark_fairrank.methods.registry import METHODS
from spark_fairrank.report.optional import report_module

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
        """Compute the outputs of one row, as ``transform`` would.

        Parameters
        ----------
        row : dict
            The row's values by column name: its score, group, and any id and segment.

        Returns
        -------
        dict
            The outputs by column name. None stands for null.

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> model.transform_row({"id": 7, "group": "B", "score": 0.9})
        {'fair_probability': 1.0, 'fair_decision': 1}
        """
        return self._one_row(row)

    def to_sql(self, table: str = "scores", schema: Any = None, dialect: Dialect = "spark") -> str:
        """Write a SQL query that gives what ``transform`` gives.

        Parameters
        ----------
        table : str, default='scores'
            SQL text that goes after FROM as it is, such as a table's name.
        schema : pyspark.sql.types.StructType, default=None
            The table's schema, for Spark only. With it the query is shorter, and also takes
            timestamps, arrays and struct fields.
        dialect : {'spark', 'duckdb', 'postgres'}, default='spark'
            The database that will run the query.

        Returns
        -------
        str

        Examples
        --------
        >>> import duckdb
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_parity(loans, group_cols=["group"])
        >>> duckdb.execute(model.to_sql("loans", dialect="duckdb")).df().columns[-1]
        'fair_score'
        """
        return to_sql(self._fitted, table, schema, dialect)

    def to_pyfunc(self) -> Any:
        """Wrap the model for MLflow. The wrapper needs no Spark.

        Returns
        -------
        mlflow.pyfunc.PythonModel
            Log it together with ``mlflow_signature``.

        Examples
        --------
        >>> import mlflow
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> mlflow.pyfunc.save_model(
        ...     "fair",
        ...     python_model=model.to_pyfunc(),
        ...     signature=model.mlflow_signature(loans),
        ...     pip_requirements=["/wheels/spark_fairrank-0.4.0-py3-none-any.whl"],
        ... )
        >>> rows = loans[["id", "group", "score"]].head(2)
        >>> mlflow.pyfunc.load_model("fair").predict(rows)
           fair_probability  fair_decision
        0               0.0              0
        1               0.0              0
        """
        return _with_mlflow("pyfunc", "to_pyfunc", least=(2, 11)).FairPyfunc(self._without_spark())

    def mlflow_signature(self, frame: Any) -> Any:
        """Make the MLflow signature to log ``to_pyfunc()`` with.

        It keeps ids, groups and segments exact. It allows nulls unless handleInvalid is "error".

        Parameters
        ----------
        frame : Spark, pandas or polars DataFrame, or Arrow table
            A table with the columns that the model reads. Their types come from its schema,
            with no Spark job, or else from a few of its rows.

        Returns
        -------
        mlflow.models.ModelSignature

        Examples
        --------
        >>> import mlflow
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> model.mlflow_signature(loans).inputs.input_names()
        ['id', 'group', 'score']
        """
        # That release brought the column type "any".
        module = _with_mlflow("signature", "mlflow_signature", least=(2, 19))
        return module.signature_of(self._fitted, frame)

    def plot(self) -> "Figure":
        """Draw each group's rule. It needs the extra ``[report]``.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> from spark_fairrank import datasets, local
        >>> loans = datasets.lending()
        >>> model = local.fit_thresholds(
        ...     loans, label_col="repaid", group_cols=["group"], id_cols=["id"]
        ... )
        >>> model.plot().savefig("rules.png")
        """
        drawings = report_module("analyses.audit.report.for_notebooks", "A plot")
        return drawings.model_figure(self._fitted)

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


def _with_mlflow(module: str, caller: str, least: tuple[int, int]) -> Any:
    try:
        found = import_module("mlflow").__version__
        if tuple(map(int, re.findall(r"\d+", found)[:2])) >= least:
            return import_module(f"spark_fairrank.local.{module}")
    except ModuleNotFoundError as error:
        raise FairRankError(f"{caller} needs {error.name}. Install mlflow.") from None
    wanted = "{}.{}".format(*least)
    raise FairRankError(
        f"{caller} needs MLflow {wanted} or later, and this is {found}. Upgrade it: "
        f"pip install 'mlflow>={wanted}'."
    )
