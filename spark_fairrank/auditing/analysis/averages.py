"""Puts the segments' results together, for a gate on their average."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from spark_fairrank.auditing.analysis.groups import Group
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.analysis.together import Cells, Together
from spark_fairrank.auditing.analysis.views import Losses, View
from spark_fairrank.core.rows.ordering import in_order
from spark_fairrank.core.rows.screening import Lost


def unplaced_rows(overall: Results, segments: Segments) -> list[Lost]:
    """List the rows that have no segment, or one with no valid row."""
    judged = {key for key, part in segments.items() if part}
    return [each for each in overall.lost if each.segment not in judged]


def view_of_all(overall: Results, segments: Segments) -> View:
    """Return the view in which groups are compared inside each segment, and then averaged."""
    parts = list(filter(None, segments.values()))
    # The segments' own groups, since a model may pool other groups in each.
    members = defaultdict(list)
    for part in parts:
        for key, group in zip(part.table.groups, part.groups, strict=True):
            members[key].append(group)
    keys, total = in_order(members), sum(group.weight for group in chain(*members.values()))
    groups = [_added_up(members[key], total) for key in keys]
    position = {key: index for index, key in enumerate(keys)}
    positions = [np.array([position[key] for key in part.table.groups]) for part in parts]
    inputs, reference = [part.now.inputs for part in parts], None
    for own, places in zip(inputs, positions, strict=True):
        reference = reference if own.reference is None else int(places[own.reference])
    known = np.array([group.key is not None for group in groups])
    cells = Cells(inputs, positions, len(groups))
    lost = unplaced_rows(overall, segments)
    for part in parts:
        share = sum(group.weight for group in part.groups) / total
        lost += [each._replace(share=each.share * share) for each in part.lost]
    losses = Losses.of(lost, groups, overall.view.losses.decided_anyway)
    return View.of(
        Together(cells, inputs[0].settings, inputs[0].level, known, reference), groups, losses
    )


def _added_up(groups: Sequence[Group], total: float) -> Group:
    rows, weight = sum(group.rows for group in groups), sum(group.weight for group in groups)
    return replace(groups[0], rows=rows, weight=weight, share=weight / total)
