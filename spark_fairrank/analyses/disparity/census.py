"""What the first pass of a disparity counts, and the sample that is drawn by it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spark_fairrank.analyses.disparity.grouping import Grouping, Sizes
from spark_fairrank.analyses.disparity.rowwise.rows import Coding, Columns
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.ordering import in_order
from spark_fairrank.core.scores.table import Floats, Ints, sums_by

# The models are fitted on a table of up to so many rows, or numbers, and else on a sample of it.
SAMPLE_ROWS, _SAMPLE_NUMBERS = 200_000, 10_000_000
# The sample also has so many rows of each group, of each in each segment, and of each category on
# both sides: the fewest, the most, and how many all of them share.
_OF_GROUP, _OF_CELL, _OF_LEVEL = 300, (100, 20_000, 500_000), (5, 50, 500_000)

Level = str | None


class Census(NamedTuple):
    """The arrays are by stratum first."""

    sizes: Sizes
    # The table's own rows, whatever they stand for.
    table_rows: Floats
    # The weighted sums of the outcome, of it times each probability, and of two probabilities.
    outcomes: Floats
    probability_outcomes: Floats
    probability_products: Floats
    # By the position of each control that is no number.
    levels: Mapping[int, Sequence[Level]]
    # Counts each level's rows in a group, and in all others.
    level_rows: Callable[[int, GroupKey], Floats]


def levels_in_order(texts: Iterable[Level]) -> list[Level]:
    return [text for (text,) in in_order((text,) for text in texts)]


def sample_rows(controls: int) -> int:
    return min(SAMPLE_ROWS, _SAMPLE_NUMBERS // max(controls, 1))


def cells_of(grouping: Grouping, coding: Coding) -> Ints:
    """Number each stratum by its segment and its group. An unusable one gets 0."""
    return (coding.segments * (len(grouping.groups) + 1) + coding.groups) * (coding.groups >= 0)


class Chances(NamedTuple):
    """A row's chance of being drawn is its highest rate, times the rows that it stands for."""

    of_strata: Floats
    # By stratum: 0 for the reference group and 1 for any other.
    sides: Ints
    # For each control of categories, by [side, level].
    of_levels: dict[int, Floats]

    @classmethod
    def of(cls, census: Census, grouping: Grouping, coding: Coding, size: int) -> "Chances":
        def shared(least: int, most: int, total: int, rows: Floats) -> Floats:
            return np.clip(total / np.count_nonzero(rows), least, most) / np.maximum(rows, 1)

        usable, groups = coding.groups >= 0, len(grouping.groups) + 1
        group, rows = coding.groups * usable, grouping.screened.rows * usable
        by_group, reference = sums_by(group, rows, groups), grouping.reference
        quotas = np.full(
            groups, max(size / 2 / max(int(np.count_nonzero(by_group)) - 1, 1), _OF_GROUP)
        )
        if grouping.probabilities:
            reference, size = 0, 2 * size
        quotas[reference] = size / 2
        rates = (quotas / np.maximum(by_group, 1))[group]
        if grouping.settings.segment_cols:
            cell = cells_of(grouping, coding)
            rates = np.maximum(rates, shared(*_OF_CELL, sums_by(cell, rows))[cell])
        key = () if grouping.probabilities else grouping.groups[reference].key or ()
        of_levels = {
            control: shared(*_OF_LEVEL, census.level_rows(control, key))
            for control in coding.controls.categories
        }
        return cls(rates * usable, (group != reference) * 1, of_levels)

    def __call__(self, columns: Columns) -> Floats:
        stratum = columns["stratum"]
        rates, side = self.of_strata[stratum], self.sides[stratum]
        for control, own in self.of_levels.items():
            rates = np.maximum(rates, own[side, columns[f"control_{control}"]] * (rates > 0))
        return np.minimum(rates * columns.get("copies", 1), 1)
