"""A model as MLflow logs and serves it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from mlflow.pyfunc import PythonModel

from spark_fairrank.local.frames import frame_of
from spark_fairrank.local.model import Model


class FairPyfunc(PythonModel):
    """Logged models name this class and its attribute, so neither may move."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """The output columns alone, for a table, a list of rows or one row."""
        rows: Any = model_input
        if isinstance(rows, Mapping) and not all(map(pd.api.types.is_list_like, rows.values())):
            rows = [rows]
        if isinstance(rows, list):
            return self._of_rows(rows)
        outputs = self.model._outputs(frame_of(rows))
        return pd.DataFrame(outputs, index=rows.index if isinstance(rows, pd.DataFrame) else None)

    def _of_rows(self, rows: list[Any]) -> pd.DataFrame:
        """One by one, since a table made of them would turn a missing key into a null."""
        settings = self.model._fitted.settings
        whole = "int32" if settings.handle_invalid == "error" else "Int32"
        kinds = dict(zip(settings.output_cols, ("float64", whole), strict=False))
        outputs = [self.model.transform_row(_unwrapped(row)) for row in rows]
        return pd.DataFrame(outputs, columns=list(kinds)).astype(kinds)


def _unwrapped(row: Any) -> Any:
    """MLflow's server wraps each value of a row in an array of no dimensions."""
    if not isinstance(row, Mapping):
        return row
    return {name: v[()] if isinstance(v, np.ndarray) else v for name, v in row.items()}
