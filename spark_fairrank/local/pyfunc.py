"""A model as MLflow logs and serves it."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import BAD_REQUEST
from mlflow.pyfunc import PythonModel

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows.columns import find_column
from spark_fairrank.local.frames import Frame, frame_of
from spark_fairrank.local.request_keys import KINDS_PARAMETER, KeyColumn, Kind, key_columns


class RefusedRequest(MlflowException, FairRankError):
    """MLflow's server shows its client the message of no other kind of error."""


class _WithNulls(pd.DataFrame):
    """MLflow's server replies with ``to_dict``, and would write a NaN, which is not JSON."""

    def to_dict(self, *arguments: Any, **named: Any) -> Any:
        plain = pd.DataFrame(self).astype(object)
        return plain.where(plain.notna(), None).to_dict(*arguments, **named)


class _LocalModel(Protocol):
    """What is used of ``local.Model``. That class makes a FairPyfunc, so it is not imported."""

    @property
    def _fitted(self) -> FittedModel: ...
    def _outputs(self, frame: Frame) -> dict[str, Any]: ...
    def transform_row(self, row: Mapping[str, Any]) -> dict[str, Any]: ...


class FairPyfunc(PythonModel):
    """Logged models name this class and its attribute, so neither may move."""

    def __init__(self, model: _LocalModel) -> None:
        self.model = model

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model}

    @cached_property
    def _keys(self) -> list[KeyColumn]:
        return key_columns(self.model._fitted)

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """The output columns alone, for a table, a list of rows or one row."""
        rows: Any = model_input
        kinds = json.loads((params or {}).get(KINDS_PARAMETER, "{}"))
        if isinstance(rows, Mapping) and not all(map(pd.api.types.is_list_like, rows.values())):
            rows = [rows]
        try:
            outputs = (self._of_rows if isinstance(rows, list) else self._of_table)(rows, kinds)
        except FairRankError as error:
            raise RefusedRequest(str(error), BAD_REQUEST) from None
        return _WithNulls(outputs) if outputs.isna().any(axis=None) else outputs

    def _of_table(self, table: Any, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        frame, settings = frame_of(table), self.model._fitted.settings
        needed = dict.fromkeys([settings.score_col, *settings.key_cols_read])
        numbered = frame.names and frame.names == list(map(str, range(len(frame.names))))
        if numbered and needed.keys() - frame.names:
            raise FairRankError(
                f"The columns have no names, and the model needs {list(needed)}. Log it with "
                "signature=model.mlflow_signature(frame). Without that, give spark_udf one struct "
                "of these columns, and a result_type with a double for each output."
            )
        if kinds.get(settings.score_col) == "float32":
            frame.replace(
                settings.score_col, frame.column(settings.score_col, "scoreCol").astype("float32")
            )
        # MLflow makes a DataFrame of CSV, and of every request once it has a signature.
        is_pandas, strict = isinstance(table, pd.DataFrame), settings.handle_invalid == "error"
        for key in self._keys:
            values = frame.column(key.name, key.setting)
            frame.replace(key.name, key.restored(values, kinds.get(key.name), is_pandas, strict))
        return pd.DataFrame(self.model._outputs(frame), index=table.index if is_pandas else None)

    def _of_rows(self, rows: list[Any], kinds: Mapping[str, Kind]) -> pd.DataFrame:
        """One by one, since a table made of them would turn a missing key into a null."""
        settings = self.model._fitted.settings
        whole = "int32" if settings.handle_invalid == "error" else "Int32"
        dtypes = dict(zip(settings.output_cols, ("float64", whole), strict=False))
        outputs = [self.model.transform_row(self._restored(row, kinds)) for row in rows]
        return pd.DataFrame(outputs, columns=list(dtypes)).astype(dtypes)

    def _restored(self, row: Any, kinds: Mapping[str, Kind]) -> Any:
        if not isinstance(row, Mapping):
            return row
        # MLflow's server wraps each value of a row in an array of no dimensions.
        values = {str(n): v[()] if isinstance(v, np.ndarray) else v for n, v in row.items()}
        names = list(values)
        for key in self._keys:
            name = names[find_column(key.name, names, key.setting)]
            values[name] = key.one(values[name], kinds.get(key.name))
        return values
