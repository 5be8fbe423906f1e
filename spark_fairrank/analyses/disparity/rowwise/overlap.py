"""Which rows have like rows in the reference group."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.rowwise.design import Categories
from spark_fairrank.analyses.disparity.rowwise.rows import Bools, Floats, Ints, Rows


class Range(NamedTuple):
    """Where the reference group lacks a number."""

    # By [hole, end]. A hole has its lower end, and not its upper.
    holes: Floats
    lacks_missing: bool


def patterns_of(numbers: Floats) -> Ints:
    """Code which of a row's numbers are missing. Past 62 numbers, some patterns share a code."""
    return (1 << np.arange(len(numbers)) % 62) @ np.isnan(numbers)


class Overlap(NamedTuple):
    ranges: list[Range]
    # Each control of categories, and any crossed ones, with the levels that lack reference rows.
    categories: list[tuple[Categories, Bools]]
    patterns: Ints

    def unlike(self, rows: Rows) -> Iterator[Bools]:
        """For each number and then each category, mark the rows that it leaves no like rows."""
        odd = np.isin(patterns_of(rows.numbers), self.patterns) if len(self.patterns) else False
        for values, (holes, lacks_missing) in zip(rows.numbers, self.ranges, strict=True):
            marked = np.isnan(values) & (odd | lacks_missing)
            for low, high in holes:
                marked |= (values >= low) & (values < high)
            yield marked
        for own, lacking in self.categories:
            yield lacking[own.factor(rows).codes]

    def __call__(self, rows: Rows) -> Bools:
        return ~np.any(list(self.unlike(rows)), axis=0)
