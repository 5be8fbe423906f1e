"""The doubts of missing values as a gate has them: across segments, and without stray groups."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import compress
from typing import Protocol

import numpy as np

from spark_fairrank.auditing.analysis import doubts
from spark_fairrank.auditing.analysis.groups import Group
from spark_fairrank.auditing.analysis.results import Results
from spark_fairrank.auditing.analysis.segments import Segments
from spark_fairrank.auditing.analysis.unevenness import Split, Testing, uneven_across, uneven_in
from spark_fairrank.auditing.gate.limits import MANY_UNKNOWN
from spark_fairrank.auditing.statistics.intervals import Rates
from spark_fairrank.core.errors import count_of
from spark_fairrank.core.notices import Notice, doubt
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.core.rows.screening import Lost

# Even with all its values, a group of fewer rows could prove next to nothing.
_STRAY_ROWS = 30
_PLACED_RATIO = 0.98
_LABEL_NAMES = ("negatives", "positives", "unlabelled and")


class WithLost(Protocol):
    @property
    def groups(self) -> Sequence[Group]: ...
    @property
    def lost(self) -> Sequence[Lost]: ...


def testing_of(overall: Results, segments: Segments) -> Testing:
    return Testing.of(len(segments), overall.now.inputs.all_rows.groups)


def stray_groups(results: WithLost, min_share: float) -> set[str]:
    """Name the groups of a few rows that are under the share, counting the rows left out."""
    if not min_share:
        return set()
    rows, shares = Counter[str](), Counter[str]()
    sizes = [(group.name, group.rows, group.share) for group in results.groups]
    for name, count, share in sizes + [(group_name(e.key), e.rows, e.share) for e in results.lost]:
        rows[name] += count
        shares[name] += share  # type: ignore[assignment]
    most = min_share * shares.total()
    return {name for name in rows if rows[name] < _STRAY_ROWS and shares[name] < most}


def own_doubts(results: Results, testing: Testing, strays: Collection[str]) -> list[Notice]:
    """List the doubts of one set of rows, other than those that only stray groups raise."""
    if not (strays and any(map(doubts.is_about_missing_values, results.doubts))):
        return results.doubts
    rows = results.now.inputs, results.groups, results.lost
    others = [each for each in results.doubts if not doubts.is_about_missing_values(each)]
    return [*doubts.about_missing_values(*rows, testing, strays), *others]


def excused(raised: Sequence[Notice], kept: Sequence[Notice]) -> list[Notice]:
    """Turn the doubts that only stray groups raised into warnings."""
    codes = {each.code for each in kept}
    return [each._replace(level="warning") for each in raised if each.code not in codes]


def could_be_chance(part: Results, testing: Testing, strays: Collection[str]) -> bool:
    """Return whether chance explains the rows that a segment lost, even all of a group's."""
    split = doubts.kept_split(part.groups, part.lost, part.settings)
    return not any(uneven_in([split.without(strays)], testing))


def across(
    overall: Results,
    segments: Segments,
    unplaced: Sequence[Lost],
    raised: Collection[str],
    min_share: float,
) -> Iterator[Notice]:
    """Yield the doubts, other than those whose codes the segments ``raised`` themselves.

    ``unplaced`` are the rows that no segment judges.
    """
    parts, strays = list(filter(None, segments.values())), stray_groups(overall, min_share)
    worth = testing_of(overall, segments).row_worth
    yield from _about_unplaced(overall, unplaced, Testing(1, worth), strays)
    if "group_left_out" not in raised:
        yield from doubts.about_groups_left_out(
            overall.groups, overall.lost, overall.settings, strays
        )
    if len(parts) > 1:
        splits = [[split.without(strays) for split in _splits(part, overall)] for part in parts]
        yield from (each for each in uneven_across(splits, worth) if each.code not in raised)


def _splits(part: Results, overall: Results) -> Iterator[Split]:
    if overall.unlabelled_rows:
        yield from doubts.label_splits(part.now.inputs, part.view.names)
    yield from doubts.score_splits(part.now.inputs, part.view.names)
    if overall.lost:
        yield doubts.kept_split(part.groups, part.lost, part.settings)


def _about_unplaced(
    overall: Results, unplaced: Sequence[Lost], testing: Testing, strays: Collection[str]
) -> Iterator[Notice]:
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
    splits = [split.without_empty_sides()]
    if overall.view.losses.decided_anyway and any(e.selected is not None for e in unplaced):
        splits.append(_placed_by_decision(overall, unplaced))
    yield from uneven_in([split.without(strays) for split in splits], testing)


def _placed_by_decision(overall: Results, unplaced: Sequence[Lost]) -> Split:
    """Where the decisions of rows with no segment are known, they need no worst case."""
    selection, groups = overall.now.inputs.selection, overall.groups
    # By [selected or not, label, group].
    kept = np.array([selection.opposite.outcomes.selected, selection.outcomes.selected])
    lost, position = np.zeros_like(kept), {group.key: i for i, group in enumerate(groups)}
    weights, rows = np.array([(group.weight, group.rows) for group in groups]).T
    for each in unplaced:
        if each.selected is not None and each.key in position:
            lost[int(each.selected), each.label, position[each.key]] += each.share * weights.sum()
    known = overall.now.inputs.known
    with np.errstate(all="ignore"):
        found = np.array([kept / (kept + lost), (kept + lost) * rows / weights])
    shares, draws = found.reshape(2, -1, len(groups)).swapaxes(1, 2)[:, known]
    return Split(
        "rows_without_segment",
        Rates(shares, draws, exact=True),
        list(compress(overall.view.names, known)),
        [f"{kind} {side}" for side in ("not selected", "selected") for kind in _LABEL_NAMES],
        _PLACED_RATIO,
        "Of the rows of one kind, {column}, more of one group have no segment: {low_missing} of "
        "{lower}, against {high_missing} of {higher}.",
    )
