"""Reading a pandas column as numbers or as canonical text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from spark_fairrank.core.scores.table import Floats, Ints
from spark_fairrank.local.frames import Frame
from spark_fairrank.local.values import no_text_error, number, text


def numbers(values: pd.Series) -> Floats:
    """NaN for whatever is not a finite number."""
    if types.is_numeric_dtype(values) and not types.is_complex_dtype(values):
        result = values.to_numpy(dtype=float, na_value=np.nan)
    else:
        result = np.array([number(value) for value in values.tolist()], dtype=float)
    return np.where(np.isfinite(result), result, np.nan)


def texts(values: pd.Series, most: float = np.inf) -> tuple[Ints, list[str | None]]:
    """Each row's index into the texts of the distinct values, or of the first ``most``."""
    codes, items = factorized(values, most)
    return codes, [*(text(item, values.name) for item in items), None]


def factorized(values: pd.Series, most: float = np.inf) -> tuple[Ints, list[Any]]:
    """Each row's index into the distinct values. A null's is one past the last."""
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:
        raise no_text_error(values.name, "lists or other collections") from None
    if len(distinct) > most:
        distinct, codes = distinct[: int(most)], np.minimum(codes, int(most) - 1)
    # A float32 is spelt by its own shortest digits, which widening it would lose.
    items = list(np.asarray(distinct).astype(np.float32) if holds_float32(values) else distinct)
    return np.where(codes < 0, len(items), codes), items


def combine(
    columns: Sequence[tuple[Ints, Sequence[Any]]],
) -> tuple[Ints, list[tuple[Any, ...]]]:
    """Each row's index into the distinct combinations of several coded columns."""
    codes, combinations = np.zeros(1, dtype=np.int64), [()]
    for own, values in columns:
        codes = codes * len(values) + own
        if len(combinations) * len(values) <= 2**20:
            seen = np.bincount(codes, minlength=1) > 0
            codes, distinct = (np.cumsum(seen) - 1)[codes], np.flatnonzero(seen)
        else:
            codes, distinct = pd.factorize(codes)
        combinations = [
            (*combinations[code // len(values)], values[code % len(values)])  # type: ignore[misc]
            for code in distinct.tolist()
        ]
    return codes, combinations


def keys_of(frame: Frame, names: Sequence[str], setting: str) -> tuple[Ints, list[tuple[Any, ...]]]:
    """Each row's index into the distinct keys of canonical texts. A text may be None."""
    codes, keys = combine([texts(frame.column(name, setting)) for name in names])
    distinct = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    return np.array([distinct[key] for key in keys], dtype=np.int64)[codes], list(distinct)


def id_texts(frame: Frame, names: Sequence[str], rows: Ints) -> list[tuple[Any, ...]]:
    coded = [texts(frame.column(name, "idCols").iloc[rows]) for name in names]
    return list(
        zip(*([values[code] for code in codes.tolist()] for codes, values in coded), strict=True)
    )


def holds_float32(values: pd.Series) -> bool:
    return bool(getattr(values.dtype, "numpy_dtype", values.dtype) == np.float32)


def lacks_id(frame: Frame, names: Sequence[str], setting: str = "idCols") -> Any:
    lacking = np.zeros(len(frame), dtype=bool)
    for name in names:
        values = frame.column(name, setting)
        if types.is_integer_dtype(values) or types.infer_dtype(values) == "string":
            lacking |= values.isna().to_numpy()
        else:
            codes, spelt = texts(values)
            lacking |= np.array([each is None for each in spelt])[codes]
    return lacking
