"""Reading one Python value as a number or as canonical text."""

import math
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.rows.canonical import parse_number, text_of

_VECTOR_FIELDS = {"type", "size", "indices", "values"}


def number(value: Any) -> float:
    """NaN for whatever is not a number."""
    if isinstance(value, str):
        return {"true": 1.0, "false": 0.0}.get(value.strip(" ").lower(), parse_number(value))
    if isinstance(value, float | Real | Decimal | np.bool_):
        try:
            return float(value)
        except OverflowError:
            return math.nan
    if isinstance(value, Mapping):
        return _last_of_vector(value) if value.keys() == _VECTOR_FIELDS else math.nan
    if isinstance(value, np.ndarray):
        return number(value.tolist())
    if hasattr(value, "__len__") and not isinstance(value, bytes | set) and len(value) in (1, 2):
        # As a model gives it: one output, or the probabilities of two classes.
        return number(list(value)[-1])
    return math.nan


def _last_of_vector(stored: Mapping[str, Any]) -> float:
    """A Spark ML vector, as Parquet holds it."""
    if stored["indices"] is None:
        return number(stored["values"])
    sparse = dict(zip(stored["indices"], stored["values"], strict=True))
    return number(sparse.get(stored["size"] - 1, 0.0)) if stored["size"] in (1, 2) else math.nan


def text(value: Any, column_name: Any) -> str | None:
    """None for a null, or a number that has no text."""
    spelt = text_of(value)
    is_null = value is None or value is pd.NA or value is pd.NaT
    if spelt is None and not (is_null or isinstance(value, Real | Decimal | np.datetime64)):
        raise no_text_error(column_name, f"values of type {type(value).__name__}")
    return spelt


def no_text_error(column_name: Any, what: str) -> FairRankError:
    return FairRankError(
        f"Column {column_name!r} holds {what}, which cannot name a group, label or id. "
        "Convert it to strings."
    )
