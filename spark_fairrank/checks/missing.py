"""Checks of missing values. Each kind is tested against every axis that the rows show."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from spark_fairrank.checks.finding import (
    Case,
    Question,
    in_case,
    in_gate,
    in_rows,
    in_study,
)
from spark_fairrank.checks.missing_labels import LABEL_SPLITS
from spark_fairrank.checks.unevenness import KEPT_RATIO, Split, uneven_across, uneven_in
from spark_fairrank.core.errors import count_of, listing
from spark_fairrank.core.notices import Check, Notice
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.core.rows.faults import describe_fault
from spark_fairrank.evidence.evidence import AnyEvidence
from spark_fairrank.evidence.missing import UNDECIDED, Holes, Missing, Testing
from spark_fairrank.evidence.scored import Scored
from spark_fairrank.evidence.study import Study
from spark_fairrank.figures.inputs import FigureInputs, Needs
from spark_fairrank.figures.words import percent
from spark_fairrank.stats.intervals import FEW_EVENTS, Rates

# Fewer rows with no group, or no segment, than this share hold no gate back by their number alone.
MANY_UNKNOWN = 0.05
# Even with all its values, a group of fewer rows could prove next to nothing.
_STRAY_ROWS = 30
_LABEL_NAMES = ("negatives", "positives", "unlabelled and")

GROUP_LEFT_OUT = Check(
    "group_left_out", "doubt", "Every row of a group is invalid.", "Mend that group's rows."
)
INVALID_ROWS_UNEVEN = Check(
    "invalid_rows_uneven",
    "doubt",
    f"The share of rows that is valid is under {KEPT_RATIO} of that in another group, or of that "
    "with the other label in the same group.",
    "Mend the invalid rows.",
    if_hidden="More invalid rows were left out of one group, or of one label in a group.",
)
SCORES_UNEVEN_BY_GROUP = Check(
    "scores_uneven_by_group",
    "doubt",
    f"Some rows have a decision and no score. The share with a score is under {KEPT_RATIO} of "
    "that in another group, or of that with the other label or decision in the same group. It "
    "holds back the figures of scores.",
    "Score those rows, or gate a figure of decisions.",
    undermines=lambda figure, settings: not figure.of_decisions,
    if_hidden="Scores are missing more in one group, or with one label or decision in a group.",
)
ROWS_WITHOUT_SEGMENT = Check(
    "rows_without_segment",
    "doubt",
    f"Rows with no segment, or in one with no valid row, are {MANY_UNKNOWN:.0%} of all. Or they "
    "are more of one group, label or decision.",
    "Give them a segment, or filter them out.",
    if_hidden="Many rows, or more of one kind, have no segment. Give them one, or filter them out.",
)


def _splits_of(check: Check, holes: Holes, finding: str, worth: float) -> list[Split]:
    """Compare the groups, and then the labels and the decisions inside each.

    ``finding`` has a place for which of those it is. ``worth`` is what the tests will take a row
    to be worth, which the draws allow for already.
    """
    by_group = holes.shares(1, 2, per_weight=holes.rows)
    splits = [
        Split(
            check,
            Rates(by_group.values[:, None], by_group.rows[:, None]),
            holes.names,
            [""],
            KEPT_RATIO,
            finding.format("group")
            + ": {low_missing} of {lower}, against {high_missing} of {higher}.",
        )
    ]
    for summed, what, sides in (
        (2, "label", ("the negatives", "the positives")),
        (1, "decision", ("those not selected", "those selected")),
    ):
        # Where the rows that lack the value show no side, there is nothing to compare.
        if holes.lacking.sum(axis=summed)[:, :2].any():
            shares = holes.shares(summed, per_weight=holes.draws / worth)
            text = (
                f"{finding.format(what)}: in group {{column}}, {{first_missing}} of {sides[0]}, "
                f"against {{second_missing}} of {sides[1]}."
            )
            own = Rates(shares.values.T[:2], shares.rows.T[:2], exact=True)
            splits.append(Split(check, own, sides, holes.names, KEPT_RATIO, text))
    return splits


def _invalid_splits(rows: AnyEvidence) -> list[Split]:
    holes, finding = rows.holes(rows.missing.lost), "More invalid rows were left out of one {}"
    return _splits_of(INVALID_ROWS_UNEVEN, holes, finding, rows.missing.testing.row_worth)


def _score_splits(rows: AnyEvidence) -> list[Split]:
    holes, finding = (
        rows.holes(rows.missing.scores, are_kept=True),
        "Scores are missing more in one {}",
    )
    return _splits_of(SCORES_UNEVEN_BY_GROUP, holes, finding, rows.missing.testing.row_worth)


def _label_splits(
    by: Callable[[FigureInputs, Sequence[str]], Iterator[Split]], rows: AnyEvidence
) -> list[Split]:
    if not (isinstance(rows, Scored) and rows.settings.label_col):
        return []
    return list(by(rows.plain, rows.names))


def _test_evenness(
    check: Check, lacks: Callable[[Missing], object], splits: Callable[[AnyEvidence], list[Split]]
) -> None:
    """Have one kind of missing value tested in each set of rows, and averaged over segments."""

    @in_rows(check)
    def in_one_set(rows: AnyEvidence) -> Iterator[Notice]:
        if lacks(rows.missing) and (found := splits(rows)):
            first, *rest = found
            # A group that is wholly left out has a doubt of its own.
            own = [first.without_empty_sides() if check is INVALID_ROWS_UNEVEN else first, *rest]
            yield from uneven_in(
                [s.without(rows.missing.excused) for s in own], rows.missing.testing
            )

    @in_gate(check)
    def on_average(question: Question) -> Iterator[Notice]:
        study = question.study
        if len(study.parts) > 1 and lacks(study.overall.missing):
            strays = stray_groups(study.overall, question.terms.min_share)
            each = [[s.without(strays) for s in splits(part)] for part in study.parts.values()]
            yield from uneven_across(each, _row_worth(study))


for _check, _by in LABEL_SPLITS:
    _test_evenness(_check, lambda own: own.unlabelled_rows, partial(_label_splits, _by))
_test_evenness(INVALID_ROWS_UNEVEN, lambda own: own.lost, _invalid_splits)
_test_evenness(SCORES_UNEVEN_BY_GROUP, lambda own: own.scores, _score_splits)


def _row_worth(study: Study) -> float:
    return next(iter(study.parts.values())).missing.testing.row_worth


def stray_groups(rows: AnyEvidence, min_share: float) -> set[str]:
    """Name the groups of a few rows that are under the share, counting the rows left out."""
    if not min_share:
        return set()
    counts, shares = Counter[str](), defaultdict[str, float](float)
    sizes = [(group.name, group.rows, group.share) for group in rows.groups]
    sizes += [(group_name(each.key), each.rows, each.share) for each in rows.missing.lost]
    for name, count, share in sizes:
        counts[name] += count
        shares[name] += share
    most = min_share * sum(shares.values())
    # Lost rows with no group have no name. They are no group, and excuse nothing.
    return {n for n in counts if n and counts[n] < _STRAY_ROWS and shares[n] < most}


def lost_by_chance(rows: AnyEvidence) -> bool:
    """Return whether chance explains the rows that a segment lost, even all of a group's."""
    by_group = _invalid_splits(rows)[0].without(rows.missing.excused)
    return not any(uneven_in([by_group], rows.missing.testing))


