"""A model as MLflow logs and serves it."""

from collections.abc import Mapping
from typing import Any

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
        rows = _as_a_table(model_input)
        outputs = self.model._outputs(frame_of(rows))
        return pd.DataFrame(outputs, index=rows.index if isinstance(rows, pd.DataFrame) else None)


def _as_a_table(given: Any) -> Any:
    if isinstance(given, Mapping) and not all(map(pd.api.types.is_list_like, given.values())):
        # MLflow's server wraps each value of a row in an array of no dimensions.
        given = [{name: v[()] if hasattr(v, "ndim") else v for name, v in given.items()}]
    return pd.DataFrame(given, dtype=object) if isinstance(given, list) else given
