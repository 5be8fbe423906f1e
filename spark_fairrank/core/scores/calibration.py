"""How far a group's scores are from being its chances of a positive label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_fairrank.core.scores.clusters import Members
from spark_fairrank.core.scores.table import LABELS, NEGATIVE, POSITIVE, GroupScores, running_total

# A score of exactly 0 or 1 that turns out wrong costs this much, and not infinitely much.
_LEAST_CHANCE = 1e-15


@dataclass(frozen=True)
class Band:
    """The positives that the scores from ``low`` to ``high`` expect, and those that were seen."""

    low: float
    high: float
    expected: float
    observed: float

    @property
    def miscount(self) -> float:
        return abs(self.observed - self.expected)


def are_chances(groups: Iterable[GroupScores], sign: float) -> bool:
    """Return whether the scores could be chances of a positive label."""
    return sign > 0 and all(group.low[0] >= 0 and group.high[-1] <= 1 for group in groups)


def expected_positives(group: GroupScores) -> float:
    return float(group.expected.sum())


def by_rarer_outcome(tables: Sequence[GroupScores], group: GroupScores) -> Sequence[GroupScores]:
    """Return the tables with label and score flipped, if their group expects mostly positives."""
    return list(map(_flipped, tables)) if expected_positives(group) > group.labelled / 2 else tables


def _flipped(group: GroupScores) -> GroupScores:
    swap = np.arange(len(LABELS), dtype=np.int8)
    swap[[NEGATIVE, POSITIVE]] = POSITIVE, NEGATIVE
    squares, members = group.weight_squares, group.members
    if members:
        score, label, *rest = (np.flip(column) for column in list[Any](members[:-1]))
        members = Members._make([1 - score, swap.take(label), *rest, members.marks[swap]])
    return GroupScores(
        1 - group.high[::-1],
        None if group.exact else 1 - group.low[::-1],
        group.weights[swap, ::-1],
        None if squares is None else squares[swap, ::-1],
        group.label_rows[swap],
        members,
    ).apart()


def worst_band(group: GroupScores) -> Band:
    """Find the band of scores with the largest miscount, which is Kuiper's statistic.

    It lies between the highest and the lowest point of the running total of label minus score.
    """
    labelled, expected = group.labelled_weight, group.expected
    running = running_total(group.positive - expected)
    start, stop = sorted((int(running.argmin()), int(running.argmax())))
    if start == stop:
        stop = len(group)
    # Unlabelled rows leave the total level, and are no part of the band.
    start += int(np.argmax(labelled[start:stop] > 0))
    sums = (float(each[start:stop].sum()) for each in (expected, group.positive))
    return Band(float(group.low[start]), float(group.high[stop - 1]), *sums)


def log_loss(groups: Iterable[GroupScores]) -> float:
    """Return the mean log loss of the labelled rows."""
    loss = weight = 0.0
    for group in groups:
        chances = group.middle.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        loss -= group.positive @ np.log(chances) + group.negative @ np.log1p(-chances)
        weight += group.labelled
    return float(loss / weight)
