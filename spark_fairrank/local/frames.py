"""Every kind of table that ``local`` takes, read a column at a time and given back as it came."""

from collections.abc import Mapping
from typing import Any, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from spark_fairrank.core.errors import FairRankError, kind_of
from spark_fairrank.core.rows.columns import find_column

# A pandas or polars DataFrame, an Arrow table, or a dict of columns.
Table = TypeVar("Table")


class Frame:
    """A pandas DataFrame. The named levels of its index count as columns."""

    def __init__(self, given: Any) -> None:
        self._given = given
        self.names = self._names()
        self._read: dict[int, pd.Series] = {}

    def __len__(self) -> int:
        return len(self._given)

    def column(self, name: str, setting: str) -> pd.Series:
        position = find_column(name, self.names, setting)
        if position not in self._read:
            values = self._column_at(position)
            if isinstance(values.dtype, pd.ArrowDtype):
                # pandas can do little with some of Arrow's types.
                values = _of_arrow(pa.array(values))
            elif isinstance(values.dtype, pd.SparseDtype):
                values = values.sparse.to_dense()
            self._read[position] = values.rename(self.names[position])
        return self._read[position]

    def replace(self, name: str, values: pd.Series) -> None:
        """Read these values from now on. The table itself stays as it is."""
        self._read[find_column(name, self.names, name)] = values

    def with_columns(self, added: Mapping[str, Any]) -> Any:
        """A new table. The added columns are arrays in which NaN or NA is null."""
        # Where pandas copies on write, this shares the columns until either table is changed.
        result = self._given.assign()
        for name, values in added.items():
            result[name] = values
        return result

    def _names(self) -> list[str]:
        return [*map(str, self._given.columns), *self._levels]

    @property
    def _levels(self) -> dict[str, int]:
        taken = {str(name).casefold() for name in self._given.columns}
        named = ((name, i) for i, name in enumerate(self._given.index.names) if name is not None)
        return {str(name): level for name, level in named if str(name).casefold() not in taken}

    def _column_at(self, position: int) -> pd.Series:
        if position < self._given.shape[1]:
            return self._given.iloc[:, position]
        return pd.Series(self._given.index.get_level_values(self._levels[self.names[position]]))


class _Columns(Frame):
    """A dict of columns, whose rows match by position."""

    def __len__(self) -> int:
        return max(map(len, self._given.values()), default=0)

    def with_columns(self, added: Mapping[str, Any]) -> Any:
        with_none = {
            name: values.to_numpy(object, na_value=None)
            for name, values in added.items()
            if not isinstance(values, np.ndarray)
        }
        return {**self._given, **added, **with_none}

    def _names(self) -> list[str]:
        columns = self._given.values()
        listlike = all(pd.api.types.is_list_like(c, allow_sets=False) for c in columns)
        if not listlike or any(isinstance(column, Mapping | pd.DataFrame) for column in columns):
            raise FairRankError(
                "Each value of a dict must be a column, such as a list or an array. For one row, "
                "use transform_row; for anything else, make a pandas DataFrame of it."
            )
        if len(lengths := set(map(len, columns))) > 1:
            raise FairRankError(f"The columns must be of one length, not {sorted(lengths)}.")
        return list(map(str, self._given))

    def _column_at(self, position: int) -> pd.Series:
        values = list(self._given.values())[position]
        if isinstance(values, np.ndarray) and values.ndim > 1:
            return pd.Series(list(values))
        values = values.to_arrow() if hasattr(values, "to_arrow") else values
        if isinstance(values, pa.Array | pa.ChunkedArray):
            return _of_arrow(values)
        # As floats, long ids beside a null would lose their last digits.
        mixed = isinstance(values, list | tuple) and len(set(map(type, values))) > 1
        return pd.Series(values, dtype=object if mixed else None)


class _Foreign(Frame):
    """A table of polars, Arrow or another library that narwhals knows."""

    def with_columns(self, added: Mapping[str, Any]) -> Any:
        table = pa.table({name: pa.array(new, from_pandas=True) for name, new in added.items()})
        columns = nw.from_arrow(table, backend=self._given.implementation).iter_columns()
        return self._given.with_columns(*columns).to_native()

    def _names(self) -> list[str]:
        return self._given.columns

    def _column_at(self, position: int) -> pd.Series:
        return _of_arrow(self._given.get_column(self.names[position]).to_arrow())


def _of_arrow(values: Any) -> pd.Series:
    if pa.types.is_dictionary(values.type):
        if str(values.type.value_type) == "string_view":
            # Arrow cannot decode a dictionary of views.
            values = values.cast(pa.dictionary(values.type.index_type, pa.large_string()))
        values = values.cast(values.type.value_type)
    if getattr(values.type, "extension_name", None) == "arrow.uuid":
        return pd.Series(values.to_pylist(), dtype=object)
    return values.to_pandas(integer_object_nulls=True)


def frame_of(given: Any) -> Frame:
    if isinstance(given, pd.DataFrame):
        return Frame(given)
    if isinstance(given, Mapping):
        return _Columns(given)
    if isinstance(table := nw.from_native(given, eager_only=True, pass_through=True), nw.DataFrame):
        return _Foreign(table)
    raise FairRankError(
        "spark_fairrank.local takes a pandas DataFrame, a polars DataFrame, an Arrow table or a "
        f"dict of columns, not {kind_of(given)}. Collect a lazy frame first. For a Spark "
        "DataFrame, use the stages and audit from spark_fairrank."
    )
