"""Tables of figures as CSV that is safe to open in a spreadsheet."""

import csv
import io

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def csv_text(table: pd.DataFrame) -> str:
    if any(name is not None for name in table.index.names):
        table = table.reset_index()
    text = io.StringIO()
    rows = (table.columns, *table.itertuples(index=False, name=None))
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    """Group names come from the data, and a spreadsheet would run one such as =1+1."""
    if isinstance(value, str):
        is_formula = value.lstrip(" \n").startswith(_FORMULA_STARTS)
        return f"'{value}" if is_formula else value
    return "" if pd.isna(value) is True else value
