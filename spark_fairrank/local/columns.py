"""Reading a pandas column as numbers or as canonical text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from spark_fairrank.core.errors import FairRankError
from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows import id_kinds
from spark_fairrank.core.rows.bands import band_names, cannot_band, lowest_values
from spark_fairrank.core.scores.table import Bools, Floats, Ints
from spark_fairrank.local.frames import Frame
from spark_fairrank.local.values import no_text_error, number, text

# As pandas infers them.
NUMBER_TYPES = ("integer", "floating", "mixed-integer-float", "decimal")
TIME_TYPES = ("date", "datetime", "datetime64")


def numbers(values: pd.Series) -> Floats:
    """NaN for whatever is not a finite number."""
    if holds_durations(values):
        raise FairRankError(
            f"Column {values.name!r} holds durations, and must hold numbers. Convert it, as with "
            ".dt.total_seconds()."
        )
    if types.is_numeric_dtype(values) and not types.is_complex_dtype(values):
        result = values.to_numpy(dtype=float, na_value=np.nan)
    else:
        result = np.array([number(value) for value in values.tolist()], dtype=float)
    return np.where(np.isfinite(result), result, np.nan)


def holds_durations(values: pd.Series) -> bool:
    return values.dtype.kind == "m" or (
        values.dtype == object and types.infer_dtype(values) == "timedelta"
    )


def amounts(values: pd.Series) -> Floats:
    """An outcome or a control as numbers. A duration is its seconds."""
    if holds_durations(values):
        values = pd.to_timedelta(values).dt.total_seconds()
    return numbers(values)


def texts(values: pd.Series, most: float = np.inf) -> tuple[Ints, list[str | None]]:
    """Each row's index into the texts of the distinct values, or of the first ``most``."""
    codes, items = factorized(values, most)
    return codes, [*(text(item, values.name) for item in items), None]


def banded(values: pd.Series, edges: Sequence[float] | None) -> pd.Series:
    """Put each number's band in its place. Other text, such as 'Declined', stays as it is."""
    if not edges:
        return values
    if types.infer_dtype(values, skipna=True) in (*TIME_TYPES, "boolean"):
        raise cannot_band(str(values.name))
    names, found = band_names(edges), numbers(values)
    codes = np.where(np.isnan(found), -1, np.searchsorted(lowest_values(edges), found, "right"))
    result = pd.Series(pd.Categorical.from_codes(codes, names), values.index, name=values.name)
    if types.is_numeric_dtype(values):
        return result
    return result.astype(object).where(codes >= 0, values.to_numpy(dtype=object))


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


def id_kind(values: pd.Series) -> str:
    """How a column of ids with no null is spelt."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = pd.Series(np.asarray(values))
    held = types.infer_dtype(values)
    if held in NUMBER_TYPES or held == "boolean":
        return "number"
    if held in TIME_TYPES:
        return "time"
    spelt = _as_texts(values)
    lengths = np.unique(spelt.str.len().to_numpy(dtype=np.int64).clip(max=id_kinds.LONGEST))
    bits = int((1 << lengths).sum()) << id_kinds.LENGTH_SHIFT
    tests = {id_kinds.IS_RESPELT: _matching(spelt, f"(?:{id_kinds.RESPELT})")}
    for bit, (low, high) in id_kinds.STARTS.items():
        tests[bit] = ((spelt >= low) & (spelt < high)).to_numpy(dtype=bool)
    spellings = np.select(list(tests.values()), list(tests), id_kinds.OTHER)
    return id_kinds.kind_of_texts(bits | int(np.bitwise_or.reduce(spellings)))


def has_changed_id(frame: Frame, model: FittedModel) -> Bools:
    changed = np.zeros(len(frame), dtype=bool)
    for name, pattern in model.changed_ids.items():
        values = frame.column(name, "idCols")
        # The canonical text of a number is always a plain one.
        if not (model.kinds_of_ids[name] == "number" and types.is_numeric_dtype(values)):
            changed |= _matching(_as_texts(values), pattern.pattern)
    return changed


def _as_texts(values: pd.Series) -> pd.Series:
    if types.infer_dtype(values) == "string":
        return values
    codes, spelt = texts(values)
    return pd.Series(np.array(spelt, dtype=object)[codes], dtype=object)


def _matching(spelt: pd.Series, pattern: str) -> Bools:
    return spelt.str.fullmatch(pattern, na=False).to_numpy(dtype=bool)
