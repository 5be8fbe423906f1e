"""Columns of ids, which have too many values to make a Python string of each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from spark_fairrank.core.model import FittedModel
from spark_fairrank.core.rows import coin, id_kinds
from spark_fairrank.core.rows.xxh64 import Texts
from spark_fairrank.core.scores.table import Bools, Floats, Ints
from spark_fairrank.local.columns import NUMBER_TYPES, TIME_TYPES, as_arrow_text, texts
from spark_fairrank.local.frames import Frame


def spelt(values: pd.Series) -> pa.Array:
    """Return each row's canonical text, or null."""
    if (whole := _as_whole_numbers(values)) is not None:
        return whole.cast(pa.large_string())
    if _is_plain_text(values) and (given := as_arrow_text(values)) is not None:
        return given
    codes, distinct = texts(values)
    # Half of a surrogate pair is hashed as a question mark, as on Spark.
    encoded = [None if text is None else text.encode("utf-8", "replace") for text in distinct]
    return pa.array(encoded, pa.large_string()).take(codes)


def _is_plain_text(values: pd.Series) -> bool:
    """A subclass of str, such as an Enum, may have another text than the one that it holds."""
    if types.infer_dtype(values) != "string":
        return False
    if getattr(values.dtype, "storage", "python") != "python":
        return True
    kinds = set(map(type, np.asarray(values)))
    return all(kind in (str, np.str_) or not issubclass(kind, str) for kind in kinds)


def _as_whole_numbers(values: pd.Series) -> pa.Array | None:
    if values.dtype.kind in "iu":
        return pa.array(values, from_pandas=True)
    if values.dtype.kind == "f":
        given, lacking = _as_floats(values)
        if (lacking | (np.floor(given) == given)).all():
            return pa.array(np.where(lacking, 0, given).astype(np.int64), mask=lacking)
    return None


def _as_floats(values: pd.Series) -> tuple[Floats, Bools]:
    """Also mark those with no canonical text: null, infinite, or too large to be whole ids."""
    given = values.to_numpy(dtype=float, na_value=np.nan)
    return given, ~(np.abs(given) < 2.0**63)


def _texts_of(frame: Frame, names: Sequence[str], setting: str, rows: Any) -> list[Texts]:
    """A null is an empty text here. Its row is never used."""
    columns = (spelt(frame.column(name, setting).iloc[rows]).fill_null("") for name in names)
    return [
        Texts(
            np.frombuffer(own.buffers()[2] or b"", np.uint8),
            np.frombuffer(own.buffers()[1] or bytes(8), np.int64)[own.offset :][: len(own) + 1],
        )
        for own in columns
    ]


def draws_of(frame: Frame, names: Sequence[str], purpose: str, seed: int, rows: Any) -> Floats:
    return coin.draws(purpose, seed, _texts_of(frame, names, "idCols", rows))


class Keys:
    """Numbers the keys of some columns in the order of their first rows. Null is a value."""

    def __init__(self, frame: Frame, names: Sequence[str], setting: str) -> None:
        self._columns = frame, names, setting
        self.codes, self.count = _numbered(frame.column(names[0], setting))
        for name in names[1:]:
            own, count = _numbered(frame.column(name, setting))
            self.codes, self.count = _numbered(pd.Series(self.codes * count + own))

    def cluster_hashes(self) -> Ints:
        return coin.cluster_hashes(self._texts()).take(self.codes)

    def draws(self, purpose: str, seed: int) -> Floats:
        return coin.draws(purpose, seed, self._texts()).take(self.codes)

    def _texts(self) -> list[Texts]:
        any_row = np.empty(self.count, dtype=np.int64)
        any_row[self.codes] = np.arange(len(self.codes))
        return _texts_of(*self._columns, any_row)


def _numbered(values: pd.Series) -> tuple[Ints, int]:
    if values.dtype.kind in "iu" or types.infer_dtype(values) == "string":
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        return codes, len(distinct)
    coded = spelt(values).dictionary_encode(null_encoding="encode")
    return coded.indices.to_numpy().astype(np.int64), len(coded.dictionary)


def lacks_id(frame: Frame, names: Sequence[str], setting: str = "idCols") -> Bools:
    lacking = np.zeros(len(frame), dtype=bool)
    for name in names:
        values = frame.column(name, setting)
        if values.dtype.kind == "f":
            lacking |= _as_floats(values)[1]
        elif values.dtype.kind in "iubM" or types.infer_dtype(values) == "string":
            lacking |= values.isna().to_numpy()
        else:
            lacking |= _flags(spelt(values).is_null())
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
    given = spelt(values)
    lengths = np.bincount(pc.utf8_length(given).to_numpy().clip(max=id_kinds.LONGEST))
    bits = int((1 << np.flatnonzero(lengths)).sum()) << id_kinds.LENGTH_SHIFT
    tests = {id_kinds.IS_RESPELT: _is_respelt(given)}
    for bit, (low, high) in id_kinds.STARTS.items():
        tests[bit] = _flags(pc.greater_equal(given, low)) & _flags(pc.less(given, high))
    spellings = np.select(list(tests.values()), list(tests), id_kinds.OTHER)
    return id_kinds.kind_of_texts(bits | int(np.bitwise_or.reduce(spellings)))


def has_changed_id(frame: Frame, model: FittedModel) -> Bools:
    changed = np.zeros(len(frame), dtype=bool)
    for name, pattern in model.changed_ids.items():
        values = frame.column(name, "idCols")
        if model.kinds_of_ids[name] != "number":
            changed |= _matching(spelt(values), pattern.pattern)
        # The canonical text of a number is always a plain one.
        elif not types.is_numeric_dtype(values):
            changed |= _is_respelt(spelt(values))
    return changed


def _is_respelt(given: pa.Array) -> Bools:
    """A pattern is slow, and is needless if no id has one of its marks."""
    data = np.frombuffer(given.buffers()[2] or b"", np.uint8)
    if any((data == ord(mark)).any() for mark in id_kinds.RESPELT_MARKS):
        return _matching(given, id_kinds.RESPELT)
    return np.zeros(len(given), dtype=bool)


def _matching(given: pa.Array, pattern: str) -> Bools:
    return _flags(pc.match_substring_regex(given, f"^(?:{pattern})$"))


def _flags(values: pa.Array) -> Bools:
    return values.fill_null(False).to_numpy(zero_copy_only=False)
