"""Checks of a disparity and of a search for alternatives. Each analysis finds most of its own."""

from collections.abc import Iterator

import numpy as np

from spark_fairrank.checks.finding import Question, Reach, in_gate, in_rows, reaching
from spark_fairrank.core.errors import listing
from spark_fairrank.core.notices import Check
from spark_fairrank.core.scores.table import Bools
from spark_fairrank.evidence.evidence import AnyEvidence
from spark_fairrank.figures.means import ADJUSTED_GAP
from spark_fairrank.figures.words import percent

_MOST_UNLIKE, _FEWEST_LIKE_ROWS = 0.05, 20

LARGEST_AS_REFERENCE = Check(
    "largest_as_reference",
    "note",
    "`referenceGroup` is unset, so it is the largest group.",
    in_gates=True,
)
GROUP_PROBABILITIES = Check(
    "group_probabilities",
    "note",
    "What a result with [probabilities](disparity.md#group-probabilities) assumes.",
    in_gates=True,
)
OTHER_GROUP = Check(
    "other_group",
    "note",
    "Some rows' probabilities sum to under 0.99. The rest is the group `(other)`.",
)
EMPTY_GROUP = Check(
    "empty_group",
    "warning",
    "A group's probability is 0 in every row, so it is not compared.",
    "Check its column.",
)
PROBABILITIES_HARDLY_VARY = Check(
    "probabilities_hardly_vary",
    "warning",
    "The rows cannot tell some groups from the others. Their means are undefined.",
    "Use sharper probabilities, or add up such groups' columns.",
)
RATE_OUT_OF_RANGE = Check(
    "rate_out_of_range",
    "warning",
    "The regression on probabilities puts a rate outside 0 to 1.",
    "Go by the interval.",
)
CONTROLS_ASSUMED = Check("controls_assumed", "note", "What an adjusted difference assumes.")
ADJUSTED_WITH_PROBABILITIES = Check(
    "adjusted_with_probabilities",
    "note",
    "With probabilities, an adjusted difference can be biased, and cannot be gated.",
)
REGRESSION_DIFFERS = Check(
    "regression_differs",
    "note",
    "A [plain regression](disparity.md#the-plain-regressions) tells another story than the "
    "adjusted difference does.",
)
CONTROL_LEFT_OUT = Check(
    "control_left_out",
    "warning",
    "A control is constant, or repeats other controls.",
    "Take it out of `controlCols`.",
)
CONTROL_MISSING = Check(
    "control_missing", "note", "A control has no value in some rows. They are kept."
)
CONTROL_NUMBERS_AS_TEXT = Check(
    "control_numbers_as_text",
    "note",
    "A control of text holds over 20 different numbers. Each is a category.",
)
CONTROL_REVEALS_GROUP = Check(
    "control_reveals_group",
    "warning",
    "The controls give a group away, so its adjusted difference is undefined.",
    "Leave that control out, or use fewer categories.",
)
CONTROL_PREDICTS_GROUP = Check(
    "control_predicts_group",
    "warning",
    "The controls nearly give a group away, which widens its interval.",
    "If the control stands in for the group, leave it out.",
)
REVERSED_RIVAL = Check(
    "reversed_rival",
    "refusal",
    "A rival score runs the other way from the first. Their AUCs are clearly on opposite sides of"
    " 0.5 or, where labels do not settle it, their ranks clearly go against each other.",
    "Negate one of them.",
)
CHANGED_ROWS_UNLABELLED = Check(
    "changed_rows_unlabelled",
    "warning",
    "The rows whose decision changes [lack labels](alternatives.md#outcomes-of-the-declined), so "
    "the changes in loss, TPR and FPR are unknown.",
    "Compare on rows that all have an outcome.",
)
WORST_GROUP_TOO_SMALL = Check(
    "worst_group_too_small",
    "warning",
    "The group that is worst off has under 30 rows, so `fairer` is unknown.",
    "List it in `unknownGroups`, or join it to another.",
)
ANOTHER_GROUP_FALLS = Check(
    "another_group_falls",
    "warning",
    "A fairer candidate lowers another group's ratio beyond chance.",
    "Read every group's ratio before you choose it.",
)
TIES_AT_THRESHOLD = Check(
    "ties_at_threshold",
    "doubt",
    "[Tied scores](alternatives.md#ties) make a threshold select more than its rate, and the "
    "thresholds themselves break the limit. `alternatives` warns of any such tie.",
    "Compare with `thresholds`, or break the ties.",
    if_hidden="Ties make a threshold select more than its rate, and there the limit is broken.",
)
REFERENCE_FALLS = Check(
    "reference_falls",
    "doubt",
    "Under a rival, a group clearly rises past the reference group, which `ratio_change` takes for "
    "a gain. The lowest rate over the highest falls by more than the limit.",
    "Set `referenceGroup` to the group that is best off under the rival.",
    if_hidden="The reference group itself falls behind. Set referenceGroup to the best off.",
)
AUC_FROM_SAMPLE = Check(
    "auc_from_sample", "note", "The table is large, so each candidate's AUC is from a sample."
)


