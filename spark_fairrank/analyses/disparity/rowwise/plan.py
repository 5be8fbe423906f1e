"""The last pass of a disparity: every estimator's sums, for all rows and for each segment."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from spark_fairrank.analyses.disparity.rowwise.rows import SEGMENT, Coding, Places, Rows
from spark_fairrank.analyses.disparity.rowwise.sums import Sums, Totals


class Estimator(Protocol):
    def add(self, rows: Rows, sums: Sums) -> None: ...


class Part(NamedTuple):
    places: Places
    estimators: Sequence[Estimator]


class Plan(NamedTuple):
    coding: Coding
    # That of all rows, and then that of each segment.
    parts: list[Part]

    def summed(self, batches: Iterable[Rows]) -> list[Totals]:
        """Sum batches of rows, which must be sorted by any cluster."""
        sums, segments = [Sums() for _ in self.parts], len(self.parts) - 1
        for batch in batches:
            each = [batch, *(batch.split(batch.levels[SEGMENT], segments) if segments else ())]
            for rows, part, own in zip(each, self.parts, sums, strict=True):
                placed = part.places.rows(rows)
                for estimator in part.estimators if rows.size else ():
                    with np.errstate(all="ignore"):
                        estimator.add(placed, own)
        return [own.closed() for own in sums]


def added_up(results: Iterable[list[Totals]], parts: int) -> list[Totals]:
    sums = [Sums() for _ in range(parts)]
    for result in results:
        for own, totals in zip(sums, result, strict=True):
            for name, values in totals.items():
                own.add(name, values)
    return [own.closed() for own in sums]
