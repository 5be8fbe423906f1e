"""What the latest dates show, and the earlier ones would hide: a group lost, or left unnamed."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from spark_fairrank.auditing.analysis.dates import date_columns
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.analysis.views import View
from spark_fairrank.auditing.gate.limits import MANY_UNKNOWN, Limit, clearly_past
from spark_fairrank.auditing.statistics.selection import W
from spark_fairrank.auditing.words import percent
from spark_fairrank.core.errors import count_of
from spark_fairrank.core.notices import Notice, doubt
from spark_fairrank.core.rows.canonical import GroupKey

LATEST = (7, 30, 90)
# Where so many rows are expected, chance gives none once in hundreds of millions.
_MISSED_ROWS = 20


def windows(keys: Sequence[GroupKey]) -> list[tuple[int, list[int]]]:
    """List each run of the latest dates: how many they are, and their segments' positions."""
    runs = [(count, set(dates.latest(count))) for dates in date_columns(keys) for count in LATEST]
    return [(count, [i for i, key in enumerate(keys) if key in run]) for count, run in runs if run]


def about_unknown_rows_of_late(
    limit: Limit, view: View, keys: Sequence[GroupKey]
) -> Iterator[Notice]:
    """Doubt a pass where rows with no group are few in all, but many and clearly apart of late."""
    if not (limit.figure.is_worst_of_groups and 0 < view.unknown_share < MANY_UNKNOWN):
        return
    runs = windows(keys)
    for count, chosen in runs:
        late = view.only(chosen)
        weights = late.inputs.everyone.sums[W].sum(axis=(0, 2))
        share = weights[view.unknown].sum() / weights.sum()
        if share < MANY_UNKNOWN or clearly_past(late, limit, len(runs)):
            continue
        inputs = late.inputs.comparing(late.inputs.known | view.unknown)
        with_unknown = View.of(inputs, view.groups, view.losses)
        if failed := clearly_past(with_unknown, limit, len(runs)):
            yield doubt(
                "unknown_rows_differ",
                f"On the latest {count} dates, {percent(share)} of the rows have no group. As a "
                f"group they make {limit.name} {limit.figure.text(failed.found)} there. Check "
                "whether the feed has lost a group's name.",
            )
            return


def about_vanished_groups(segments: Segments) -> Iterator[Notice]:
    """Warn of each group that the latest dates lack, for longer than it was ever away before."""
    for dates in date_columns(list(segments)):
        rows = {instant: Counter[str]() for instant in sorted(dates.instants.values())}
        for key, instant in dates.instants.items():
            groups = part.groups if (part := segments[key]) else ()
            rows[instant].update({g.name: g.rows for g in groups if g.key and g.rows})
        totals = np.array([own.total() for own in rows.values()])
        for name in sorted(set().union(*rows.values())):
            own = np.array([each[name] for each in rows.values()])
            present = np.flatnonzero(own)
            end = present[-1] + 1
            away, longest_before = len(own) - end, np.diff(present, prepend=-1).max() - 1
            expected = own.sum() / totals[:end].sum() * totals[end:].sum()
            if away > longest_before and expected >= _MISSED_ROWS:
                yield Notice(
                    "group_vanished",
                    f"The group {name!r} has no row on the latest {count_of(away, 'date')}, where "
                    f"about {expected:,.0f} were to be expected. A pass says nothing of it there. "
                    "Check whether its rows were dropped or renamed.",
                )
