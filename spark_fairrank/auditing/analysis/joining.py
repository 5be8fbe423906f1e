"""Joins groups or segments into one set of inputs, after each has been through its own rule."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spark_fairrank.auditing.figures.inputs import FigureInputs, Needs, Scores
from spark_fairrank.core.rows.canonical import GroupKey
from spark_fairrank.core.rows.screening import is_known
from spark_fairrank.core.scores.counts import Regrouping


def joined(
    parts: Sequence[FigureInputs], join: Regrouping[GroupKey], reference: GroupKey | None
) -> FigureInputs:
    """Add up the parts' scores, decisions and query counts into the groups of ``join``."""
    first, keys = parts[0], join.keys
    scores = Scores(
        # Different rules can move two bins across each other.
        join.add_groups([group.at_middles() for group in part.groups] for part in parts),
        np.array(list(map(is_known, keys))),
        first.scores.queries and join.add_sums([part.scores.query_counts for part in parts]),
        join.members(part.groups for part in parts),
    )
    counted = None
    if first.has(Needs.DECISIONS):
        decisions = join.add_sums([part.selection for part in parts])
        counted = replace(decisions, clusters=scores.clusters)
    position = keys.index(reference) if reference in keys else None
    return FigureInputs(first.settings, first.level, scores, counted, reference=position)