@in_rows(GROUP_LEFT_OUT)
def group_left_out(rows: AnyEvidence) -> Iterator[str]:
    kept, settings = {group.key for group in rows.groups}, rows.settings
    lost = [each for each in rows.missing.lost if group_name(each.key) not in rows.missing.excused]
    if gone := [each for each in lost if settings.is_known(each.key) and each.key not in kept]:
        names = listing(sorted({group_name(each.key) for each in gone}))
        cause = describe_fault(max(gone, key=lambda each: each.rows).fault, settings)
        yield f"Every row of the group {names} is invalid, and was left out. The cause is {cause}."


@in_gate(GROUP_LEFT_OUT)
def group_left_out_of_every_segment(question: Question) -> Iterator[str]:
    if question.study.segments:
        overall = question.study.overall
        yield from group_left_out(overall.excusing(stray_groups(overall, question.terms.min_share)))


@in_gate(ROWS_WITHOUT_SEGMENT)
def rows_without_segment(question: Question) -> Iterator[str | Notice]:
    study, overall = question.study, question.study.overall
    if not study.segments:
        return
    # Unless they are together, a segment with no valid row holds the gate back itself.
    unplaced = [own for own in study.unplaced if question.terms.together or None in own.segment]
    if not (rows := sum(each.rows for each in unplaced)):
        return
    lacking = "no segment" + " with a valid row" * any(None not in e.segment for e in unplaced)
    if rows >= MANY_UNKNOWN * (rows + overall.rows):
        yield f"{count_of(rows)} have {lacking}. Give them one, or filter them out."
        return
    holes, worth = overall.holes(unplaced), _row_worth(study)
    first, *rest = _splits_of(
        ROWS_WITHOUT_SEGMENT, holes, f"More rows of one {{}} have {lacking}", worth
    )
    splits = [first.without_empty_sides(), *rest]
    if overall.missing.decided_anyway and holes.lacking[..., :UNDECIDED].any():
        # Where the decisions of these rows are known, they need no worst case.
        shares = holes.shares(per_weight=holes.rows)
        both = np.array([shares.values, shares.rows])[..., :UNDECIDED]
        values, draws = both.reshape(2, len(holes.names), -1)
        splits.insert(
            1,
            Split(
                ROWS_WITHOUT_SEGMENT,
                Rates(values, draws, exact=True),
                holes.names,
                [f"{k} {side}" for k in _LABEL_NAMES for side in ("not selected", "selected")],
                KEPT_RATIO,
                "Of the rows of one kind, {column}, more of one group have no segment: "
                "{low_missing} of {lower}, against {high_missing} of {higher}.",
            ),
        )
    strays = stray_groups(overall, question.terms.min_share)
    yield from uneven_in([split.without(strays) for split in splits], Testing(1, worth))


