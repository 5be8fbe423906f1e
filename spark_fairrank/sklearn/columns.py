"""From scikit-learn's arrays to the named columns that a fit and a transform read."""

from collections.abc import Sequence
from typing import Any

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
        names = [f"{unnamed}_{place}" for place in range(table.shape[1])]
        table = table.set_axis(names if names[1:] else [unnamed], axis=1)
    return table.reset_index(drop=True)


def under_names(table: pd.DataFrame, names: Sequence[str], argument: str) -> pd.DataFrame:
    """Give columns the names that they had at the fit: by name if they have those, or by place."""
    if set(names) <= set(table):
        return table[list(names)]
    if table.shape[1] != len(names):
        raise FairRankError(f"{argument} had the columns {list(names)} at fit. Give as many.")
    return table.set_axis(list(names), axis=1)


def places_in(features: Any, columns: Columns, setting: str) -> list[int]:
    """Return the positions of some of X's columns, which are given by name or by position."""
    names, places = list(getattr(features, "columns", ())), []
    for column in [columns] if isinstance(columns, str | int) else columns or ():
        if isinstance(column, str) and column not in names:
            hint = suggest(column, map(str, names)) if names else "X has no names: give a position."
            raise FairRankError(f"{setting} names {column!r}, which is no column of X. {hint}")
        places.append(names.index(column) if isinstance(column, str) else column)
    return places


def without(features: Any, places: Sequence[int]) -> Any:
    width = features.shape[1]
    dropped = {place % width for place in places}
    return _safe_indexing(features, [at for at in range(width) if at not in dropped], axis=1)
