"""MLflow's scoring server, without its socket, and each form of request that it takes."""

import datetime as dt
import io
import json
import uuid
import warnings
from decimal import Decimal

import pandas as pd
import pytest


class Server:
    """A model as it is logged, loaded again and served. ``frame`` gives it our signature."""

    def __init__(self, folder, model, frame=None):
        mlflow = pytest.importorskip("mlflow", "2.19")
        self.path = str(folder / uuid.uuid4().hex)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            mlflow.pyfunc.save_model(
                self.path,
                python_model=model.to_pyfunc(),
                signature=None if frame is None else model.mlflow_signature(frame),
                pip_requirements=[],
            )
        self.loaded = mlflow.pyfunc.load_model(self.path)

    def post(self, body, kind="application/json"):
        """The reply as a list for each output. It must be strict JSON."""
        from mlflow.pyfunc.scoring_server import invocations

        schema = self.loaded.metadata.get_input_schema()
        reply = invocations(body, kind, self.loaded, schema).response
        rows = json.loads(reply, parse_constant=pytest.fail)["predictions"]
        return {name: [row[name] for row in rows] for name in rows[0]}

    def csv(self, frame):
        if self.loaded.metadata.get_input_schema():
            pytest.importorskip("mlflow", "3.19", 'an earlier one refuses CSV for the type "any"')
        return self.post(frame.to_csv(index=False), "text/csv")

    def parquet(self, frame):
        pytest.importorskip("mlflow", "3.19", "an earlier one takes no Parquet")
        frame.to_parquet(file := io.BytesIO())
        return self.post(file.getvalue(), "application/vnd.apache.parquet")

    def json(self, frame, form="dataframe_records"):
        plain = frame.astype(object)
        plain = plain.where(plain.notna(), None)
        orient = {"dataframe_split": "split", "columns": "list"}.get(form, "records")
        key = "inputs" if form == "columns" else form
        return self.post(json.dumps({key: plain.to_dict(orient)}, default=_as_text))


def _as_text(value):
    assert isinstance(value, dt.date | Decimal | uuid.UUID)
    return value.isoformat() if isinstance(value, dt.date) else str(value)


def lists(table, names=("fair_probability", "fair_decision")):
    return {name: [None if pd.isna(v) else v for v in table[name].tolist()] for name in names}
