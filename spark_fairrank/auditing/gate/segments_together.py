"""``segments="together"``: the average over segments must pass, and no part may clearly fail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

from spark_fairrank.auditing.analysis.averages import unplaced_rows, view_of_all
from spark_fairrank.auditing.analysis.dates import dates_of
from spark_fairrank.auditing.analysis.doubts import is_about_clusters, is_about_labels
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.analysis.together import Together
from spark_fairrank.auditing.analysis.views import View
from spark_fairrank.auditing.figures import FIGURES
from spark_fairrank.auditing.gate import segment_doubts
from spark_fairrank.auditing.gate.limits import Judged, Limit, clearly_past
from spark_fairrank.auditing.gate.small_groups import judge_groups, small_groups
from spark_fairrank.auditing.words import percent
from spark_fairrank.core.errors import FairRankError, listing
from spark_fairrank.core.notices import Notice, across_segments
from spark_fairrank.core.rows.canonical import GroupKey, group_name

LATEST = (7, 30, 90)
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
    view, doubts = view_of_all(overall, segments), list(_doubts(overall, segments))
    said = []
    if invalid := [group_name(key) for key, part in segments.items() if not part]:
        text = f"Every row of the segment {listing(invalid)} is invalid, and so was not judged."
        said.append(Notice("invalid_segment", text))
    for limit in asked:
        average = judge_groups(view, limit, doubts, min_share)
        assert average.view
        yield average._replace(notices=[*said, *average.notices, *_hidden(limit, average.view)])
        if average.limit.verdict == "fail" or any(map(is_about_labels, average.limit.doubts)):
            continue
        small = small_groups(view, limit, min_share)
        views = [view, *([view.joining(small)] if small.sum() > 1 else [])]
        limit = replace(limit, small_groups=average.limit.small_groups)
        yield from _latest_dates_past(limit, views, keys)
        yield from _segments_past(limit, views, keys)


def _doubts(overall: Results, segments: Segments) -> Iterator[Notice]:
    # A segment's few clusters, or its one invalid row of a group, do not distort the average.
    own = across_segments(
        (key, each)
        for key, part in segments.items()
        if part
        for each in segment_doubts.own_doubts(part, len(segments), tolerated_share=1)
        if not is_about_clusters(each)
    )
    raised = {each.code for each in own}
    yield from own
    yield from segment_doubts.across(overall, segments, unplaced_rows(overall, segments), raised)


def _hidden(limit: Limit, view: View) -> Iterator[Notice]:
    """Warn of what the average may hide."""
    assert isinstance(view.inputs, Together) and limit.figure.contrasts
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
    shares = zip(view.names, view.inputs.shares_in_company, strict=True)
    for name, share in compress(shares, view.inputs.known):
        if 0 < share < 0.5:
            yield Notice(
                "groups_seldom_meet",
                f"Only {percent(share)} of {name!r} share a segment with another group. The rest "
                "are compared with nobody. Audit with wider segments too.",
            )


def _latest_dates_past(asked: Limit, views: list[View], keys: list[GroupKey]) -> Iterator[Judged]:
    dates = dates_of(keys)
    windows = {count: set(latest) for count in LATEST if (latest := dates.latest(count))}
    for count, window in windows.items():
        chosen = [index for index, key in enumerate(keys) if key in window]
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
