"""The doubts of a gate on segments: those of each one, and those that show only across them."""

from collections.abc import Collection, Iterator, Sequence

from spark_fairrank.auditing.analysis import doubts
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.analysis.unevenness import Split, uneven_across, uneven_in
from spark_fairrank.auditing.gate.limits import MANY_UNKNOWN
from spark_fairrank.core.errors import count_of
from spark_fairrank.core.notices import Notice, doubt
from spark_fairrank.core.rows.screening import Lost


def own_doubts(results: Results, segments: int, tolerated_share: float) -> list[Notice]:
    """List the doubts of one set of rows.

    Groups that were wholly left out are no doubt if they hold under ``tolerated_share`` and are so
    few rows that it could be chance.
    """
    kept = {group.key for group in results.groups}
    gone = sum(each.share for each in results.lost if each.key and each.key not in kept)
    if 0 < gone / (1 + gone) < tolerated_share:
        split = doubts.kept_split(results.groups, results.lost, results.settings)
        if not any(uneven_in([split], segments)):
            return [each for each in results.doubts if each.code != "group_left_out"]
    return results.doubts


def across(
    overall: Results, segments: Segments, unplaced: Sequence[Lost], raised: Collection[str]
) -> Iterator[Notice]:
    """Yield the doubts, other than those whose codes the segments ``raised`` themselves.

    ``unplaced`` are the rows that no segment judges.
    """
    parts = list(filter(None, segments.values()))
    yield from _about_unplaced(overall, unplaced)
    if "group_left_out" not in raised:
        yield from doubts.about_groups_left_out(overall.groups, overall.lost, overall.settings)
    if len(parts) > 1:
        splits = [list(_splits(part, overall)) for part in parts]
        yield from (each for each in uneven_across(splits) if each.code not in raised)


def _splits(part: Results, overall: Results) -> Iterator[Split]:
    if overall.unlabelled_rows:
        yield from doubts.label_splits(part.now.inputs, part.view.names)
    yield from doubts.score_splits(part.now.inputs, part.view.names)
    if overall.lost:
        yield doubts.kept_split(part.groups, part.lost, part.settings)


def _about_unplaced(overall: Results, unplaced: Sequence[Lost]) -> Iterator[Notice]:
    if not (rows := sum(each.rows for each in unplaced)):
        return
    lacking = "no segment"
    if any(None not in each.segment for each in unplaced):
        lacking += " with a valid row"
    if rows >= MANY_UNKNOWN * (rows + overall.rows):
        cause = f"{count_of(rows)} have {lacking}. Give them one, or filter them out."
        yield doubt("rows_without_segment", cause)
        return
    finding = f"More rows of one group have {lacking}"
    split = doubts.kept_split(
        overall.groups, unplaced, overall.settings, "rows_without_segment", finding
    )
    yield from uneven_in([split.without_empty_sides()])
