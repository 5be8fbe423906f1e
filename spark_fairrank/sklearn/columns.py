"""From scikit-learn's arrays to the named columns that a fit and a transform read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from spark_fairrank.core.errors import FairRankError, suggest

Columns = str | int | Sequence[str | int] | None


def table_of(values: Any, argument: str, unnamed: str, rows: int) -> pd.DataFrame:
    """Read one column or several. Rows go by position, as everywhere in scikit-learn."""
    if isinstance(values, str):
        raise FairRankError(
            f"{argument} takes the values, such as X[{values!r}]. To name a column of X, give "
            f"{unnamed}_cols to the constructor."
        )
    table = pd.DataFrame(values.to_pandas() if hasattr(values, "to_pandas") else values)
    if len(table) != rows:
        raise FairRankError(f"{argument} has {len(table):,} rows, and X has {rows:,}.")
    if not all(isinstance(name, str) and name for name in table):
        table = table.set_axis(_default_names(unnamed, table.shape[1]), axis=1)
    return table.reset_index(drop=True)


def under_names(
    table: pd.DataFrame, names: Sequence[str], argument: str, unnamed: str
) -> pd.DataFrame:
    """Give columns the names that they had at the fit. Only those without names go by place."""
    if set(names) <= set(table):
        return table[list(names)]
    by_place = _default_names(unnamed, len(names)) in (list(names), list(table))
    if table.shape[1] != len(names) or not by_place:
        raise FairRankError(
            f"{argument} had the columns {list(names)} at fit, and now has {list(table)}. Give "
            "the same, or an array of as many."
        )
    return table.set_axis(list(names), axis=1)


def _default_names(unnamed: str, count: int) -> list[str]:
    return [f"{unnamed}_{place}" for place in range(count)] if count > 1 else [unnamed]


def places_in(features: Any, columns: Columns, setting: str) -> list[int]:
    """Return the positions of some of X's columns, which are given by name or by position."""
    names, places = list(getattr(features, "columns", ())), []
    for column in () if columns is None else np.array(columns, dtype=object, ndmin=1):
        if isinstance(column, str) and column not in names:
            hint = suggest(column, map(str, names)) if names else "X has no names: give a position."
            raise FairRankError(f"{setting} names {column!r}, which is no column of X. {hint}")
        places.append(names.index(column) if isinstance(column, str) else int(column))
    return places


def without(features: Any, places: Sequence[int]) -> Any:
    width = features.shape[1]
    dropped = {place % width for place in places}
    return _safe_indexing(features, [at for at in range(width) if at not in dropped], axis=1)
