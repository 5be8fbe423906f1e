"""Tells a title above a CSV file's header from a row of data, which must never be skipped."""

import re
from collections.abc import Sequence

from spark_fairrank.core.rows.canonical import NUMBER_PATTERN

_NUMBER = re.compile(NUMBER_PATTERN.replace("[.]", "[.,]"))
_A_NUMBER = "0"
_ROWS_COMPARED = 200


class Shapes:
    """What the first values of each column look like."""

    def __init__(self, rows: Sequence[Sequence[str]], width: int) -> None:
        columns = zip(*rows[:_ROWS_COMPARED], strict=True) if rows else [()] * width
        self._columns = [{_A_NUMBER, *map(_shape, column)} for column in columns]

    def like_values(self, record: Sequence[str]) -> int:
        """Count the cells that are numbers, or look like a value further down their column."""
        columns = [*self._columns, *[{_A_NUMBER}] * len(record)]
        pairs = zip(map(_shape, record), columns, strict=False)
        return sum(bool(shape) and shape in column for shape, column in pairs)

    def is_row(self, record: Sequence[str]) -> bool:
        """A title may hold one such cell, as "Year,2024" does, unless it fills every column."""
        is_full = sum(bool(cell.strip()) for cell in record) >= len(self._columns)
        return self.like_values(record) >= (1 if is_full else 2)


def _shape(cell: str) -> str:
    return _A_NUMBER if _NUMBER.fullmatch(cell) else re.sub(r"\d+", "#", cell.strip())
