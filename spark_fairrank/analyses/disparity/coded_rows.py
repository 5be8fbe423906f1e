"""Rows as the columns of a regression.

Executors get this module by value, so it may import only numpy and modules that are sent likewise.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
# Each row's index into a list of values, and that list.
Coded = tuple[Ints, Sequence[Any]]
# A column's name: one of the two below, ("group", key), ("probability", position), or a control's
# ("number", position), ("missing", position) or ("level", position, text).
Name = tuple[Any, ...]
ONE: Name = ("one",)
OUTCOME: Name = ("outcome",)

# So many levels are quicker as plain columns, and so many numbers fill a chunk.
_FEW_LEVELS, _CHUNK_NUMBERS = 8, 2_000_000


class Rows(NamedTuple):
    """A batch of rows. Apart from a control's, every number of a usable row is finite."""

    # A stratum is (group, decision, fault).
    strata: Coded
    weight: Floats
    # The number of rows that each stands for.
    copies: Floats
    outcome: Floats
    # By [row, group]. They sum to 1 or, where they are invalid, to 0.
    probabilities: Floats
    # By the control's position. NaN is a missing number.
    numbers: dict[int, Floats]
    categories: dict[int, Coded]
    cluster: Ints | None = None

    def at(self, chosen: Any) -> "Rows":
        return Rows(
            (self.strata[0][chosen], self.strata[1]),
            self.weight[chosen],
            self.copies[chosen],
            self.outcome[chosen],
            self.probabilities[chosen],
            {control: values[chosen] for control, values in self.numbers.items()},
            {control: (own[0][chosen], own[1]) for control, own in self.categories.items()},
            None if self.cluster is None else self.cluster[chosen],
        )

    def chunks(self, more_columns: int = 0) -> Iterator["Rows"]:
        width = self.probabilities.shape[1] + 2 * len(self.numbers) + more_columns
        size = max(_CHUNK_NUMBERS // (width + _FEW_LEVELS * (len(self.categories) + 2)), 2000)
        return (self.at(slice(start, start + size)) for start in range(0, len(self.weight), size))

    def measured(self) -> dict[Name, Floats]:
        """Return the columns that need a centre."""
        return {OUTCOME: self.outcome} | {("number", k): v for k, v in self.numbers.items()}

    def factors(self) -> Iterator[Coded]:
        """Yield the groups, and each control of categories, as the levels that occur."""
        codes, strata = self.strata
        yield _occurring(codes, [("group", stratum[0]) for stratum in strata])
        for control, (codes, texts) in self.categories.items():
            yield _occurring(codes, [("level", control, text) for text in texts])


def _occurring(codes: Ints, names: Sequence[Name]) -> Coded:
    places: dict[Name, int] = {}
    renumbered = np.zeros(len(names), dtype=np.int64)
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        renumbered[code] = places.setdefault(names[code], len(places))
    return renumbered[codes], list(places)


class Columns(NamedTuple):
    """``dense`` is by [column, row]. A factor of many levels stays as codes."""

    names: list[Name]
    dense: Floats
    factors: list[Coded]

    @classmethod
    def of(cls, rows: Rows, centres: Mapping[Name, float]) -> "Columns":
        """Centre each number. A missing one is 0, and has a column that marks it."""
        columns: dict[Name, Any] = {ONE: np.ones(len(rows.weight))}
        columns |= {("probability", g): own for g, own in enumerate(rows.probabilities.T)}
        for name, values in rows.measured().items():
            missing = np.isnan(values)
            columns[name] = np.where(missing, 0.0, values - centres.get(name, 0.0))
            if missing.any():
                columns[missing_of(name)] = missing
        factors = []
        for codes, levels in rows.factors():
            if len(levels) > _FEW_LEVELS:
                factors.append((codes, levels))
            else:
                columns |= {level: codes == code for code, level in enumerate(levels)}
        return cls(list(columns), np.array(list(columns.values()), dtype=float), factors)


def missing_of(name: Name) -> Name:
    return ("missing", *name[1:])
