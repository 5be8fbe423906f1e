"""Notices: what a user should know about a result, each with a stable code and a plain text.

docs/notices.md explains every code. Programs match on codes, so none is ever renamed or removed.
"""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple

from spark_fairrank.core.errors import FairRankWarning, listing
from spark_fairrank.core.json_values import Json
from spark_fairrank.core.lines import visible
from spark_fairrank.core.rows.canonical import GroupKey, group_name

# These are listed in the notices of a fitted model, an audit or a gate.
ResultCode = Literal[
    # The input
    "guessed_encoding",
    "skipped_lines",
    "repeated_header",
    "reformatted_keys",
    "lookalike_groups",
    "probabilities_as_groups",
    "rows_left_out",
    "unlabelled_rows",
    "reversed_score",
    "grades_on_one_side",
    # A fit
    "tolerance_not_met",
    "trivial_rule",
    "search_stopped",
    "constant_score",
    "crowded_bin",
    "merged_scores",
    "undefined_pairs",
    "nothing_to_pool",
    "large_group_pooled",
    "float32_id",
    # An audit
    "fitted_rows",
    "one_group",
    "no_label_column",
    "ambiguous_decision",
    "absent_decision",
    "not_selected",
    "absent_unknown_group",
    "ambiguous_dates",
    "date_order",
    "several_models",
    "stale_columns",
    "later_stages",
    "model_uses_group",
    "unknown_group_rows",
    "unscored_rows",
    "uneven_tails",
    "reference_worst_off",
    "small_groups",
    "one_outcome",
    "unseen_groups",
    "absent_groups",
    "pooled_as_one",
    "no_labels",
    "no_scores",
    "no_decisions",
    "inside_queries",
    "logged_places",
    "unlogged_candidates",
    "queries_left_out",
    "queries_span_segments",
    "clustered",
    "weighted",
    "counted",
    "low_is_positive",
    "scores_not_chances",
    "output_is_rank",
    "binned",
    # A disparity, or a search for alternatives
    "largest_as_reference",
    "group_probabilities",
    "other_group",
    "empty_group",
    "probabilities_hardly_vary",
    "rate_out_of_range",
    "controls_assumed",
    "adjusted_with_probabilities",
    "control_left_out",
    "control_missing",
    "control_numbers_as_text",
    "control_reveals_group",
    "control_predicts_group",
    "changed_rows_unlabelled",
    "worst_group_too_small",
    "another_group_falls",
    "auc_from_sample",
    # Doubts
    "labels_uneven_by_group",
    "labels_uneven_by_decision",
    "scores_uneven_by_group",
    "group_left_out",
    "invalid_rows_uneven",
    "few_clusters",
    "heavy_clusters",
    "one_row_queries",
    "most_queries_left_out",
    "positives_without_place",
    "other_groups",
    "unseen_segment",
    "invalid_segment",
    "rows_without_segment",
    "past_limit_by_chance",
    "worst_case",
    "unknown_rows_differ",
    "groups_never_compete",
    "groups_never_meet",
    # A gate
    "no_limit",
    "limit_cannot_fail",
    "limit_reversed",
    "adverse_unset",
    "adverse_hides_gap",
    "same_decision",
    "labels_follow_decision",
    "diluted_queries",
    "groups_seldom_meet",
    "group_vanished",
    "segments_too_small",
    "segments_disagree",
    "small_groups_joined",
    "small_groups_unproven",
]
# These come from calls that return only rows or SQL, and so are only ever Python warnings.
CallCode = Literal[
    "no_decision_column",
    "no_coin_in_sql",
    "native_engine_used",
    "absent_target_group",
    "target_under_one_place",
    "weak_audit",
    "request_keys_as_text",
    "request_keys_as_numbers",
    "request_keys_as_nulls",
    "request_lost_zone",
    "output_format",
    "catalog_in_memory",
    "swap_stopped",
    "output_option_ignored",
]
Code = ResultCode | CallCode

# In the order in which notices are listed. A doubt keeps a gate from passing. A note only informs,
# so it is no Python warning.
Level = Literal["doubt", "warning", "note"]
_ORDER = {"doubt": 0, "warning": 1, "note": 2}


class Notice(NamedTuple):
    code: Code
    text: str
    level: Level = "warning"
    # The segments that it is about, unless it is about all the rows.
    segments: tuple[GroupKey, ...] = ()

    def __str__(self) -> str:
        return f"{self.level.capitalize()} ({self.code}): {self.text}"

    def to_dict(self) -> Json:
        where = {"segments": list(map(list, self.segments))} if self.segments else {}
        return {"code": self.code, "level": self.level, "text": self.text, **where}

    @classmethod
    def from_dict(cls, notice: Json) -> "Notice":
        segments = tuple(map(tuple, notice.get("segments", ())))
        return cls(notice["code"], notice["text"], notice["level"], segments)


def doubt(code: Code, text: str) -> Notice:
    return Notice(code, text, "doubt")


def note(code: Code, text: str) -> Notice:
    return Notice(code, text, "note")


def gravest_first(notices: Iterable[Notice]) -> list[Notice]:
    """List each notice once: doubts, then warnings, then notes."""
    return sorted(dict.fromkeys(notices), key=lambda notice: _ORDER[notice.level])


class _Recorder(NamedTuple):
    notices: list[Notice]
    silent: bool


# The innermost comes first.
_recorders: ContextVar[tuple[_Recorder, ...]] = ContextVar("notice recorders", default=())


@contextmanager
def recorded(*, silent: bool = False) -> Iterator[list[Notice]]:
    """Collect the notices announced in the block. With ``silent`` they go no further.

    ``warnings.catch_warnings`` would also silence other threads, perhaps for good.
    """
    recorder = _Recorder([], silent)
    token = _recorders.set((recorder, *_recorders.get()))
    try:
        yield recorder.notices
    finally:
        _recorders.reset(token)


def announce(notices: Iterable[Notice]) -> None:
    """Give the notices to whatever records them, and raise a Python warning for all but notes."""
    for notice in notices:
        if not _record(notice) and notice.level != "note":
            warning = FairRankWarning(visible(notice.text))
            warning.code = notice.code
            warnings.warn(warning, stacklevel=3)


def warn(code: Code, text: str) -> None:
    announce([Notice(code, text)])


def _record(notice: Notice) -> bool:
    """Return whether a silent recorder kept the notice to itself."""
    for recorder in _recorders.get():
        recorder.notices.append(notice)
        if recorder.silent:
            return True
    return False


def across_segments(notices: Iterable[tuple[GroupKey, Notice]]) -> list[Notice]:
    """Merge the segments' notices of one kind, so that a year of days does not say it 365 times.

    Each notice comes with its segment's key, which is () for one about all the rows.
    """
    kinds: dict[tuple[str, ...], list[tuple[GroupKey, Notice]]] = {}
    for segment, notice in notices:
        pattern = re.sub(r"'.*?'|[\d.,]+", "", notice.text) if segment else notice.text
        kinds.setdefault((notice.code, notice.level, pattern), []).append((segment, notice))
    return [_merged(alike) for alike in kinds.values()]


def _merged(alike: list[tuple[GroupKey, Notice]]) -> Notice:
    (first, notice), segments = alike[0], tuple(dict.fromkeys(key for key, _ in alike))
    if not first:
        return notice
    likewise = f" Likewise in {listing(map(group_name, segments[1:]), 3)}." if segments[1:] else ""
    text = f"In segment {group_name(first)!r}: {notice.text}{likewise}"
    return notice._replace(text=text, segments=segments)
