"""The evidence of several groups, or several segments, as one: after each has had its own rule."""

from collections.abc import Sequence

import numpy as np

from spark_fairrank.auditing.evidence import Evidence, Needs, Scores
from spark_fairrank.auditing.selection import Selection
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.screening import is_known
from spark_fairrank.core.scores.queries import Tally
from spark_fairrank.core.scores.table import GroupScores


def joined(
    parts: Sequence[tuple[Evidence, Sequence[GroupKey]]],
    keys: Sequence[GroupKey],
    reference: GroupKey | None,
) -> Evidence:
    """Each part comes with the one of ``keys`` that each of its groups is to join."""
    first, memberships = parts[0][0], []
    members: dict[GroupKey, list[GroupScores]] = {key: [] for key in keys}
    for evidence, own in parts:
        memberships.append(np.array([[key == new for key in own] for new in keys], dtype=float))
        for key, group in zip(own, evidence.groups, strict=True):
            members[key].append(group)
    each = [(evidence, matrix) for (evidence, _), matrix in zip(parts, memberships, strict=True)]
    scores = Scores(
        [GroupScores.union(group.at_middles() for group in own) for own in members.values()],
        np.array(list(map(is_known, keys))),
        first.scores.queries and Tally.total(e.scores.tally.joined(matrix) for e, matrix in each),
        list(members.values()),
    )
    counted = None
    if first.has(Needs.DECISIONS):
        sums = np.sum([matrix @ e.selection.sums for e, matrix in each], axis=0)
        counted = Selection(sums, scores.clusters)
    position = keys.index(reference) if reference in keys else None
    return Evidence(first.settings, first.level, scores, counted, reference=position)
