"""Judges the groups under ``min_group_share`` as one, without letting any of them hide."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from spark_fairrank.auditing.analysis.doubts import is_about_labels
from spark_fairrank.auditing.analysis.views import AnyView
from spark_fairrank.auditing.figures.inputs import Needs
from spark_fairrank.auditing.gate.limits import Judged, Limit, clearly_past, limit_on
from spark_fairrank.auditing.words import percent
from spark_fairrank.core.errors import listing
from spark_fairrank.core.notices import Notice, note
from spark_fairrank.core.scores.table import Bools


def small_groups(view: AnyView, asked: Limit, min_share: float) -> Bools:
    if not asked.figure.is_worst_of_groups:
        return np.zeros(len(view.groups), dtype=bool)
    small = view.inputs.known & (view.shares() < min_share * (1 - 1e-12))
    if Needs.REFERENCE in asked.figure.needs and view.inputs.reference is not None:
        small[view.inputs.reference] = False
    return small


def judge_groups(
    view: AnyView, asked: Limit, doubts: Sequence[Notice], min_share: float, segments: int = 1
) -> Judged:
    small = small_groups(view, asked, min_share)
    if not small.any():
        return Judged(limit_on(view, asked, doubts, segments), view)
    names, share = list(compress(view.names, small)), float(view.shares()[small].sum())
    asked, joined = replace(asked, small_groups=tuple(names)), view.joining(small)
    which = (
        f"The group{'s' * (len(names) > 1)} {listing(names)}, under min_group_share={min_share:g},"
    )
    as_one = f"were judged as one, {joined.names[-1]!r}" if names[1:] else "was judged alone"
    said = [note("small_groups_joined", f"{which} {as_one}: {percent(share)} of the rows.")]

    limit = limit_on(joined, asked, doubts, segments)
    if limit.verdict == "fail":
        return Judged(limit, joined, said)
    # The figure with every group apart is already corrected for the number of their pairs.
    if not any(map(is_about_labels, limit.doubts)) and (
        past := clearly_past(view, asked, segments)
    ):
        return Judged(past, view, said)
    if limit.verdict == "pass" or share >= min_share:
        return Judged(limit, joined, said)
    rest = view.without(small)
    text = (
        f"{which} had {percent(share)} of the rows: too few to prove anything, or to block a "
        f"pass. With those rows{' as one group' * (len(names) > 1)}, {asked.name} is "
        f"{asked.figure.text(limit.found)}."
    )
    if limit.found.defined and not limit.allows(limit.found.value):
        text += " That is past the limit, though it could be by chance. Look into it."
    judged = limit_on(rest, replace(asked, set_aside=True), doubts, segments)
    return Judged(judged, rest, [Notice("small_groups_unproven", text)])