@in_case(
    Check(
        "worst_case",
        "doubt",
        "A limit on decisions, or on the top half, would not pass if all of a group's invalid rows "
        "were selected, or none were. Rows with no score do not count where a threshold or a model "
        "decides. Or a few heavy rows carry a rate, so that it rests on the equivalent of under "
        f"{FEW_EVENTS} events. `calibration_gap` has [its own test](calibration.md#special-cases).",
        "Mend the invalid rows, or audit more rows.",
        if_hidden="Given the rows left out, or a few heavy ones, the limit could be broken.",
    )
)
def worst_case(case: Case) -> Iterator[str]:
    evidence, missing = case.evidence, case.evidence.missing
    worst = case.holds and evidence.at_worst(case.figure)
    if not worst or case.bound.verdict_at(worst) == "pass":
        return
    causes = [f"the {count_of(missing.rows, 'invalid row')} left out"] if missing.rows else []
    causes += ["a part of the rows with no segment"] if missing.with_unplaced else []
    if case.figure.miscounts:
        causes += ["the high scores with no label"] * evidence.inputs.has(Needs.SOME_UNLABELLED)
    elif evidence.settings.weighted:
        causes.append("a few heavy rows")
    reach = f"anywhere from {worst.low:.4f} to {worst.high:.4f}"
    yield f"Given {' and '.join(causes)}, {case.bound.name} could be {reach}."


UNKNOWN_GROUP_ROWS = Check(
    "unknown_group_rows", "note", "Some rows have no group. They are in no gap.", in_gates=True
)
UNLABELLED_ROWS = Check(
    "unlabelled_rows",
    "note",
    "Some rows have no label. They count wherever none is needed.",
    in_gates=True,
)
ROWS_LEFT_OUT = Check("rows_left_out", "note", "Invalid rows were left out.", in_gates=True)


@in_study(UNKNOWN_GROUP_ROWS)
def unknown_group_rows(study: Study) -> Iterator[str]:
    # Rows whose probabilities are invalid stand in as a group too, and are counted as left out.
    if not study.settings.group_cols:
        return
    if unknown := sum(group.rows for group in study.overall.groups if group.key is None):
        yield (
            f"No group is known for {count_of(unknown)} ({percent(unknown / study.overall.rows)}): "
            "counted in the totals and the tables, but in no gap or ratio."
        )


@in_study(ROWS_LEFT_OUT)
def rows_not_used(study: Study) -> Iterator[Notice]:
    return about_rows_used(study.overall.missing.left_out, study.overall.missing.unlabelled_rows)


def about_rows_used(left_out: Mapping[str, int], unlabelled_rows: int) -> Iterator[Notice]:
    if unlabelled_rows:
        yield UNLABELLED_ROWS.notice(
            f"No outcome is known for {count_of(unlabelled_rows)}: counted in selection rates, "
            "ratios and drift, but in no figure that needs one."
        )
    for fault, rows in left_out.items():
        what = "decision" if fault == "selection" else fault
        yield ROWS_LEFT_OUT.notice(
            f"Left out of every figure: {count_of(rows)} with an invalid {what}."
        )


@in_study(
    Check(
        "unscored_rows",
        "note",
        "Some rows have a decision and no score. They count in the figures of decisions.",
        in_gates=True,
    )
)
def unscored_rows(study: Study) -> Iterator[str]:
    if rows := sum(each.rows for each in study.overall.missing.scores):
        yield (
            f"No score is known for {count_of(rows)}: counted in the figures of decisions, but in "
            "none of scores."
        )
