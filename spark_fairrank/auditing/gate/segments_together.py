"""``segments="together"``: the average over segments must pass, and no part may clearly fail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress, islice

import numpy as np

from spark_fairrank.auditing.analysis.averages import unplaced_rows, view_of_all
from spark_fairrank.auditing.analysis.doubts import (
    is_about_clusters,
    is_about_labels,
    is_about_queries,
)
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.analysis.together import Together
from spark_fairrank.auditing.analysis.views import AnyView, View
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.figures.inputs import Needs
from spark_fairrank.auditing.gate import latest_dates, missing_values
from spark_fairrank.auditing.gate.limits import (
    MANY_UNKNOWN,
    Judged,
    Limit,
    about_unknown_rows,
    clearly_past,
    measured_against,
)
from spark_fairrank.auditing.gate.small_groups import judge_groups, small_groups
from spark_fairrank.auditing.statistics.miscounts import agreement
from spark_fairrank.auditing.words import percent
from spark_fairrank.core.errors import FairRankError, listing
from spark_fairrank.core.notices import Notice, across_segments, doubt
from spark_fairrank.core.rows.canonical import GroupKey, group_name

# The chance of the notice segments_disagree, where they agree.
_FALSE_DISAGREEMENT = 0.01


def check_averaged(names: Sequence[str]) -> None:
    offered = [name for name, figure in FIGURES.items() if figure.averaged]
    for name in names:
        if name not in offered:
            raise FairRankError(
                f"{name} cannot be averaged over segments. With the segments together, limit one "
                f"of {', '.join(offered)}. Or judge each segment."
            )


def judge_together(
    overall: Results, segments: Segments, asked: Sequence[Limit], min_share: float
) -> Iterator[Judged]:
    keys = [key for key, part in segments.items() if part]
    view, doubts = view_of_all(overall, segments), list(_doubts(overall, segments, min_share))
    said = []
    if invalid := [group_name(key) for key, part in segments.items() if not part]:
        text = f"Every row of the segment {listing(invalid)} is invalid, and so was not judged."
        said.append(Notice("invalid_segment", text))
    for limit in asked:
        average, judged_view, notices = judge_groups(view, limit, doubts, min_share)
        assert judged_view
        if limit.figure.contrasts:
            hidden = [
                *_about_disagreement(limit, judged_view),
                *_about_company(limit, view, min_share),
            ]
        else:
            hidden = list(_about_uneven_calibration(judged_view))
        if average.verdict == "pass":
            hidden += _about_unknown_rows_alone(limit, view, overall)
            hidden += latest_dates.about_unknown_rows_of_late(limit, view, keys)
            average = replace(average, doubts=tuple(n for n in hidden if n.level == "doubt"))
        warnings = [notice for notice in hidden if notice.level != "doubt"]
        yield Judged(average, judged_view, [*said, *notices, *warnings])
        if average.verdict != "fail" and not any(map(is_about_labels, average.doubts)):
            views = _apart_and_joined(view, limit, min_share)
            limit = replace(limit, small_groups=average.small_groups)
            yield from _latest_dates_past(limit, views, keys)
            yield from _segments_past(limit, views, keys)


def past_on_average(
    overall: Results, segments: Segments, limit: Limit, min_share: float
) -> Iterator[Judged]:
    """Yield a failure if the average of the segments, or of the latest, is clearly past a limit."""
    keys = [key for key, part in segments.items() if part]
    views = _apart_and_joined(view_of_all(overall, segments), limit, min_share)
    failed = chain(
        _past(replace(limit, averaged=True), views, 1), _latest_dates_past(limit, views, keys)
    )
    return islice(failed, 1)


def _apart_and_joined(view: View, limit: Limit, min_share: float) -> list[View]:
    small = small_groups(view, limit, min_share)
    return [view, view.joining(small)] if small.sum() > 1 else [view]


def _doubts(overall: Results, segments: Segments, min_share: float) -> Iterator[Notice]:
    testing = missing_values.testing_of(overall, segments)
    strays = missing_values.stray_groups(overall, min_share)

    # A segment's few clusters, its few odd queries, or its one invalid row of a group, do not
    # distort the average.
    def counts(found: Notice, part: Results) -> bool:
        if found.code == "group_left_out":
            return not missing_values.could_be_chance(part, testing, strays)
        return not (is_about_clusters(found) or is_about_queries(found))

    own = across_segments(
        (key, each)
        for key, part in segments.items()
        if part
        for each in missing_values.own_doubts(part, testing, strays)
        if counts(each, part)
    )
    yield from own
    yield from filter(is_about_queries, overall.doubts)
    raised, unplaced = {each.code for each in own}, unplaced_rows(overall, segments)
    yield from missing_values.across(overall, segments, unplaced, raised, min_share)


def _about_disagreement(limit: Limit, view: AnyView) -> Iterator[Notice]:
    assert limit.figure.contrasts
    contrasts = limit.figure.contrasts(view.inputs)
    assert contrasts.agreement
    p_values = contrasts.agreement()
    if len(p_values) and p_values.min() < _FALSE_DISAGREEMENT / len(p_values):
        pair = limit.figure.named(contrasts.pair(int(p_values.argmin())), view.names)
        yield Notice(
            "segments_disagree",
            f"The segments disagree beyond chance on how {pair.behind!r} compares with "
            f"{pair.ahead!r}. So {limit.name} averages gaps that differ in size or in sign. Read "
            "each segment's figures too.",
        )


def _about_uneven_calibration(view: AnyView) -> Iterator[Notice]:
    assert isinstance(view.inputs, Together)
    by_group = zip(view.names, view.inputs.cells.miscounts_by_segment(), strict=True)
    p_values = {name: agreement(own) for name, own in compress(by_group, view.inputs.known)}
    if uneven := [name for name, p in p_values.items() if p < _FALSE_DISAGREEMENT / len(p_values)]:
        yield Notice(
            "segments_disagree",
            f"The segments disagree beyond chance on the observed_ratio of {listing(uneven)}. Too "
            "many positives in one segment can hide too few in another. Read each segment's "
            "figures too.",
        )


def _about_company(limit: Limit, view: View, min_share: float) -> Iterator[Notice]:
    """Say which groups are mostly, or wholly, in segments where they are compared with nobody."""
    assert isinstance(view.inputs, Together)
    company, small = measured_against(limit, view), small_groups(view, limit, min_share)
    shares, sizes = view.inputs.shares_in_company(company), view.shares()
    to_reference = Needs.REFERENCE in limit.figure.needs
    other = "the reference group" if to_reference else "another group"
    compared = view.inputs.known & ~(company & to_reference)
    # A large group that meets nobody has its doubt already. Joining would hide a small one.
    alone = small & (shares == 0)
    if sizes[small].sum() >= min_share and sizes[alone].sum() > MANY_UNKNOWN * sizes[small].sum():
        names = listing(compress(view.names, alone))
        yield doubt("groups_never_meet", f"No segment holds both {names} and {other}.")
    for position in np.flatnonzero(compared & (shares < 0.5) & (small | (shares > 0))).tolist():
        yield Notice(
            "groups_seldom_meet",
            f"Only {percent(shares[position])} of {view.names[position]!r} share a segment with "
            f"{other}. The rest are compared with nobody. Audit with wider segments too.",
        )


def _about_unknown_rows_alone(limit: Limit, view: View, overall: Results) -> Iterator[Notice]:
    """Rows with no group that mostly fill segments of their own are compared over all rows."""
    assert isinstance(view.inputs, Together)
    if (view.inputs.shares_in_company(view.inputs.known)[view.unknown] < 0.5).any():
        many = view.unknown_share >= MANY_UNKNOWN
        yield from about_unknown_rows(limit, overall.view, "doubt" if many else "warning")


def _latest_dates_past(asked: Limit, views: list[View], keys: list[GroupKey]) -> Iterator[Judged]:
    windows = latest_dates.windows(keys)
    for count, chosen in windows:
        yield from _past(
            replace(asked, latest=count), [v.only(chosen) for v in views], len(windows)
        )


def _segments_past(asked: Limit, views: list[View], keys: list[GroupKey]) -> Iterator[Judged]:
    for index, key in enumerate(keys):
        yield from _past(replace(asked, segment=key), [v.segment(index) for v in views], len(keys))


def _past(asked: Limit, views: list[View], tests: int) -> Iterator[Judged]:
    for view in views:
        if failed := clearly_past(view, asked, tests * len(views)):
            yield Judged(failed, view)
            return