def _of_like_rows(code: str, when: str) -> Check:
    remedy = "Use wider categories or `bands`, or review those rows on their own."
    check = Check(
        code,
        "doubt",
        when,
        remedy,
        undermines=lambda figure, _: figure is ADJUSTED_GAP,
        if_hidden="A group has too few like rows in the reference group.",
    )
    return reaching(Reach.COMPARED, check)


def _compared(rows: AnyEvidence) -> Bools:
    return rows.inputs.known & (np.arange(len(rows.groups)) != rows.inputs.reference)


@in_rows(
    _of_like_rows(
        "no_like_rows",
        f"Over {_MOST_UNLIKE:.0%} of a group has [no like rows](disparity.md#like-rows) in the "
        "reference group. Its adjusted difference says nothing of those.",
    )
)
def no_like_rows(rows: AnyEvidence) -> Iterator[str]:
    if (likeness := rows.likeness()) is None:
        return
    unlike = np.where(_compared(rows), likeness.unlike_shares, 0).round(9)
    if (marked := unlike > _MOST_UNLIKE).any():
        worst = int(unlike.argmax())
        yield (
            f"In {rows.names[worst]!r}, {percent(unlike[worst])} of the rows have no like rows in "
            f"the reference group, most of all by {likeness.causes[worst]}. They are in no "
            f"adjusted difference.{_likewise(rows, marked, worst)} Use wider categories or bands, "
            "or review those rows on their own."
        )


@in_rows(
    _of_like_rows(
        "few_like_rows",
        f"The reference rows that are like a group's are worth under {_FEWEST_LIKE_ROWS} equal "
        "ones, though both groups have over twice as many rows.",
    )
)
def few_like_rows(rows: AnyEvidence) -> Iterator[str]:
    if (likeness := rows.likeness()) is None or (reference := rows.inputs.reference) is None:
        return
    enough = np.minimum(
        np.minimum(likeness.rows, rows.groups[reference].rows) / 2, _FEWEST_LIKE_ROWS
    )
    if (marked := _compared(rows) & (likeness.reference_rows < enough)).any():
        worst = int(np.where(marked, likeness.reference_rows, np.inf).argmin())
        yield (
            f"The reference rows that are like those of {rows.names[worst]!r} are worth only "
            f"{likeness.reference_rows[worst]:.0f}, too few for an interval to be trusted."
            f"{_likewise(rows, marked, worst)} Use fewer controls, or more rows."
        )


def _likewise(rows: AnyEvidence, marked: Bools, first: int) -> str:
    others = [rows.names[group] for group in np.flatnonzero(marked) if group != first]
    return f" Likewise in {listing(others, 3)}." if others else ""


@in_gate(
    Check(
        "selected_rows_only",
        "doubt",
        "An `outcomeCol` with group probabilities may be of the approved alone, as a price is. "
        "Probabilities that fit all applicants are then off, and a gap comes out too small. No "
        "data can tell.",
        "Accept it if no rows were filtered out, or the probabilities were made for these rows.",
    )
)
def selected_rows_only(question: Question) -> Iterator[str]:
    if question.study.overall.has_probabilities and not question.study.settings.of_decisions:
        yield (
            "If only some rows have this outcome, as only the approved have a price, the group "
            "probabilities are off for them and the gap comes out too small. Check that they were "
            "made for these rows, or use groupCols."
        )


@in_gate(
    Check(
        "cell_means",
        "doubt",
        "An `outcomeCol` with `countCol` may hold each cell's mean. The spread inside the cells is "
        "then lost, and the intervals are too narrow. No data can tell.",
        "Accept it if all of a cell's rows have exactly that outcome. Otherwise use the rows.",
    )
)
def cell_means(question: Question) -> Iterator[str]:
    if question.study.settings.count_col and not question.study.settings.of_decisions:
        yield (
            "The intervals take all the rows that countCol stands for to have exactly that "
            "outcome. If it is their mean, the intervals are too narrow: use the rows themselves."
        )
