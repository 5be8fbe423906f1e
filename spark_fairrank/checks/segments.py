"""Checks of segments: those that cannot be judged, and what an average over them hides."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from spark_fairrank.checks.finding import Case, Question, in_case, in_gate
from spark_fairrank.checks.missing import MANY_UNKNOWN
from spark_fairrank.core.errors import count_of, listing
from spark_fairrank.core.notices import Check, Notice
from spark_fairrank.core.rows.canonical import group_name
from spark_fairrank.core.scores.table import Floats
from spark_fairrank.evidence.together import Together
from spark_fairrank.figures.inputs import Needs
from spark_fairrank.figures.words import percent
from spark_fairrank.stats.contrasts import pairs_among
from spark_fairrank.stats.miscounts import agreement

# The chance of the notice segments_disagree, where they agree.
_FALSE_DISAGREEMENT = 0.01

INVALID_SEGMENT = Check(
    "invalid_segment",
    "doubt",
    "Every row of a segment is invalid. With the segments together this is a warning, and its rows "
    "count as rows without a segment.",
    "Mend its rows, or filter it out.",
)
PAST_LIMIT_BY_CHANCE = Check(
    "past_limit_by_chance",
    "doubt",
    "A segment is past the limit, but among so many one could be by chance.",
    "Audit more of its rows, or judge the segments together.",
    can_accept=False,
)
SEGMENTS_TOO_SMALL = Check(
    "segments_too_small",
    "note",
    "Most of 7 or more segments have too little data.",
    "[Judge them together](segments.md#segments-together).",
)


@in_gate(INVALID_SEGMENT)
def invalid_segment(question: Question) -> Iterator[Notice]:
    invalid = [group_name(key) for key, part in question.study.segments.items() if not part]
    if invalid and question.terms.together:
        yield INVALID_SEGMENT.notice(
            f"Every row of the segment {listing(invalid)} is invalid, and so was not judged.",
            "warning",
        )


@in_case(
    Check(
        "groups_never_meet",
        "doubt",
        "With the segments together: no segment holds both of two groups.",
        "Use wider segments.",
    )
)
def groups_never_meet(case: Case) -> Iterator[str]:
    rows = case.evidence
    if not (isinstance(rows.inputs, Together) and case.figure.contrasts):
        return
    pairs = np.transpose(pairs_among(rows.inputs.known))
    apart = pairs[~rows.inputs.meet & rows.measured_against(case.figure)[pairs].any(axis=1)]
    if len(apart):
        first, second = (rows.names[position] for position in apart[0])
        more = f" The same goes for {count_of(len(apart) - 1, 'more pair')}." * (len(apart) > 1)
        yield f"No segment holds both {first!r} and {second!r}, so they cannot be compared.{more}"
        return
    # Joining would hide a small group that meets nobody.
    (shares, other), sizes, small = _company(case), case.apart.shares(), case.small
    alone, joined = small & (shares == 0), sizes[small].sum()
    if joined >= case.terms.min_share and sizes[alone].sum() > MANY_UNKNOWN * joined:
        yield f"No segment holds both {listing(compress(case.apart.names, alone))} and {other}."


def _company(case: Case) -> tuple[Floats, str]:
    """Return the share of each group that meets whom it is compared with, and who that is."""
    shares = case.study.together.together.shares_in_company(
        case.apart.measured_against(case.figure)
    )
    return (
        shares,
        "the reference group" if Needs.REFERENCE in case.figure.needs else "another group",
    )


@in_case(
    Check(
        "groups_seldom_meet",
        "warning",
        "With the segments together: most of a group's rows are in segments of that group alone "
        "or, for `reference_ratio`, without the reference group.",
        "Audit with wider segments too.",
    )
)
def groups_seldom_meet(case: Case) -> Iterator[str]:
    if not (case.average and case.figure.contrasts):
        return
    (shares, other), rows = _company(case), case.apart
    is_reference = rows.measured_against(case.figure) & (Needs.REFERENCE in case.figure.needs)
    seldom = rows.inputs.known & ~is_reference & (shares < 0.5) & (case.small | (shares > 0))
    for name, share in compress(zip(rows.names, shares, strict=True), seldom):
        yield (
            f"Only {percent(share)} of {name!r} share a segment with {other}. The rest are "
            "compared with nobody. Audit with wider segments too."
        )


@in_case(
    Check(
        "segments_disagree",
        "warning",
        "With the segments together: their gaps differ beyond chance, so the average hides some.",
        "Read each segment's figures too, or judge each segment.",
    )
)
def segments_disagree(case: Case) -> Iterator[str]:
    rows, figure, advice = case.evidence, case.figure, "Read each segment's figures too."
    if not isinstance(rows.inputs, Together) or figure.extremes:
        return
    if figure.contrasts:
        contrasts = figure.contrasts(rows.inputs)
        assert contrasts.agreement
        p_values = contrasts.agreement()
        if len(p_values) and p_values.min() < _FALSE_DISAGREEMENT / len(p_values):
            pair = rows.pair(figure, contrasts.pair(int(p_values.argmin())))
            yield (
                f"The segments disagree beyond chance on how {pair.behind!r} compares with "
                f"{pair.ahead!r}. So {figure.name} averages gaps that differ in size or in sign. "
                f"{advice}"
            )
        return
    by_group = zip(rows.names, rows.inputs.cells.miscounts_by_segment(), strict=True)
    by_name = {name: agreement(own) for name, own in compress(by_group, rows.inputs.known)}
    if uneven := [name for name, p in by_name.items() if p < _FALSE_DISAGREEMENT / len(by_name)]:
        yield (
            f"The segments disagree beyond chance on the observed_ratio of {listing(uneven)}. Too "
            f"many positives in one segment can hide too few in another. {advice}"
        )
