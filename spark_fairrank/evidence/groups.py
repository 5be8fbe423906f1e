"""Each audited group's name and size."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from spark_fairrank.core.rows.canonical import GroupKey, group_name, unused_name
from spark_fairrank.core.scores.table import Bools, GroupScores


@dataclass(frozen=True)
class Group:
    name: str
    # None for the rows that have no group.
    key: GroupKey | None
    rows: int
    weight: float
    share: float
    positive_rate: float


def groups_of(sizes: Mapping[GroupKey, GroupScores], known: Bools) -> list[Group]:
    unknown = unused_name("(unknown)", map(group_name, sizes))
    total = sum(group.total for group in sizes.values())

    def name(key: GroupKey, is_known: bool) -> str:
        # A value of unknownGroups stays apart only where the model has a rule for it.
        return group_name(key) if is_known else f"{unknown} {group_name(key)}" if key else unknown

    return [
        Group(
            name(key, is_known),
            key if is_known else None,
            group.rows,
            group.total,
            group.total / total,
            group.positives / (group.labelled or np.nan),
        )
        for (key, group), is_known in zip(sizes.items(), known, strict=True)
    ]
