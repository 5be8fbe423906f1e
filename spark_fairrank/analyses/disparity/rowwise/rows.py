"""Rows as arrays of numbers and codes."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
# As Spark or pandas reads them: stratum, outcome, weight, copies, cluster, chance, and
# probability_0, control_0 and so on. A category is its position among the control's levels.
Columns = Mapping[str, NDArray[Any]]

# The place in ``Rows.levels`` of the segment.
SEGMENT = -1
# So many numbers stay in the processor's cache, and so many rows hide numpy's cost per call.
_CHUNK_NUMBERS, _FEWEST_IN_CHUNK = 500_000, 2000


class Rows(NamedTuple):
    """Usable rows, along the last axis. Rows of one cluster lie together."""

    # Those with no group come after the last group. With probabilities, all others have 0.
    group: Ints
    weight: Floats
    # The number of rows that each stands for.
    copies: Floats
    outcome: Floats
    # By [group, row].
    probabilities: Floats
    # By [control, row]. NaN is a missing number.
    numbers: Floats
    levels: Ints
    cluster: Ints | None
    # For a sample: each row's chance of being in it.
    chance: Floats | None

    @property
    def size(self) -> int:
        return len(self.group)

    @property
    def category_places(self) -> range:
        """The places in ``levels`` of the controls, which leaves out the segment."""
        return range(len(self.levels) - 1)

    @property
    def mass(self) -> Floats:
        """The weight in the whole table that each row stands for."""
        mass = self.weight * self.copies
        return mass if self.chance is None else mass / self.chance

    def at(self, chosen: Ints | Bools | slice) -> "Rows":
        if isinstance(chosen, slice):
            return Rows._make(None if own is None else own[..., chosen] for own in self)
        if chosen.dtype == bool and chosen.all():
            return self
        places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Rows._make(None if own is None else own.take(places, axis=-1) for own in self)

    def chunks(self, width: int, fewest: int = 0) -> Iterator["Rows"]:
        """``width`` is about how many numbers will be made of each row."""
        size = max(_CHUNK_NUMBERS // width, _FEWEST_IN_CHUNK, fewest)
        return (self.at(slice(start, start + size)) for start in range(0, self.size, size))

    def split(self, codes: Ints, count: int) -> Iterator["Rows"]:
        """Yield the rows of each code in turn, in the order that they had."""
        ordered = self.at(np.argsort(codes.astype(np.int16), kind="stable"))
        ends = np.cumsum(np.bincount(codes, minlength=count)).tolist()
        return (ordered.at(slice(*own)) for own in zip([0, *ends], ends, strict=False))


class Places(NamedTuple):
    """Where one review, of all rows or of a segment, has each group of the whole table."""

    # By the table's group. The last is for rows with no group.
    groups: Ints
    # The table's probabilities that it has, and whether each of those is 0 or 1.
    probabilities: Ints
    are_known: bool

    def rows(self, rows: Rows) -> Rows:
        group, shares = self.groups[rows.group], rows.probabilities[self.probabilities]
        if len(shares) and self.are_known:
            group, shares = np.where(group, group, shares.argmax(axis=0)), shares[:0]
        return rows._replace(group=group, probabilities=shares)


class Controls(NamedTuple):
    """The positions in ``controlCols`` of the numbers and of the categories."""

    numbers: list[int]
    categories: list[int]
    # For a number that was read as text: each level's Unix time.
    instants: dict[int, Floats]

    def read(self, columns: Columns, segment: Ints) -> tuple[Floats, Ints]:
        numbers = np.empty((len(self.numbers), len(segment)))
        for place, control in enumerate(self.numbers):
            own = columns[f"control_{control}"]
            numbers[place] = self.instants[control][own] if control in self.instants else own
        levels = [*(columns[f"control_{control}"] for control in self.categories), segment]
        return numbers, np.array(levels, dtype=np.int64)


class Coding(NamedTuple):
    """Turns columns into rows. The first three are by stratum, and -1 marks an unusable one."""

    groups: Ints
    segments: Ints
    # With a decision column: 1 where it selects.
    decisions: Floats | None
    # What weights are divided by, so that their powers stay finite.
    unit: float
    probabilities: list[int]
    controls: Controls

    def rows(self, columns: Columns) -> Rows:
        stratum = columns["stratum"]
        ones, group = np.ones(len(stratum)), self.groups[stratum]
        shares = [columns[f"probability_{place}"] for place in self.probabilities]
        rows = Rows(
            group,
            columns["weight"] / self.unit if "weight" in columns else ones,
            columns.get("copies", ones),
            columns["outcome"] if self.decisions is None else self.decisions[stratum],
            np.reshape(shares, (len(shares), len(stratum))),
            *self.controls.read(columns, self.segments[stratum]),
            columns.get("cluster"),
            columns.get("chance"),
        )
        return rows.at(group >= 0)
