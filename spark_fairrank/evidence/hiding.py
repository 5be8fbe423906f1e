"""Which groups have their figures withheld, so that nobody can be read out of a result."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from spark_fairrank.core.errors import FairRankError, count_of
from spark_fairrank.core.json_values import optional
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.scores.clusters import clusters_among
from spark_fairrank.core.scores.table import LABELS, GroupScores
from spark_fairrank.core.settings import AuditSettings
from spark_fairrank.evidence.groups import Group

Key = TypeVar("Key", bound=Hashable)

TO_SHOW_ALL = (
    "If the rows are nobody's, or only those who may see them get this, set minGroupRows=0."
)


@dataclass(frozen=True)
class Hidden:
    """All that a result says of a hidden group."""

    name: str
    # None for the rows that have no group.
    key: GroupKey | None
    rows: int
    # It has rows enough, and is hidden so that a smaller one cannot be had by subtraction.
    covers_another: bool = optional(False)

    @classmethod
    def of(cls, group: Group, covers_another: bool = False) -> "Hidden":
        return cls(group.name, group.key, group.rows, covers_another)


def size_of(groups: Sequence[GroupScores], settings: AuditSettings) -> int:
    """Count what ``minGroupRows`` goes by: the rows or, with clusterCols, the clusters."""
    rows = sum(group.rows for group in groups)
    if settings.cluster_cols and (members := [group.members for group in groups if group.members]):
        return min(rows, round(clusters_among(members, LABELS)))
    return rows


def too_few(settings: AuditSettings) -> str:
    unit = "cluster" if settings.cluster_cols else "row"
    return f"under {count_of(settings.min_group_rows, unit)}"


def nothing_to_show(who: str, settings: AuditSettings) -> FairRankError:
    return FairRankError(
        f"{who} has {too_few(settings)}, and the figures of so few could tell one person's result. "
        f"Use more rows, or wider groups. {TO_SHOW_ALL}"
    )


def hidden_cells(
    totals: Mapping[Key, int],
    cells: Mapping[GroupKey, Mapping[Key, int]],
    hidden: Collection[Key],
    fewest: int,
) -> dict[GroupKey, dict[Key, bool]]:
    """For each segment, choose the groups to hide, and say of each whether it covers another.

    ``hidden`` are so in the whole table.

    A group's total, less its cells that are shown, is the sum of its hidden ones. While that is of
    too few, its next smallest cell is hidden too. A segment's total leaves its hidden cells out,
    and so tells nothing.
    """
    found = {
        segment: {
            key: size >= fewest for key, size in own.items() if size < fewest or key in hidden
        }
        for segment, own in cells.items()
    }
    for key in {key for own in found.values() for key in own if key not in hidden}:
        sizes = {segment: own[key] for segment, own in cells.items() if key in own}
        few = [size for size in sizes.values() if size < fewest]
        others = {segment: size for segment, size in sizes.items() if size >= fewest}
        # One cluster may lie in several segments, so the hidden cells can be fewer than their sum.
        if others and min(sum(few), totals[key] - sum(others.values())) < fewest:
            found[min(others, key=others.__getitem__)][key] = True
    return found
