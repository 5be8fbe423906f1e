"""The inputs of several groups, or several segments, as one: after each has had its own rule."""

from collections.abc import Sequence

import numpy as np

from spark_fairrank.auditing.figures.inputs import FigureInputs, Needs, Scores
from spark_fairrank.auditing.statistics.selection import Selection
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.screening import is_known
from spark_fairrank.core.scores.queries import QueryCounts
from spark_fairrank.core.scores.table import GroupScores


def joined(
    parts: Sequence[tuple[FigureInputs, Sequence[GroupKey]]],
    keys: Sequence[GroupKey],
    reference: GroupKey | None,
) -> FigureInputs:
    """Each part comes with the one of ``keys`` that each of its groups is to join."""
    first, memberships = parts[0][0], []
    members: dict[GroupKey, list[GroupScores]] = {key: [] for key in keys}
    for inputs, own in parts:
        memberships.append(np.array([[key == new for key in own] for new in keys], dtype=float))
        for key, group in zip(own, inputs.groups, strict=True):
            members[key].append(group)
    each = [(inputs, matrix) for (inputs, _), matrix in zip(parts, memberships, strict=True)]
    scores = Scores(
        [GroupScores.union(group.at_middles() for group in own) for own in members.values()],
        np.array(list(map(is_known, keys))),
        first.scores.queries
        and QueryCounts.total(e.scores.query_counts.joined(matrix) for e, matrix in each),
        list(members.values()),
    )
    counted = None
    if first.has(Needs.DECISIONS):
        sums = np.sum([matrix @ e.selection.sums for e, matrix in each], axis=0)
        counted = Selection(sums, scores.clusters)
    position = keys.index(reference) if reference in keys else None
    return FigureInputs(first.settings, first.level, scores, counted, reference=position)
